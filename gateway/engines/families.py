"""Default scoring configs for each model family. benchmarks/README.md has the evidence."""

from gateway.core.decision import ScoringConfig
from gateway.core.model_info import Family

_BY_NAME = ScoringConfig("name")
_BY_LABEL = ScoringConfig("label")
# From here on, options before the state stay cached and save more than the layout costs in accuracy.
_LONG_LIST = 21
_LONG_BY_LABEL = ((_LONG_LIST, ScoringConfig("label", "options_first")),)

# Names beat letters, and state first beats question first, on most models in published trials.
# Dividing out a blank state has lost as often as it has won, so it is off.
GENERIC = Family(
    "generic", _BY_NAME, _BY_NAME, _BY_LABEL, ((_LONG_LIST, ScoringConfig("name", "options_first")),)
)

# Nemotron's published figures are all for one masked label, with far more than 26 codes.
NEMOTRON = Family("nemotron", _BY_LABEL, _BY_LABEL, _BY_LABEL, _LONG_BY_LABEL, max_labels=255)

DIFFUSION_GEMMA = Family("diffusion-gemma", _BY_LABEL, _BY_LABEL, _BY_LABEL, _LONG_BY_LABEL)

# It runs on CPUs, where even a short list costs seconds: two cached orders are cheaper than one after the state.
SMOLLM2 = Family(
    "smollm2",
    choice=ScoringConfig("name", prior=0.5),
    score=_BY_NAME,
    noul=_BY_LABEL,
    long_choices=(
        (_LONG_LIST, ScoringConfig("name", "options_first", variants=False, prior=0.5)),
        (6, ScoringConfig("name", "options_first", orders=2, prior=0.5)),
    ),
)

FAMILIES = {family.name: family for family in (GENERIC, NEMOTRON, DIFFUSION_GEMMA, SMOLLM2)}

_BY_BACKEND = {"nemotron": NEMOTRON, "nemotron-ar": NEMOTRON, "gemma": DIFFUSION_GEMMA}
_BY_CHECKPOINT = {"smollm2": SMOLLM2}


def family_of(backend: str, checkpoint: str, chosen: str | None = None) -> Family:
    if chosen:
        return FAMILIES[chosen]
    if backend in _BY_BACKEND:
        return _BY_BACKEND[backend]
    return next((family for mark, family in _BY_CHECKPOINT.items() if mark in checkpoint.lower()), GENERIC)
