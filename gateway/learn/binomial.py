"""The exact binomial test behind the error budget."""

import math
from functools import lru_cache


def at_most(errors: int, rows: int, rate: float) -> float:
    """The probability of no more than `errors` in `rows`, if each is wrong at `rate`."""
    if errors < 0:
        return 0.0
    if errors >= rows or rate <= 0:
        return 1.0
    if rate >= 1:
        return 0.0
    return min(1.0, math.fsum(_exactly(count, rows, rate) for count in range(errors + 1)))


@lru_cache(maxsize=4096)
def errors_allowed(rows: int, max_error: float, risk: float) -> int:
    """The most errors that still rule out a rate above `max_error`; -1 if even none would be too many."""
    total = 0.0
    for errors in range(rows + 1):
        total += _exactly(errors, rows, max_error)
        if total > risk:
            return errors - 1
    return rows - 1


def fewest_rows(max_error: float, risk: float) -> int:
    """The fewest accepted answers that can certify anything, and only if all are right."""
    return math.ceil(math.log(risk) / math.log1p(-max_error))


def _exactly(errors: int, rows: int, rate: float) -> float:
    ways = math.lgamma(rows + 1) - math.lgamma(errors + 1) - math.lgamma(rows - errors + 1)
    return math.exp(ways + errors * math.log(rate) + (rows - errors) * math.log1p(-rate))
