"""Tunes an encoder's top layers to labelled texts, by low-rank adaptation (LoRA; Hu et al. 2021).

It is as accurate here as changing all their weights, and a profile has to hold a twentieth as many.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import NamedTuple

import numpy
import torch
from torch import Tensor
from torch.nn import functional

from gateway.core.errors import ConfigurationError
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.network import Window, padded
from gateway.learners.encoders.torch_network import TorchNetwork
from gateway.learners.encoders.transformer import MATRICES, Adapter
from gateway.learners.learner import Labels, TrainingSet, Vectors
from gateway.learners.logits import targets_of

_LAYERS, _RANK = 6, 16
_ADAPTER_RATE, _WEIGHTS_RATE, _WARMING_UP = 1.5e-3, 3e-3, 0.1
# Vectors have a length of 1, so their weights must move this many times as far.
_WEIGHTS_SCALE = 10.0
_BATCH_ROWS = 32
# A small file gets more passes, to come near to so many steps.
_PASSES, _STEPS = (2, 6), 400


class _Limits(NamedTuple):
    """In tokens times the encoder's width."""

    # It bounds the memory.
    batch: int
    # It bounds the time. With MiniLM on two cores, that is about ten minutes.
    whole: int


_ON_CPU, _ON_GPU = _Limits(1 << 20, 500_000_000), _Limits(1 << 24, 25_000_000_000)


class Tuning(NamedTuple):
    adapter: Adapter
    # A row for each option: its weights of the tuned vectors, and then its bias.
    weights: Vectors
    # Those that it had time and memory for.
    rows: int


def tune(
    encoder: Encoder,
    rows: TrainingSet,
    steps: Callable[[int], AbstractContextManager[Callable[[], None]]],
) -> Tuning:
    assert encoder.checkpoint is not None
    limits = _ON_CPU if encoder.device == "cpu" else _ON_GPU
    texts = encoder.tokenizer.windows(rows.states)
    batches = list(_batches(texts, *(limit // encoder.dimensions for limit in limits)))
    network = (
        encoder.network
        if isinstance(encoder.network, TorchNetwork)
        else TorchNetwork(encoder.checkpoint, encoder.pin.pooling, {}, encoder.device)
    )
    trainer = Trainer(network, rows, len(batches))
    with steps(len(batches)) as advance:
        for batch in batches:
            trainer.step([texts[row] for row in batch], rows.labels[batch])
            advance()
    return trainer.result(len(set(chain.from_iterable(batches))))


class Trainer:
    def __init__(self, network: TorchNetwork, rows: TrainingSet, steps: int) -> None:
        self._network = network
        random, layers = numpy.random.default_rng(0), len(network.checkpoint.architecture.layers)
        self._adapter: dict[str, tuple[Tensor, Tensor]] = {}
        for part in (
            f"{layer}.{name}" for layer in range(max(0, layers - _LAYERS), layers) for name in MATRICES
        ):
            outputs, inputs = network.part(part)[0].shape
            down = random.normal(0, inputs**-0.5, (_RANK, inputs))
            self._adapter[part] = self._parameter(numpy.zeros((outputs, _RANK))), self._parameter(down)
        counts = targets_of(rows.labels, len(rows.question.options)).sum(0) + 0.5
        # Starting from the weights of an untuned head would be clearly worse.
        self._weights = self._parameter(numpy.zeros((len(counts), network.checkpoint.tokens.shape[1])))
        self._bias = self._parameter(numpy.log(counts / (len(rows.labels) + 1 - counts)) * rows.of_tags)
        # A rare option's rows count for more. The blend afterwards makes the probabilities right again.
        self._row_weights = network.tensor(
            (counts**-0.5 * counts.sum() / (counts**0.5).sum()).astype(numpy.float32)
        )
        adapting = list(chain.from_iterable(self._adapter.values()))
        self._parameters = [*adapting, self._weights, self._bias]
        groups = [
            {"params": adapting, "lr": _ADAPTER_RATE},
            {"params": [self._weights, self._bias], "lr": _WEIGHTS_RATE},
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        rising = max(1, round(_WARMING_UP * steps))
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / rising, (steps - step) / max(1, steps - rising))
        )
        # In half precision, small gradients would vanish.
        self._scaler = torch.amp.GradScaler(
            network.device.type, 1024, enabled=network.precision == torch.float16
        )

    def step(self, texts: Sequence[list[Window]], labels: Labels) -> None:
        network = self._network
        vectors = functional.normalize(
            network.pooled(*padded(list(chain.from_iterable(texts))), self._adapter)
        )
        if len(vectors) > len(texts):
            owners = numpy.eye(len(texts), dtype=numpy.float32).repeat(list(map(len, texts)), 1)
            vectors = functional.normalize(network.tensor(owners) @ vectors)
        logits, targets = (
            functional.linear(vectors * _WEIGHTS_SCALE, self._weights, self._bias),
            network.tensor(labels),
        )
        if labels.ndim == 2:
            loss = functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum")
        else:
            loss = functional.cross_entropy(logits, targets, self._row_weights, reduction="sum")
        self._optimizer.zero_grad()
        torch.autograd.backward(self._scaler.scale(loss / _BATCH_ROWS))
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._schedule.step()

    def result(self, rows: int) -> Tuning:
        if not all(one.isfinite().all() for one in self._parameters):
            raise ConfigurationError(
                "Tuning this encoder broke down. Name another, or pass --learner tokens ngrams."
            )
        adapter = {part: (_array(up), _array(down)) for part, (up, down) in self._adapter.items()}
        return Tuning(
            adapter, numpy.column_stack([_array(self._weights) * _WEIGHTS_SCALE, _array(self._bias)]), rows
        )

    def _parameter(self, array: numpy.typing.ArrayLike) -> Tensor:
        return self._network.tensor(numpy.array(array, numpy.float32)).requires_grad_()


def _array(tensor: Tensor) -> Vectors:
    return tensor.detach().cpu().numpy()


def _batches(texts: Sequence[list[Window]], batch_tokens: int, all_tokens: int) -> Iterator[list[int]]:
    """Each has rows of about one length. A row that is too long for a batch is left out, and never cut."""
    widths = numpy.array([max(map(len, windows)) for windows in texts])
    counts = numpy.array(list(map(len, texts)))
    fitting = numpy.flatnonzero((widths > 0) & (widths * counts <= batch_tokens))
    passes = int(numpy.clip(math.ceil(_STEPS * _BATCH_ROWS / max(1, len(fitting))), *_PASSES))
    random = numpy.random.default_rng(0)
    for _ in range(passes):
        rows = random.permutation(fitting)
        rows = rows[numpy.cumsum((widths * counts)[rows]) <= all_tokens]
        all_tokens -= int((widths * counts)[rows].sum())
        batches: list[list[int]] = []
        # The noise gives a row other company in each pass.
        for row in rows[numpy.argsort(widths[rows] * random.uniform(0.9, 1.1, len(rows)))].tolist():
            joined = [*batches[-1], row] if batches else []
            if 0 < len(joined) <= _BATCH_ROWS and widths[joined].max() * counts[joined].sum() <= batch_tokens:
                batches[-1] = joined
            else:
                batches.append([row])
        yield from (batches[at] for at in random.permutation(len(batches)))
