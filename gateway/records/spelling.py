"""Recorded questions and labels as requests, replies and labelled files spell them."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gateway.core.decision import NO, YES, Picked, Question, options_in
from gateway.core.errors import shorten
from gateway.data.row import matching_names
from gateway.records.record import QuestionSet
from gateway.system_one import question_json

Label = str | bool | int | list[str]

_LONGEST_NEW_NAME = 200


class Labelling(NamedTuple):
    """A label by positions. Those of its new options follow the question's own."""

    picked: Picked
    new_options: Sequence[str] = ()


def label_of(question: Question, picked: Picked, new_options: Sequence[str] = ()) -> Label:
    names = [*(option.name for option in question.options), *new_options]
    if not isinstance(picked, int):
        return [names[tag] for tag in sorted(picked)]
    if question.kind == "noul":
        return picked == YES
    return picked if question.kind == "score" else names[picked]


def labelling_of(
    question: Question,
    label: Label,
    answered: Picked,
    renamed: Callable[[], Mapping[str, str]],
    allows_new: bool,
) -> Labelling:
    """Raises ValueError. A number is a Score's position, and text is always an option's name.

    `renamed` gives the former names of the options in the question's latest version.
    """
    names = [option.name for option in question.options]
    if question.kind in ("noul", "score"):
        return Labelling(_side_or_level(question, names, label))
    if isinstance(label, list) != (question.kind == "tags"):
        wanted = "a list of some" if question.kind == "tags" else "one"
        raise ValueError(
            f"this is not an answer to the question. Send {wanted} of: {shorten(', '.join(names), 400)}."
        )
    # The OpenAI routes take options that are numbers and booleans.
    given = label if isinstance(label, list) else [label if isinstance(label, str) else json.dumps(label)]
    former = {} if set(given) <= set(names) else renamed()
    picked, known = set(), len(names)
    for name in given:
        if names.count(name) != 1:
            name = _name_for(name, names, answered, former, allows_new)
            names += [name] * (name not in names)
        picked.add(names.index(name))
    return Labelling(frozenset(picked) if isinstance(label, list) else picked.pop(), names[known:])


def _name_for(
    name: str, names: Sequence[str], answered: Picked, renamed: Mapping[str, str], allows_new: bool
) -> str:
    """The option that a name from another version of the question means, or else a new one."""
    now = renamed.get(name, name)
    same = [at for at, own in enumerate(names) if renamed.get(own, own) == now and names.count(own) == 1]
    # Of options that have since been merged, the one that was answered is as right as any.
    if found := [at for at in same if at in options_in(answered)] or (same if len(same) == 1 else []):
        return names[found[0]]
    if same:
        return now
    if not allows_new or name in names:
        raise ValueError(
            f"this is not an answer to the question. Send one of: {shorten(', '.join(names), 400)}. "
            'If it is an option that the question should have, add "new_options": true.'
        )
    if len(alike := matching_names(name, names)) == 1:
        return alike[0]
    if not (0 < len(name := " ".join(name.split())) <= _LONGEST_NEW_NAME and name.isprintable()):
        raise ValueError(f"a new option's name takes from 1 to {_LONGEST_NEW_NAME} printable characters.")
    return name


def _side_or_level(question: Question, names: Sequence[str], label: Label) -> int:
    if question.kind == "noul" and isinstance(label, bool):
        return YES if label else NO
    if question.kind == "score" and type(label) is int and 0 <= label < len(names):
        return label
    if isinstance(label, str) and names.count(label) == 1:
        return names.index(label)
    level = f"a level's name, or its position from 0 to {len(names) - 1}"
    raise ValueError(
        f"this is not an answer to the question. Send {'true or false' if question.kind == 'noul' else level}."
    )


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
        wire[name] = question_json(item.question) | {field: value for field, value in links.items() if value}
    return wire


def has_wire_form(question: Question) -> bool:
    """The OpenAI routes can describe a Score's levels and give a Choice JSON options. System One's can't."""
    if question.kind == "score":
        return not any(option.description for option in question.options)
    return not any(option.structured for option in question.options)
