"""Turns an answered decision into a record, and draws it for an audit or not."""

import random
from dataclasses import replace
from os.path import basename

from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.compiler import weight_of
from gateway.core.decision import Decision, Estimate, Item, Outcome
from gateway.core.layers.orders import canonical_order
from gateway.core.memo import Memo
from gateway.dialects.shared.extensions import REPORTING_FIELDS, ReadOptions
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import text_of
from gateway.models.served import ServedModel
from gateway.policy.guarantee import Guarantee
from gateway.records.record import Answer, Content, QuestionSet, Record
from gateway.records.times import new_id

_READ_OPTIONS = frozenset(ReadOptions.model_fields) - REPORTING_FIELDS


class RecordBuilder:
    def __init__(self, settings: Settings) -> None:
        self._keeps_state = settings.records_state == "full"
        self._audit_rate = settings.audit_rate
        self._question_sets = Memo(16 * MEBIBYTE)
        # Its own, so that a program which seeds `random` doesn't make every worker draw alike.
        self.chance = random.Random()

    def build(
        self, owner: str, document: Json, served: ServedModel, decision: Decision, outcome: Outcome
    ) -> Record:
        items = decision.items
        questions = self._question_sets.get(
            items, lambda: (QuestionSet.of(items), 2 * sum(weight_of(item.question) for item in items))
        )
        # Flagged answers are drawn too. A new threshold needs a sample of all the traffic, and after an alarm
        # none of it is automated. One draw serves all the questions, so that a person reads the state once.
        drawn = self.chance.random() < self._audit_rate
        # A teacher is shown the state alone, and whole.
        in_windows = any(isinstance(one, Estimate) and one.is_windowed for one in outcome.answers)
        teachable = not (decision.context or decision.media or in_windows)
        answers = [
            _answer(item, estimate, served.guarantees.get(key), drawn, teachable and not item.depends_on)
            if isinstance(estimate, Estimate)
            else None
            for item, key, estimate in zip(items, questions.keys, outcome.answers, strict=True)
        ]
        content = Content(
            _profile_of(served),
            _state_of(document, decision) if self._keeps_state else None,
            decision.context if self._keeps_state else None,
            {name: value for name, value in document.items() if name in _READ_OPTIONS and value is not None},
            len(decision.media),
            answers,
        )
        return Record(new_id(), owner, outcome.model, questions, content)


def _answer(
    item: Item, estimate: Estimate, guarantee: Guarantee | None, drawn: bool, teachable: bool
) -> Answer:
    teacher = guarantee.teacher.name if guarantee and guarantee.teacher else None
    fitted = guarantee is not None or estimate.review is not None
    return Answer(
        estimate.probabilities,
        picked if isinstance(picked := estimate.picked, int) else sorted(picked),
        estimate.review,
        estimate.doubt.reason if estimate.doubt else None,
        estimate.answered_by,
        guarantee.key if guarantee else None,
        guarantee.max_error if guarantee else None,
        teacher,
        drawn and fitted and (teacher is None or teachable),
        # Only a draw is ever tested.
        [replace(risk, option=canonical_order(item.question)[risk.option]) for risk in guarantee.option_risks]
        if guarantee and drawn
        else (),
    )


def _state_of(document: Json, decision: Decision) -> object:
    """As the caller sent it, where that is what the model read."""
    sent = document.get("state")
    return sent if sent is not None and text_of(sent) == decision.state else decision.state


def _profile_of(served: ServedModel) -> str | None:
    """A file is often replaced by the next fit, so its name alone would not say which it was."""
    profiles = served.profiles.profiles.items()
    names = [
        basename(path) + (f" ({profile.created})" if profile.created else "") for path, profile in profiles
    ]
    return ", ".join(names) or None
