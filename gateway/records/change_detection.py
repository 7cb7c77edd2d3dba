"""The sequential test that watches a question's audits: Page's CUSUM, against two alternatives.

For an alternative rate, the statistic is the largest log-likelihood ratio of any run of audits that ends with the
latest. It never falls below 0, so a long healthy past can't hide a change.

The threshold holds for any bound. A run with the largest ratio starts with an error, and while the bound holds,
HORIZON audits are expected to have at most HORIZON * bound of those. Such a run starts at the ratio
alternative / bound, and by Ville's inequality ever reaches a ratio R with a chance of at most
alternative / (bound * R). So the chance of any alarm is at most HORIZON * alternative / R.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

# While the bound holds, so many audits raise an alarm with at most this chance.
HORIZON = 10_000
FALSE_ALARM_RISK = 0.05

# Each is a multiple of the bound, and the most of the way from the bound to 1 that it may go. The first catches
# a sharp rise soon. The second catches a mild one, which the first would never see.
_ALTERNATIVES = ((3.0, 0.5), (1.5, 0.2))


class Breach(NamedTuple):
    # How many audits it took, from the first.
    after: int
    # The run that shows it.
    audits: int
    errors: int


def find_breach(wrong: Sequence[bool], max_error: float, bounds: int = 1) -> Breach | None:
    """The first point at which these audits, oldest first, show an error rate above `max_error`.

    So many `bounds` share the risk of a false alarm.
    """
    if not 0 < max_error < 1:
        return None
    rates = [min(factor * max_error, max_error + share * (1 - max_error)) for factor, share in _ALTERNATIVES]
    return min(
        filter(None, (_cusum(wrong, max_error, rate, FALSE_ALARM_RISK / bounds) for rate in rates)),
        default=None,
    )


def _cusum(wrong: Sequence[bool], bound: float, alternative: float, risk: float) -> Breach | None:
    up, down = math.log(alternative / bound), math.log((1 - alternative) / (1 - bound))
    threshold = math.log(HORIZON * alternative * len(_ALTERNATIVES) / risk)
    statistic, start = 0.0, 0
    for count, is_wrong in enumerate(wrong, 1):
        statistic += up if is_wrong else down
        if statistic <= 0:
            statistic, start = 0.0, count
        elif statistic >= threshold:
            return Breach(count, count - start, sum(wrong[start:count]))
    return None
