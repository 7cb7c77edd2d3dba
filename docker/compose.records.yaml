# The default preset, with records in PostgreSQL. The review page is at /review.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    build:
      args:
        EXTRAS: records${EXTRAS:+,${EXTRAS:-}}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-nemotron-ar}
      SYSTEMONE_RECORDS: ${SYSTEMONE_RECORDS:-postgresql://gateway@postgres:5432/records}
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password for the records' database}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    command:
      - ${MODEL:-nvidia/Nemotron-Labs-Diffusion-8B}
      - '--hf-overrides={"ar_mode": true}'
      - --max-model-len=${MAX_MODEL_LEN:-auto}
      - --scheduling-policy=priority

  postgres:
    image: postgres:17.6
    environment:
      POSTGRES_USER: gateway
      POSTGRES_DB: records
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password for the records' database}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image keeps closed until it has made the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gateway, --dbname=records]
      interval: 5s
      start_period: 1m
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  models:
  gateway-cache:
  records:

---
# Apart from `extends`, as services.yaml explains.
services:
  gateway:
    depends_on:
      postgres: {condition: service_healthy}
      # So that the gateway is stopped first, and drains.
      vllm: {condition: service_started}
