"""The sentence encoder during a fit. Several questions and learners often want the same states' vectors."""

from collections.abc import Callable, Iterable, Sequence
from statistics import mean, median
from time import perf_counter

import numpy

from gateway.core.errors import PromptTooLongError
from gateway.learn.dataset import Case, UnreadableRowError
from gateway.learn.reporter import Reporter
from gateway.learners.encoders.encoder import Encoder, Window
from gateway.learners.learner import Vectors

_CHUNK_ROWS = 2048
_TIMED_ROWS = 7
_SAMPLED_ROWS = 500
# Of a row's characters, and of the rows.
_MOSTLY_UNKNOWN, _WORTH_A_WARNING = 0.3, 0.05
_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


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

    def unreadable_warning(self) -> str | None:
        states = list(self._cases)
        sample = states[:: max(1, len(states) // _SAMPLED_ROWS)]
        share = mean(self._encoder.unknown_share(state) > _MOSTLY_UNKNOWN for state in sample)
        if share < _WORTH_A_WARNING:
            return None
        other = "another" if self.pin.source == _MULTILINGUAL_ENCODER else _MULTILINGUAL_ENCODER
        return (
            f"The encoder {self.pin.source} can't read much of the text in {share:.0%} of the rows, so a head will "
            f"learn little from them. For other scripts than Latin, and for emoji, try --encoder {other}."
        )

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
