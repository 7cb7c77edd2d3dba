"""The heads of one model's profiles, ready to run."""

from collections.abc import Mapping
from functools import partial

from gateway.core.errors import ConfigurationError
from gateway.core.layers.calibration import HeadOutput, question_key
from gateway.learners.batcher import Batcher
from gateway.learners.encoder import Encoder, Vectors
from gateway.learners.head import Head
from gateway.policy.format import EncoderPin, Profile


class Heads:
    def __init__(self, profiles: Mapping[str, Profile], encoder_source: str | None) -> None:
        self._batchers: dict[EncoderPin, Batcher] = {}
        # By question_key.
        self._heads: dict[str, tuple[EncoderPin, Head]] = {}
        for path, profile in profiles.items():
            if (pin := profile.encoder) is None:
                continue
            encoder = Encoder.pinned(pin, encoder_source)
            self._batchers[pin] = Batcher(encoder)
            for entry in profile.questions:
                try:
                    if entry.head:
                        head = Head.load(entry.head, entry.question, encoder.dimensions)
                        self._heads[question_key(entry.question)] = pin, head
                except ValueError:
                    raise ConfigurationError(
                        f"The profile {path} is damaged: the head of {entry.id!r} is not whole."
                    ) from None
        self.name = next(iter(self._batchers)).source

    async def run(self, state: str, wanted: Mapping[int, str], low_priority: bool) -> dict[int, HeadOutput]:
        """`wanted` has a question_key for each item. The state is encoded once for each encoder."""
        outputs: dict[str, HeadOutput] = {}
        for pin, batcher in self._batchers.items():
            if keys := {key for key in wanted.values() if self._heads[key][0] == pin}:
                outputs |= await batcher.run(state, partial(self._apply, keys), low_priority)
        return {index: outputs[key] for index, key in wanted.items()}

    def _apply(self, keys: set[str], vector: Vectors) -> dict[str, HeadOutput]:
        return {key: self._heads[key][1].outputs(vector[None])[0] for key in keys}
