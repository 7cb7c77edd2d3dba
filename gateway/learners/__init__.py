"""The learners, which make a head of labelled rows. Each is one module here, and is imported when first used."""

import importlib
from typing import TYPE_CHECKING

from gateway.core.errors import ConfigurationError, shorten

if TYPE_CHECKING:
    from gateway.learners.learner import Learner

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The cheapest to serve first. Profiles hold these names.
LEARNERS = ("tokens", "logistic", "ngrams", "fields", "tuned")


def all_learners() -> dict[str, "Learner"]:
    return {name: learner_named(name) for name in LEARNERS}


def learner_named(name: str) -> "Learner":
    if name not in LEARNERS:
        raise ConfigurationError(f"This release has no learner {shorten(name)!r}. Upgrade the gateway.")
    learner: Learner = importlib.import_module(f"gateway.learners.{name}").LEARNER
    return learner
