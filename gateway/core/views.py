"""What the model saw, as text."""

from gateway.core.decision import Estimate, Skipped, View
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Chat, flatten


def view_of(answer: Estimate | Skipped, model: ModelInfo) -> View | None:
    if isinstance(answer, Skipped) or answer.read is None:
        return None
    prompt, canvas = answer.read.prompt, answer.read.canvas
    decode = model.tokenizer.decode
    return View(
        f"{prompt.text}\n\n{prompt.prefill}".rstrip()
        if isinstance(prompt, Chat)
        else decode(tuple(flatten(prompt))),
        tuple(decode((token,)) for token in canvas.tokens) if canvas else None,
        answer.slot,
    )
