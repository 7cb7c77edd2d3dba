"""Run by vLLM's interpreter. Replaces the chat bodies in a JSON file with what vLLM makes of them."""

import json
import sys
from pathlib import Path

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.multimodal.media.connector import MediaConnector

try:
    from vllm.renderers.chat_utils.chat_message import parse_chat_message_content_mm_part as parse_part
except ImportError:
    from vllm.renderers.chat_utils import _parse_chat_message_content_mm_part as parse_part


def understand(body: dict) -> dict:
    request = ChatCompletionRequest.model_validate(body)
    sampling = request.to_sampling_params(request.max_tokens, {})
    parts = [parse_part(part) for part in request.messages[0]["content"]]
    return {
        "unknown": sorted(request.model_extra),
        "parts": parts,
        "sizes": [MediaConnector().fetch_image(url).size for kind, url in parts if kind == "image_url"],
        "ids": sampling.logprob_token_ids,
        "allowed": sampling.allowed_token_ids,
        "stop": sampling.stop_token_ids,
        "canvas": (sampling.extra_args or {}).get("diffusion_seed_canvas"),
    }


path = Path(sys.argv[1])
path.write_text(json.dumps([understand(body) for body in json.loads(path.read_text())]))
