"""Labelled rows, and a stand-in model that is informed, biased and overconfident about them."""

import functools
import json
import random
import re

from gateway.cli.main import main
from tests.support.requests import choice
from tests.support.standin import StandIn

TEAMS = ("support", "billing", "sales")
TEAM = choice(*TEAMS, instructions="Which team?")


def ticket_rows(count, seed=0):
    """A state hints at its label with some strength, and only weak hints are ever wrong."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        label, strength = chance.choice(TEAMS), chance.choice((1, 2, 6, 7, 8, 9))
        hint = chance.choice(TEAMS) if strength < 3 else label
        state = f"ticket {seed}-{number} hint={hint}/{strength}"
        rows.append({"state": state, "questions": {"team": TEAM}, "labels": {"team": label}})
    return rows


def hinted_backend():
    backend = StandIn(mode="ar")

    @functools.lru_cache(64)
    def hint_in(prompt):
        return re.search(r"hint=(\w+)/(\d)", backend.decode(list(prompt)))

    def scorer(prompt, canvas, position, token):
        word, hint = backend.decode([token]), hint_in(prompt)
        if word not in TEAMS:
            return -40.0 if word.lower() in TEAMS else -2.0
        return -24.0 + 2 * int(hint[2] if hint and hint[1] == word else 0) + 5 * (word == "sales")

    backend.configure(scorer=scorer)
    return backend


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(*arguments):
    return main([str(argument) for argument in arguments])


def row_reads(backend, mark="ticket"):
    """The prompts that hold a row, leaving out start-up's probes."""
    texts = (backend.decode(prompt) for call in backend.reads for prompt in call.prompts)
    return [text for text in texts if mark in text]
