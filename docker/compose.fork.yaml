# Seeded canvases from a fork of vLLM, instead of compose.seeded.yaml's plug-in. This compiles the fork,
# unless SEEDED_IMAGE names an image of it.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-nemotron}

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    image: ${SEEDED_IMAGE:-systemone-vllm-seeded:b90977397b80}
    pull_policy: missing
    build:
      context: https://github.com/pst2154/vllm.git#b90977397b80a334079c973a6cebe56e789333dd
      dockerfile: docker/Dockerfile
      target: vllm-openai
      args:
        # vLLM reads its version from .git, which a remote context would drop.
        BUILDKIT_CONTEXT_KEEP_GIT_DIR: "1"
        RUN_WHEEL_CHECK: "false"
        max_jobs: ${BUILD_JOBS:-8}
        nvcc_threads: "2"
    environment:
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
