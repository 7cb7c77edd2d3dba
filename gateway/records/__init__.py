"""Records of decisions, their labels and their audits. Whatever touches the database needs the `records` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.core.errors import ConfigurationError


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        install = "pip install 'systemone-gateway[records]'"
        raise ConfigurationError(f"{purpose} needs an extra ({error}): {install}") from None
