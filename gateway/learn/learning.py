"""From one question's rows to a method, its fit and its threshold. The rows that certify shape nothing."""

import hashlib
import math
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import numpy

from gateway.core.decision import Neighbour, ScoringConfig
from gateway.core.layers.calibration import Fit, HeadOutput
from gateway.jobs.evaluation.metrics import Prediction
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import HeldOut
from gateway.learn.methods import Candidate, cheapest_good, compare, head_alone
from gateway.learn.reading import Distribution
from gateway.learn.run import figures
from gateway.learn.selection import Choice, Sample, choose
from gateway.learn.threshold import Budget, certify, testing_rows_needed
from gateway.learners.head import Head, Indices
from gateway.learners.training import Rows, Trained, train

# Certifying takes half of a small file. Of a large one it takes this share, within bounds that are counted
# in the errors that the budget allows: more rows than that would hardly sharpen the test.
_CERTIFYING_SHARE = 0.15
_ALLOWED_ERRORS = (60, 250)


# Is entered for each head that is trained, and gives what to call after each of its steps.
Training = Callable[[], AbstractContextManager[Callable[[], None]]]


class ModelReader(Protocol):
    # Those to choose among, the model's usual one first.
    scorings: Sequence[ScoringConfig]

    def __call__(
        self,
        purpose: str,
        rows: Sequence[int],
        scorings: Sequence[ScoringConfig],
        examples: Sequence[tuple[Neighbour, ...]],
    ) -> list[dict[ScoringConfig, Distribution]]: ...


@dataclass(frozen=True)
class Goal:
    methods: Collection[str]
    # None certifies nothing.
    budget: Budget | None
    # The most rows that the model reads to choose a method, and again to certify it.
    model_rows: int


class Learned(NamedTuple):
    fit: Fit
    head: Head
    evidence: dict[str, Any]
    held_out: list[HeldOut]


def split(rows: Rows, budget: Budget | None) -> tuple[Indices, Indices]:
    """The rows to learn from, and one random row of each other group to certify on."""
    drawn = numpy.arange(len(rows.texts)) if rows.random is None else numpy.flatnonzero(rows.random)
    firsts = drawn[numpy.unique(rows.groups[drawn], return_index=True)[1]].tolist()
    # Shuffled afresh: in the rows' own order, a large group tends to start early.
    firsts.sort(key=lambda row: hashlib.sha512(rows.texts[row].encode()).digest())
    groups = len(set(rows.groups.tolist()))
    count = 0
    if budget and (spare := min(len(firsts), groups // 2)) >= fewest_rows(*budget):
        least, most = (math.ceil(errors / budget.max_error) for errors in _ALLOWED_ERRORS)
        count = min(spare, max(least, min(most, int(_CERTIFYING_SHARE * groups))))
    certifying = numpy.array(firsts[:count], numpy.intp)
    return numpy.flatnonzero(~numpy.isin(rows.groups, rows.groups[certifying])), certifying


def distinct_rows(rows: Rows, chosen: Indices) -> list[int]:
    return [row for row in chosen.tolist() if rows.groups[row] == row]


def most_certifying_rows(model_rows: int, read_share: float) -> int:
    """So that the model reads about `model_rows` of them."""
    return int(model_rows / max(read_share, 0.25))


def near_copies(rows: Rows) -> int:
    return int((rows.groups != numpy.arange(len(rows.groups))).sum())


def learn(rows: Rows, goal: Goal, read: ModelReader | None, training: Training) -> Learned:
    learning, certifying = split(rows, goal.budget)
    with training() as advance:
        trained = train(rows, learning, advance)
    distinct = distinct_rows(rows, learning)
    head = _head_on(distinct, rows, trained)
    candidates = _candidates(distinct[: goal.model_rows], rows, trained, goal, read) if read else [head]
    chosen = cheapest_good(candidates)
    # The head has been tried on every row, and not only on the model's sample.
    chosen = head if chosen.name == "head" else chosen
    evidence: dict[str, Any] = {
        "near_copies": near_copies(rows),
        "fitting_rows": len(learning),
        "compared_on_rows": len(candidates[0].predictions),
        # Of head-first's thresholds, the one that was chosen.
        "methods": {
            one.name: figures(one.predictions) for one in sorted(candidates, key=lambda one: one is chosen)
        },
        "read_share": chosen.reads,
        "out_of_fold": figures(chosen.predictions),
    }
    out_of_fold = _held_out(distinct, chosen.predictions, chosen.novel, chosen.fit)
    if goal.budget is None:
        return Learned(chosen.fit, trained.head, evidence, out_of_fold)

    planning = _familiar(chosen.predictions, chosen.novel)
    if len(certifying) and planning:
        # Fixed before any of them is looked at, so that the test stays exact.
        most = most_certifying_rows(goal.model_rows, chosen.reads) if chosen.reads else len(certifying)
        if len(certifying) > most:
            evidence["certifying_rows_unread"] = len(certifying) - most
        certifying = certifying[:most]
        predictions, novel = _as_served(certifying, rows, chosen.fit, trained.head, read)
        trial, passed = certify(planning, _familiar(predictions, novel), goal.budget)
        evidence |= {"certifying_rows": len(certifying), "trial": {**trial._asdict(), "passed": passed}}
        if passed:
            evidence |= {"automated": trial.accepted / len(certifying), "unseen": figures(predictions)}
            fit = replace(chosen.fit, threshold=trial.threshold)
            return Learned(
                fit, trained.head, evidence, _held_out(certifying.tolist(), predictions, novel, fit)
            )

    needed = testing_rows_needed(planning, goal.budget) if planning else None
    if needed:
        # Half of them certify, and not all of those are familiar. An unlucky sample may fail where most would pass.
        needed = max(
            math.ceil(2 * needed / (1 - fmean(chosen.novel))),
            len(distinct) * 3 // 2 + len(certifying) * 3 // 2,
        )
    evidence |= {"automated": 0.0, "rows_needed": needed, "fitting_rows": len(rows.texts)}
    # With no guarantee to protect, the head may have every row.
    if len(learning) < len(rows.texts) and has_head(chosen.fit):
        with training() as advance:
            trained = train(rows, numpy.arange(len(rows.texts)), advance)
    return Learned(chosen.fit, trained.head, evidence, out_of_fold)


def _held_out(
    rows: Sequence[int], predictions: Sequence[Prediction], novel: Sequence[bool], fit: Fit
) -> list[HeldOut]:
    """The model may have read only the first of the rows."""
    return [
        HeldOut(row, one.probabilities, fit.needs_review(one.probabilities, is_novel))
        for row, one, is_novel in zip(rows, predictions, novel, strict=False)
    ]


def has_head(fit: Fit) -> bool:
    return fit.method != "model" or fit.head_first is not None


def _head_on(chosen: Sequence[int], rows: Rows, trained: Trained) -> Candidate:
    return head_alone([trained.out_of_fold[row] for row in chosen], rows.labels[chosen].tolist())


def _candidates(
    sample: Sequence[int], rows: Rows, trained: Trained, goal: Goal, read: ModelReader
) -> list[Candidate]:
    def calibrated(
        purpose: str, scorings: Sequence[ScoringConfig], examples: Sequence[tuple[Neighbour, ...]]
    ) -> Choice:
        readings = read(purpose, sample, scorings, examples)
        samples = [Sample(own, int(rows.labels[row])) for row, own in zip(sample, readings, strict=True)]
        return choose(samples, scorings, ordered=rows.question.kind == "score")

    plain = with_examples = None
    if reads_plainly(goal.methods):
        plain = calibrated("Reading", read.scorings, [()] * len(sample))
    if "examples" in goal.methods:
        examples = [trained.out_of_fold[row].examples for row in sample]
        with_examples = calibrated("Reading with examples", [examples_scoring(read.scorings)], examples)
    return compare(_head_on(sample, rows, trained), plain, with_examples, goal.methods)


def reads_plainly(methods: Collection[str]) -> bool:
    return "model" in methods or "both" in methods or ("head-first" in methods and "examples" not in methods)


def examples_scoring(scorings: Sequence[ScoringConfig]) -> ScoringConfig:
    """A blank state's answer would hold what the examples teach, so it is not divided out."""
    return replace(scorings[0], prior=0.0, orders=1)


def served_outputs(head: Head, rows: Rows, chosen: Indices) -> dict[int, HeadOutput]:
    """Through the file's own format, which rounds the examples."""
    served = Head.load(head.stored(keep_text=True), rows.question, rows.vectors.shape[1])
    return dict(zip(chosen.tolist(), served.outputs(rows.vectors[chosen]), strict=True))


def _as_served(
    chosen: Indices, rows: Rows, fit: Fit, head: Head, read: ModelReader | None
) -> tuple[list[Prediction], list[bool]]:
    outputs = served_outputs(head, rows, chosen)
    readings = {}
    if unsure := [row for row, output in outputs.items() if fit.needs_read(output)]:
        assert read is not None
        examples = [outputs[row].examples if fit.method == "examples" else () for row in unsure]
        found = read("Certifying", unsure, [fit.scoring], examples)
        readings = {row: own[fit.scoring] for row, own in zip(unsure, found, strict=True)}
    verdicts = {row: fit.verdict(readings.get(row), output) for row, output in outputs.items()}
    predictions = [
        Prediction.of(verdict.probabilities, int(rows.labels[row])) for row, verdict in verdicts.items()
    ]
    return predictions, [verdict.novel for verdict in verdicts.values()]


def _familiar(predictions: Sequence[Prediction], novel: Sequence[bool]) -> list[Prediction]:
    """The others are never automated, whatever their probability."""
    return [prediction for prediction, is_novel in zip(predictions, novel, strict=True) if not is_novel]
