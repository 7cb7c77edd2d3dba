# A NeMo SpeechLM checkpoint with a DFlash draft, for recordings. SPEECHLM_DIR is its vLLM-ready export.
name: systemone

services:
  gateway:
    extends: {file: services.yaml, service: gateway}
    environment:
      SYSTEMONE_UPSTREAM: ${SYSTEMONE_UPSTREAM-http://vllm:8000}
      SYSTEMONE_BACKEND: ${SYSTEMONE_BACKEND-ar}
      SYSTEMONE_MEDIA: ${SYSTEMONE_MEDIA-audio}
      # Beside speculative decoding, this vLLM loses logprob_token_ids.
      SYSTEMONE_SCORES: ${SYSTEMONE_SCORES-top-k}
    # For its tokenizer.json.
    volumes:
      - &checkpoint
        type: bind
        source: ${SPEECHLM_DIR:?set SPEECHLM_DIR to the absolute path of a vLLM-ready SpeechLM checkpoint}
        target: /model
        read_only: true

  vllm:
    extends: {file: services.yaml, service: vllm-on-one-gpu}
    image: systemone-vllm-speechlm:0.33.0
    pull_policy: build
    build:
      context: .
      dockerfile: speechlm.Dockerfile
    volumes:
      - *checkpoint
    command:
      - /model
      - --served-model-name=speechlm
      - --trust-remote-code
      - --speculative-config.method=dflash
      - --speculative-config.model=${DRAFT_MODEL:-nvidia/NVIDIA-Nemotron-3.5-Lightning-30B-A3B-NVFP4-DFlash}
      - --speculative-config.num_speculative_tokens=6
      - --max-model-len=${MAX_MODEL_LEN:-auto}
      # Ten minutes at 16 kHz, the most that vLLM decodes. Without it there is room for under three.
      - --limit-mm-per-prompt.audio.length=9600000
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
