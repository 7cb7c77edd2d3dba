"""Profiles and unfinished batch runs depend on these. A new wording needs a new prompt version."""

import hashlib
import json

import pytest

from gateway.engines.families import GENERIC
from gateway.models.identity import scoring_digest
from tests.support.requests import choice, decide, noul, score

QUESTIONS = {
    "described": {"type": "choice", "criteria": {"card": "A\nB", "card_fee": None, "Other": {"k": 1}}},
    "long": choice(*(f"n{index}" for index in range(30))),
    "sides": noul(criteria={"true": "So", "false": "Not so"}),
    "bare": noul(),
    "levels": score("low", "high"),
    "many levels": score(*"abcdefghijkl"),
}


@pytest.mark.parametrize(("version", "digest"), [(1, "d67d4cb14f42584e"), (2, "681775a49853af8c")])
def test_a_version_sends_the_reads_that_it_always_has(shared, version, digest):
    reads = set()
    for mode, methods in (("ar", ("name", "label")), ("nemotron", ("label",)), ("gemma", ("label",))):
        backend, client = shared(mode, prompt_version=version)
        for read in methods:
            for layout in ("state_first", "options_first"):
                for state in ("text", {"json": 1}):
                    fields = {"read": read, "layout": layout, "variants": True, "orders": 2, "prior": 1}
                    # A salt of its own, or the blank reads of an earlier test would be remembered.
                    decide(client, QUESTIONS, state, cache_salt="released", **fields)
        reads |= {
            # The first version's digest was taken of the text alone.
            (backend.decode(prompt) if version == 1 else str(prompt), backend.decode(call.canvas or []))
            for call in backend.reads
            for prompt in call.prompts
        }
    assert hashlib.sha256(json.dumps(sorted(reads)).encode()).hexdigest()[:16] == digest


def test_identity_digests_stay_as_they_were():
    assert scoring_digest(GENERIC) == "9b543752c0366c26"
