# vLLM with NeMo's SpeechLM plugin, for compose.speechlm.yaml. NeMo pins this release of vLLM.
FROM vllm/vllm-openai:v0.32.0
ADD https://github.com/NVIDIA-NeMo/Speech.git#1c407151390a393ef4d85851da37ed50ea511ab8 /opt/nemo
# vLLM's image leaves its audio decoders out.
RUN python3 -m pip install --no-cache-dir "/opt/nemo[asr,vllm]" "vllm[audio]==0.32.0"
