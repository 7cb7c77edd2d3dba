"""An encoder in torch, which is what tunes it and what runs it on a GPU."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from gateway.learners.encoders.checkpoint import Attention, Checkpoint
from gateway.learners.encoders.network import Mask, Tokens, counted_tokens
from gateway.learners.encoders.transformer import Adapter, adapted, transform
from gateway.learners.learner import Vectors

# Half precision can't hold much more.
_HIDDEN = -3e4
_BATCH_TOKENS = 8192
_LENGTHS_AN_OCTAVE, _SHORTEST = 2, 16


class TorchNetwork:
    step_tokens = 8 * _BATCH_TOKENS

    def __init__(self, checkpoint: Checkpoint, pooling: str, adapter: Adapter, device: str) -> None:
        self.device = torch.device(device)
        self.checkpoint = checkpoint
        self._pooling = pooling
        self._adapter = adapter
        self._parts: dict[str, tuple[Tensor, Tensor | None]] = {}
        self._tokens = self.tensor(checkpoint.tokens)
        self._positions = None if checkpoint.positions is None else self.tensor(checkpoint.positions)
        # bfloat16 would be eight times as far from the answers of a CPU.
        self.precision = torch.float16 if self.device.type == "cuda" else torch.float32
        self.positional = lru_cache(64)(self._positional)

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        ordered = sorted(range(len(lengths)), key=lengths.__getitem__)
        for length, group in groupby(ordered, lambda index: self._padded_length(lengths[index])):
            indices, rows = list(group), max(1, _BATCH_TOKENS // length)
            yield from (indices[start : start + rows] for start in range(0, len(indices), rows))

    def forward(self, tokens: Tokens, mask: Mask) -> Vectors:
        """A GPU rounds differently for each shape of a batch. So a window's own length alone decides the shape."""
        rows, length = len(tokens), self._padded_length(tokens.shape[1])
        padding = (0, max(0, _BATCH_TOKENS // length - rows)), (0, length - tokens.shape[1])
        with torch.no_grad():
            vectors = self.pooled(numpy.pad(tokens, padding), numpy.pad(mask, padding), {})
            return vectors[:rows].cpu().numpy()

    def pooled(self, tokens: Tokens, mask: Mask, learning: Mapping[str, tuple[Tensor, Tensor]]) -> Tensor:
        """`learning` is an adapter that is being tuned."""
        states, seen = self._tokens[self.tensor(tokens)], self.tensor(mask)
        if self._positions is not None:
            states = states + self._positions[: tokens.shape[1]]
        with self._kernels():
            states = transform(
                self.checkpoint.architecture, _Operations(self, seen, learning), states
            ).float()
        if self._pooling == "max":
            return states.masked_fill(~seen[..., None], -torch.inf).amax(1)
        return (states * self.tensor(counted_tokens(mask, self._pooling))[..., None]).sum(1)

    def tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def part(self, name: str) -> tuple[Tensor, Tensor | None]:
        """Its weights and its bias."""
        if name not in self._parts:
            weights = self.tensor(adapted(self.checkpoint, self._adapter, name))
            kind = self.precision if weights.ndim == 2 else torch.float32
            has_bias = self.checkpoint.has(name, "bias")
            bias = self.tensor(self.checkpoint.read(name, "bias")).to(kind) if has_bias else None
            self._parts[name] = weights.to(kind), bias
        return self._parts[name]

    def _positional(
        self, attention: Attention, length: int
    ) -> tuple[Tensor | None, tuple[Tensor, Tensor] | None]:
        """The attention's bias, and the cosines and sines of its rotation."""
        bias, rotation = self.checkpoint.attention_bias(attention, length), None
        if attention.theta:
            angles = self.tensor(numpy.tile(self.checkpoint.angles(attention.theta, length), 2))
            rotation = angles.cos(), angles.sin()
        return None if bias is None else self.tensor(bias), rotation

    @contextmanager
    def _kernels(self) -> Iterator[None]:
        if self.device.type != "cuda":
            yield
            return
        # cuDNN's attention is compiled anew for each shape of a batch, which takes longer than all of tuning.
        with (
            torch.autocast("cuda", self.precision),
            sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]),
        ):
            yield

    def _padded_length(self, length: int) -> int:
        step = max(_SHORTEST // 2, (1 << (length - 1).bit_length()) // (2 * _LENGTHS_AN_OCTAVE))
        return min(max(_SHORTEST, -(-length // step) * step), self.checkpoint.architecture.most_tokens)


class _Operations:
    """For one batch."""

    def __init__(
        self, network: TorchNetwork, mask: Tensor, learning: Mapping[str, tuple[Tensor, Tensor]]
    ) -> None:
        self._network = network
        self._architecture = network.checkpoint.architecture
        self._padding = torch.where(mask, 0, _HIDDEN)[:, None, None].to(network.precision)
        self._learning = learning

    def linear(self, states: Tensor, part: str) -> Tensor:
        result = functional.linear(states, *self._network.part(part))
        if part not in self._learning:
            return result
        up, down = self._learning[part]
        return result + functional.linear(functional.linear(states, down), up)

    def norm(self, states: Tensor, part: str) -> Tensor:
        return functional.layer_norm(
            states, states.shape[-1:], *self._network.part(part), self._architecture.epsilon
        )

    def split(self, states: Tensor, count: int) -> Sequence[Tensor]:
        return states.chunk(count, -1)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, attention: Attention) -> Tensor:
        bias, rotation = self._network.positional(attention, queries.shape[1])
        queries, keys, values = (
            torch.unflatten(one, -1, (self._architecture.heads, -1)).transpose(1, 2)
            for one in (queries, keys, values)
        )
        if rotation:
            queries, keys = _rotated(queries, *rotation), _rotated(keys, *rotation)
        mask = self._padding if bias is None else self._padding + bias
        return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)

    def gelu(self, states: Tensor) -> Tensor:
        return functional.gelu(states)

    def multiply(self, first: Tensor, second: Tensor) -> Tensor:
        return first * second

    def add(self, states: Tensor, change: Tensor) -> Tensor:
        return states + change


def _rotated(heads: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = heads.chunk(2, -1)
    return heads * cosines + torch.cat([-second, first], -1) * sines
