"""Fits the stages that could answer a question, and takes the cheapest way unless a dearer one is clearly better."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy

from gateway.concurrency import compute
from gateway.core.decision import Estimate, ScoringConfig
from gateway.core.errors import ConfigurationError, shorten
from gateway.learn.calibrating import calibrate, fit_blend
from gateway.learn.comparing import CLEAR, cheapest_good
from gateway.learn.dataset import Dataset
from gateway.learn.options import FitOptions
from gateway.learn.reading import ModelReader
from gateway.learn.stages import FittedStage
from gateway.learners.learner import Labels, label_array
from gateway.learners.logits import Floats
from gateway.policy.calibration import Calibration
from gateway.policy.policy import OWN_MODEL, Stage

T = TypeVar("T")

# Several shares are tried for head-first, so it gets less benefit of the doubt.
_CLEAR_OF_HEAD_FIRST = 1.0
_HEAD_SHARES = (0.9, 0.75, 0.5)
# Its own, so that a fit beside a server holds up none of its requests.
_THREADS = ThreadPoolExecutor(2, "fit")


async def in_thread(work: Callable[[], T]) -> T:
    return await compute(work, heavy=True, threads=_THREADS)


class Member(NamedTuple):
    """A language model that is to be a stage."""

    # As its stage is called.
    name: str
    reader: ModelReader
    # To choose among, the usual one first.
    scorings: Sequence[ScoringConfig]
    cost: float = 1.0
    is_teacher: bool = False


class Candidate(NamedTuple):
    method: str
    stages: list[FittedStage]
    # Out of fold, for the rows that all are compared on.
    probabilities: Floats


@dataclass
class MethodChooser:
    """One try at a question, on one split of its rows."""

    dataset: Dataset
    options: FitOptions
    head: FittedStage | None
    # The rows that the methods are compared on.
    sample: list[int]
    # Those that were compared, and the model's answers without a profile.
    tried: dict[str, Floats] = field(default_factory=dict)
    unprofiled: Floats | None = None

    async def for_one_model(self, member: Member | None) -> list[FittedStage]:
        allowed, head = self.options.methods, self.head
        candidates = [Candidate("head", [head], self._known(head))] if head and "head" in allowed else []
        by_model = await self._by_model(member, head) if member else []
        named = [one for one in by_model if one.method in allowed]
        if head and by_model and "head-first" in allowed:
            fallback = self._cheapest_good(named or by_model)
            candidates += [self._head_first(head, fallback, share) for share in _HEAD_SHARES]
        chosen = self._cheapest_good(candidates := candidates + named)
        # Of head-first's shares, the one that was chosen.
        self.tried = {
            one.method: one.probabilities for one in sorted(candidates, key=lambda one: one is chosen)
        }
        return chosen.stages

    async def for_cascade(self, members: Sequence[Member], escalate_below: float) -> list[FittedStage]:
        stages = [self.head] if self.head else []
        for member in members:
            stages.append(
                self._teacher(member) if member.is_teacher else await self._model(member, member.scorings)
            )
        # With --method model, a head is there only to list the nearest rows.
        is_silent = "head-first" not in self.options.methods
        return [one.escalating_below(None if one.head and is_silent else escalate_below) for one in stages]

    @property
    def _labels(self) -> Labels:
        return label_array([self.dataset.cases[row].label for row in self.sample], self.dataset.question)

    def _known(self, stage: FittedStage) -> Floats:
        return numpy.array([stage.answers[row].probabilities for row in self.sample])

    def _cheapest_good(self, candidates: Sequence[Candidate]) -> Candidate:
        errors = [_CLEAR_OF_HEAD_FIRST if one.method == "head-first" else CLEAR for one in candidates]
        return candidates[cheapest_good([one.probabilities for one in candidates], self._labels, errors)]

    async def _by_model(self, member: Member, head: FittedStage | None) -> list[Candidate]:
        """The cheapest first."""
        allowed, stages = self.options.methods, {}
        if reads_plainly(allowed):
            stages["model"] = plain = await self._model(member, member.scorings)
            if head and {"both", "head-first"} & set(allowed):
                stages["both"] = await self._blended(plain, head)
        if head and "examples" in allowed:
            if not (head.head and head.head.texts):
                raise ConfigurationError(
                    f"The method examples finds rows by their text, and {shorten(self.dataset.id)!r} doesn't depend on "
                    "any. Leave it out of --method."
                )
            stages["examples"] = await self._model(member, [examples_scoring(member.scorings)], head)
        silent = [head.escalating_below(None)] if head else []
        return [Candidate(method, [*silent, stage], self._known(stage)) for method, stage in stages.items()]

    async def _model(
        self, member: Member, scorings: Sequence[ScoringConfig], head: FittedStage | None = None
    ) -> FittedStage:
        """With a head, its prompts show the rows that the head finds nearest."""
        stage, options = (
            Stage(member.name, 0.0, shows_examples=head is not None),
            range(len(self.dataset.question.options)),
        )

        async def read(purpose: str, rows: list[int], ways: Sequence[ScoringConfig]) -> list[list[Estimate]]:
            examples = list(map(stage.examples, await head.answer(rows))) if head else []
            return await member.reader.read(
                f"{member.name} {purpose}" if member.name else purpose.capitalize(), rows, ways, examples
            )

        found = await read("reading with examples" if head else "reading", self.sample, scorings)
        readings = {
            way: numpy.array([own[at].probabilities for own in found]) for at, way in enumerate(scorings)
        }
        if not head and member.name == OWN_MODEL:
            self.unprofiled = readings[scorings[0]]
        is_scale = self.dataset.question.kind == "score"
        calibration, out_of_fold = await in_thread(partial(calibrate, readings, self._labels, is_scale))
        stage, place = replace(stage, calibration=calibration), scorings.index(calibration.scoring)

        async def ask(rows: list[int]) -> list[Estimate]:
            return [
                stage.adjust(one, options) for (one,) in await read("certifying", rows, [calibration.scoring])
            ]

        return FittedStage(
            stage, self._with([own[place] for own in found], out_of_fold), ask, cost=member.cost
        )

    async def _blended(self, plain: FittedStage, head: FittedStage) -> FittedStage:
        weights, out_of_fold = await in_thread(
            partial(fit_blend, self._known(head), self._known(plain), self._labels)
        )
        stage = replace(plain.stage, weights=weights)

        async def ask(rows: list[int]) -> list[Estimate]:
            return list(map(stage.blend, await plain.answer(rows), await head.answer(rows)))

        return FittedStage(stage, self._with(await ask(self.sample), out_of_fold), ask, cost=plain.cost)

    def _teacher(self, member: Member) -> FittedStage:
        scoring = teachers_scoring(member)
        calibration = Calibration.neutral(scoring, len(self.dataset.question.options)) if scoring else None

        async def ask(rows: list[int]) -> list[Estimate]:
            return [one for (one,) in await member.reader.read("Labelling", rows, [scoring])]

        return FittedStage(
            Stage(member.name, 0.0, None, calibration, is_teacher=True), {}, ask, cost=member.cost
        )

    def _with(self, answers: Sequence[Estimate], probabilities: Floats) -> dict[int, Estimate]:
        rows = zip(self.sample, answers, probabilities.tolist(), strict=True)
        return {row: answer._replace(probabilities=tuple(own)) for row, answer, own in rows}

    def _head_first(self, head: FittedStage, fallback: Candidate, share: float) -> Candidate:
        tops = numpy.array([head.answers[row].top_probability for row in self.sample])
        least = float(numpy.quantile(tops, 1 - share))
        is_sure = (tops >= least) & [head.answers[row].doubt is None for row in self.sample]
        mixed = numpy.where(is_sure[:, None], self._known(head), fallback.probabilities)
        return Candidate("head-first", [head.escalating_below(least), fallback.stages[-1]], mixed)


def reads_plainly(methods: Sequence[str]) -> bool:
    return "model" in methods or "both" in methods or ("head-first" in methods and "examples" not in methods)


def examples_scoring(scorings: Sequence[ScoringConfig]) -> ScoringConfig:
    """A blank state's answer would hold what the examples teach, so it is not divided out."""
    return replace(scorings[0], prior=0.0, orders=1)


def teachers_scoring(teacher: Member) -> ScoringConfig | None:
    """It answers as it is served or, where the new profile is for the teacher itself, as it will be read."""
    return teacher.scorings[0] if teacher.name == OWN_MODEL else None
