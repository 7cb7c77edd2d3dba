"""The steps between a layer's matrix products, in plain torch. They define what the Triton kernels compute."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gateway.engines.embedded.fused.inputs import BLOCK, PADDING, Inputs


class Norm(NamedTuple):
    weight: Tensor
    epsilon: float


class Heads(NamedTuple):
    queries: int
    keys: int
    size: int


class Rotation(NamedTuple):
    """A row for each token."""

    cos: Tensor
    sin: Tensor
    # Multiplies its attention scores.
    scale: Tensor


class Kernels:
    def __init__(self, inputs: Inputs, heads: Heads) -> None:
        self._inputs = inputs
        self._heads = heads

    def add_and_norm(self, hidden: Tensor, update: Tensor | None, norm: Norm) -> Tensor:
        """Adds to `hidden` in place, and returns its RMS norm."""
        return _normed(hidden if update is None else hidden.add_(update), norm)

    def gate(self, gate_and_up: Tensor) -> Tensor:
        gate, up = gate_and_up.chunk(2, -1)
        return functional.silu(gate) * up

    def rotate_and_store(
        self, layer: int, projected: Tensor, rotation: Rotation, norms: tuple[Norm, Norm] | None
    ) -> None:
        """Rotates the queries in place, and puts the keys and values in the cache."""
        queries, keys, values = self._split(projected)
        for index, part in enumerate((queries, keys)):
            whole = _normed(part, norms[index]) if norms else part
            first, second = whole.chunk(2, -1)
            part.copy_(
                whole * rotation.cos[:, None] + torch.cat((-second, first), -1) * rotation.sin[:, None]
            )
        slots = self._inputs.written_slots[: len(projected)]
        real = slots != PADDING
        for stored, part in zip(self._cache(layer), (keys, values), strict=True):
            stored[slots[real]] = part[real]

    def attend(self, layer: int, projected: Tensor, rotation: Rotation) -> Tensor:
        inputs, group = self._inputs, self._heads.queries // self._heads.keys
        queries = self._split(projected)[0] * rotation.scale[:, None, None]
        output = projected.new_zeros(queries.shape)
        for block, first in enumerate(range(0, len(queries), BLOCK)):
            rows = slice(first, min(first + BLOCK, len(queries)))
            visited = inputs.columns[inputs.list_starts[block] : inputs.list_starts[block + 1], None]
            if not len(visited):
                continue
            columns = (visited * BLOCK + torch.arange(BLOCK)).flatten()
            places = (visited * 2 * BLOCK + torch.arange(BLOCK)).flatten()
            slots, stops = inputs.columns[places], inputs.columns[places + BLOCK]
            keys, values = (part[slots].float().repeat_interleave(group, 1) for part in self._cache(layer))
            viewpoints = inputs.viewpoints[rows, None]
            visible = (columns <= viewpoints) & (viewpoints < stops)
            scores = torch.einsum("qhd,chd->hqc", queries[rows], keys)
            weights = scores.masked_fill(~visible, -torch.inf).softmax(-1).masked_fill(~visible, 0)
            output[rows] = torch.einsum("hqc,chd->qhd", weights, values)
        return output.flatten(1)

    def _split(self, projected: Tensor) -> tuple[Tensor, ...]:
        queries, keys, size = self._heads
        return projected.view(len(projected), -1, size).tensor_split((queries, queries + keys), 1)

    def _cache(self, layer: int) -> tuple[Tensor, Tensor]:
        return self._inputs.cache[2 * layer], self._inputs.cache[2 * layer + 1]


def _normed(values: Tensor, norm: Norm) -> Tensor:
    return norm.weight * functional.rms_norm(values.float(), values.shape[-1:], eps=norm.epsilon).to(
        values.dtype
    )
