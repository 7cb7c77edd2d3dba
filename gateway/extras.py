"""The base install is light, so whatever needs an extra is imported late."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from gateway.core.errors import ConfigurationError


@contextmanager
def needing_extra(
    extra: Literal["learn", "otel", "ray", "records", "tables", "tune"], purpose: str
) -> Iterator[None]:
    """Turns a failed import into a line that names the install command."""
    try:
        yield
    except ImportError as error:
        install = f"pip install 'systemone-gateway[{extra}]'"
        raise ConfigurationError(f"{purpose} needs an extra ({error}): {install}") from None
