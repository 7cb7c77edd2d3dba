"""What the worker needs of a way to run forwards."""

from collections.abc import Sequence
from typing import Protocol

from gateway.engines.embedded.jobs import Job


class Runner(Protocol):
    # How many tokens the prefix cache may keep.
    capacity: int

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Which of these jobs, the oldest first, share the next forward."""

    def advance(self, jobs: Sequence[Job], room: int) -> None:
        """Runs one forward, and gives the jobs their rows, now or in the next call.

        If it raises, one of these jobs is at fault, and nothing of the forward stays cached.
        """

    def trim(self) -> None:
        """Gives back memory that work in progress took beyond the cache's size."""
