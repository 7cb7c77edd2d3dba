"""Refuses what the backend can't do, before any of it is tried."""

from gateway.core.decision import Decision
from gateway.core.errors import UnsupportedError
from gateway.core.methods.canvas import spare_rows
from gateway.core.model_info import ModelInfo
from gateway.core.reads import MEDIA_FIELDS


def draws_noise(model: ModelInfo) -> bool:
    return model.canvas is not None and model.canvas.mask is None


def check_features(decision: Decision, model: ModelInfo) -> None:
    backend = model.backend
    if (sampling := decision.sampling) and not draws_noise(model):
        if sampling.count > 1 and sampling.entropy_threshold is None:
            raise UnsupportedError(
                ("samples",), "samples above 1", backend, "Its reads hold no noise: send 1."
            )
        if sampling.steps > 1:
            raise UnsupportedError(("steps",), "steps above 1", backend, "Send 1.")
    if decision.think and not model.thinks:
        raise UnsupportedError(("think",), "think", backend)
    for item in decision.media:
        field = MEDIA_FIELDS[item.kind]
        if item.kind not in model.media:
            can = backend == "ar" or (backend, item.kind) == ("gemma", "image")
            hint = f"If the model takes them, start the gateway with --media {item.kind}."
            raise UnsupportedError((field,), field, backend, hint if can else "Leave it out.")
        if model.canvas and spare_rows(model, on_chat_route=True) < 2:
            raise UnsupportedError((field,), f"{field} on so narrow a canvas", backend)
    if decision.overrides.method == "name" and (
        model.canvas or (decision.media and not model.chat_template.takes_prefill)
    ):
        feature = 'read: "name"' + ("" if model.canvas else " with media")
        raise UnsupportedError(("read",), feature, backend, 'Send "label", or leave it out.')
    if decision.overrides.prior and (decision.media or decision.think):
        raise UnsupportedError(("prior",), "prior with media or think", backend)
