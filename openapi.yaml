openapi: 3.1.0
info:
  title: systemone-gateway
  description: Typed questions about a state, answered with probabilities. Bodies may be compressed with gzip or
    zstd. Every reply has `x-request-id` and `x-typesafe-request-id`.
  version: 0.1.0
servers:
- url: http://127.0.0.1:8011
paths:
  /v1/systemone:
    post:
      tags:
      - decide
      summary: Decide
      description: Answer questions about a state
      operationId: decide
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SystemOneRequest'
            example:
              state:
                message: I was charged twice. I want my money back!
              questions:
                team:
                  type: choice
                  instructions: Which team should handle this?
                  criteria:
                    billing: Charges and refunds
                    shipping: Deliveries
                    technical: The product
                refund:
                  type: noul
                  instructions: Does the customer ask for money back?
                mood:
                  type: score
                  instructions: How does the customer feel?
                  criteria:
                  - happy
                  - neutral
                  - upset
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SystemOneResponse'
        '400':
          description: The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not
            served.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/systemone/choice:
    post:
      tags:
      - decide
      summary: Decide Choice
      description: Answer one Choice
      operationId: decide_choice
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChoiceRequest'
            example:
              state:
                message: I was charged twice. I want my money back!
              instructions: Which team should handle this?
              criteria:
                billing: Charges and refunds
                shipping: Deliveries
                technical: The product
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChoiceResponse'
        '400':
          description: The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not
            served.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/systemone/noul:
    post:
      tags:
      - decide
      summary: Decide Noul
      description: Answer one yes-or-no question
      operationId: decide_noul
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NoulRequest'
            example:
              state:
                message: I was charged twice. I want my money back!
              instructions: Does the customer ask for money back?
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NoulResponse'
        '400':
          description: The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not
            served.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/systemone/score:
    post:
      tags:
      - decide
      summary: Decide Score
      description: Answer one Score
      operationId: decide_score
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ScoreRequest'
            example:
              state:
                message: I was charged twice. I want my money back!
              instructions: How does the customer feel?
              criteria:
              - happy
              - neutral
              - upset
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScoreResponse'
        '400':
          description: The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not
            served.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/decisions:
    post:
      tags:
      - openai
      summary: Create Decision
      description: Answer questions in OpenAI's Decisions format
      operationId: create_decision
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecisionsRequest'
            example:
              input: I was charged twice. I want my money back!
              questions:
              - type: predicate
                name: refund
                instructions: Does the customer ask for money back?
              - type: choice
                instructions: Which team?
                choices:
                - value: billing
                - value: shipping
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DecisionsResponse'
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ErrorResponse'
                - $ref: '#/components/schemas/ValidationErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/chat/completions:
    post:
      tags:
      - openai
      summary: Create Chat Completion
      description: Fill a closed JSON schema, or answer the chat form of vLLM's example gateway
      operationId: create_chat_completion
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChatRequest'
            example:
              messages:
              - role: user
                content: I was charged twice. I want my money back!
              response_format:
                type: json_schema
                json_schema:
                  name: ticket
                  schema:
                    type: object
                    properties:
                      team:
                        enum:
                        - billing
                        - shipping
                      refund:
                        type: boolean
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChatResponse'
            text/event-stream: {}
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ErrorResponse'
                - $ref: '#/components/schemas/ValidationErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/systemone/batch:
    post:
      tags:
      - decide
      summary: Decide Many
      description: Answer the same questions about each of many states
      operationId: decide_many
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BatchRequest'
            example:
              states:
              - message: I was charged twice. I want my money back!
              - message: When will my parcel arrive?
              questions:
                team:
                  type: choice
                  instructions: Which team should handle this?
                  criteria:
                    billing: Charges and refunds
                    shipping: Deliveries
                    technical: The product
                refund:
                  type: noul
                  instructions: Does the customer ask for money back?
                mood:
                  type: score
                  instructions: How does the customer feel?
                  criteria:
                  - happy
                  - neutral
                  - upset
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchResponse'
        '400':
          description: The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not
            served.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/rerank:
    post:
      tags:
      - rerank
      summary: Rerank V1
      description: Order documents by their relevance to a query
      operationId: rerank_v1
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RerankRequest'
            example:
              query: How do I get my money back?
              documents:
              - Parcels take three days.
              - Refunds go to the card that you paid with.
              top_n: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RerankResponse'
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ErrorResponse'
                - $ref: '#/components/schemas/ValidationErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v2/rerank:
    post:
      tags:
      - rerank
      summary: Rerank V2
      description: The same as /v1/rerank, where Cohere's newer clients look for it
      operationId: rerank_v2
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RerankRequest'
            example:
              query: How do I get my money back?
              documents:
              - Parcels take three days.
              - Refunds go to the card that you paid with.
              top_n: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RerankResponse'
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ErrorResponse'
                - $ref: '#/components/schemas/ValidationErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /rerank:
    post:
      tags:
      - rerank
      summary: Rerank With Documents
      description: The same, at vLLM's shortest path
      operationId: rerank_with_documents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RerankRequest'
            example:
              query: How do I get my money back?
              documents:
              - Parcels take three days.
              - Refunds go to the card that you paid with.
              top_n: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RerankResponse'
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ErrorResponse'
                - $ref: '#/components/schemas/ValidationErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/raw/chat/completions:
    post:
      tags:
      - openai
      summary: Relay Chat Completion
      description: Pass plain chat to the backend
      operationId: relay_chat_completion
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JsonObject'
            example:
              messages:
              - role: user
                content: I was charged twice. I want my money back!
              max_tokens: 16
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonObject'
            text/event-stream: {}
        '400':
          description: A field is wrong, or the prompt is too long.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonObject'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '502':
          description: The backend's reply was not valid.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/records/{decision_id}:
    get:
      tags:
      - records
      summary: Get Record
      description: Look up a decision
      operationId: get_record
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DecisionRecord'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
      security:
      - bearer: []
      - {}
      parameters:
      - name: decision_id
        in: path
        required: true
        description: A reply's `x_decision_id`.
        schema:
          type: string
        example: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
    delete:
      tags:
      - records
      summary: Delete Record
      description: Erase a decision and its labels
      operationId: delete_record
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '409':
          description: It waits for an audit, and the key is not a reviewer's.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
      security:
      - bearer: []
      - {}
      parameters:
      - name: decision_id
        in: path
        required: true
        description: A reply's `x_decision_id`.
        schema:
          type: string
        example: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
  /v1/feedback:
    post:
      tags:
      - records
      summary: Give Feedback
      description: Label a decision
      operationId: give_feedback
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FeedbackRequest'
            example:
              decision_id: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
              labels:
                team: billing
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeedbackResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/next:
    post:
      tags:
      - records
      summary: Next Review Item
      description: Lease the next item of the review queue, or renew the lease on the one held
      operationId: next_review_item
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NextItemRequest'
            example: {}
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReviewResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/label:
    post:
      tags:
      - records
      summary: Label Review Item
      description: Label an item, and lease the next
      operationId: label_review_item
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelItemRequest'
            example:
              session: ses_5f0c2a9e41b7d3861c0e7a42
              decision_id: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
              labels:
                team: billing
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReviewResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '409':
          description: Another reviewer has the item, or has labelled it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/skip:
    post:
      tags:
      - records
      summary: Skip Review Item
      description: Send an item to the back of the queue, and lease the next
      operationId: skip_review_item
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ItemRequest'
            example:
              session: ses_5f0c2a9e41b7d3861c0e7a42
              decision_id: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReviewResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/undo:
    post:
      tags:
      - records
      summary: Undo Review Item
      description: Take back this session's labels on an item, and lease it again
      operationId: undo_review_item
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ItemRequest'
            example:
              session: ses_5f0c2a9e41b7d3861c0e7a42
              decision_id: dec_019b565c8a3b7e1f04c29d6b5a8c3e70
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReviewResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '409':
          description: Another reviewer has the item, or has labelled it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/progress:
    get:
      tags:
      - records
      summary: Get Label Progress
      description: Say how far the labelling of a file has come
      operationId: get_label_progress
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelProgress'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: The gateway was not started with `label` (`not_labelling`, or `records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/review/finish:
    post:
      tags:
      - records
      summary: Finish Labelling
      description: Start the fit that writes the profile. Its result comes in the progress
      operationId: finish_labelling
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FinishRequest'
            example: {}
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelProgress'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: The gateway was not started with `label` (`not_labelling`, or `records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '408':
          description: The body did not arrive in time.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '413':
          description: The body, or a file in it, is too large.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '415':
          description: The content encoding is not gzip or zstd.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '422':
          description: A field is wrong. The message names it, and the fix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '504':
          description: The deadline passed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /v1/quality:
    get:
      tags:
      - records
      summary: Get Quality
      description: Give each question's volume, audited error and drift
      operationId: get_quality
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Quality'
        '400':
          description: '`hours` is out of range.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '404':
          description: This key has no such record, or the gateway keeps none (`records_off`).
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '429':
          description: The gateway is full, or the key is over its rate. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
        '503':
          description: The records' database is down. Wait for `Retry-After`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
      security:
      - bearer: []
      - {}
      parameters:
      - name: hours
        in: query
        description: The period that the counts cover.
        schema:
          type: integer
          minimum: 1
          maximum: 8760
          default: 168
  /v1/models:
    get:
      tags:
      - service
      summary: List Models
      description: List the models
      operationId: list_models
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelList'
        '401':
          description: The API key is missing or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '403':
          description: The gateway has no key and the host or origin is not its own, or this takes a reviewer's
            key.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
      security:
      - bearer: []
      - {}
  /health:
    get:
      tags:
      - service
      summary: Health
      description: Say that the process lives
      operationId: health
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /ready:
    get:
      tags:
      - service
      summary: Ready
      description: Say that a model is probed and answers
      operationId: ready
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        '503':
          description: The backend is down or loading. Wait for `Retry-After`.
          headers:
            Retry-After:
              description: Seconds.
              schema:
                type: integer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorResponse'
  /metrics:
    get:
      tags:
      - service
      summary: Metrics
      description: Give Prometheus metrics
      operationId: metrics
      responses:
        '200':
          description: Done.
          content:
            text/plain:
              schema:
                type: string
components:
  schemas:
    Alarm:
      properties:
        time:
          description: In UTC, as ISO 8601.
          type: string
        reason:
          type: string
        since:
          anyOf:
          - description: In UTC, as ISO 8601.
            type: string
          - type: 'null'
          description: When the run of audits that raised it began.
        audits:
          anyOf:
          - type: integer
          - type: 'null'
          description: In that run.
        errors:
          anyOf:
          - type: integer
          - type: 'null'
        bound:
          anyOf:
          - type: string
          - type: 'null'
          description: 'The one that broke: `error`, or the recall or precision of an option.'
        next_steps:
          description: The commands that end it. Where there are several keys, only a reviewer's is shown them.
          items:
            type: string
          type: array
      required:
      - time
      - reason
      - since
      - audits
      - errors
      - bound
      - next_steps
      title: Alarm
      type: object
    AlarmNotice:
      properties:
        question:
          type: string
        model:
          type: string
        reason:
          type: string
      required:
      - question
      - model
      - reason
      title: AlarmNotice
      type: object
    Answer:
      discriminator:
        mapping:
          choice: '#/components/schemas/ChoiceAnswer'
          noul: '#/components/schemas/NoulAnswer'
          score: '#/components/schemas/ScoreAnswer'
          tags: '#/components/schemas/TagsAnswer'
        propertyName: type
      oneOf:
      - $ref: '#/components/schemas/ChoiceAnswer'
      - $ref: '#/components/schemas/NoulAnswer'
      - $ref: '#/components/schemas/ScoreAnswer'
      - $ref: '#/components/schemas/TagsAnswer'
    AnswerSource:
      enum:
      - head
      - model
      - both
      type: string
    Answers:
      additionalProperties:
        $ref: '#/components/schemas/Answer'
      type: object
    AuditedBound:
      properties:
        measure:
          enum:
          - recall
          - precision
          type: string
        option:
          type: string
        least:
          type: number
        rows:
          description: For recall the draws that have the option, and for precision such audits.
          type: integer
        missed:
          type: integer
        broken:
          description: Whether it is the one that raised the alarm.
          type: boolean
        value:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
        interval:
          anyOf:
          - items:
              maximum: 1
              minimum: 0
              type: number
            type: array
          - type: 'null'
          description: Its low and high end, at 95%.
      required:
      - measure
      - option
      - least
      - rows
      - missed
      - broken
      - value
      - interval
      title: AuditedBound
      type: object
    BatchRequest:
      properties:
        states:
          description: Each is text or JSON, and is answered as if it were the only one.
          items:
            $ref: '#/components/schemas/OptionalContent'
          type: array
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        show_prompts:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Put what the model saw in `x_diagnostics`.
        assets:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Images, by the placeholder that stands for each in the state. Each has `data_base64`, or
            the name of a multipart `part`.
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: Context that every question is shown.
        ask:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          description: Answer only these ids.
        questions:
          $ref: '#/components/schemas/Questions'
          description: By id. Ids never reach the model.
      required:
      - states
      - questions
      title: BatchRequest
      type: object
    BatchResponse:
      properties:
        results:
          description: In the order of `states`.
          items:
            $ref: '#/components/schemas/BatchResult'
          type: array
      required:
      - results
      title: BatchResponse
      type: object
    BatchResult:
      anyOf:
      - $ref: '#/components/schemas/SystemOneResponse'
      - $ref: '#/components/schemas/StateFailure'
    Bound:
      properties:
        id:
          description: The question's, in its profile.
          type: string
        question_key:
          description: A digest of its type, instructions and options.
          type: string
        max_error:
          type: number
        options:
          default: []
          description: Those of --min-recall and --min-precision.
          items:
            $ref: '#/components/schemas/OptionBound'
          type: array
      required:
      - id
      - question_key
      - max_error
      title: Bound
      type: object
    BoundNeed:
      properties:
        bound:
          description: '`error`, or the recall or precision of an option.'
          type: string
        random_labels_needed:
          description: About how many more it takes to have a fair chance.
          type: integer
      required:
      - bound
      - random_labels_needed
      title: BoundNeed
      type: object
    ChatChoice:
      properties:
        index:
          type: integer
        message:
          $ref: '#/components/schemas/ChatMessage'
        finish_reason:
          description: '`stop` or `tool_calls`.'
          type: string
      required:
      - index
      - message
      - finish_reason
      title: ChatChoice
      type: object
    ChatMessage:
      properties:
        role:
          const: assistant
          type: string
        content:
          anyOf:
          - type: string
          - type: 'null'
          description: Null beside a tool call.
        tool_calls:
          anyOf:
          - items:
              $ref: '#/components/schemas/ToolCall'
            type: array
          - type: 'null'
      required:
      - role
      - content
      title: ChatMessage
      type: object
    ChatRequest:
      additionalProperties: true
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        prompt_cache_key:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different keys share nothing cached.
        model:
          anyOf:
          - type: string
          - type: 'null'
        messages:
          items:
            $ref: '#/components/schemas/JsonObject'
          minItems: 1
          type: array
        response_format:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: '`json_schema`, with a closed schema.'
        structured_outputs:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: vLLM's `json` or `choice`.
        tools:
          anyOf:
          - items:
              $ref: '#/components/schemas/JsonObject'
            type: array
          - type: 'null'
          description: Functions whose parameters are closed schemas. At most one is called.
        tool_choice:
          anyOf:
          - type: string
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
        stream:
          anyOf:
          - type: boolean
          - type: 'null'
          description: The whole answer then comes as one chunk.
        n:
          anyOf:
          - const: 1
            type: integer
          - type: 'null'
      required:
      - messages
      title: ChatRequest
      type: object
    ChatResponse:
      properties:
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        id:
          type: string
        object:
          const: chat.completion
          type: string
        created:
          type: integer
        model:
          type: string
        choices:
          items:
            $ref: '#/components/schemas/ChatChoice'
          type: array
        usage:
          $ref: '#/components/schemas/ChatUsage'
        x_probabilities:
          anyOf:
          - $ref: '#/components/schemas/FieldProbabilities'
          - type: 'null'
          description: 'With a schema: for each field''s path, the probability of each value.'
        x_review:
          anyOf:
          - $ref: '#/components/schemas/FieldReviews'
          - type: 'null'
        x_review_reason:
          anyOf:
          - $ref: '#/components/schemas/FieldTexts'
          - type: 'null'
        x_review_code:
          anyOf:
          - $ref: '#/components/schemas/FieldTexts'
          - type: 'null'
        x_audit:
          anyOf:
          - $ref: '#/components/schemas/FieldReviews'
          - type: 'null'
        x_answered_by:
          anyOf:
          - $ref: '#/components/schemas/FieldTexts'
          - type: 'null'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/FieldTexts'
          - type: 'null'
        x_near_miss:
          anyOf:
          - $ref: '#/components/schemas/FieldTexts'
          - type: 'null'
        x_low_mass:
          anyOf:
          - $ref: '#/components/schemas/FieldReviews'
          - type: 'null'
          description: The fields whose values got under 1% of the model's probability together.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/FieldEvidence'
          - type: 'null'
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - id
      - object
      - created
      - model
      - choices
      - usage
      title: ChatResponse
      type: object
    ChatUsage:
      properties:
        prompt_tokens:
          type: integer
        completion_tokens:
          type: integer
        total_tokens:
          type: integer
      required:
      - prompt_tokens
      - completion_tokens
      - total_tokens
      title: ChatUsage
      type: object
    ChoiceAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: choice
          type: string
        choice:
          description: The most probable option.
          type: string
        confidence:
          maximum: 1
          minimum: 0
          type: number
        probabilities:
          $ref: '#/components/schemas/Probabilities'
      required:
      - type
      - choice
      - confidence
      - probabilities
      title: ChoiceAnswer
      type: object
    ChoiceCriteria:
      additionalProperties:
        $ref: '#/components/schemas/OptionalContent'
      maxProperties: 255
      minProperties: 1
      type: object
    ChoiceDecisionAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        name:
          anyOf:
          - type: string
          - type: 'null'
        type:
          const: choice
          type: string
        choice:
          anyOf:
          - type: string
          - type: boolean
        confidence:
          type: number
        probabilities:
          items:
            $ref: '#/components/schemas/ChoiceProbability'
          type: array
      required:
      - name
      - type
      - choice
      - confidence
      - probabilities
      title: ChoiceDecisionAnswer
      type: object
    ChoiceDecisionQuestion:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
        instructions:
          anyOf:
          - type: string
          - items:
              $ref: '#/components/schemas/JsonObject'
            minItems: 1
            type: array
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: choice
          type: string
          default: choice
        choices:
          items:
            $ref: '#/components/schemas/DecisionChoice'
          maxItems: 255
          minItems: 1
          type: array
      required:
      - instructions
      - type
      - choices
      title: ChoiceDecisionQuestion
      type: object
    ChoiceProbability:
      properties:
        value:
          anyOf:
          - type: string
          - type: boolean
        probability:
          type: number
      required:
      - value
      - probability
      title: ChoiceProbability
      type: object
    ChoiceQuestion:
      description: Picks one of the options.
      properties:
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        depends_on:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Questions whose answers this one is shown.
        ask_if:
          anyOf:
          - $ref: '#/components/schemas/Conditions'
          - type: 'null'
          description: Ask only if each of these questions gave one of the listed answers.
        alone:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Keep out of shared canvases.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: choice
          type: string
          default: choice
        criteria:
          $ref: '#/components/schemas/ChoiceCriteria'
          description: Each option's name, and its description or null.
      required:
      - type
      - criteria
      title: ChoiceQuestion
      type: object
    ChoiceRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        state:
          $ref: '#/components/schemas/Content'
          description: 'What the questions are about: text or JSON.'
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        show_prompts:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Put what the model saw in `x_diagnostics`.
        assets:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Images, by the placeholder that stands for each in the state. Each has `data_base64`, or
            the name of a multipart `part`.
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        criteria:
          $ref: '#/components/schemas/ChoiceCriteria'
          description: Each option's name, and its description or null.
      required:
      - state
      - criteria
      title: ChoiceRequest
      type: object
    ChoiceResponse:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: choice
          type: string
        choice:
          description: The most probable option.
          type: string
        confidence:
          maximum: 1
          minimum: 0
          type: number
        probabilities:
          $ref: '#/components/schemas/Probabilities'
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        model:
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - type
      - choice
      - confidence
      - probabilities
      - model
      - usage
      title: ChoiceResponse
      type: object
    ChunkPrompt:
      enum:
      - own
      - shared
      type: string
    Combine:
      enum:
      - max
      - min
      - mean
      type: string
    Conditions:
      additionalProperties:
        items:
          $ref: '#/components/schemas/Content'
        type: array
      type: object
    Content:
      anyOf:
      - type: string
      - $ref: '#/components/schemas/JsonObject'
      - items: {}
        type: array
      - type: number
      - type: boolean
    DecisionAnswer:
      discriminator:
        mapping:
          choice: '#/components/schemas/ChoiceDecisionAnswer'
          predicate: '#/components/schemas/PredicateDecisionAnswer'
          score: '#/components/schemas/ScoreDecisionAnswer'
        propertyName: type
      oneOf:
      - $ref: '#/components/schemas/PredicateDecisionAnswer'
      - $ref: '#/components/schemas/ChoiceDecisionAnswer'
      - $ref: '#/components/schemas/ScoreDecisionAnswer'
    DecisionChoice:
      properties:
        value:
          anyOf:
          - type: string
          - type: boolean
        description:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - value
      title: DecisionChoice
      type: object
    DecisionLevel:
      properties:
        label:
          type: string
        description:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - label
      title: DecisionLevel
      type: object
    DecisionQuestion:
      discriminator:
        mapping:
          choice: '#/components/schemas/ChoiceDecisionQuestion'
          predicate: '#/components/schemas/PredicateDecisionQuestion'
          score: '#/components/schemas/ScoreDecisionQuestion'
        propertyName: type
      oneOf:
      - $ref: '#/components/schemas/PredicateDecisionQuestion'
      - $ref: '#/components/schemas/ChoiceDecisionQuestion'
      - $ref: '#/components/schemas/ScoreDecisionQuestion'
    DecisionRecord:
      properties:
        decision_id:
          type: string
        time:
          description: In UTC, as ISO 8601.
          type: string
        model:
          type: string
        state:
          $ref: '#/components/schemas/OptionalContent'
          description: Null under `--records-state none`.
        instructions:
          anyOf:
          - type: string
          - type: 'null'
          description: The context that every question was shown.
        media:
          description: How many images and recordings it had. They are not kept.
          type: integer
        profile:
          anyOf:
          - type: string
          - type: 'null'
          description: Each loaded profile's file name, and when it was fitted.
        questions:
          $ref: '#/components/schemas/RecordedQuestions'
        answers:
          $ref: '#/components/schemas/RecordedAnswers'
        labels:
          $ref: '#/components/schemas/Labels'
        labelled_by:
          $ref: '#/components/schemas/Labellers'
      required:
      - decision_id
      - time
      - model
      - state
      - instructions
      - media
      - profile
      - questions
      - answers
      - labels
      - labelled_by
      title: DecisionRecord
      type: object
    DecisionsRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        prompt_cache_key:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different keys share nothing cached.
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: Any name. The reply names the model that answered.
        input:
          anyOf:
          - type: string
          - items:
              $ref: '#/components/schemas/JsonObject'
            minItems: 1
            type: array
          description: Text, or messages, tool calls and their outputs.
        questions:
          items:
            $ref: '#/components/schemas/DecisionQuestion'
          minItems: 1
          type: array
      required:
      - input
      - questions
      title: DecisionsRequest
      type: object
    DecisionsResponse:
      properties:
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        model:
          type: string
        answers:
          items:
            $ref: '#/components/schemas/DecisionAnswer'
          type: array
        usage:
          $ref: '#/components/schemas/DecisionsUsage'
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
          description: Its questions are keyed by position.
      required:
      - model
      - answers
      - usage
      title: DecisionsResponse
      type: object
    DecisionsUsage:
      properties:
        input_tokens:
          type: integer
        output_tokens:
          type: integer
        total_tokens:
          type: integer
        input_tokens_details:
          $ref: '#/components/schemas/TokenCounts'
          description: 'Always 0: vLLM does not report them for each read.'
        output_tokens_details:
          $ref: '#/components/schemas/TokenCounts'
      required:
      - input_tokens
      - output_tokens
      - total_tokens
      - input_tokens_details
      - output_tokens_details
      title: DecisionsUsage
      type: object
    Diagnostics:
      properties:
        backend:
          type: string
        method:
          description: The questions' method, or `mixed`.
          type: string
        reads:
          type: integer
        rounds:
          type: integer
        timing:
          $ref: '#/components/schemas/Timing'
        questions:
          additionalProperties:
            $ref: '#/components/schemas/QuestionDiagnostics'
          type: object
      required:
      - backend
      - method
      - reads
      - rounds
      - timing
      - questions
      title: Diagnostics
      type: object
    Erasure:
      properties:
        decision_id:
          type: string
        deleted:
          const: true
          type: boolean
      required:
      - decision_id
      - deleted
      title: Erasure
      type: object
    ErrorDetail:
      properties:
        error_type:
          type: string
        message:
          type: string
      required:
      - error_type
      - message
      title: ErrorDetail
      type: object
    ErrorInfo:
      properties:
        message:
          type: string
        type:
          type: string
        param:
          anyOf:
          - type: string
          - type: 'null'
          description: The field at fault, as a dotted path.
        code:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - message
      - type
      - param
      - code
      title: ErrorInfo
      type: object
    ErrorResponse:
      properties:
        error:
          $ref: '#/components/schemas/ErrorInfo'
        message:
          anyOf:
          - type: string
          - type: 'null'
          description: On the rerank routes, for Cohere's clients.
        detail:
          $ref: '#/components/schemas/ErrorDetail'
      required:
      - error
      - detail
      title: ErrorResponse
      type: object
    Evidence:
      properties:
        window:
          anyOf:
          - $ref: '#/components/schemas/EvidenceWindow'
          - type: 'null'
          description: 'If the state was read in windows: the one that decided.'
        parts:
          anyOf:
          - items:
              $ref: '#/components/schemas/EvidencePart'
            type: array
          - type: 'null'
          description: 'With `explain`: those whose removal moves the answer most, the strongest first.'
      title: Evidence
      type: object
    EvidencePart:
      properties:
        path:
          description: The keys and indexes that lead to it. Empty for the state itself.
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        start:
          anyOf:
          - type: integer
          - type: 'null'
          description: 'With `end`, a part of what is there: an array''s items, or a text''s Unicode code points.'
        end:
          anyOf:
          - type: integer
          - type: 'null'
          description: One past the last.
        fields:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Some of the fields of the object that is there.
        excerpt:
          description: Its first 200 characters.
          type: string
        effect:
          description: How much it raises `noul`, `score`, or the probability of `choice` or of the set of `tags`.
            Negative if it lowers that.
          type: number
      required:
      - path
      - excerpt
      - effect
      title: EvidencePart
      type: object
    EvidenceWindow:
      properties:
        path:
          description: The keys and indexes that lead to it. Empty for the state itself.
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        start:
          anyOf:
          - type: integer
          - type: 'null'
          description: 'With `end`, a part of what is there: an array''s items, or a text''s Unicode code points.'
        end:
          anyOf:
          - type: integer
          - type: 'null'
          description: One past the last.
        fields:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Some of the fields of the object that is there.
        index:
          description: Counted from 0.
          type: integer
        count:
          description: How many windows were read.
          type: integer
      required:
      - path
      - index
      - count
      title: EvidenceWindow
      type: object
    FeedbackLabels:
      additionalProperties:
        anyOf:
        - $ref: '#/components/schemas/Label'
          description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
        - type: 'null'
      minProperties: 1
      type: object
    FeedbackRequest:
      additionalProperties: false
      properties:
        decision_id:
          description: A reply's `x_decision_id`.
          type: string
        labels:
          $ref: '#/components/schemas/FeedbackLabels'
          description: By question id. Null takes a label back.
        complaint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'For a key in `--auditing-keys`: this label is not to settle an audit.'
        new_options:
          anyOf:
          - type: boolean
          - type: 'null'
          description: A label may name an option or a tag that its question lacks. The next fit adds it.
      required:
      - decision_id
      - labels
      title: FeedbackRequest
      type: object
    FeedbackResponse:
      properties:
        decision_id:
          type: string
        labels:
          $ref: '#/components/schemas/Labels'
          description: Those that count now, which need not be the ones just sent.
        labelled_by:
          $ref: '#/components/schemas/Labellers'
      required:
      - decision_id
      - labels
      - labelled_by
      title: FeedbackResponse
      type: object
    FieldEvidence:
      additionalProperties:
        $ref: '#/components/schemas/Evidence'
      type: object
    FieldProbabilities:
      additionalProperties:
        $ref: '#/components/schemas/ValueProbabilities'
      type: object
    FieldProblem:
      properties:
        loc:
          description: The path to the field, starting with `body`.
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        msg:
          type: string
        type:
          type: string
      required:
      - loc
      - msg
      - type
      title: FieldProblem
      type: object
    FieldReviews:
      additionalProperties:
        type: boolean
      type: object
    FieldTexts:
      additionalProperties:
        type: string
      type: object
    FinishRequest:
      additionalProperties: false
      properties: {}
      title: FinishRequest
      type: object
    FitResult:
      properties:
        state:
          enum:
          - fitting
          - certified
          - uncertified
          - failed
          type: string
        lines:
          description: What `fit` would print.
          items:
            type: string
          type: array
        commands:
          description: To label the rest of the file, and to serve.
          items:
            type: string
          type: array
      required:
      - state
      - lines
      - commands
      title: FitResult
      type: object
    FunctionCall:
      properties:
        name:
          type: string
        arguments:
          type: string
      required:
      - name
      - arguments
      title: FunctionCall
      type: object
    Health:
      properties:
        status:
          const: ok
          type: string
        records:
          anyOf:
          - $ref: '#/components/schemas/RecordsHealth'
          - type: 'null'
          description: With `--records`. `suspended` means that it has failed so long that nothing is automated.
      required:
      - status
      title: Health
      type: object
    InlineFile:
      properties:
        content_type:
          type: string
        base64:
          type: string
      required:
      - content_type
      - base64
      title: InlineFile
      type: object
    ItemRequest:
      additionalProperties: false
      properties:
        session:
          description: From the first reply of `/v1/review/next`.
          pattern: ^[A-Za-z0-9_-]{8,64}$
          type: string
        decision_id:
          type: string
      required:
      - session
      - decision_id
      title: ItemRequest
      type: object
    JsonObject:
      additionalProperties: true
      type: object
    Label:
      anyOf:
      - type: string
      - type: boolean
      - type: integer
      - items:
          type: string
        type: array
    LabelGain:
      properties:
        accuracy:
          maximum: 1
          minimum: 0
          type: number
        automated:
          description: The share of the rows that would need no review.
          maximum: 1
          minimum: 0
          type: number
      required:
      - accuracy
      - automated
      title: LabelGain
      type: object
    LabelItemRequest:
      additionalProperties: false
      properties:
        session:
          description: From the first reply of `/v1/review/next`.
          pattern: ^[A-Za-z0-9_-]{8,64}$
          type: string
        decision_id:
          type: string
        labels:
          $ref: '#/components/schemas/ReviewLabels'
          description: By question id. Questions that are left out go on waiting.
        overwrite:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Save them in spite of a conflict. An undo brings back the labels that they replace.
        new_options:
          anyOf:
          - type: boolean
          - type: 'null'
          description: A label may name an option or a tag that its question lacks. The next fit adds it.
      required:
      - session
      - decision_id
      - labels
      title: LabelItemRequest
      type: object
    LabelPoint:
      properties:
        accuracy:
          maximum: 1
          minimum: 0
          type: number
        automated:
          description: The share of the rows that would need no review.
          maximum: 1
          minimum: 0
          type: number
        labels:
          type: integer
      required:
      - accuracy
      - automated
      - labels
      title: LabelPoint
      type: object
    LabelProgress:
      properties:
        file:
          type: string
        rows:
          type: integer
        max_error:
          type: number
        labels:
          description: The rows that have one.
          type: integer
        random_labels:
          description: Those of them that certify.
          type: integer
        skipped_random:
          description: These count as wrong until they are labelled.
          type: integer
        questions:
          items:
            $ref: '#/components/schemas/QuestionProgress'
          type: array
        advice:
          description: Whether to go on, in a sentence.
          type: string
        is_enough:
          description: More labels would add little.
          type: boolean
        result:
          anyOf:
          - $ref: '#/components/schemas/FitResult'
          - type: 'null'
          description: Of the last `/v1/review/finish`.
      required:
      - file
      - rows
      - max_error
      - labels
      - random_labels
      - skipped_random
      - questions
      - advice
      - is_enough
      - result
      title: LabelProgress
      type: object
    Labeller:
      properties:
        source:
          description: Each outranks those after it.
          enum:
          - reviewer
          - teacher
          - caller
          type: string
        name:
          description: The key's, or the teacher's.
          type: string
      required:
      - source
      - name
      title: Labeller
      type: object
    Labellers:
      additionalProperties:
        $ref: '#/components/schemas/Labeller'
      type: object
    Labels:
      additionalProperties:
        $ref: '#/components/schemas/Label'
        description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
      type: object
    Layout:
      enum:
      - state_first
      - options_first
      type: string
    Legend:
      additionalProperties:
        anyOf:
        - type: string
        - $ref: '#/components/schemas/JsonObject'
        - items: {}
          type: array
      type: object
    LevelProbability:
      properties:
        value:
          type: integer
        label:
          type: string
        probability:
          type: number
      required:
      - value
      - label
      - probability
      title: LevelProbability
      type: object
    ModelCard:
      properties:
        name:
          type: string
        description:
          type: string
        release_date:
          description: Unknown, and so always 1970-01-01.
          type: string
        x_ready:
          anyOf:
          - type: boolean
          - type: 'null'
        x_identity:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Changes whenever the same request could get other answers. Null while the model is down.
        x_profile:
          anyOf:
          - $ref: '#/components/schemas/ProfileListing'
          - type: 'null'
        x_profile_only:
          anyOf:
          - type: boolean
          - type: 'null'
          description: It has no language model, and so answers only its profiles' questions.
        x_bounds:
          anyOf:
          - items:
              $ref: '#/components/schemas/Bound'
            type: array
          - type: 'null'
          description: What is certified of its automated answers.
      required:
      - name
      - description
      - release_date
      title: ModelCard
      type: object
    ModelList:
      properties:
        models:
          items:
            $ref: '#/components/schemas/ModelCard'
          type: array
        object:
          const: list
          type: string
        data:
          items:
            $ref: '#/components/schemas/OpenAIModel'
          type: array
        x_identity:
          $ref: '#/components/schemas/JsonObject'
          description: The default model's, and empty while it is down. Changes whenever the same request could
            get other answers.
      required:
      - models
      - object
      - data
      - x_identity
      title: ModelList
      type: object
    NearestExample:
      properties:
        text:
          type: string
        answer:
          type: string
        similarity:
          type: number
      required:
      - text
      - answer
      - similarity
      title: NearestExample
      type: object
    NextItemRequest:
      additionalProperties: false
      properties:
        session:
          anyOf:
          - description: From the first reply of `/v1/review/next`.
            pattern: ^[A-Za-z0-9_-]{8,64}$
            type: string
          - type: 'null'
      title: NextItemRequest
      type: object
    NoulAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: noul
          type: string
        noul:
          description: The probability of yes.
          maximum: 1
          minimum: 0
          type: number
      required:
      - type
      - noul
      title: NoulAnswer
      type: object
    NoulCriteria:
      additionalProperties: false
      properties:
        'true':
          $ref: '#/components/schemas/OptionalContent'
          description: What a yes means.
        'false':
          $ref: '#/components/schemas/OptionalContent'
          description: What a no means.
      title: NoulCriteria
      type: object
    NoulQuestion:
      description: Yes or no. It needs instructions, or a description of one side.
      properties:
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        depends_on:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Questions whose answers this one is shown.
        ask_if:
          anyOf:
          - $ref: '#/components/schemas/Conditions'
          - type: 'null'
          description: Ask only if each of these questions gave one of the listed answers.
        alone:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Keep out of shared canvases.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: noul
          type: string
          default: noul
        criteria:
          anyOf:
          - $ref: '#/components/schemas/NoulCriteria'
          - type: 'null'
      required:
      - type
      title: NoulQuestion
      type: object
    NoulRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        state:
          $ref: '#/components/schemas/Content'
          description: 'What the questions are about: text or JSON.'
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        show_prompts:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Put what the model saw in `x_diagnostics`.
        assets:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Images, by the placeholder that stands for each in the state. Each has `data_base64`, or
            the name of a multipart `part`.
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        criteria:
          anyOf:
          - $ref: '#/components/schemas/NoulCriteria'
          - type: 'null'
      required:
      - state
      title: NoulRequest
      type: object
    NoulResponse:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: noul
          type: string
        noul:
          description: The probability of yes.
          maximum: 1
          minimum: 0
          type: number
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        model:
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - type
      - noul
      - model
      - usage
      title: NoulResponse
      type: object
    OpenAIModel:
      properties:
        id:
          type: string
        object:
          const: model
          type: string
        created:
          type: integer
        owned_by:
          type: string
      required:
      - id
      - object
      - created
      - owned_by
      title: OpenAIModel
      type: object
    OptionBound:
      properties:
        measure:
          enum:
          - recall
          - precision
          type: string
        option:
          type: string
        least:
          type: number
      required:
      - measure
      - option
      - least
      title: OptionBound
      type: object
    OptionalContent:
      anyOf:
      - type: string
      - $ref: '#/components/schemas/JsonObject'
      - items: {}
        type: array
      - type: number
      - type: boolean
      - type: 'null'
    Overflow:
      enum:
      - error
      - windows
      type: string
    PredicateDecisionAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        name:
          anyOf:
          - type: string
          - type: 'null'
        type:
          const: predicate
          type: string
        probability:
          type: number
      required:
      - name
      - type
      - probability
      title: PredicateDecisionAnswer
      type: object
    PredicateDecisionQuestion:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
        instructions:
          anyOf:
          - type: string
          - items:
              $ref: '#/components/schemas/JsonObject'
            minItems: 1
            type: array
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: predicate
          type: string
          default: predicate
      required:
      - instructions
      - type
      title: PredicateDecisionQuestion
      type: object
    Probabilities:
      additionalProperties:
        maximum: 1
        minimum: 0
        type: number
      type: object
    ProfileListing:
      properties:
        questions:
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/JsonObject'
            - type: 'null'
          description: By id, for `use`. Null for an id that several share.
          type: object
        state:
          description: The columns that the fitted states were made of, if known.
          items:
            type: string
          type: array
        renamed:
          additionalProperties:
            $ref: '#/components/schemas/FieldTexts'
          default: {}
          description: 'By id: former names of options, with their names now.'
          type: object
      required:
      - questions
      - state
      title: ProfileListing
      type: object
    Quality:
      properties:
        hours:
          type: integer
        waiting:
          description: Items in the review queue.
          type: integer
        omitted:
          description: Questions with no guarantee that are too rare to be listed.
          type: integer
        questions:
          items:
            $ref: '#/components/schemas/QuestionQuality'
          type: array
        warnings:
          description: What keeps audits from checking the bounds.
          items:
            type: string
          type: array
      required:
      - hours
      - waiting
      - omitted
      - questions
      - warnings
      title: Quality
      type: object
    Question:
      discriminator:
        mapping:
          choice: '#/components/schemas/ChoiceQuestion'
          noul: '#/components/schemas/NoulQuestion'
          score: '#/components/schemas/ScoreQuestion'
          tags: '#/components/schemas/TagsQuestion'
        propertyName: type
      oneOf:
      - $ref: '#/components/schemas/ChoiceQuestion'
      - $ref: '#/components/schemas/NoulQuestion'
      - $ref: '#/components/schemas/ScoreQuestion'
      - $ref: '#/components/schemas/TagsQuestion'
    QuestionDiagnostics:
      properties:
        method:
          description: '`name`, `label`, `canvas`, `head` or `only_option`; `+heats` past the labels.'
          type: string
        label_mass:
          anyOf:
          - type: number
          - type: 'null'
          description: The share of the model's probability that fell on any option. Null if unknown.
        argmax_is_label:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Whether the model's own first pick was an option.
        samples:
          type: integer
        thought:
          anyOf:
          - $ref: '#/components/schemas/Thought'
          - type: 'null'
        nearest:
          anyOf:
          - items:
              $ref: '#/components/schemas/NearestExample'
            type: array
          - type: 'null'
          description: From a profile that was fitted with --keep-text.
        prompt:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With `show_prompts`: the first prompt read.'
        canvas:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'With `show_prompts`: its canvas, a token a row.'
        slot:
          anyOf:
          - type: integer
          - type: 'null'
          description: 'With `show_prompts`: this question''s row.'
      required:
      - method
      - label_mass
      - argmax_is_label
      - samples
      title: QuestionDiagnostics
      type: object
    QuestionProgress:
      properties:
        id:
          type: string
        points:
          description: Estimates, which rest on no random row. The latest is last.
          items:
            $ref: '#/components/schemas/LabelPoint'
          type: array
        next_100:
          anyOf:
          - $ref: '#/components/schemas/LabelGain'
          - type: 'null'
          description: What 100 more labels would add. Null until that can be told.
        bounds:
          items:
            $ref: '#/components/schemas/BoundNeed'
          type: array
      required:
      - id
      - points
      - next_100
      - bounds
      title: QuestionProgress
      type: object
    QuestionQuality:
      properties:
        id:
          type: string
        model:
          type: string
        type:
          anyOf:
          - $ref: '#/components/schemas/QuestionType'
          - type: 'null'
        instructions:
          anyOf:
          - type: string
          - type: 'null'
        volume:
          description: Its answers in the period, under the fit that is loaded now.
          type: integer
        unrecorded:
          description: Those with no record, which no audit can draw. `mix` leaves them out.
          type: integer
        automated:
          type: integer
        share_automated:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
        max_error:
          anyOf:
          - type: number
          - type: 'null'
        teacher:
          anyOf:
          - type: string
          - type: 'null'
        audits:
          type: integer
        audit_errors:
          type: integer
        audited_error:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
        audited_error_interval:
          anyOf:
          - items:
              maximum: 1
              minimum: 0
              type: number
            type: array
          - type: 'null'
          description: Its low and high end, at 95%.
        option_bounds:
          items:
            $ref: '#/components/schemas/AuditedBound'
          type: array
        mix:
          anyOf:
          - $ref: '#/components/schemas/Probabilities'
          - type: 'null'
          description: Each option's share of the answers.
        mix_at_fit:
          anyOf:
          - $ref: '#/components/schemas/Probabilities'
          - type: 'null'
        mix_shift:
          anyOf:
          - type: number
          - type: 'null'
          description: The total variation distance between the two, from 0 to 1.
        alarm:
          anyOf:
          - $ref: '#/components/schemas/Alarm'
          - type: 'null'
      required:
      - id
      - model
      - type
      - instructions
      - volume
      - unrecorded
      - automated
      - share_automated
      - max_error
      - teacher
      - audits
      - audit_errors
      - audited_error
      - audited_error_interval
      - option_bounds
      - mix
      - mix_at_fit
      - mix_shift
      - alarm
      title: QuestionQuality
      type: object
    QuestionReference:
      properties:
        use:
          type: string
      required:
      - use
      type: object
    QuestionType:
      enum:
      - choice
      - noul
      - score
      - tags
      type: string
    Questions:
      additionalProperties:
        anyOf:
        - $ref: '#/components/schemas/Question'
        - $ref: '#/components/schemas/QuestionReference'
          description: Stands for the profile's question with this id.
      minProperties: 1
      type: object
    ReadMethod:
      enum:
      - name
      - label
      type: string
    Readiness:
      properties:
        status:
          const: ready
          type: string
        model:
          description: The default model or, while that is down, another that is ready.
          type: string
        backend:
          type: string
      required:
      - status
      - model
      - backend
      title: Readiness
      type: object
    RecordedAnswer:
      properties:
        answer:
          $ref: '#/components/schemas/Label'
          description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
        probabilities:
          $ref: '#/components/schemas/Probabilities'
        stage:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage that answered.'
        review:
          anyOf:
          - type: boolean
          - type: 'null'
        review_reason:
          anyOf:
          - type: string
          - type: 'null'
        audit:
          type: boolean
        fit:
          anyOf:
          - type: string
          - type: 'null'
          description: A digest of the fit whose guarantee it had.
      required:
      - answer
      - probabilities
      - stage
      - review
      - review_reason
      - audit
      - fit
      title: RecordedAnswer
      type: object
    RecordedAnswers:
      additionalProperties:
        $ref: '#/components/schemas/RecordedAnswer'
      type: object
    RecordedQuestions:
      additionalProperties:
        $ref: '#/components/schemas/Question'
      minProperties: 1
      type: object
    RecordsHealth:
      enum:
      - ok
      - failing
      - suspended
      type: string
    RerankDocument:
      anyOf:
      - type: string
      - $ref: '#/components/schemas/JsonObject'
    RerankMeta:
      properties:
        tokens:
          $ref: '#/components/schemas/RerankTokens'
        warnings:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Ignored fields, and scores that may mean little.
      required:
      - tokens
      title: RerankMeta
      type: object
    RerankRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        query:
          $ref: '#/components/schemas/RerankDocument'
          description: A text, or an object whose `content` lists text parts.
        documents:
          description: Texts, or objects with a `text`, with text parts in `content`, or with `rank_fields`. Each
            is scored alone, and never cut.
          items:
            $ref: '#/components/schemas/RerankDocument'
          type: array
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        top_n:
          anyOf:
          - minimum: 0
            type: integer
          - type: 'null'
          description: How many to return. 0 is all.
        instructions:
          anyOf:
          - type: string
          - type: 'null'
          description: What relevant means.
        instruction:
          anyOf:
          - type: string
          - type: 'null'
          description: vLLM's name for `instructions`.
        rank_fields:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          description: The fields of each object that the model sees, in this order. By default, `text`.
        return_documents:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Whether each result has its document. By default it does.
      required:
      - query
      - documents
      title: RerankRequest
      type: object
    RerankResponse:
      properties:
        id:
          type: string
        model:
          type: string
        results:
          description: The most relevant first. Ties keep the request's order.
          items:
            $ref: '#/components/schemas/RerankResult'
          type: array
        usage:
          $ref: '#/components/schemas/RerankUsage'
        meta:
          $ref: '#/components/schemas/RerankMeta'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: The request's fields that had no effect.
      required:
      - id
      - model
      - results
      - usage
      - meta
      title: RerankResponse
      type: object
    RerankResult:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        index:
          description: The document's position in the request, from 0.
          type: integer
        relevance_score:
          description: The model's probability that it is relevant.
          maximum: 1
          minimum: 0
          type: number
        document:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: As it was sent. A string is put under `text`, and parts under `multi_modal`.
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - index
      - relevance_score
      title: RerankResult
      type: object
    RerankTokens:
      properties:
        input_tokens:
          type: integer
        output_tokens:
          type: integer
      required:
      - input_tokens
      - output_tokens
      title: RerankTokens
      type: object
    RerankUsage:
      properties:
        prompt_tokens:
          description: The query counts again for each document, cached or not.
          type: integer
        total_tokens:
          type: integer
      required:
      - prompt_tokens
      - total_tokens
      title: RerankUsage
      type: object
    ReviewItem:
      properties:
        decision_id:
          type: string
        time:
          description: In UTC, as ISO 8601.
          type: string
        model:
          type: string
        state:
          $ref: '#/components/schemas/OptionalContent'
          description: Null under `--records-state none`.
        instructions:
          anyOf:
          - type: string
          - type: 'null'
          description: The context that every question was shown.
        media:
          description: How many images and recordings it had. They are not kept.
          type: integer
        blind:
          description: It was drawn at random, and comes with no suggestion.
          type: boolean
        questions:
          items:
            $ref: '#/components/schemas/ReviewQuestion'
          type: array
      required:
      - decision_id
      - time
      - model
      - state
      - instructions
      - media
      - blind
      - questions
      title: ReviewItem
      type: object
    ReviewLabels:
      additionalProperties:
        $ref: '#/components/schemas/Label'
        description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
      minProperties: 1
      type: object
    ReviewOption:
      properties:
        label:
          $ref: '#/components/schemas/Label'
          description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
        name:
          type: string
        description:
          anyOf:
          - type: string
          - type: 'null'
        probability:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
      required:
      - label
      - name
      - description
      - probability
      title: ReviewOption
      type: object
    ReviewQuestion:
      properties:
        id:
          type: string
        type:
          $ref: '#/components/schemas/QuestionType'
        instructions:
          anyOf:
          - type: string
          - type: 'null'
        options:
          items:
            $ref: '#/components/schemas/ReviewOption'
          type: array
        new_options:
          description: Those that others have answered with, although it lacks them.
          items:
            type: string
          type: array
        suggestion:
          anyOf:
          - $ref: '#/components/schemas/Label'
            description: A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags.
          - type: 'null'
        reason:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - type
      - instructions
      - options
      - new_options
      - suggestion
      - reason
      title: ReviewQuestion
      type: object
    ReviewResponse:
      properties:
        session:
          description: From the first reply of `/v1/review/next`.
          pattern: ^[A-Za-z0-9_-]{8,64}$
          type: string
        waiting:
          description: Items in the queue, this one included.
          type: integer
        lease_seconds:
          description: How long the item is this session's alone.
          type: integer
        item:
          anyOf:
          - $ref: '#/components/schemas/ReviewItem'
          - type: 'null'
          description: Null if none is free.
        alarms:
          description: The questions whose automation audits have stopped.
          items:
            $ref: '#/components/schemas/AlarmNotice'
          type: array
        is_from_file:
          description: The items are a file's rows, and `/v1/review/progress` has more.
          type: boolean
      required:
      - session
      - waiting
      - lease_seconds
      - item
      - alarms
      - is_from_file
      title: ReviewResponse
      type: object
    ScoreAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: score
          type: string
        score:
          description: The expected level, counted from 0.
          type: number
        confidence:
          maximum: 1
          minimum: 0
          type: number
        probabilities:
          $ref: '#/components/schemas/Probabilities'
          description: 'By position: "0", "1" and so on.'
        legend:
          $ref: '#/components/schemas/Legend'
      required:
      - type
      - score
      - confidence
      - probabilities
      - legend
      title: ScoreAnswer
      type: object
    ScoreDecisionAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        name:
          anyOf:
          - type: string
          - type: 'null'
        type:
          const: score
          type: string
        score:
          type: number
        confidence:
          type: number
        probabilities:
          items:
            $ref: '#/components/schemas/LevelProbability'
          type: array
      required:
      - name
      - type
      - score
      - confidence
      - probabilities
      title: ScoreDecisionAnswer
      type: object
    ScoreDecisionQuestion:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
        instructions:
          anyOf:
          - type: string
          - items:
              $ref: '#/components/schemas/JsonObject'
            minItems: 1
            type: array
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: score
          type: string
          default: score
        levels:
          items:
            $ref: '#/components/schemas/DecisionLevel'
          maxItems: 26
          minItems: 1
          type: array
      required:
      - instructions
      - type
      - levels
      title: ScoreDecisionQuestion
      type: object
    ScoreQuestion:
      description: Places the state on a scale.
      properties:
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        depends_on:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Questions whose answers this one is shown.
        ask_if:
          anyOf:
          - $ref: '#/components/schemas/Conditions'
          - type: 'null'
          description: Ask only if each of these questions gave one of the listed answers.
        alone:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Keep out of shared canvases.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: score
          type: string
          default: score
        criteria:
          description: The levels, lowest first.
          items:
            $ref: '#/components/schemas/Content'
          maxItems: 26
          minItems: 1
          type: array
      required:
      - type
      - criteria
      title: ScoreQuestion
      type: object
    ScoreRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        state:
          $ref: '#/components/schemas/Content'
          description: 'What the questions are about: text or JSON.'
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        show_prompts:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Put what the model saw in `x_diagnostics`.
        assets:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Images, by the placeholder that stands for each in the state. Each has `data_base64`, or
            the name of a multipart `part`.
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        criteria:
          description: The levels, lowest first.
          items:
            $ref: '#/components/schemas/Content'
          maxItems: 26
          minItems: 1
          type: array
      required:
      - state
      - criteria
      title: ScoreRequest
      type: object
    ScoreResponse:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: score
          type: string
        score:
          description: The expected level, counted from 0.
          type: number
        confidence:
          maximum: 1
          minimum: 0
          type: number
        probabilities:
          $ref: '#/components/schemas/Probabilities'
          description: 'By position: "0", "1" and so on.'
        legend:
          $ref: '#/components/schemas/Legend'
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        model:
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - type
      - score
      - confidence
      - probabilities
      - legend
      - model
      - usage
      title: ScoreResponse
      type: object
    StateFailure:
      description: The error that this state would get alone. Sending it again would not help.
      properties:
        error:
          $ref: '#/components/schemas/ErrorInfo'
      required:
      - error
      title: StateFailure
      type: object
    SystemOneRequest:
      properties:
        images:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        audio:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Data URLs or bare base64, placed before the state.
        files:
          anyOf:
          - items:
              anyOf:
              - type: string
              - $ref: '#/components/schemas/InlineFile'
            type: array
          - type: 'null'
          description: Another name for `images`.
        read:
          anyOf:
          - $ref: '#/components/schemas/ReadMethod'
          - type: 'null'
          description: Read a Choice or Score by its options' names, or by letters (`label`).
        orders:
          anyOf:
          - maximum: 255
            minimum: 1
            type: integer
          - type: 'null'
          description: Average over this many orders of the options.
        layout:
          anyOf:
          - $ref: '#/components/schemas/Layout'
          - type: 'null'
          description: Where the state sits in the prompt.
        variants:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Count other spellings of a label or name with it.
        prior:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: How strongly to divide out the answer to a blank state.
        joint:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Let questions share canvases. They then affect each other.
        sequential:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Read in order, each question seeing the earlier answers.
        chunk_rows:
          anyOf:
          - minimum: 8
            type: integer
          - type: 'null'
          description: The most canvas rows of a joint read. Implies `joint`.
        chunk_prompt:
          anyOf:
          - $ref: '#/components/schemas/ChunkPrompt'
          - type: 'null'
          description: Whether a canvas's prompt lists its own questions or all. Implies `joint`.
        samples:
          anyOf:
          - minimum: 1
            type: integer
          - const: auto
            type: string
          - type: 'null'
          description: Noise draws to average (DiffusionGemma).
        auto_threshold:
          anyOf:
          - minimum: 0
            type: number
          - type: 'null'
          description: 'With `samples: "auto"`, draw again above this entropy. Default 0.1.'
        auto_max:
          anyOf:
          - maximum: 32
            minimum: 1
            type: integer
          - type: 'null'
          description: 'With `samples: "auto"`, the draws in all. Default 4.'
        steps:
          anyOf:
          - maximum: 8
            minimum: 1
            type: integer
          - type: 'null'
          description: Denoising steps (DiffusionGemma).
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          description: Seeds the noise (DiffusionGemma). Default 42.
        think:
          anyOf:
          - maximum: 4096
            minimum: 0
            type: integer
          - type: 'null'
          description: Tokens of thought that the model may write before it is read.
        overflow:
          anyOf:
          - $ref: '#/components/schemas/Overflow'
          - type: 'null'
          description: With `windows`, a state that is too long for the model is read in overlapping parts.
        window_tokens:
          anyOf:
          - minimum: 16
            type: integer
          - type: 'null'
          description: 'The most tokens of state in a window. Implies `"overflow": "windows"`.'
        explain:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add to each answer's `x_evidence` the parts of the state that move it most.
        diagnostics:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Add `x_diagnostics` to the reply.
        cache_salt:
          anyOf:
          - type: string
          - type: 'null'
          description: Requests with different salts share nothing cached.
        priority:
          anyOf:
          - type: integer
          - type: 'null'
          description: Above 0, the request yields to others.
        state:
          $ref: '#/components/schemas/Content'
          description: 'What the questions are about: text or JSON.'
        model:
          anyOf:
          - type: string
          - type: 'null'
          description: A model of `/v1/models`. `jev-latest` is the default one.
        show_prompts:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Put what the model saw in `x_diagnostics`.
        assets:
          anyOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
          description: Images, by the placeholder that stands for each in the state. Each has `data_base64`, or
            the name of a multipart `part`.
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: Context that every question is shown.
        ask:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          description: Answer only these ids.
        questions:
          $ref: '#/components/schemas/Questions'
          description: By id. Ids never reach the model.
      required:
      - state
      - questions
      title: SystemOneRequest
      type: object
    SystemOneResponse:
      properties:
        x_decision_id:
          anyOf:
          - type: string
          - type: 'null'
          description: 'With --records: the id of this decision''s record.'
        x_ignored:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'The request''s fields that had no effect, as dotted paths: the first 20, then a count.'
        model:
          type: string
        answers:
          $ref: '#/components/schemas/Answers'
        usage:
          $ref: '#/components/schemas/Usage'
        x_skipped:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Questions whose `ask_if` did not hold.
        x_diagnostics:
          anyOf:
          - $ref: '#/components/schemas/Diagnostics'
          - type: 'null'
      required:
      - model
      - answers
      - usage
      title: SystemOneResponse
      type: object
    TagsAnswer:
      properties:
        x_review:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'With a profile: false where its bound on errors holds, else true.'
        x_review_reason:
          anyOf:
          - type: string
          - type: 'null'
          description: Why it needs review, in a sentence for people.
        x_review_code:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Why it needs review, for programs: unsure, unfamiliar, mixed, ambiguous, blank, fields,
            uncertified, not_covered, near_miss, alarm, stage_failed, upstream, low_mass. More may be added.'
        x_answered_by:
          anyOf:
          - type: string
          - type: 'null'
          description: 'In a cascade: the stage''s name, or `head`.'
        x_audit:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: 'With --records: present when this automated answer was drawn to be checked.'
        x_source:
          anyOf:
          - $ref: '#/components/schemas/AnswerSource'
          - type: 'null'
          description: 'With a profile: what the answer rests on.'
        x_near_miss:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a profile's question that this one differs a little from. It then needs review.
        x_low_mass:
          anyOf:
          - const: true
            type: boolean
          - type: 'null'
          description: Present when the model gave all the options together under 1% of its probability. It wanted
            to write something else, so this answer may mean little.
        x_evidence:
          anyOf:
          - $ref: '#/components/schemas/Evidence'
          - type: 'null'
          description: 'With windows or `explain`: where in the state to look.'
        type:
          const: tags
          type: string
        tags:
          description: Those that are more likely than not, in the order of the question.
          items:
            type: string
          type: array
        confidence:
          description: The probability that this set is exactly right.
          maximum: 1
          minimum: 0
          type: number
        probabilities:
          $ref: '#/components/schemas/Probabilities'
          description: Each tag's own. They needn't add up to 1.
      required:
      - type
      - tags
      - confidence
      - probabilities
      title: TagsAnswer
      type: object
    TagsQuestion:
      description: Picks any number of the tags. It is an extension, which other System One servers lack.
      properties:
        instructions:
          $ref: '#/components/schemas/OptionalContent'
          description: The question.
        depends_on:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Questions whose answers this one is shown.
        ask_if:
          anyOf:
          - $ref: '#/components/schemas/Conditions'
          - type: 'null'
          description: Ask only if each of these questions gave one of the listed answers.
        alone:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Keep out of shared canvases.
        combine:
          anyOf:
          - $ref: '#/components/schemas/Combine'
          - type: 'null'
          description: How the answers in several windows become one. By default `max` for a noul or tags, else
            `mean`.
        type:
          const: tags
          type: string
          default: tags
        criteria:
          $ref: '#/components/schemas/ChoiceCriteria'
          description: Each option's name, and its description or null.
      required:
      - type
      - criteria
      title: TagsQuestion
      type: object
    Thought:
      properties:
        text:
          type: string
        tokens:
          type: integer
        closed:
          description: False if the budget ran out first.
          type: boolean
        milliseconds:
          type: number
      required:
      - text
      - tokens
      - closed
      - milliseconds
      title: Thought
      type: object
    Timing:
      properties:
        total_ms:
          type: number
        queue_ms:
          type: number
        backend_ms:
          type: number
      required:
      - total_ms
      - queue_ms
      - backend_ms
      title: Timing
      type: object
    TokenCounts:
      additionalProperties:
        type: integer
      type: object
    ToolCall:
      properties:
        id:
          type: string
        type:
          const: function
          type: string
        function:
          $ref: '#/components/schemas/FunctionCall'
      required:
      - id
      - type
      - function
      title: ToolCall
      type: object
    Usage:
      properties:
        input_tokens:
          description: The prompt tokens of every read, whether cached or not.
          type: integer
        output_tokens:
          type: integer
      required:
      - input_tokens
      - output_tokens
      title: Usage
      type: object
    ValidationErrorResponse:
      properties:
        error:
          $ref: '#/components/schemas/ErrorInfo'
        message:
          anyOf:
          - type: string
          - type: 'null'
          description: On the rerank routes, for Cohere's clients.
        detail:
          items:
            $ref: '#/components/schemas/FieldProblem'
          type: array
      required:
      - error
      - detail
      title: ValidationErrorResponse
      type: object
    ValueProbabilities:
      additionalProperties:
        type: number
      type: object
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: Needed once the server has a key.
