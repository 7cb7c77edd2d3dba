"""Default styles for each model family. docs/quality.md has the evidence."""

from gateway.core.decision import Style
from gateway.core.model import Family

_BY_NAME = Style("name")
_BY_LABEL = Style("label")

# Names beat letters, and state first beats question first, on most models in published trials.
# Dividing out a blank state has lost as often as it has won, so it is off.
GENERIC = Family("generic", choice=_BY_NAME, score=_BY_NAME, noul=_BY_LABEL)

# Nemotron's published figures are all for one masked label, with far more than 26 codes.
NEMOTRON = Family("nemotron", choice=_BY_LABEL, score=_BY_LABEL, noul=_BY_LABEL, max_labels=255)

DIFFUSION_GEMMA = Family("diffusion-gemma", choice=_BY_LABEL, score=_BY_LABEL, noul=_BY_LABEL)

SMOLLM2 = Family("smollm2", choice=Style("name", prior=1.0), score=Style("name", prior=1.0), noul=_BY_LABEL)

FAMILIES = {family.name: family for family in (GENERIC, NEMOTRON, DIFFUSION_GEMMA, SMOLLM2)}

_BY_BACKEND = {"nemotron": NEMOTRON, "nemotron-ar": NEMOTRON, "gemma": DIFFUSION_GEMMA}
_BY_CHECKPOINT = {"smollm2": SMOLLM2}


def family_of(backend: str, checkpoint: str, chosen: str | None = None) -> Family:
    if chosen:
        return FAMILIES[chosen]
    if backend in _BY_BACKEND:
        return _BY_BACKEND[backend]
    return next((family for mark, family in _BY_CHECKPOINT.items() if mark in checkpoint.lower()), GENERIC)
