"""An encoder's layers, written once. onnxruntime serves them on a CPU, and torch tunes them and runs them on a GPU."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from gateway.learners.encoders.checkpoint import Architecture, Attention, Checkpoint
from gateway.learners.learner import Vectors

T = TypeVar("T")

MATRICES = ("attention", "mix", "up", "down")
# What tuning changed (LoRA): by part, two thin matrices whose product is added to its weights.
Adapter = Mapping[str, tuple[Vectors, Vectors]]


class Operations(Protocol[T]):
    def linear(self, states: T, part: str) -> T: ...

    def norm(self, states: T, part: str) -> T: ...

    def split(self, states: T, count: int) -> Sequence[T]: ...

    def attend(self, queries: T, keys: T, values: T, attention: Attention) -> T: ...

    def gelu(self, states: T) -> T: ...

    def multiply(self, first: T, second: T) -> T: ...

    def add(self, states: T, change: T) -> T: ...


def transform(architecture: Architecture, do: Operations[T], states: T) -> T:
    """From the tokens' embeddings to their last states."""

    def attended(states: T, layer: int) -> T:
        queries, keys, values = do.split(do.linear(states, f"{layer}.attention"), 3)
        return do.linear(do.attend(queries, keys, values, architecture.layers[layer]), f"{layer}.mix")

    states = do.norm(states, "first_norm")
    for layer in range(len(architecture.layers)):
        if architecture.is_modern:
            states = do.add(
                states, attended(do.norm(states, f"{layer}.attention_norm") if layer else states, layer)
            )
            inner, gate = do.split(do.linear(do.norm(states, f"{layer}.dense_norm"), f"{layer}.up"), 2)
            states = do.add(states, do.linear(do.multiply(do.gelu(inner), gate), f"{layer}.down"))
        else:
            states = do.norm(do.add(states, attended(states, layer)), f"{layer}.attention_norm")
            inner = do.gelu(do.linear(states, f"{layer}.up"))
            states = do.norm(do.add(states, do.linear(inner, f"{layer}.down")), f"{layer}.dense_norm")
    return do.norm(states, "last_norm") if architecture.is_modern else states


def adapted(checkpoint: Checkpoint, adapter: Adapter, part: str) -> Vectors:
    weights = checkpoint.read(part)
    return weights + adapter[part][0] @ adapter[part][1] if part in adapter else weights
