# The default model on two GPUs, behind vllm-router. For more, add a replica and its URL.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://router:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-nemotron-ar}

  router:
    build:
      context: .
      dockerfile: router.Dockerfile
    pull_policy: build
    command:
      - --host=0.0.0.0
      - --port=8000
      # It hashes X-Session-ID, so the reads of one state meet one prefix cache.
      - --policy=consistent_hash
      # A retry goes to the same replica until its circuit opens, so that must happen before the last attempt.
      - --retry-max-retries=3
      - --cb-failure-threshold=2
      - --cb-timeout-duration-secs=5
      - --health-check-interval-secs=2
      - --worker-startup-timeout-secs=1800
      - --worker-startup-check-interval=1
      - --log-level=error
      - --worker-urls
      - http://vllm-0:8000
      - http://vllm-1:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/health')
      interval: 10s
      start_period: 30m
    depends_on: [vllm-0, vllm-1]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  vllm-0: &replica
    extends: {file: services.yaml, service: vllm}
    command:
      - ${MODEL:-nvidia/Nemotron-Labs-Diffusion-8B}
      - '--hf-overrides={"ar_mode": true}'
      # Not auto: replicas must agree on it, and their free memory may differ.
      - --max-model-len=${MAX_MODEL_LEN:-16384}
      - --scheduling-policy=priority
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

  vllm-1:
    <<: *replica
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["1"], capabilities: [gpu]}]

volumes:
  models:
  gateway-cache:

---
# Apart from `extends`, as services.yaml explains.
services:
  gateway:
    # So that the gateway is stopped first, and drains.
    depends_on: [router]
