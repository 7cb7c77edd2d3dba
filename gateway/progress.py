"""Progress on standard error: a bar on a terminal, and a few plain lines in a log."""

import sys
import time
from collections.abc import Callable
from types import TracebackType
from typing import IO, Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

_FIRST_LINE_AFTER = 5.0
_LONGEST_SILENCE = 300.0
_SECONDS_BETWEEN_WAITS = 30.0
_SECONDS_BETWEEN_DRAWS = 0.1


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a file's or a server's text can't drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


class Progress:
    """`with Progress("Labelling", total) as progress: progress.advance()`"""

    def __init__(
        self,
        label: str,
        total: int,
        *,
        done: int = 0,
        unit: str = "rows",
        stream: IO[str] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._label = printable(label)
        self._total = total
        self._unit = unit
        self._stream = stream or sys.stderr
        self._clock = clock
        self._next_wait = 0.0
        self._bar: Bar | None = None
        if self._stream.isatty():
            console = Console(file=self._stream, markup=False, emoji=False, highlight=False)
            if not console.is_dumb_terminal:
                label_column = TextColumn("{task.description}", markup=False)
                figures = TextColumn("{task.fields[figures]}", markup=False)
                self._bar = Bar(label_column, BarColumn(), figures, console=console, redirect_stdout=False)
                self._task = self._bar.add_task(self._label, total=total, figures="")
        self.restart(done)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar:
            self._show()
            self._bar.stop()

    def restart(self, done: int) -> None:
        """Rows that an earlier run did count towards the total but not towards the rate."""
        self._done = self._done_at_start = done
        self._started = self._clock()
        self._next_show = self._started + (0 if self._bar else _FIRST_LINE_AFTER)
        if self._bar:
            self._show()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if self._clock() >= self._next_show:
            self._show()

    def say(self, message: str) -> None:
        if self._bar:
            self._bar.console.print(printable(message), soft_wrap=True)
        else:
            print(printable(message), file=self._stream, flush=True)

    def waiting(self, reason: str) -> None:
        """For a Caller's `on_wait`. Many requests wait at once, so most calls print nothing."""
        if (now := self._clock()) >= self._next_wait:
            self._next_wait = now + _SECONDS_BETWEEN_WAITS
            self.say(f"Waiting for the server: {reason}")

    def _show(self) -> None:
        now = self._clock()
        elapsed = now - self._started
        if self._bar:
            self._bar.update(self._task, completed=self._done, figures=self._figures(elapsed))
            self._next_show = now + _SECONDS_BETWEEN_DRAWS
        else:
            self.say(f"{self._label}: {self._figures(elapsed)}")
            self._next_show = now + min(elapsed, _LONGEST_SILENCE)

    def _figures(self, elapsed: float) -> str:
        figures = f"{self._done:,}/{self._total:,} {self._unit}"
        if self._done == self._done_at_start or elapsed <= 0:
            return figures
        rate = (self._done - self._done_at_start) / elapsed
        minutes, seconds = divmod(round(max(0, self._total - self._done) / rate), 60)
        speed = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
        return f"{figures}, {speed} {self._unit}/s, {minutes // 60}:{minutes % 60:02}:{seconds:02} left"
