# vLLM with this repository's plug-in, for compose.seeded.yaml. From the repository's root:
#   docker build -f docker/seeded.Dockerfile -t systemone-vllm-plugin .
ARG BASE=vllm/vllm-openai:v0.36.0
FROM $BASE
COPY vllm-plugin /opt/vllm-plugin
RUN python3 -m pip install --no-cache-dir /opt/vllm-plugin
