# DiffusionGemma, with images.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: http://vllm:8000
      SYSTEMONE_BACKEND: gemma
      SYSTEMONE_MEDIA: image
    # So that the gateway is stopped first, and drains.
    depends_on: [vllm]

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    command:
      - ${MODEL:-google/diffusiongemma-26B-A4B-it}
      - '--diffusion-config={"canvas_length": ${CANVAS:-64}}'
      - --enable-prefix-caching
      - --max-model-len=${MAX_MODEL_LEN:-auto}

volumes:
  models:
  gateway-cache:
