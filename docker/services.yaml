# What the compose files have in common. It is not one itself.
#
# A preset gives the gateway a setting as ${NAME-value}, since a plain value would beat the one in .env.
# It gives `depends_on` in a second YAML document, which Compose merges like a second file. Some releases of
# Compose refuse or drop that key where it meets `extends`.
services:
  gateway:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: ${EXTRAS:-}
    pull_policy: build
    # Any SYSTEMONE_* setting can go there.
    env_file:
      - path: .env
        required: false
    environment:
      API_KEY: ${API_KEY:?set API_KEY to the key that callers must send}
      SYSTEMONE_PORT: ${SYSTEMONE_PORT:-8011}
      HF_TOKEN: ${HF_TOKEN:-}
    ports:
      - ${PUBLISH:-127.0.0.1:${SYSTEMONE_PORT:-8011}}:${SYSTEMONE_PORT:-8011}
    # Not vLLM's cache: that one belongs to root, and the gateway could not write to it.
    volumes:
      - gateway-cache:/cache
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:${SYSTEMONE_PORT:-8011}/ready')
      interval: 10s
      start_period: 30m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than an upload and a deadline together, so that SIGTERM can finish what is in flight.
    stop_grace_period: 155s
    restart: unless-stopped

  # It publishes no port, because vLLM has routes that run the model with no key.
  vllm:
    image: ${VLLM_IMAGE:-vllm/vllm-openai:v0.36.0}
    entrypoint: [vllm, serve]
    environment:
      HF_TOKEN: ${HF_TOKEN:-}
      VLLM_NO_USAGE_STATS: "1"
    volumes:
      - models:/root/.cache/huggingface
    shm_size: 16gb
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/health')
      interval: 10s
      # The first start downloads the weights.
      start_period: 30m
    restart: unless-stopped

  vllm-on-one-gpu:
    extends: vllm
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${GPU:-0}"]
              capabilities: [gpu]
