"""New weights under an old name show only in a server's answers."""

import asyncio
import math
import secrets
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

# In the logarithm of a probability. Half precision rounds differently from batch to batch.
DRIFT = 0.3
# Servers may round to this, so smaller ones say nothing.
_LEAST_PROBABILITY = 0.01

# Of all the options of a request's questions.
Probabilities = Sequence[float]


class SpotChecks:
    """Of the answers that each earlier run cached, the first that is wanted is asked for again."""

    def __init__(self) -> None:
        # Each entry holds that of its writer, under "run". Older ones have none.
        self.run = secrets.token_hex(4)
        self._holds: dict[tuple[str | None, str | None], bool] = {}
        self._checking = asyncio.Lock()

    async def still_holds(
        self, entry: dict[str, Any], cached: Probabilities, ask_again: Callable[[], Awaitable[Probabilities]]
    ) -> bool:
        if (run := entry.get("run")) == self.run:
            return True
        if (writer := (entry.get("model"), run)) not in self._holds:
            async with self._checking:
                if writer not in self._holds:
                    now = await ask_again()
                    self._holds[writer] = len(now) == len(cached) and all(map(_alike, cached, now))
        return self._holds[writer]


def _alike(before: float, now: float) -> bool:
    return abs(math.log((before + _LEAST_PROBABILITY) / (now + _LEAST_PROBABILITY))) <= DRIFT
