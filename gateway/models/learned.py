"""The heads of one model's profiles. They need no language model, and see the state alone."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gateway.concurrency import compute
from gateway.core.decision import Decision, Estimate, Item, Outcome
from gateway.core.errors import ConfigurationError
from gateway.core.layers.orders import canonical_order, in_callers_order
from gateway.engines.base import Call
from gateway.extras import needing_extra
from gateway.models.backlog import Backlog, Ticket
from gateway.models.identity import Identity
from gateway.models.model import Model, field_beside_state
from gateway.models.workload import compute_for
from gateway.policy.passages import checked_against, passages_of
from gateway.policy.pins import EncoderPin
from gateway.policy.profile import StoredHead
from gateway.policy.store import ProfileStore

if TYPE_CHECKING:
    from gateway.learners.encoders.batcher import Batcher
    from gateway.learners.learner import Classifier, Vectors


T = TypeVar("T")

# What a state costs besides its text, as so many characters.
_STATE_CHARACTERS = 40


class _Head(NamedTuple):
    stored: StoredHead
    classifier: "Classifier"

    @property
    def reading(self) -> tuple[EncoderPin | None, object]:
        """Heads that agree in this can share vectors."""
        fields = self.stored.text_fields
        return self.stored.encoder, None if fields is None else tuple(fields)


class LearnedModel(Model):
    backend = "none"
    description = "Answered by its profiles' heads alone."

    def __init__(self, name: str, profiles: ProfileStore, encoder_source: str | None) -> None:
        self._name = name
        self._matcher = profiles.matcher
        self._batchers: dict[EncoderPin, Batcher] = {}
        # By question_key.
        self._heads: dict[str, _Head] = {}
        self._backlog = Backlog()
        if profiles.has_heads:
            with needing_extra("learn", "A profile with a head"):
                self._load(profiles, encoder_source)

    @property
    def names(self) -> list[str]:
        return [next((pin.source for pin in self._batchers), "none")]

    @property
    def last_identity(self) -> Identity:
        return {"backend": "none"}

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return self._matcher.match(item).key in self._heads and not self.unfitted_field(decision, item)

    def unfitted_field(self, decision: Decision, item: Item) -> str | None:
        return field_beside_state(decision, item)

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        """The state is encoded once for each encoder."""
        asked = decision.items[len(decision.settled) :]
        keys = [self._matcher.match(item).key for item in asked]
        found: dict[str, Estimate] = {}
        for reading in dict.fromkeys(self._heads[key].reading for key in keys):
            heads = {key: self._heads[key] for key in keys if self._heads[key].reading == reading}
            states, texts = await compute_for(
                len(decision.state), partial(_states_for, heads, decision.state)
            )
            classify = partial(_classify, heads, states)
            if (pin := reading[0]) is None:
                found |= await compute(partial(classify, None), heavy=True, size=len(decision.state))
            else:
                found |= await self._encoded(pin, texts, classify, call)
        answers = [
            in_callers_order(found[key], canonical_order(item.question))
            for key, item in zip(keys, asked, strict=True)
        ]
        return Outcome(self._name or self.names[0], "none", (*decision.settled, *answers), engine="head")

    async def _encoded(
        self, pin: EncoderPin, states: list[str], use: Callable[["Vectors"], T], call: Call
    ) -> T:
        """Raises OverloadedError as soon as the deadline is out of reach."""
        work = sum(_STATE_CHARACTERS + len(state) for state in states)
        async with Ticket(self._backlog, work, call.deadline, call.low_priority) as ticket:
            result = await self._batchers[pin].run(states, use, call.low_priority)
            ticket.advance(1)
        return result

    def _load(self, profiles: ProfileStore, encoder_source: str | None) -> None:
        from gateway.learners import learner_named

        for key, (path, _, entry, _) in profiles.fitted.items():
            if (head := entry.head) is None:
                continue
            if (pin := head.encoder) and pin not in self._batchers:
                from gateway.learners.encoders.batcher import Batcher
                from gateway.learners.encoders.encoder import Encoder

                self._batchers[pin] = Batcher(Encoder.pinned(pin, encoder_source))
            learner = learner_named(head.learner)
            try:
                classifier = learner.load(head, entry.question)
                # Weights of another size than the vectors would otherwise fail on a caller's request.
                classifier.classify([""], self._batchers[pin].encoder.encode([""]) if pin else None)
            except (KeyError, ValueError):
                raise ConfigurationError(
                    f"The profile {path} is damaged: the head of {entry.id!r} is not whole."
                ) from None
            self._heads[key] = _Head(head, classifier)


def _states_for(heads: dict[str, _Head], state: str) -> tuple[list[str], list[str]]:
    """The state, and then its passages if a head wants them. Also what the encoder is to read of each."""
    stored = [head.stored for head in heads.values()]
    if stored[0].encoder:
        from gateway.learners.encoders.encoder import check_length

        check_length(state)
    states = [state, *(passages_of(state) if any(one.checks_passages for one in stored) else ())]
    return states, list(map(stored[0].text_of, states))


def _classify(heads: dict[str, _Head], states: list[str], vectors: "Vectors | None") -> dict[str, Estimate]:
    found = {}
    for key, head in heads.items():
        wanted = slice(None if head.stored.checks_passages else 1)
        whole, *passages = head.classifier.classify(
            states[wanted], None if vectors is None else vectors[wanted]
        )
        found[key] = checked_against(whole, passages)
    return found
