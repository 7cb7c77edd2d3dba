"""The exact binomial test behind every bound. `chance` is that of passing a bound that doesn't hold."""

import math
from bisect import bisect_right
from functools import lru_cache

from scipy.special import bdtr


def at_most(errors: int, rows: int, rate: float) -> float:
    """The probability of no more than `errors` in `rows`, if each is wrong at `rate`."""
    return 0.0 if errors < 0 else float(bdtr(min(errors, rows), rows, min(rate, 1.0)))


@lru_cache(maxsize=4096)
def errors_allowed(rows: int, bound: float, chance: float) -> int:
    """The most errors that still rule out a rate above `bound`; -1 if even none would be too many."""
    return bisect_right(range(rows), chance, key=lambda errors: at_most(errors, rows, bound)) - 1


def fewest_rows(bound: float, chance: float) -> int:
    """The fewest automated answers that can certify anything, and only if all are right."""
    return math.ceil(math.log(chance) / math.log1p(-bound))
