# vLLM's own router, for compose.fleet.yaml.
FROM python:3.11-slim
RUN pip install --no-cache-dir vllm-router==0.1.17
USER 10001
ENTRYPOINT ["vllm-router"]
