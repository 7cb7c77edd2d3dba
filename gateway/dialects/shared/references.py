"""{"use": "id"} stands for a profile's question."""

from collections.abc import Mapping
from typing import Any

from gateway.core.errors import InvalidRequestError, shorten

# By id. None for an id that different questions share.
ProfileQuestions = Mapping[str, Mapping[str, Any] | None]

_BESIDE_USE = ("use", "depends_on", "ask_if", "alone", "combine")
REFERENCE_SCHEMA = {
    "type": "object",
    "description": "Stands for the profile's question with this id.",
    "properties": {"use": {"type": "string"}},
    "required": ["use"],
}


def is_reference(question: Any) -> bool:
    return isinstance(question, dict) and "use" in question and "type" not in question


def expand(questions: Any, known: ProfileQuestions) -> Any:
    if not isinstance(questions, dict) or not any(map(is_reference, questions.values())):
        return questions
    return {key: _expand(key, one, known) if is_reference(one) else one for key, one in questions.items()}


def fill_in(questions: Any, known: ProfileQuestions) -> Any:
    """With no questions given, all those of the profiles. None if they have none either."""
    return (
        expand({name: {"use": name} for name in known} if questions is None else questions, known)
        or questions
    )


def _expand(key: str, reference: dict[str, Any], known: ProfileQuestions) -> dict[str, Any]:
    at, name = ("questions", key, "use"), reference["use"]
    if not isinstance(name, str) or name not in known:
        ids = f"The profiles have: {shorten(', '.join(known), 400)}" if known else "No profile is loaded"
        raise InvalidRequestError(at, f"name the id of a profile's question. {ids}.")
    if (question := known[name]) is None:
        raise InvalidRequestError(
            at, "the profiles have several questions with this id. Send the whole question."
        )
    for field in reference.keys() - _BESIDE_USE:
        raise InvalidRequestError(
            ("questions", key, field), "`use` takes the question as it was fitted. Remove this."
        )
    return {**question, **{field: value for field, value in reference.items() if field != "use"}}
