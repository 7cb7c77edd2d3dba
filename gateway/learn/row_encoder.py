"""The sentence encoder during a fit. Several questions and learners often want the same states' vectors."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median
from time import perf_counter

import numpy

from gateway.core.errors import PromptTooLongError
from gateway.learn.dataset import Case, UnreadableRowError
from gateway.learn.reporter import Reporter
from gateway.learners.encoders.encoder import Encoder, Window
from gateway.learners.learner import Vectors

_CHUNK_ROWS = 2048
_TIMED_ROWS = 7


class RowEncoder:
    def __init__(self, encoder: Encoder, cases: Iterable[Case], reporter: Reporter) -> None:
        self.pin = encoder.pin
        self._encoder = encoder
        self._cases = {case.state: case for case in cases}
        self._reporter = reporter
        self._vectors: dict[str, Vectors] = {}

    def encode(self, texts: Sequence[str]) -> Vectors:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        with self._reporter.progress("Encoding", len(new)) as advance:
            for start in range(0, len(new), _CHUNK_ROWS):
                chunk = new[start : start + _CHUNK_ROWS]
                self._vectors.update(zip(chunk, self._encoded(chunk, advance), strict=True))
        return numpy.stack([self._vectors[text] for text in texts])

    def seconds(self) -> float:
        """That one state takes."""

        def timed(state: str) -> float:
            started = perf_counter()
            self._encoded([state], lambda: None)
            return perf_counter() - started

        return median(map(timed, list(self._cases)[:_TIMED_ROWS]))

    def _encoded(self, texts: Sequence[str], advance: Callable[[], None]) -> Vectors:
        return self._encoder.embed_texts(list(map(self._windows, texts)), advance)

    def _windows(self, text: str) -> list[Window]:
        try:
            return self._encoder.windows(text)
        except PromptTooLongError as error:
            raise UnreadableRowError(self._cases[text], error) if text in self._cases else error from None
