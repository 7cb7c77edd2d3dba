"""One question's way through a cascade: which stages are asked, whose answer stands, and how it is flagged."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.core.decision import Estimate, Item
from gateway.core.layers.calibration import StageFit
from gateway.core.layers.matching import Match
from gateway.core.layers.orders import canonical_order, restore

_NOT_FOR_HARD_ROWS = (
    "The threshold of {} is certified for all traffic, not for what is passed on. Fit the cascade."
)


@dataclass
class Escalation:
    item: Item
    # What the cascade's own profiles know of the question.
    match: Match
    # Those that may still be asked, in order, each with its fit if the cascade's profile covers the request.
    ahead: dict[str, StageFit | None]
    escalate_below: float
    answer: Estimate | None = None
    # The stages that could not answer, each with a sentence that says why.
    failed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, item: Item, match: Match, stages: Sequence[str], escalate_below: float, covered: bool
    ) -> "Escalation":
        fitted = match.fit.stages if match.fit and covered else ()
        ahead: dict[str, StageFit | None] = {stage.model: stage for stage in fitted}
        return cls(item, match, ahead or dict.fromkeys(stages), escalate_below)

    def skip_to_last(self) -> None:
        self.ahead = dict([self.ahead.popitem()])

    def hold_to(self, stage: str) -> None:
        self.ahead = {stage: self.ahead.get(stage)}

    def item_for(self, stage: str) -> Item:
        """A fitted stage is read as it was fitted, whatever profiles it has. A teacher answers as it is served."""
        item, fitted = self.item, self.ahead[stage]
        if item.answerer:
            item = item._replace(answerer=item.answerer._replace(stage=None))
        return item._replace(scoring=fitted.fit.scoring) if fitted and not fitted.is_teacher else item

    def fail(self, stage: str, reason: str) -> None:
        """An earlier answer, if there is one, stands for now."""
        del self.ahead[stage]
        self.failed[stage] = reason
        if self.answer:
            self.answer = self._flagged(self.answer)

    def take(self, stage: str, answer: Estimate, certified: bool) -> None:
        """`certified` says that the stage's own profile has a threshold for the question."""
        fitted = self.ahead.pop(stage)
        answer = answer._replace(answered_by=stage)
        self.answer, stands = self._fitted(answer, fitted) if fitted else self._unfitted(answer, certified)
        if stands:
            self.ahead.clear()

    def _fitted(self, answer: Estimate, stage: StageFit) -> tuple[Estimate, bool]:
        assert self.match.fit is not None
        if stage.is_teacher:
            # It can't disagree with itself, whatever traffic it gets. But it may know of trouble of its own.
            return answer._replace(review=bool(answer.review_reason), source="model", near_miss=None), True
        order = canonical_order(self.item.question)
        adjusted = stage.fit.adjust([answer.probabilities[index] for index in order])
        stands = not stage.fit.needs_review(adjusted)
        automated = stands and self.match.fit.threshold is not None and not answer.review_reason
        answer = answer._replace(probabilities=restore(adjusted, order), review=not automated, source="model")
        if self.failed and list(self.failed) not in [[name] for name in self.match.fit.holds_without]:
            answer = self._flagged(answer)
        return answer, stands

    def _unfitted(self, answer: Estimate, certified: bool) -> tuple[Estimate, bool]:
        stands = max(answer.probabilities) >= self.escalate_below and not (certified and answer.review)
        passed_on = self.answer is not None
        if self.match.fit or self.match.near_miss:
            answer = answer._replace(review=True, near_miss=self.match.near_miss or answer.near_miss)
        # A stage's own threshold holds where it gets all of the traffic.
        if self.failed and (passed_on or answer.review is not False):
            answer = self._flagged(answer)
        elif passed_on and answer.review is False:
            answer = answer._replace(review=True, review_reason=_NOT_FOR_HARD_ROWS.format(answer.answered_by))
        return answer, stands

    def _flagged(self, answer: Estimate) -> Estimate:
        return answer._replace(review=True, review_reason=" ".join(self.failed.values()))
