"""Turns texts into vectors of length 1."""

import copy
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Self

import numpy

from gateway.core.errors import BackendError, ConfigurationError, cause_of
from gateway.learners.encoders.checkpoint import Checkpoint
from gateway.learners.encoders.files import EncoderFiles, find_pinned
from gateway.learners.encoders.network import Network, Window, padded
from gateway.learners.encoders.onnx_networks import OnnxFile, OnnxGraph
from gateway.learners.encoders.tokenizer import Tokenizer
from gateway.learners.encoders.transformer import Adapter
from gateway.learners.learner import Vectors, unit
from gateway.policy.pins import EncoderPin

_loaded: "weakref.WeakValueDictionary[tuple[EncoderPin, str], Encoder]" = weakref.WeakValueDictionary()


class Encoder:
    def __init__(self, files: EncoderFiles, device: str = "cpu") -> None:
        self.pin = files.pin
        self._files = files
        # Only safetensors can be tuned, or run on a GPU.
        self.device = device if files.architecture else "cpu"
        with self._explained():
            self.tokenizer = Tokenizer(files.tokenizer, files.pin)
            self.checkpoint = Checkpoint(files.architecture, files.network) if files.architecture else None
            self._load({})

    @classmethod
    def pinned(cls, pin: EncoderPin, elsewhere: str | None, device: str) -> "Encoder":
        """Profiles with one encoder share it, across reloads too."""
        key = pin, device
        return _loaded.get(key) or _loaded.setdefault(key, cls(find_pinned(pin, elsewhere), device))

    def tuned(self, adapter: Adapter) -> Self:
        """It shares the tokenizer and the table of tokens. Raises ValueError if the adapter is for another."""
        if self.checkpoint is None:
            raise ValueError
        tuned = copy.copy(self)
        tuned._load(adapter)
        return tuned

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self.embed_texts(self.tokenizer.windows(texts), lambda: None)

    def token_vectors(self, texts: Sequence[str]) -> Vectors:
        """The sum of each text's tokens as they enter the encoder, which runs none of its layers."""
        # Imported late: a head that reads no tokens starts without it.
        from scipy import sparse

        if self.checkpoint is None:
            raise ValueError
        each, table = self.tokenizer.tokens(texts), self.checkpoint.tokens
        tokens = numpy.fromiter(chain.from_iterable(each), numpy.int32)
        starts = numpy.cumsum([0, *map(len, each)], dtype=numpy.int32)
        counts = sparse.csr_array(
            (numpy.ones(len(tokens), numpy.float32), tokens, starts), (len(each), len(table))
        )
        vectors = counts @ table
        # A text with no token gets some vector of length 1 all the same.
        vectors[starts[1:] == starts[:-1]] = 1
        return unit(vectors)

    def embed_texts(self, texts: Sequence[list[Window]], advance: Callable[[], None]) -> Vectors:
        """A vector for each text's windows. `advance` is called for each text that is done."""
        counts = list(map(len, texts))
        last = set((numpy.cumsum(counts) - 1).tolist())

        def advance_by_texts(done: list[int]) -> None:
            for _ in last.intersection(done):
                advance()

        return pooled(self.embed(list(chain.from_iterable(texts)), advance_by_texts), counts)

    def embed(
        self, windows: Sequence[Window], advance: Callable[[list[int]], None] = lambda _: None
    ) -> Vectors:
        """A vector for each window. `advance` is told the positions of those that are done."""
        vectors = numpy.zeros((len(windows), self.dimensions), numpy.float32)
        for batch in self.network.batches(list(map(len, windows))):
            # With a tokenizer that adds no marks, a blank text has nothing for the layers to read.
            if filled := [index for index in batch if windows[index]]:
                vectors[filled] = self.network.forward(*padded([windows[index] for index in filled]))
            advance(batch)
        if not numpy.isfinite(vectors).all():
            raise BackendError("The encoder's vectors are not numbers.")
        return unit(vectors)

    def _load(self, adapter: Adapter) -> None:
        self.network: Network
        if self.checkpoint is None:
            self.network = OnnxFile(self._files.network, self.pin.pooling)
        elif self.device == "cpu":
            self.network = OnnxGraph(self.checkpoint, self.pin.pooling, adapter)
        else:
            from gateway.learners.encoders.torch_network import TorchNetwork

            self.network = TorchNetwork(self.checkpoint, self.pin.pooling, adapter, self.device)
        self.dimensions: int = self.network.forward(*padded(self.tokenizer.windows(["a"])[0])).shape[1]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            way_out = "Name another with --encoder" + (
                ", or pass --device cpu" if self.device != "cpu" else ""
            )
            raise ConfigurationError(
                f"{self.pin.source} does not run as a sentence encoder ({cause_of(error)}). {way_out}."
            ) from None


def pooled(window_vectors: Vectors, counts: Sequence[int]) -> Vectors:
    """Each text's vector. Its windows are of one size, so they weigh the same."""
    if len(counts) == len(window_vectors):
        return unit(window_vectors)
    return unit(numpy.add.reduceat(window_vectors, numpy.cumsum([0, *counts[:-1]])))
