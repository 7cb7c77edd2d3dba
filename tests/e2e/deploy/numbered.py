"""Requests with answers that only they could have got.

The backend's scores are a hash of the numbers written in a prompt, and the check computes the same hash from
what was sent. No gateway code takes part in it.
"""

import functools
import hashlib
import math
import re

from tests.support.standin import StandIn

COLOURS = ("red", "green", "blue")
WORDS = {"yes", "no", *COLOURS}


def weight(serial: int, question: int, word: str) -> float:
    digest = hashlib.blake2b(f"{serial} {question} {word}".encode(), digest_size=6).digest()
    return 0.01 + 0.3 * int.from_bytes(digest) / 2**48


def request_for(serial: int, *more: int) -> dict:
    """`more` numbers further questions. Requests with one serial share the reads of the first two."""
    return {
        "state": f"ticket {serial}",
        "questions": {
            "flag": {"type": "noul", "instructions": "is it 1"},
            "colour": {"type": "choice", "instructions": "is it 2", "criteria": dict.fromkeys(COLOURS)},
            **{str(number): {"type": "noul", "instructions": f"is it {number}"} for number in more},
        },
    }


def is_right(serial: int, reply: dict, *more: int) -> bool:
    def share(question: int, word: str, words: tuple[str, ...] = ("yes", "no")) -> float:
        return weight(serial, question, word) / sum(weight(serial, question, one) for one in words)

    answers = reply["answers"]
    pairs = [(answers["flag"]["noul"], share(1, "yes"))]
    pairs += [(answers["colour"]["probabilities"][word], share(2, word, COLOURS)) for word in COLOURS]
    pairs += [(answers[str(number)]["noul"], share(number, "yes")) for number in more]
    return all(abs(got - wanted) < 1e-9 for got, wanted in pairs)


def numbered_backend(kind: type[StandIn] = StandIn, **options) -> StandIn:
    """A stand-in that answers `request_for` as `is_right` expects. Its `numbers` reads a prompt."""

    @functools.lru_cache(4096)
    def numbers(prompt: tuple[int, ...]) -> tuple[int, int]:
        found = re.search(r"ticket (\d+).*is it (\d+)", backend.decode(prompt), re.DOTALL)
        return (int(found[1]), int(found[2])) if found else (0, 0)

    def scorer(prompt, canvas, position, token):
        return math.log(weight(*numbers(prompt), words[token])) if token in words else -60.0

    backend = kind(scorer=scorer, **options)
    backend.numbers = numbers
    words = {backend.encode(word)[0]: word for word in WORDS}
    return backend
