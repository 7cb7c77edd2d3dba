"""Divides a question's rows into those that teach and those that certify. Their own labels have no say in it.

Two samples certify, and a policy must pass on both. `traffic` is drawn at random, repeats included, since the
bound is about traffic. But a head has memorised many of those rows, and next month's traffic may repeat itself
less. So `messages` has one row each of some groups of near copies that taught nothing.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from gateway.core.decision import options_in
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import Case
from gateway.learn.options import Budget
from gateway.policy.risks import Risk
from gateway.policy.states import composed

# Certifying takes half of a small file. Of a large one it takes this share, within bounds that are counted
# in the errors that the budget allows: more rows than that would hardly sharpen the test.
_CERTIFYING_SHARE = 0.15
_ALLOWED_ERRORS = (60, 250)
# The same for one option's bound.
_ALLOWED_MISSES = 25
# A group is frequent with at least so many rows, and so many times as many as the usual group.
_FREQUENT_ROWS, _FREQUENT_TIMES = 5, 4
# Enough to show how a message's labels are mixed, and too few to drown the other messages.
_MOST_TEACHING_ROWS = 30


class Split(NamedTuple):
    """Rows are known by their positions. Each list is in a random order."""

    traffic: list[int]
    messages: list[int]
    # All that may shape the fit.
    learning: list[int]
    # Those of them that a head is given.
    teaching: list[int]
    # By group, one of those for each group that is not frequent. They stand for new messages.
    representatives: dict[int, int]
    # Those of frequent groups, which a head will have learned by heart when it meets them again.
    frequent: list[int]
    # Set where the representatives are only those among the first so many rows of `learning`.
    tried_rows: int | None = None

    def tried_on(self, rows: Collection[int]) -> "Split":
        """For a head that has answers out of fold for only the first of the representatives."""
        known = dict(takewhile(lambda one: one[1] in rows, self.representatives.items()))
        if len(known) == len(self.representatives):
            return self
        share = len(known) / len(self.representatives)
        return self._replace(representatives=known, tried_rows=math.ceil(share * len(self.learning)))


def split_rows(
    cases: Sequence[Case],
    groups: Sequence[int],
    budget: Budget | None,
    option_risks: Sequence[Risk] = (),
    are_reserved: bool = False,
) -> Split:
    """With `are_reserved`, all the random rows certify."""

    def certifying(total: int, available: int) -> int:
        if are_reserved and budget:
            return available if available >= fewest_rows(*budget) else 0
        return _certifying_count(total, available, budget, for_options)

    order = _shuffled(cases)
    drawn = [row for row in order if cases[row].random]
    for_options = _rows_for_options(cases, set(order).difference(drawn[: len(cases) // 2]), option_risks)
    traffic = drawn[: certifying(len(cases), len(drawn))]
    set_aside = set(traffic)
    rest = [row for row in order if row not in set_aside]
    if are_reserved:
        # Whatever has time for only the first rows is then judged on those that are like the traffic.
        rest.sort(key=lambda row: not cases[row].is_ordinary)
    sizes = Counter(groups[row] for row in rest)
    least = max(_FREQUENT_ROWS, _FREQUENT_TIMES * median(sizes.values() or [0]))
    frequent = {group for group, size in sizes.items() if size >= least}

    firsts: dict[int, int] = {}
    for row in drawn if traffic else ():
        firsts.setdefault(groups[row], row)
    # Groups that lie wholly in the sample cost no row. If they are too few, others are reserved.
    unseen = [group for group in firsts if group not in sizes]
    spare = [group for group in firsts if group in sizes and group not in frequent]
    wanted = certifying(len({*sizes, *firsts}), len(unseen) + len(spare))
    reserved = {*unseen, *spare[: max(0, wanted - len(unseen))]}
    learning = [row for row in rest if groups[row] not in reserved]

    teaching = _teaching(cases, groups, learning, frequent)
    representatives: dict[int, int] = {}
    for row in teaching:
        if groups[row] not in frequent:
            representatives.setdefault(groups[row], row)
    messages = [row for group, row in firsts.items() if group in reserved]
    return Split(
        traffic,
        messages,
        learning,
        teaching,
        representatives,
        [row for row in learning if groups[row] in frequent],
    )


def _shuffled(cases: Sequence[Case]) -> list[int]:
    """By a hash of each state and of which repeat of it this is.

    So a row keeps its place as the file grows: a refit reuses its reads, and gets no second draw at passing.
    """
    repeats: Counter[bytes] = Counter()
    hashes = []
    for case in cases:
        text = composed(case.state).encode(errors="surrogatepass")
        hashes.append(
            hashlib.sha512(b"%b\xff%d" % (text, seen) if (seen := repeats[text]) else text).digest()
        )
        repeats[text] += 1
    return sorted(range(len(cases)), key=hashes.__getitem__)


def _rows_for_options(cases: Sequence[Case], teaching: Collection[int], risks: Sequence[Risk]) -> int:
    """How many it takes to hold enough of each option, to judge by rows that are too far back to be set aside."""
    counts = (
        Counter(option for row in teaching for option in options_in(cases[row].label)) if risks else Counter()
    )
    wanted = (_ALLOWED_MISSES / risk.bound * len(teaching) / max(1, counts[risk.option]) for risk in risks)
    return math.ceil(max(wanted, default=0))


def _certifying_count(total: int, available: int, budget: Budget | None, for_options: int) -> int:
    if budget is None or (spare := min(available, total // 2)) < fewest_rows(*budget):
        return 0
    least, most = (math.ceil(errors / budget.max_error) for errors in _ALLOWED_ERRORS)
    return min(spare, max(least, for_options, min(most, int(_CERTIFYING_SHARE * total))))


def _teaching(
    cases: Sequence[Case], groups: Sequence[int], learning: list[int], frequent: set[int]
) -> list[int]:
    """A state that is repeated teaches once, with its commonest label, unless its group is frequent."""
    labels = Counter((cases[row].fingerprint, cases[row].label) for row in learning)
    chosen: dict[object, int] = {}
    for row in learning:
        state = cases[row].fingerprint
        key = row if groups[row] in frequent else state
        if labels[state, cases[row].label] > labels[state, cases[chosen.setdefault(key, row)].label]:
            chosen[key] = row
    taken: Counter[int] = Counter()
    teaching = []
    for row in chosen.values():
        taken[groups[row]] += 1
        if taken[groups[row]] <= _MOST_TEACHING_ROWS:
            teaching.append(row)
    return teaching
