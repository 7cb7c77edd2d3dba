"""What the model saw, as text."""

from gateway.core.decision import Estimate, Skipped, View
from gateway.core.model_info import ModelInfo
from gateway.core.prompts import EXAMPLES_CLOSER, EXAMPLES_OPENER
from gateway.core.reads import Chat, flatten


def view_of(answer: Estimate | Skipped, model: ModelInfo, has_examples: bool) -> View | None:
    if isinstance(answer, Skipped) or answer.read is None:
        return None
    prompt, canvas = answer.read.prompt, answer.read.canvas
    decode = model.tokenizer.decode
    text = (
        f"{prompt.text}\n\n{prompt.prefill}".rstrip()
        if isinstance(prompt, Chat)
        else decode(tuple(flatten(prompt)))
    )
    return View(
        _without_examples(text) if has_examples else text,
        tuple(decode((token,)) for token in canvas.tokens) if canvas else None,
        answer.slot,
    )


def _without_examples(prompt: str) -> str:
    """They are a profile's training rows, which are not the caller's to see."""
    before, opened, rest = prompt.partition(EXAMPLES_OPENER)
    _, closed, after = rest.rpartition(EXAMPLES_CLOSER)
    withheld = "[The profile's examples are not shown.]"
    return f"{before}{opened}\n\n{withheld}\n\n{closed}{after}" if closed else withheld
