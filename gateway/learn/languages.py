"""Chooses the encoder by the rows' language. The default one reads only English well."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from gateway.learners import DEFAULT_ENCODER, MULTILINGUAL_ENCODER

T = TypeVar("T")

_SAMPLED_ROWS, _SAMPLED_CHARACTERS = 300, 500
# About 1% of short English texts are taken for another language with this probability.
_SURE, _LEAST_SHARE = 0.5, 0.1
# The second is for no language at all, such as a code.
_NEED_NO_OTHER_ENCODER = ("en", "zxx")


def encoder_for(samples: Iterable[Sequence[str]]) -> str:
    """Takes some texts of each question."""
    return DEFAULT_ENCODER if all(map(_is_english, samples)) else MULTILINGUAL_ENCODER


def sampled(rows: Sequence[T]) -> Sequence[T]:
    return rows[:: max(1, len(rows) // _SAMPLED_ROWS)]


def _is_english(texts: Sequence[str]) -> bool:
    sample = [text[:_SAMPLED_CHARACTERS] for text in sampled(texts)]
    found = map(_identifier().classify, filter(None, sample))
    others = sum(language not in _NEED_NO_OTHER_ENCODER and chance > _SURE for language, chance in found)
    return others < _LEAST_SHARE * len(sample)


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
