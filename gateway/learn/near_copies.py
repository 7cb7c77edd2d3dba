"""Groups states that are near copies: one message with small edits. Two people who say the same are no copies."""

from collections import Counter
from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from gateway.concurrency import stop_if_cancelled
from gateway.learners.learner import Indices
from gateway.policy.states import Wording

# Texts are compared by the runs of so many characters that they share, out of all that they have.
_RUN, _ALIKE = 5, 0.7
# MinHash finds the texts to compare, so that the time grows only as the rows do.
_BANDS, _HASHES_A_BAND = 16, 4
_MULTIPLIERS = (
    numpy.random.default_rng(0).integers(2**63, size=_BANDS * _HASHES_A_BAND, dtype=numpy.uint64) * 2 + 1
)
# A phrase that many different texts have, as a footer or a greeting does, makes no two of them copies.
_PHRASE_WORDS, _BOILERPLATE_SHARE, _FEWEST_WITH_BOILERPLATE, _BOILERPLATE_SAMPLE = 5, 0.02, 5, 2000
# With fewer words of its own, the text is the boilerplate: a template with a name filled in.
_FEWEST_OWN_WORDS = 3

Hashes = NDArray[numpy.uint64]


def group_near_copies(wordings: Sequence[Wording]) -> Indices:
    """For each, the position of the first of its group. Each is compared with that one, so no chain drifts."""
    firsts: dict[Wording, int] = {}
    for position, wording in enumerate(wordings):
        firsts.setdefault(wording, position)
    boilerplate = _boilerplate(list(dict.fromkeys(wording.words for wording in firsts))[:_BOILERPLATE_SAMPLE])
    leaders: dict[int, Hashes] = {}
    by_band: dict[int, int] = {}
    for wording, position in firsts.items():
        stop_if_cancelled()
        runs = _runs(_own_words(wording.words, boilerplate))
        signature = (runs[:, None] * _MULTIPLIERS).min(0).reshape(_BANDS, -1).sum(1).tolist()
        bands = [band ^ hash(wording.values) for band in signature]
        candidates = sorted({by_band[band] for band in bands if band in by_band})
        firsts[wording] = next(
            (leader for leader in candidates if _are_alike(runs, leaders[leader])), position
        )
        if firsts[wording] == position:
            leaders[position] = runs
            for band in bands:
                by_band.setdefault(band, position)
    return numpy.array([firsts[wording] for wording in wordings], numpy.intp)


def _phrases(words: Sequence[str]) -> list[int]:
    return list(map(hash, zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False)))


def _boilerplate(texts: Sequence[str]) -> set[int]:
    counts = Counter(phrase for text in texts for phrase in set(_phrases(text.split())))
    least = max(_FEWEST_WITH_BOILERPLATE, _BOILERPLATE_SHARE * len(texts))
    return {phrase for phrase, count in counts.items() if count >= least}


def _own_words(text: str, boilerplate: set[int]) -> str:
    words = text.split()
    starts = (start for start, phrase in enumerate(_phrases(words)) if phrase in boilerplate)
    common = {start + offset for start in starts for offset in range(_PHRASE_WORDS)}
    own = [word for position, word in enumerate(words) if position not in common]
    return " ".join(own) if len(own) >= _FEWEST_OWN_WORDS else text


def _runs(text: str) -> Hashes:
    padded = f" {text} ".ljust(_RUN).encode("utf-32-le", "surrogatepass")
    codes = numpy.frombuffer(padded, numpy.uint32).astype(numpy.uint64)
    runs = numpy.zeros(len(codes) - _RUN + 1, numpy.uint64)
    for start in range(_RUN):
        runs = (runs + codes[start : start + len(runs)]) * _MULTIPLIERS[0]
    return numpy.unique(runs ^ (runs >> 32))


def _are_alike(ours: Hashes, theirs: Hashes) -> bool:
    shared = len(numpy.intersect1d(ours, theirs, assume_unique=True))
    return shared >= _ALIKE * (len(ours) + len(theirs) - shared)
