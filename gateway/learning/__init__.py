"""Sentence encoders and the heads on top of them. Its modules need the `learn` extra, so they are imported late."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.core.errors import ConfigurationError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ConfigurationError(
            f"{purpose} needs an extra ({error}): pip install 'systemone-gateway[learn]'"
        ) from None
