"""The n-grams that are hashed as arrays, against plain loops."""

import math
import random
import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy
import pytest

from gateway.learners.tfidf import Vocabulary

PIECES = [
    "card",
    "Cards",
    "ＣＡＲＤ",
    "a",
    "né",
    "ne\u0301",
    "?",
    "can't",
    "卡片",
    "🙂",
    "\n",
    " ",
    " ",
    " ",
    "\0",
]


def ngrams(text):
    words = re.findall(r"\w+|[^\w\s]", unicodedata.normalize("NFKC", text).casefold())
    runs = [
        f" {word} "[at : at + size]
        for word in words
        for size in (3, 4, 5)
        for at in range(len(word) + 3 - size)
    ]
    return Counter([*words, *pairwise(words)]), Counter(runs)


def test_texts_are_as_alike_as_plain_loops_make_them(monkeypatch):
    monkeypatch.setattr("gateway.learners.tfidf._CHUNK_CHARACTERS", 100)
    chance = random.Random(0)
    texts = ["", "a", *("".join(chance.choices(PIECES, k=chance.randrange(12))) for _ in range(60)), ""]
    expected = numpy.zeros((len(texts), len(texts)))
    for kind in zip(*map(ngrams, texts), strict=True):
        shared = {
            one: count for one, count in Counter(one for own in kind for one in own).items() if count > 1
        }
        weights = numpy.array(
            [
                [
                    own[one] and (1 + math.log(own[one])) * (1 + math.log((1 + len(texts)) / (1 + count)))
                    for one, count in shared.items()
                ]
                for own in kind
            ]
        )
        weights /= numpy.maximum(numpy.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
        expected += weights @ weights.T
    vocabulary = Vocabulary.of(texts)
    found = vocabulary.weigh(texts).toarray()
    assert found @ found.T == pytest.approx(expected, abs=1e-5)
    assert all(
        (vocabulary.weigh([text]).toarray() == own).all() for text, own in zip(texts, found, strict=True)
    )


def test_the_hashes_that_profiles_hold_stay_as_they_are():
    assert Vocabulary.of(["Hi é"] * 2).hashes.tolist() == [
        86523,
        559766,
        734664,
        1967837,
        2004786,
        2630141,
        2650039,
    ]
