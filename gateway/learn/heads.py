"""Fits the learners that may help, and makes the cheapest head of them that is not clearly worse than the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy

from gateway.core.decision import Estimate
from gateway.core.errors import ConfigurationError, shorten
from gateway.jobs.evaluation.examples import NO_LABEL
from gateway.learn.comparing import cheapest_good
from gateway.learn.dataset import Dataset
from gateway.learn.evidence import figures_of
from gateway.learn.options import FitOptions
from gateway.learn.reporter import Reporter
from gateway.learners import all_learners, learner_named
from gateway.learners.head import Head, stands
from gateway.learners.learner import Labels, TrainingSet, label_array
from gateway.learners.logits import Floats, squared_errors
from gateway.learners.scope import FEWEST_OUT_OF_SCOPE, fit_scope, marked_outside
from gateway.policy import doubts
from gateway.policy.passages import checked_against, passages_of
from gateway.policy.profile import StoredArray, StoredHead

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

_ROWS_TO_TRY_PASSAGES, _MOST_MIXED = 300, 0.05
# Of the rows. To pass on more would save too little.
_SHARES_PASSED_ON = numpy.linspace(0, 0.5, 51)
# What a first head may add to the Brier score: a share of it, within limits. Log loss would be ruled by the
# few answers that are sure and wrong, which the encoder seldom puts right either.
_BRIER_SHARE, _BRIER_LIMITS = 0.06, (0.001, 0.006)


class LearnedHead(NamedTuple):
    stored: StoredHead
    # By row, out of fold. A tuned encoder has them for only some of the rows.
    answers: dict[int, Estimate]


@dataclass
class HeadChooser:
    dataset: Dataset
    groups: Sequence[int]
    # The rows that may teach, and those of them that stand for new messages.
    teaching: Sequence[int]
    representatives: Sequence[int]
    options: FitOptions
    encoder: "Encoder | None"
    reporter: Reporter
    evidence: dict[str, Any] = field(default_factory=dict)

    def choose(self) -> tuple[Head, dict[int, Estimate]]:
        """Also gives its answers to the representatives that it was tried on."""
        heads = self._fit_learners()
        first = heads.pop("tokens") if "tokens" in heads and len(heads) > 1 else None
        rows = self._compared(*heads.values())
        tried = {name: _probabilities(one, rows) for name, one in heads.items()}
        chosen = self._with_scope(
            list(heads.values())[cheapest_good(list(tried.values()), self._labels(rows))]
        )
        if first:
            tried = {"tokens": _probabilities(first, rows)} | tried
            chosen = self._behind(self._with_scope(first), chosen)
        labels = [self.dataset.cases[row].label for row in rows]
        self.evidence["learners"] = {name: figures_of(one.tolist(), labels) for name, one in tried.items()}
        head = Head(chosen.stored, self.dataset.question, self.encoder)
        if not self._are_mixed_states_usual(head, chosen):
            head.stored = head.stored.model_copy(update={"checks_passages": True})
        # A frequent message is no new one, so what counts for it is the answer of the head that has learned it.
        return head, {row: chosen.answers[row] for row in self.representatives if row in chosen.answers}

    def _fit_learners(self) -> dict[str, LearnedHead]:
        cases, question, named = self.dataset.cases, self.dataset.question, self.options.learners
        rows = [row for row in self.teaching if cases[row].label != NO_LABEL]
        teaching = TrainingSet(
            question,
            [cases[row].state for row in rows],
            self._labels(rows),
            numpy.array([self.groups[row] for row in rows]),
            self.dataset.shape,
            ordinary_rows=len(self.dataset.ordinary_among(rows)),
            has_next_stage=len(set(named)) != 1,
        )
        able = [name for name, one in all_learners().items() if one.takes(teaching, self.encoder)]
        if unable := [name for name in named if name not in able]:
            raise ConfigurationError(
                f"The learner {unable[0]} can't learn {shorten(self.dataset.id)!r} from these rows with this encoder. "
                f"Leave out --learner, or name some of: {', '.join(able)}."
            )
        heads: dict[str, LearnedHead] = {}
        best: Floats | None = None
        for name in (name for name in able if name in named or not named):
            learner = learner_named(name)
            if not (named or (learner.may_help(teaching, best) and self._is_wanted(name))):
                continue
            stored, answers = learner.fit(
                teaching, self.encoder if learner.uses_encoder else None, self.reporter.steps
            )
            heads[name] = LearnedHead(stored, dict(zip(rows, answers, strict=False)))
            best = numpy.array([one.probabilities for one in answers]) if len(answers) == len(rows) else best
        return heads

    def _is_wanted(self, learner: str) -> bool:
        if learner == "tokens":
            # The encoder finds better examples for a prompt, and more of a rare option's rows.
            return not ("examples" in self.options.methods or self.dataset.option_risks)
        if learner == "tuned" and not find_spec("torch"):
            self.evidence["tuning_may_help"] = True
            return False
        return True

    def _behind(self, first: LearnedHead, last: LearnedHead) -> LearnedHead:
        """Puts `first` before it, with as few rows passed on as leave the answers about as good."""
        rows = self._compared(last)
        own, later = (squared_errors(_probabilities(one, rows), self._labels(rows)) for one in (first, last))
        tops = numpy.array([first.answers[row].top_probability for row in rows])
        is_known = numpy.array([first.answers[row].doubt is None for row in rows])
        allowed = numpy.clip(_BRIER_SHARE * later.mean(), *_BRIER_LIMITS)
        for least in numpy.quantile(tops, _SHARES_PASSED_ON).tolist():
            if ((own - later) * (standing := is_known & (tops >= least))).mean() <= allowed:
                break
        else:
            return last
        self.evidence["passed_to_encoder"] = float(1 - standing.mean())
        update = {"first": first.stored.model_copy(update={"texts": None}), "escalate_below": least}
        answers = {
            row: first.answers[row] if stands(first.answers[row], least) else one
            for row, one in last.answers.items()
        }
        return LearnedHead(last.stored.model_copy(update=update), answers)

    def _with_scope(self, learned: LearnedHead) -> LearnedHead:
        """Adds the rows that are out of scope, which the learner never saw."""
        cases, stored = self.dataset.cases, learned.stored
        if not (outside := [row for row in self.teaching if cases[row].label == NO_LABEL]):
            return learned
        head, states = (
            Head(stored, self.dataset.question, self.encoder),
            [cases[row].state for row in outside],
        )
        vectors = head.vectors_of(states)
        answers = learned.answers | dict(zip(outside, head.classify(states, vectors), strict=True))
        if vectors is None or len({self.groups[row] for row in outside}) < FEWEST_OUT_OF_SCOPE:
            return LearnedHead(stored, answers)
        examples = stored.arrays["examples"].load()
        rows = [*[row for row in self.teaching if cases[row].label != NO_LABEL][: len(examples)], *outside]
        weights, verdicts = fit_scope(
            numpy.vstack([examples, vectors]),
            numpy.arange(len(rows)) >= len(examples),
            numpy.array([self.groups[row] for row in rows]),
        )
        by_row = dict(zip(rows, verdicts, strict=True))
        marked = marked_outside(list(answers.values()), [by_row.get(row, False) for row in answers])
        arrays = stored.arrays | {"scope": StoredArray.of(weights, "<f4")}
        return LearnedHead(
            stored.model_copy(update={"arrays": arrays}), dict(zip(answers, marked, strict=True))
        )

    def _are_mixed_states_usual(self, head: Head, learned: LearnedHead) -> bool:
        """The certificate then covers them, and checking passages would only cost automation."""
        rows = list(learned.answers)[:_ROWS_TO_TRY_PASSAGES]
        passages = [passages_of(self.dataset.cases[row].state) for row in rows]
        found = iter(head.answer([one for own in passages for one in own]) if any(passages) else ())
        checked = [
            checked_against(learned.answers[row], [next(found) for _ in own])
            for row, own in zip(rows, passages, strict=True)
        ]
        return sum(one.doubt is doubts.MIXED for one in checked) > _MOST_MIXED * len(rows)

    def _compared(self, *heads: LearnedHead) -> list[int]:
        cases = self.dataset.cases
        return [
            row
            for row in self.dataset.ordinary_among(list(self.representatives))
            if cases[row].label != NO_LABEL and all(row in one.answers for one in heads)
        ]

    def _labels(self, rows: Sequence[int]) -> Labels:
        return label_array([self.dataset.cases[row].label for row in rows], self.dataset.question)


def _probabilities(head: LearnedHead, rows: Sequence[int]) -> Floats:
    return numpy.array([head.answers[row].probabilities for row in rows])
