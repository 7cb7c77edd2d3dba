"""Tells how far two fits had the same rows, without holding any. It is a MinHash with one hash and many bins."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from gateway.policy.parts import Part

_BINS = 1024
# Of each bin's least hash. It is too little to tell whether any given row was there.
_KEPT_VALUES = 255
_EMPTY = 255


class RowSketch(Part):
    rows: int
    bins: str = Field(description="In base64: a byte of the least hash in each bin.")

    @classmethod
    def of(cls, rows: Iterable[bytes]) -> "RowSketch":
        """A repeated row counts each time."""
        seen: Counter[bytes] = Counter()
        least: dict[int, int] = {}
        for row in rows:
            seen[own := hashlib.sha256(row).digest()] += 1
            value, place = divmod(int.from_bytes(hashlib.sha256(b"%b%d" % (own, seen[own])).digest()), _BINS)
            least[place] = min(value, least.get(place, value))
        kept = bytes(least[place] % _KEPT_VALUES if place in least else _EMPTY for place in range(_BINS))
        return cls(rows=seen.total(), bins=base64.b64encode(kept).decode())

    def share_in(self, other: "RowSketch") -> float:
        """About what share of these rows the other had too."""
        pairs = zip(base64.b64decode(self.bins), base64.b64decode(other.bins), strict=True)
        used = [(ours, theirs) for ours, theirs in pairs if min(ours, theirs) != _EMPTY]
        by_chance = sum(_EMPTY not in pair for pair in used) / _KEPT_VALUES
        overlap = max(0.0, sum(ours == theirs for ours, theirs in used) - by_chance) / len(used)
        return min(1.0, overlap / (1 + overlap) * (self.rows + other.rows) / self.rows)
