"""The heads of one model's profiles. They need no language model, and see the state alone."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from gateway.concurrency import compute
from gateway.config.settings import Settings
from gateway.core.decision import Decision, Estimate, Item, Outcome
from gateway.core.errors import ConfigurationError
from gateway.core.layers.orders import all_in_callers_order, canonical_order
from gateway.engines.base import Call
from gateway.extras import needing_extra
from gateway.models.backlog import Backlog, Ticket
from gateway.models.identity import Identity
from gateway.models.model import Model, field_beside_state
from gateway.policy.store import ProfileStore

if TYPE_CHECKING:
    from gateway.learners.encoders.batcher import Batcher
    from gateway.learners.encoders.encoder import Encoder
    from gateway.learners.head import Head, Reading
    from gateway.learners.learner import Vectors

T = TypeVar("T")

# What a state costs besides its text, as so many characters: in the encoder, and before it.
_STATE_CHARACTERS, _HEAD_CHARACTERS = 40, 1000
# About a millisecond. Less is done on the event loop, since a thread would take longer to wake.
_LIGHT_CHARACTERS = 4000


class _Loaded(NamedTuple):
    # By question_key.
    heads: dict[str, "Head"]
    batchers: dict["Encoder", "Batcher"]


# A gateway that is closed, or moves to another event loop, builds its models anew of the same profiles.
_loaded: "WeakKeyDictionary[ProfileStore, _Loaded]" = WeakKeyDictionary()


class LearnedModel(Model):
    backend = "none"
    description = "Answered by its profiles' heads alone."

    def __init__(self, name: str, profiles: ProfileStore, settings: Settings) -> None:
        self._name = name
        self._matcher = profiles.matcher
        self._backlog = Backlog()
        if profiles not in _loaded:
            with needing_extra("learn", "A profile with a head"):
                _loaded[profiles] = _load(profiles, settings)
        self._heads, self._batchers = _loaded[profiles]

    @property
    def names(self) -> list[str]:
        return [
            next((head.stored.encoder.source for head in self._heads.values() if head.stored.encoder), "none")
        ]

    @property
    def last_identity(self) -> Identity:
        return {"backend": "none"}

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return self._matcher.match(item).key in self._heads and not self.unfitted_field(decision, item)

    def unfitted_field(self, decision: Decision, item: Item) -> str | None:
        return field_beside_state(decision, item)

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        found = await self.estimates(decision.items[len(decision.settled) :], [decision.state], call)
        answers = (*decision.settled, *(own[0] for own in found))
        return Outcome(self._name or self.names[0], "none", answers, engine="head")

    async def estimates(
        self, items: Sequence[Item], states: Sequence[str], call: Call
    ) -> list[list[Estimate]]:
        """For each item, of each state. A text is encoded once for each encoder, if a head needs that at all."""
        keys = [self._matcher.match(item).key for item in items]
        heads, size = {key: self._heads[key] for key in keys}, sum(map(len, states))
        is_heavy = len(heads) * (size + len(states) * _HEAD_CHARACTERS) > _LIGHT_CHARACTERS
        readings = await compute(
            lambda: {key: head.begin(states) for key, head in heads.items()}, heavy=is_heavy, size=size
        )
        found: dict[str, list[Estimate]] = {}
        for encoder in dict.fromkeys(head.encoder for head in heads.values()):
            own = {key: reading for key, reading in readings.items() if heads[key].encoder is encoder}
            texts = list(dict.fromkeys(text for reading in own.values() for text in reading.texts))
            finish = partial(_finished, own, texts)
            if encoder and texts:
                found |= await self._encoded(encoder, texts, finish, call)
            else:
                found |= await compute(partial(finish, None), heavy=is_heavy or encoder is None, size=size)
        orders = [canonical_order(item.question) for item in items]
        return [all_in_callers_order(found[key], order) for key, order in zip(keys, orders, strict=True)]

    async def _encoded(
        self, encoder: "Encoder", texts: list[str], use: Callable[["Vectors"], T], call: Call
    ) -> T:
        """Raises OverloadedError as soon as the deadline is out of reach."""
        if call.low_priority and math.isinf(call.deadline):
            return await self._batchers[encoder].run_many(texts, use)
        work = sum(_STATE_CHARACTERS + len(text) for text in texts)
        async with Ticket(self._backlog, work, call.deadline, call.low_priority) as ticket:
            result = await self._batchers[encoder].run(texts, use, call.low_priority)
            ticket.advance(1)
        return result


def _load(profiles: ProfileStore, settings: Settings) -> _Loaded:
    loaded = _Loaded({}, {})
    for key, (path, _, entry, _) in profiles.fitted.items():
        if (stored := entry.head) is None:
            continue
        from gateway.learners.head import Head

        encoder = None
        if stored.encoder:
            from gateway.learners.encoders.batcher import Batcher
            from gateway.learners.encoders.devices import device_for
            from gateway.learners.encoders.encoder import Encoder

            encoder = Encoder.pinned(stored.encoder, settings.encoder, device_for(settings))
        try:
            loaded.heads[key] = head = Head(stored, entry.question, encoder)
            # Weights of another size than the vectors would otherwise fail on a caller's request.
            head.classify([""], None)
            head.begin([""])
        except (KeyError, ValueError):
            raise ConfigurationError(
                f"The profile {path} is damaged: the head of {entry.id!r} is not whole."
            ) from None
        if head.encoder and head.encoder not in loaded.batchers:
            loaded.batchers[head.encoder] = Batcher(head.encoder)
    return loaded


def _finished(
    readings: dict[str, "Reading"], texts: list[str], vectors: "Vectors | None"
) -> dict[str, list[Estimate]]:
    places = {text: place for place, text in enumerate(texts)}
    return {
        key: reading.finish(None if vectors is None else vectors[[places[text] for text in reading.texts]])
        for key, reading in readings.items()
    }
