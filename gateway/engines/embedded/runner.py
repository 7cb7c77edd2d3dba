"""What the worker needs of a way to run forwards."""

from collections.abc import Sequence
from typing import Protocol

from gateway.engines.embedded.jobs import Job


class Runner(Protocol):
    # How many tokens the prefix cache may keep.
    capacity: int

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Which of these jobs share the next forward."""

    def advance(self, jobs: Sequence[Job], room: int) -> None:
        """Runs one forward, and gives the jobs their rows. If it raises, nothing of it stays cached."""

    def trim(self) -> None:
        """Gives back memory that work in progress took beyond the cache's size."""
