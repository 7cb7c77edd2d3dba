"""A System One server's replies: answers that prove to fit their questions, and refusals with their reasons."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from gateway.core.decision import Doubt, DoubtCode, Estimate, Item, Question
from gateway.core.errors import (
    BackendError,
    ConfigurationError,
    GatewayError,
    InvalidRequestError,
    RefusedAsTooLongError,
    shorten,
)
from gateway.core.scoring import normalise
from gateway.policy import doubts
from gateway.system_one import probabilities_in

_OUR_ID = re.compile(r"\bq(\d{1,6})\b")
_REASON_CHARACTERS = 500
# The hosted service's name for it, and then the wordings of vLLM's several readers.
_TOO_LONG = re.compile(
    r"max_tokens_exceeded|maximum (?:context|model) length|prompt tokens exceed|(?:more than|exceeds) max_model_len"
    r"|\d tokens, more than (?:the )?\d"
)


class Answered(NamedTuple):
    # As the server names it, which for an alias is the version behind it.
    model: str
    estimates: list[Estimate]
    input_tokens: int
    output_tokens: int


def id_of(position: int) -> str:
    """Callers' ids aren't sent, since some servers show them to the model or restrict them."""
    return f"q{position}"


def read_answers(body: Mapping[str, Any], questions: Sequence[Question]) -> Answered:
    answers, model, usage = body.get("answers"), body.get("model"), body.get("usage")
    if not isinstance(answers, dict) or not isinstance(model, str) or not model:
        raise BackendError("The backend's reply is not JSON with `model` and `answers`.")
    if answers.keys() != set(map(id_of, range(len(questions)))):
        raise BackendError("The backend answered other questions than it was asked.")
    if body.get("x_ignored"):
        raise BackendError("The backend ignored a part of the request.")
    estimates = [
        _estimate(answers[id_of(index)], question, _label_mass(body, id_of(index)))
        for index, question in enumerate(questions)
    ]
    counts = [usage.get(name) if isinstance(usage, dict) else 0 for name in ("input_tokens", "output_tokens")]
    read, written = (count if type(count) is int and 0 <= count < 2**53 else 0 for count in counts)
    return Answered(model, estimates, read, written)


def refusal(body: Mapping[str, Any], items: Sequence[Item]) -> GatewayError:
    """For a status that blames the request."""
    detail = body.get("detail")
    problem = detail[0] if isinstance(detail, list) and detail else detail
    problem = problem if isinstance(problem, dict) else {}
    reason = _reason_in(body)
    if problem.get("error_type") == "api_usage_error":
        # An unknown model or type of question, neither of which a caller chose.
        return ConfigurationError(f"The backend refuses the gateway's requests: {reason} Check --model.")

    def key_of(found: re.Match[str]) -> str:
        return shorten(str(items[int(found[1])].key)) if int(found[1]) < len(items) else found[0]

    if _TOO_LONG.search(f"{problem.get('error_type')} {reason}"):
        return RefusedAsTooLongError(_OUR_ID.sub(key_of, reason))
    named = _OUR_ID.search(f"{problem.get('loc')} {reason}")
    location = ("questions", key_of(named)) if named else ()
    return InvalidRequestError(location, f"the backend refused it: {_OUR_ID.sub(key_of, reason)}", "refused")


def _reason_in(body: Mapping[str, Any]) -> str:
    """Servers put it in any of these places."""
    detail = body.get("detail")
    for place in (body.get("error"), body, detail[0] if isinstance(detail, list) and detail else detail):
        text = (place.get("message") or place.get("msg")) if isinstance(place, dict) else place
        if isinstance(text, str) and text.strip():
            return shorten(" ".join(text.split()), _REASON_CHARACTERS).rstrip(".") + "."
    return "It gave no reason."


def _label_mass(body: Mapping[str, Any], key: str) -> float | None:
    """SGLang gives it in the answer, and vLLM beside the answers."""
    answer, diagnostics = body["answers"][key], body.get("diagnostics")
    match answer, diagnostics.get(key) if isinstance(diagnostics, dict) else None:
        case ({"x_label_mass": int(mass) | float(mass)}, _) | (_, {"label_mass": int(mass) | float(mass)}):
            return min(1.0, max(0.0, mass))
    return None


def _estimate(answer: Any, question: Question, label_mass: float | None) -> Estimate:
    names = [option.name for option in question.options]
    outcomes = list(map(str, range(len(names)))) if question.kind == "score" else names
    given = probabilities_in(answer, question.kind, outcomes) if isinstance(answer, dict) else None
    if given is None:
        raise BackendError(
            "The backend's answer doesn't fit its question, or its probabilities don't add up."
        )
    # Rounding makes ties, which the server itself has settled.
    first = names.index(answer["choice"]) if question.kind == "choice" else 0
    estimate = Estimate(
        normalise([max(0.0, p) for p in given]),
        label_mass,
        "systemone",
        automated=answer.get("x_review") is False,
        doubt=_doubt(answer) if answer.get("x_review") is True else None,
        tiebreak=(first, *(index for index in range(len(names)) if index != first)),
        reported_low_mass=answer.get("x_low_mass") is True,
    )
    if estimate.low_mass and not (estimate.doubt and estimate.doubt.is_trouble):
        return estimate._replace(automated=False, doubt=doubts.LOW_MASS)
    return estimate


def _doubt(answer: Mapping[str, Any]) -> Doubt:
    code, reason = answer.get("x_review_code"), answer.get("x_review_reason")
    if not isinstance(reason, str):
        return doubts.UPSTREAM
    # A gateway that gives no codes gives a reason only when it is in trouble.
    return Doubt(code if code in get_args(DoubtCode) else "stage_failed", shorten(reason, _REASON_CHARACTERS))  # type: ignore[arg-type]
