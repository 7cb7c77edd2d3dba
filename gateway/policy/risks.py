"""What a certificate bounds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


class Answered(NamedTuple):
    """What became of some labelled rows. Each array has an entry for each row."""

    labels: "NDArray[numpy.intp]"
    answers: "NDArray[numpy.intp]"
    automated: "NDArray[numpy.bool_]"


@dataclass(frozen=True, slots=True)
class Risk:
    """Of the rows that count, at most the share `bound` may be automated with a wrong answer.

    By default the automated rows count, which gives the overall error. With `answer` it is one minus that option's
    precision, and with `label` and `counts_reviewed` one minus its recall.
    """

    bound: float
    label: int | None = None
    answer: int | None = None
    counts_reviewed: bool = False

    def counted(self, rows: Answered) -> "NDArray[numpy.bool_]":
        counted = rows.automated | self.counts_reviewed
        if self.label is not None:
            counted &= rows.labels == self.label
        if self.answer is not None:
            counted &= rows.answers == self.answer
        return counted

    def missed(self, rows: Answered) -> "NDArray[numpy.bool_]":
        missed: NDArray[numpy.bool_] = self.counted(rows) & rows.automated & (rows.answers != rows.labels)
        return missed
