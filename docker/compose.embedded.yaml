# The embedded engine on the CPU: one container, with no vLLM and no GPU.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    build:
      args:
        EXTRAS: local${EXTRAS:+,${EXTRAS:-}}
        # PyPI's torch brings gigabytes of CUDA. Naming PyTorch's CPU index here leaves them out.
        PIP_EXTRA_INDEX_URL: ${TORCH_INDEX:-}
    environment:
      SYSTEMONE_MODEL: ${SYSTEMONE_MODEL-${MODEL:-}}

volumes:
  gateway-cache:
