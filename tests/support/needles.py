"""Long states with one sentence that matters, and stand-ins that say yes only to that sentence."""

import functools

from tests.support.requests import noul
from tests.support.standin import StandIn

NEEDLE = "There is a needle here."
FOUND = {"found": noul("Is it there?")}


def haystack(sentences, needle_at=None, mark=""):
    return " ".join(
        NEEDLE if index == needle_at else f"Bale {mark}{index} is only hay." for index in range(sentences)
    )


def shown_at(state, place):
    for key in place["path"]:
        state = state[key]
    return state[place.get("start") : place.get("end")]


def needle_backend(mode="ar", **options):
    backend = StandIn(mode=mode, **options)

    @functools.lru_cache(64)
    def has_needle(prompt):
        return "needle" in backend.decode(list(prompt))

    def scorer(prompt, canvas, position, token):
        word = backend.decode([token]).strip().lower()
        return -1.0 if word == ("yes" if has_needle(prompt) else "no") else -4.0

    backend.configure(scorer=scorer)
    return backend


def needle_belief(state, question, outcomes):
    """For a hosted stand-in."""
    return outcomes[0 if "needle" in state else -1], 0.9
