"""A System One reply, once it is known to fit its request."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gateway.core.errors import shorten
from gateway.system_one import probabilities_in


@dataclass(frozen=True)
class CheckedReply:
    model: str
    answers: dict[str, dict[str, Any]]  # checked; a skipped question has none
    skipped: tuple[str, ...]
    body: dict[str, Any]  # as it came, with `usage` and any extensions
    seconds: float  # of the attempt that succeeded

    @property
    def ignored(self) -> list[str]:
        """The request's fields that the server says had no effect."""
        named = self.body.get("x_ignored")
        return [shorten(str(name), 400) for name in named] if isinstance(named, list) else []


def ignored_warning(names: Iterable[str]) -> str:
    return f"The server does not know these fields, so they have no effect: {', '.join(names)}."


def check_reply(body: Any, request: Mapping[str, Any], seconds: float) -> CheckedReply:
    """A 200 proves nothing: raises ValueError unless every question has a sound answer or was skipped."""
    if not isinstance(body, dict) or not isinstance(body.get("answers"), dict):
        raise ValueError("it is not JSON with `answers`")
    if not isinstance(body.get("model"), str):
        raise ValueError("it names no model")
    declared = body.get("x_skipped")
    answers, skipped = {}, []
    for key, question in request["questions"].items():
        answer = body["answers"].get(key)
        # vLLM's example gateway marks a skipped question with null.
        if answer is None and (
            key in body["answers"] or (isinstance(declared, list | dict) and key in declared)
        ):
            skipped.append(key)
        elif isinstance(answer, dict) and _is_sound(answer, question):
            answers[key] = answer
        else:
            raise ValueError(f"the answer to {shorten(key)!r} is missing or doesn't fit its question")
    return CheckedReply(body["model"], answers, tuple(skipped), body, seconds)


def _is_sound(answer: dict[str, Any], question: Mapping[str, Any]) -> bool:
    if "use" in question and "type" not in question:
        # Only the server knows its options, so the answer can only be held against itself.
        itself = {"type": answer.get("type"), "criteria": answer.get("probabilities")}
        return "type" in answer and _is_sound(answer, itself)
    kind = question.get("type")
    if kind not in ("choice", "noul", "score", "tags"):
        return bool(answer.get("type", kind) == kind)
    criteria = () if kind == "noul" else question.get("criteria")
    if not isinstance(criteria, dict | list | tuple):
        return False
    outcomes = [str(name) for name in (range(len(criteria)) if kind == "score" else criteria)]
    return probabilities_in(answer, kind, outcomes) is not None
