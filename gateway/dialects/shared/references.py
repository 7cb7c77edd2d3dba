"""{"use": "id"} stands for a profile's question."""

from collections.abc import Mapping
from typing import Any

from gateway.core.errors import InvalidRequestError, shorten

# By id. None for an id that different questions share.
ProfileQuestions = Mapping[str, Mapping[str, Any] | None]
# By id: former names of options, each with its name now.
Renamed = Mapping[str, Mapping[str, str]]

_BESIDE_USE = ("use", "depends_on", "ask_if", "alone", "combine")
REFERENCE_SCHEMA = {
    "type": "object",
    "description": "Stands for the profile's question with this id.",
    "properties": {"use": {"type": "string"}},
    "required": ["use"],
}


def is_reference(question: Any) -> bool:
    return isinstance(question, dict) and "use" in question and "type" not in question


def expand(questions: Any, known: ProfileQuestions, renamed: Renamed) -> Any:
    if not isinstance(questions, dict) or not any(map(is_reference, questions.values())):
        return questions
    expanded = {key: _expand(key, one, known) if is_reference(one) else one for key, one in questions.items()}
    former = {
        key: renamed[one["use"]]
        for key, one in questions.items()
        if is_reference(one) and one["use"] in renamed
    }
    return {key: _with_current_names(one, former) for key, one in expanded.items()} if former else expanded


def fill_in(questions: Any, known: ProfileQuestions, renamed: Renamed) -> Any:
    """With no questions given, all those of the profiles. None if they have none either."""
    return (
        expand({name: {"use": name} for name in known} if questions is None else questions, known, renamed)
        or questions
    )


def _with_current_names(question: Any, former: Renamed) -> Any:
    """A caller's `ask_if` goes on working after a rename. What is malformed is left for the parser."""
    if not (isinstance(question, dict) and isinstance(conditions := question.get("ask_if"), dict)):
        return question
    current = {
        key: [former[key].get(name, name) if isinstance(name, str) else name for name in names]
        for key, names in conditions.items()
        if key in former and isinstance(names, list)
    }
    return question | {"ask_if": conditions | current}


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
