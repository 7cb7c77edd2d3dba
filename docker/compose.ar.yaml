# Any autoregressive chat model, or one that was tuned for decisions.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-auto}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    command:
      - ${MODEL:-Qwen/Qwen3-4B-Instruct-2507}
      - --max-model-len=${MAX_MODEL_LEN:-auto}
      - --scheduling-policy=priority

volumes:
  models:
  gateway-cache:

---
# Apart from `extends`, as services.yaml explains.
services:
  gateway:
    # So that the gateway is stopped first, and drains.
    depends_on: [vllm]
