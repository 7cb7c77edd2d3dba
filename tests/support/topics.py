"""Rows whose label shows in their words, which a head learns, or in a number that only a stand-in model knows."""

import functools
import random
import re
import tempfile
from pathlib import Path

from gateway import Gateway
from tests.support.encoders import two_layers
from tests.support.requests import choice
from tests.support.standin import StandIn

WORDS = {
    "billing": "invoice refund payment charge receipt fee credit tax overdue debit money bank",
    "sales": "quote demo discount enterprise upgrade seats trial proposal purchase reseller offer deal",
    "support": "crash error bug broken timeout freeze restart failure glitch server install driver",
}
TEAMS = tuple(WORDS)
TEAM = choice(*TEAMS, instructions="Which team?")
FILLER = (
    "today please again monday kindly office morning colleague thanks hello yesterday week quickly still "
    "another friday evening manager question note regarding maybe perhaps soon urgent later already about"
)


def topic_rows(count, seed=0, worded=1.0):
    """Only the share `worded` of the rows has words of its topic."""
    chance, rows = random.Random(seed), []
    for number in range(1000 * seed, 1000 * seed + count):
        label = label_of(number)
        words = chance.sample(FILLER.split(), 7)
        if chance.random() < worded:
            words[:4] = chance.sample(WORDS[label].split(), 4)
        state = f"ticket {number}: {' '.join(chance.sample(words, len(words)))}"
        rows.append({"state": state, "questions": {"team": TEAM}, "labels": {"team": label}})
    return rows


def label_of(number):
    return random.Random(number).choice(TEAMS)


@functools.cache
def head_profile(count=300):
    """The text of a profile whose head reads `text`, and passes its doubtful rows to an encoder."""
    rows = [{"text": row["state"], "team": row["labels"]["team"]} for row in topic_rows(count)]
    with tempfile.TemporaryDirectory() as folder, Gateway(backend="none", encoder=two_layers()) as gateway:
        out = Path(folder, "profile")
        gateway.fit(
            rows, state="text", label="team", out=out, learners=["tokens"], max_error=0.15, progress=False
        )
        return out.read_text()


def topic_texts(count):
    return [row["state"] for row in topic_rows(count, seed=1, worded=0.7)]


def knowing_backend():
    """Knows the label of the last ticket in its prompt, and now and then is unsure and wrong."""
    backend = StandIn(mode="ar")

    @functools.lru_cache(64)
    def belief(prompt):
        numbers = re.findall(r"ticket (\d+)", backend.decode(list(prompt)))
        if not numbers:
            return None, 0
        number = int(numbers[-1])
        return (label_of(number + 1), 0.5) if number % 10 == 0 else (label_of(number), 5)

    def scorer(prompt, canvas, position, token):
        word, (believed, strength) = backend.decode([token]), belief(prompt)
        if word not in TEAMS:
            return -40.0 if word.lower() in TEAMS else -2.0
        return -8.0 + strength * (word == believed)

    backend.configure(scorer=scorer)
    return backend
