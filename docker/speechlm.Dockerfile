# vLLM with NeMo's SpeechLM plug-in, for compose.speechlm.yaml. This release of NeMo pins this one of vLLM.
FROM vllm/vllm-openai:v0.33.0
# vLLM's image leaves its audio decoders out. Naming its version makes pip stop if NeMo's pin is another.
RUN python3 -m pip install --no-cache-dir "nemo-toolkit[asr,vllm]==3.1.0" "vllm[audio]==0.33.0"
