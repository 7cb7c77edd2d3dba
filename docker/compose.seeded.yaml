# Nemotron-Labs-Diffusion with seeded canvases: the stock vLLM image, with this repository's plug-in.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-nemotron}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    image: systemone-vllm-plugin
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/seeded.Dockerfile
      args:
        # On an image of the fork, which has these reads itself, the plug-in stands aside.
        BASE: ${SEEDED_IMAGE:-${VLLM_IMAGE:-vllm/vllm-openai:v0.36.0}}
    environment:
      # For the fork. Stock vLLM has no other runner, and only warns of this.
      VLLM_USE_V2_MODEL_RUNNER: "1"
    command:
      - ${MODEL:-nvidia/Nemotron-Labs-Diffusion-8B}
      - '--diffusion-config={"canvas_length": ${CANVAS:-32}}'
      - --max-logprobs=128
      - --enable-prefix-caching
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
