"""What a fit shows while it runs."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from gateway.concurrency import stop_if_cancelled
from gateway.core.errors import shorten
from gateway.progress import Progress, say


@dataclass(frozen=True)
class Reporter:
    is_shown: bool
    question: str = ""

    def say(self, message: str) -> None:
        if self.is_shown:
            say(message)

    def steps(self, label: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        return self.progress(label, total, "steps")

    @contextmanager
    def progress(self, label: str, total: int, unit: str = "rows") -> Iterator[Callable[[], None]]:
        stream = None if self.is_shown and total else io.StringIO()
        with Progress(
            f"{label} {shorten(self.question, 40)}".strip(), total, unit=unit, stream=stream
        ) as shown:

            def advance() -> None:
                stop_if_cancelled()
                shown.advance()

            yield advance
