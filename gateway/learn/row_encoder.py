"""The sentence encoder during a fit. Several questions and learners often want the same states' vectors."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from statistics import mean, median
from time import perf_counter
from typing import Self

import numpy

from gateway.core.errors import PromptTooLongError
from gateway.learn.dataset import Case, UnreadableRowError
from gateway.learn.reporter import Reporter
from gateway.learners import MULTILINGUAL_ENCODER
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import EncoderFiles
from gateway.learners.encoders.transformer import Adapter
from gateway.learners.learner import Vectors

_CHUNK_ROWS = 2048
_TIMED_ROWS = 7
_SAMPLED_ROWS = 500
# Of a row's characters, and of the rows.
_MOSTLY_UNKNOWN, _WORTH_A_WARNING = 0.3, 0.05


class RowEncoder(Encoder):
    def __init__(self, files: EncoderFiles, device: str, cases: Iterable[Case], reporter: Reporter) -> None:
        super().__init__(files, device)
        self._cases = {case.state: case for case in cases}
        self._reporter = reporter
        self._vectors: dict[str, Vectors] = {}

    def tuned(self, adapter: Adapter) -> Self:
        tuned = super().tuned(adapter)
        tuned._vectors = {}
        return tuned

    def encode(self, texts: Sequence[str]) -> Vectors:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        with self._reporter.progress("Encoding", len(new)) as advance:
            for chunk in _chunks(new):
                with self._naming_the_row(chunk):
                    windows = self.tokenizer.windows(chunk)
                self._vectors.update(zip(chunk, self.embed_texts(windows, advance), strict=True))
        return numpy.stack([self._vectors[text] for text in texts])

    def token_vectors(self, texts: Sequence[str]) -> Vectors:
        found = []
        for chunk in _chunks(texts):
            with self._naming_the_row(chunk):
                found.append(super().token_vectors(chunk))
        return numpy.vstack(found)

    def unreadable_warning(self) -> str | None:
        states = list(self._cases)
        sample = states[:: max(1, len(states) // _SAMPLED_ROWS)]
        share = mean(self.tokenizer.unknown_share(state) > _MOSTLY_UNKNOWN for state in sample)
        if share < _WORTH_A_WARNING:
            return None
        other = "another" if self.pin.source == MULTILINGUAL_ENCODER else MULTILINGUAL_ENCODER
        return (
            f"The encoder {self.pin.source} can't read much of the text in {share:.0%} of the rows, so a head will "
            f"learn little from them. For other scripts than Latin, and for emoji, try --encoder {other}."
        )

    def seconds(self) -> float:
        """That one state takes."""

        def timed(state: str) -> float:
            started = perf_counter()
            with self._naming_the_row([state]):
                Encoder.encode(self, [state])
            return perf_counter() - started

        return median(map(timed, list(self._cases)[:_TIMED_ROWS]))

    @contextmanager
    def _naming_the_row(self, texts: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except PromptTooLongError:
            for text in filter(self._cases.__contains__, texts):
                try:
                    self.tokenizer.tokens([text])
                except PromptTooLongError as error:
                    raise UnreadableRowError(self._cases[text], error) from None
            raise


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    return (texts[start : start + _CHUNK_ROWS] for start in range(0, len(texts), _CHUNK_ROWS))
