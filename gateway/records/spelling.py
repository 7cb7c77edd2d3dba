"""Recorded questions and labels as requests, replies and labelled files spell them."""

import json
from typing import Any

from gateway.core.decision import NO, YES, Question
from gateway.core.errors import shorten
from gateway.records.record import QuestionSet

Label = str | bool | int


def label_of(question: Question, option: int) -> Label:
    if question.kind == "noul":
        return option == YES
    return option if question.kind == "score" else question.options[option].name


def option_of(question: Question, label: Label) -> int:
    """Raises ValueError. A number is a Score's position, and text is always an option's name."""
    names = [option.name for option in question.options]
    if question.kind == "noul":
        if isinstance(label, bool):
            return YES if label else NO
        expected = "true or false"
    elif question.kind == "score":
        if type(label) is int and 0 <= label < len(names):
            return label
        expected = f"a level's name, or its position from 0 to {len(names) - 1}"
    else:
        # The OpenAI routes take options that are numbers and booleans.
        label = label if isinstance(label, str) else json.dumps(label)
        expected = f"one of: {shorten(', '.join(names), 400)}"
    if isinstance(label, str) and names.count(label) == 1:
        return names.index(label)
    raise ValueError(f"this is not an answer to the question. Send {expected}.")


def share_names(question: Question) -> list[str]:
    """The keys of a map of probabilities. A Score's levels may repeat a name, so those go by position."""
    names = [option.name for option in question.options]
    return names if question.kind != "score" else [str(position) for position in range(len(names))]


def wire_questions(questions: QuestionSet) -> dict[str, dict[str, Any]]:
    ids, wire = questions.ids, {}
    for name, item in zip(ids, questions.items, strict=True):
        conditions = {
            ids[other]: [questions.items[other].question.options[option].name for option in sorted(options)]
            for other, options in item.ask_if
        }
        links = {
            "depends_on": [ids[other] for other in item.depends_on],
            "ask_if": conditions,
            "alone": item.alone,
            "combine": item.combine,
        }
        wire[name] = _wire_question(item.question) | {field: value for field, value in links.items() if value}
    return wire


def has_wire_form(question: Question) -> bool:
    """The OpenAI routes can describe a Score's levels and give a Choice JSON options. System One's can't."""
    if question.kind == "score":
        return not any(option.description for option in question.options)
    return not any(option.structured for option in question.options)


def _wire_question(question: Question) -> dict[str, Any]:
    criteria: Any = {option.name: option.description for option in question.options}
    if question.kind == "score":
        criteria = [json.loads(one.name) if one.structured else one.name for one in question.options]
    elif question.kind == "noul":
        criteria = {"true": question.options[YES].description, "false": question.options[NO].description}
    return {"type": question.kind, "instructions": question.instructions, "criteria": criteria}
