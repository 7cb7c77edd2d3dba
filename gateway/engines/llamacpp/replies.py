"""Takes a 200 apart, and trusts none of it: llama-server ignores fields that it doesn't know."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

from gateway.core.errors import BackendError
from gateway.core.reads import Tokens, Write
from gateway.core.scoring import FLOOR

Body = dict[str, Any]

# Without this list, a reply repeats the whole prompt.
FIELDS = ("tokens", "tokens_evaluated", "truncated", "stop_type", "completion_probabilities")
# The server sums a whole vocabulary in float32.
_ROUNDING = 0.01


class Scores(NamedTuple):
    top: int
    by_token: dict[int, float]


def tokens(reply: Body, vocabulary: int) -> Tokens:
    listed = reply.get("tokens")
    if not isinstance(listed, list) or not all(type(one) is int and 0 <= one < vocabulary for one in listed):
        raise BackendError("The backend's reply does not hold tokens of its vocabulary.")
    return tuple(listed)


def pieces(reply: Body, asked: range) -> list[bytes]:
    """Each token's text. One that is not valid UTF-8 comes as a list of bytes."""
    try:
        listed = reply["tokens"]
        if [one["id"] for one in listed] == list(asked):
            texts = [one["piece"] for one in listed]
            return [text.encode() if isinstance(text, str) else bytes(iter(text)) for text in texts]
    except (KeyError, TypeError, ValueError):
        pass
    raise BackendError("The backend's /tokenize does not spell the tokens that it is given.")


def scores(reply: Body, forced: int, count: int, vocabulary: int) -> Scores:
    """Those of the `count` likeliest tokens, and that of the one which the server was made to write."""
    try:
        [written] = reply["completion_probabilities"]
        listed = [(one["id"], one["logprob"]) for one in written["top_logprobs"]]
        token, score = written["id"], written["logprob"]
    except (KeyError, TypeError, ValueError):
        raise BackendError("The backend's reply does not hold one row of scores.") from None
    if token != forced:
        raise BackendError("The backend did not score the token that was asked for.")
    for one, value in (*listed, (token, score)):
        if type(one) is not int or not 0 <= one < vocabulary:
            raise BackendError("The backend scored something that is not a token.")
        # The server writes null for NaN.
        if type(value) not in (float, int):
            raise BackendError("The backend's reply has a score that is not a number.")
    by_token = dict(listed)
    if not len(by_token) == len(listed) == count:
        raise BackendError("The backend's reply lacks scores that were asked for.")
    values = list(by_token.values())
    in_place = by_token[token] == score if token in by_token else score <= values[-1]
    by_token[token] = score
    if not (in_place and _are_top_logprobs(values, vocabulary)):
        raise BackendError("The backend's scores are not the model's own logprobs.")
    # A probability of zero comes as the lowest float32.
    return Scores(listed[0][0], {one: max(value, FLOOR) for one, value in by_token.items()})


def written(reply: Body, write: Write, vocabulary: int) -> Tokens:
    found, reason = tokens(reply, vocabulary), reply.get("stop_type")
    if not 0 < len(found) <= write.budget:
        raise BackendError("The backend's reply does not hold the tokens that it wrote.")
    for index, token in enumerate(found):
        if token in write.stop:
            return found[: index + 1]
    # A model can have more end tokens than the one in its template.
    if reason == "eos" and write.stop:
        return found[:-1] + write.stop[:1]
    if reason not in ("eos", "word") and len(found) < write.budget:
        raise BackendError("The backend gave up in the middle of a thought.")
    return found


def _are_top_logprobs(values: list[float], vocabulary: int) -> bool:
    if values[0] > _ROUNDING or any(first < second for first, second in pairwise(values)):
        return False
    total = math.fsum(map(math.exp, values))
    most_unlisted = (vocabulary - len(values)) * math.exp(values[-1])
    return total <= 1 + _ROUNDING and total + most_unlisted >= 1 - _ROUNDING
