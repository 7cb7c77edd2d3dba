"""Turns texts into vectors of length 1, with onnxruntime."""

import weakref
from collections.abc import Callable, Iterator, Sequence

import joblib
import numpy
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from gateway.core.errors import (
    BackendError,
    ConfigurationError,
    PromptTooLongError,
    TooManyCharactersError,
    cause_of,
)
from gateway.learners.encoders.files import EncoderFiles, find_pinned
from gateway.learners.learner import Vectors
from gateway.policy.pins import EncoderPin

Window = list[int]

# Some tens of seconds on two cores. A longer state is refused, and never cut.
MOST_TOKENS = 131_072
MOST_CHARACTERS = 1_000_000
# Tokenizing takes some hundred bytes of memory a token, so a long text is first counted in pieces.
_PIECE_CHARACTERS = 16_384
_BATCH_TOKENS = 1024
# Padding is wasted work, so a batch holds windows of about one length.
_LENGTH_RATIO = 1.25

# From each token's vector, and the mask that tells tokens from padding. A sum will do for a mean.
_POOLINGS: dict[str, Callable[[Vectors, NDArray[numpy.int64]], NDArray[numpy.floating]]] = {
    "mean": lambda states, mask: (states * mask[..., None]).sum(1),
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: numpy.where(mask[..., None], states, -numpy.inf).max(1),
    "lasttoken": lambda states, mask: states[numpy.arange(len(states)), mask.sum(1) - 1],
}

_loaded: "weakref.WeakValueDictionary[EncoderPin, Encoder]" = weakref.WeakValueDictionary()


class Encoder:
    def __init__(self, files: EncoderFiles) -> None:
        self.pin = files.pin
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin on the cores that the event loop needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Left to itself it counts the host's cores, whatever a container is given, and pins a thread to each.
        options.intra_op_num_threads = joblib.cpu_count(only_physical_cores=True)
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(
                str(files.network), options, ["CPUExecutionProvider"]
            )
            self._tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
            self._tokenizer.no_truncation()
            self._tokenizer.no_padding()
            # A caller's "[SEP]" is text.
            self._tokenizer.encode_special_tokens = True
            marked = self._tokenizer.encode("a")
            start = marked.special_tokens_mask.index(0)
            end = len(marked.ids) - marked.special_tokens_mask[::-1].index(0)
            self._before, self._after = marked.ids[:start], marked.ids[end:]
            self._prompt_tokens = len(self._tokens(self.pin.prompt))
            self._inputs = {one.name for one in self._session.get_inputs()}
            self.dimensions: int = self._forward([marked.ids]).shape[1]
        except Exception as error:
            raise ConfigurationError(
                f"{files.pin.source} does not run as a sentence encoder ({cause_of(error)}). "
                "Name another with --encoder."
            ) from None

    @classmethod
    def pinned(cls, pin: EncoderPin, elsewhere: str | None) -> "Encoder":
        """Profiles with one encoder share it, across reloads too."""
        return _loaded.get(pin) or _loaded.setdefault(pin, cls(find_pinned(pin, elsewhere)))

    def windows(self, text: str) -> list[Window]:
        """The whole text, in parts of about one size that each fit the encoder."""
        check_length(text)
        self._count_tokens(text)
        text = self.pin.prompt + text
        tokens = self._tokens(text.lower() if self.pin.lowercase else text)
        if len(tokens) - self._prompt_tokens > MOST_TOKENS:
            raise PromptTooLongError(len(tokens), MOST_TOKENS)
        before, tokens = self._before + tokens[: self._prompt_tokens], tokens[self._prompt_tokens :]
        count = max(1, -(-len(tokens) // max(1, self.pin.window - len(before) - len(self._after))))
        parts = (
            tokens[len(tokens) * part // count : len(tokens) * (part + 1) // count] for part in range(count)
        )
        return [[*before, *part, *self._after] for part in parts]

    def unknown_share(self, text: str) -> float:
        """Of the characters that it reads, those for which it has no token."""
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        encoding = self._tokenizer.encode(text[:_PIECE_CHARACTERS], add_special_tokens=False)
        lengths = [end - start for start, end in encoding.offsets]
        lost = sum(length for token, length in zip(encoding.ids, lengths, strict=True) if token in unknown)
        return lost / max(1, sum(lengths))

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self.embed_texts(list(map(self.windows, texts)), lambda: None)

    def embed_texts(self, texts: Sequence[list[Window]], advance: Callable[[], None]) -> Vectors:
        """A vector for each text's windows. `advance` is called for each text that is done."""
        ends = numpy.cumsum([len(windows) for windows in texts])
        last = set((ends - 1).tolist())

        def advance_by_texts(done: list[int]) -> None:
            for _ in last.intersection(done):
                advance()

        vectors = self.embed([window for windows in texts for window in windows], advance_by_texts)
        return numpy.stack(list(map(pooled, numpy.split(vectors, ends[:-1]))))

    def embed(
        self, windows: Sequence[Window], advance: Callable[[list[int]], None] = lambda _: None
    ) -> Vectors:
        """A vector for each window. `advance` is told the positions of those that are done."""
        vectors = numpy.empty((len(windows), self.dimensions), numpy.float32)
        for batch in _batches(windows):
            vectors[batch] = self._forward([windows[index] for index in batch])
            advance(batch)
        if not numpy.isfinite(vectors).all():
            raise BackendError("The encoder's vectors are not numbers.")
        return vectors

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids
        return tokens

    def _count_tokens(self, text: str) -> None:
        """Refuses one that is certain to be too long."""
        least = 0
        for start in range(0, len(text) if len(text) > 2 * _PIECE_CHARACTERS else 0, _PIECE_CHARACTERS):
            # A cut through a word can add a few tokens.
            least += len(self._tokens(text[start : start + _PIECE_CHARACTERS])) - 100
            if least > MOST_TOKENS:
                raise PromptTooLongError(least, MOST_TOKENS, at_least=True)

    def _forward(self, windows: Sequence[Window]) -> Vectors:
        ids = numpy.zeros((len(windows), max(map(len, windows))), numpy.int64)
        mask = numpy.zeros_like(ids)
        for row, window in enumerate(windows):
            ids[row, : len(window)], mask[row, : len(window)] = window, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
        inputs["position_ids"] = mask.cumsum(1) - 1
        states = self._session.run(None, {name: inputs[name] for name in self._inputs})[0].astype(
            numpy.float32
        )
        return unit(_POOLINGS[self.pin.pooling](states, mask) if states.ndim == 3 else states)


def check_length(text: str) -> None:
    """It costs nothing, so call it before the text waits for anything."""
    if len(text) > MOST_CHARACTERS:
        raise TooManyCharactersError(len(text), MOST_CHARACTERS)


def unit(vectors: NDArray[numpy.floating]) -> Vectors:
    lengths = numpy.linalg.norm(vectors, axis=-1, keepdims=True)
    return numpy.asarray(vectors / numpy.maximum(lengths, 1e-12), numpy.float32)


def pooled(window_vectors: Vectors) -> Vectors:
    """A text's vector. Its windows are of one size, so they weigh the same."""
    return unit(window_vectors.sum(0))


def _batches(windows: Sequence[Window]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(windows)), key=lambda index: len(windows[index])):
        length = len(windows[index])
        if batch and (
            length * (len(batch) + 1) > _BATCH_TOKENS or length > _LENGTH_RATIO * len(windows[batch[0]])
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
