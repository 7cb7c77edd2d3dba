# DiffusionGemma, with images.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-gemma}
      SYSTEMONE_MEDIA: ${SYSTEMONE_MEDIA-image}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    command:
      - ${MODEL:-google/diffusiongemma-26B-A4B-it}
      - '--diffusion-config={"canvas_length": ${CANVAS:-64}}'
      # vLLM cuts a canvas that doesn't fit in what is left of a step, and still answers 200. None is cut
      # while the threshold holds a canvas, and the budget holds a threshold for each sequence.
      - --max-num-seqs=8
      - --max-num-batched-tokens=16384
      # It must also hold an image, and vLLM refuses one above MAX_MODEL_LEN.
      - --long-prefill-token-threshold=${PREFILL_CHUNK:-2048}
      # Without it, low-priority reads wait in the same line as the rest.
      - --scheduling-policy=priority
      - --enable-prefix-caching
      - --max-model-len=${MAX_MODEL_LEN:-auto}

volumes:
  models:
  gateway-cache:

---
# Apart from `extends`, as services.yaml explains.
services:
  gateway:
    # So that the gateway is stopped first, and drains.
    depends_on: [vllm]
