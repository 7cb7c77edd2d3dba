"""One question's way through a cascade, in one request. It keeps the answers so far, and `route` decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.core.decision import Estimate, Item, Neighbour
from gateway.core.layers.orders import canonical_order
from gateway.policy.matching import Match
from gateway.policy.policy import HEAD, Policy, Stage
from gateway.policy.routing import Circumstances, Verdict, route


@dataclass(slots=True)
class Escalation:
    item: Item
    # What the profiles know of the question, whether or not they cover this request.
    match: Match
    policy: Policy
    # As its stages are to see it.
    state: str
    circumstances: Circumstances
    shows_nearest: bool
    answers: dict[str, Estimate] = field(default_factory=dict)
    verdict: Verdict = field(init=False)

    def __post_init__(self) -> None:
        if self.policy.option_thresholds and not self.circumstances.order:
            self.circumstances = self.circumstances._replace(order=canonical_order(self.item.question))
        self._route()

    @property
    def next_stage(self) -> Stage | None:
        """None once an answer stands, or every stage has failed."""
        stage = self.verdict.stage
        return None if stage is None or stage.model in self.answers else stage

    @property
    def may_end_at_head(self) -> bool:
        first, *others = self.policy.stages
        return first.model == HEAD and (first.escalate_below is not None or not others)

    @property
    def examples(self) -> tuple[Neighbour, ...]:
        return self._stage.examples(self.answers.get(HEAD))

    @property
    def next_item(self) -> Item:
        """A fitted stage is read as it was fitted, whatever profiles it has of its own."""
        item, calibration = self.item, self._stage.calibration
        if item.answerer:
            item = item._replace(answerer=item.answerer._replace(stage=None))
        return item._replace(scoring=calibration.scoring) if calibration else item

    def take(self, read: Estimate) -> None:
        stage = self._stage
        order = canonical_order(self.item.question) if stage.calibration else ()
        self.answers[stage.model] = stage.adjust(read, order, self.answers.get(HEAD))
        self._route()

    def fail(self, reason: str) -> None:
        failed = {**self.circumstances.failed, self._stage.model: reason}
        self.circumstances = self.circumstances._replace(failed=failed)
        self._route()

    def settled_by_head(
        self, reads: Sequence[Estimate], screened: Sequence[Circumstances], names_stage: bool
    ) -> list[Estimate | None]:
        """The same way for many other states, as far as the head. None where it would go on."""
        usual, results = self.circumstances._replace(doubt=None, withheld=False), []
        for read, own in zip(reads, screened, strict=True):
            self.answers = {HEAD: read}
            self.circumstances = (
                usual._replace(doubt=own.doubt, withheld=own.withheld) if own.doubt or own.withheld else usual
            )
            self._route()
            results.append(None if self.next_stage else self.result(names_stage))
        return results

    def result(self, names_stage: bool) -> Estimate:
        stage, is_fitted = self._stage, self.policy.is_fitted
        answer, head = self.answers[stage.model], self.answers.get(HEAD)
        return answer._replace(
            automated=self.verdict.automated,
            doubt=self.verdict.doubt,
            source=stage.source if is_fitted else answer.source or ("model" if self.match.policy else None),
            near_miss=None if is_fitted else self.match.near_miss or answer.near_miss,
            nearest=head.nearest if head and self.shows_nearest else () if is_fitted else answer.nearest,
            answered_by=stage.label if names_stage else None,
        )

    @property
    def _stage(self) -> Stage:
        assert self.verdict.stage is not None
        return self.verdict.stage

    def _route(self) -> None:
        self.verdict = route(self.policy, self.answers, self.circumstances)
