# Nemotron-Labs-Diffusion in ar_mode, on the stock vLLM image.
#   API_KEY=... docker compose -f docker/compose.yaml up
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-nemotron-ar}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    command:
      - ${MODEL:-nvidia/Nemotron-Labs-Diffusion-8B}
      - '--hf-overrides={"ar_mode": true}'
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
