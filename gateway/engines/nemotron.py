"""What every engine must agree on about Nemotron-Labs-Diffusion, or their answers would differ."""

from gateway.core.model_info import CanvasRules
from gateway.engines.tokenizer import PlainTokenizer

MODEL_TYPE = "nemotron_labs_diffusion"


def canvas_rules(
    tokenizer: PlainTokenizer, end_of_turn: int, width: int, mask: int, *, narrow: bool
) -> CanvasRules:
    pad = tokenizer.control_id("<pad>")
    return CanvasRules(width, end_of_turn if pad is None else pad, mask, 1 if narrow else None)
