"""The heads of one model's profiles. They need no language model, and see the state alone."""

from functools import partial
from typing import TYPE_CHECKING

from gateway.concurrency import compute
from gateway.core.decision import Decision, Estimate, Item, Outcome
from gateway.core.errors import ConfigurationError
from gateway.core.layers.orders import canonical_order, in_callers_order
from gateway.engines.base import Call
from gateway.extras import needing_extra
from gateway.models.identity import Identity
from gateway.models.model import Model, field_beside_state
from gateway.policy.pins import EncoderPin
from gateway.policy.store import ProfileStore

if TYPE_CHECKING:
    from gateway.learners.encoders.batcher import Batcher
    from gateway.learners.learner import Classifier, Vectors


class LearnedModel(Model):
    backend = "none"
    description = "Answered by its profiles' heads alone."

    def __init__(self, name: str, profiles: ProfileStore, encoder_source: str | None) -> None:
        self._name = name
        self._matcher = profiles.matcher
        self._batchers: dict[EncoderPin, Batcher] = {}
        # By question_key.
        self._heads: dict[str, tuple[EncoderPin | None, Classifier]] = {}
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
        for pin in dict.fromkeys(self._heads[key][0] for key in keys):
            classify = partial(
                self._classify, {key for key in keys if self._heads[key][0] == pin}, decision.state
            )
            if pin is None:
                found |= await compute(partial(classify, None), heavy=True, size=len(decision.state))
            else:
                found |= await self._batchers[pin].run(decision.state, classify, call.low_priority)
        answers = [
            in_callers_order(found[key], canonical_order(item.question))
            for key, item in zip(keys, asked, strict=True)
        ]
        return Outcome(self._name or self.names[0], "none", (*decision.settled, *answers), engine="head")

    def _classify(self, keys: set[str], state: str, vector: "Vectors | None") -> dict[str, Estimate]:
        vectors = None if vector is None else vector[None]
        return {key: self._heads[key][1].classify([state], vectors)[0] for key in keys}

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
            self._heads[key] = pin, classifier
