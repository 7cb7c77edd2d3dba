"""System One's questions on the wire, and how they become the core's."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from gateway.core.decision import MAX_LEVELS, MAX_OPTIONS, NAMED_KINDS, Combine, Item, Kind, Option, Question
from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.shared.wire import Content, OptionalContent, Wire, optional_text, text_of, validate

ChoiceCriteria = Annotated[
    dict[str, OptionalContent],
    Field(
        min_length=1, max_length=MAX_OPTIONS, description="Each option's name, and its description or null."
    ),
]
ScoreCriteria = Annotated[
    list[Content],
    Field(min_length=1, max_length=MAX_LEVELS, fail_fast=True, description="The levels, lowest first."),
]
WindowsCombined = Annotated[
    Combine | None,
    Field(
        description="How the answers in several windows become one. By default `max` for a noul or tags, else `mean`."
    ),
]


def _first_bad_condition(given: Any) -> Any:
    """Stands in for `fail_fast`, which only the newest pydantic has for a mapping."""
    for key, answers in given.items() if isinstance(given, dict) else ():
        if not isinstance(answers, list) or None in answers:
            return {key: answers}
    return given


_Conditions = Annotated[
    dict[str, Annotated[list[Content], Field(fail_fast=True)]], BeforeValidator(_first_bad_condition)
]


class NoulCriteria(Wire):
    # A side under any other key would be dropped in silence.
    model_config = ConfigDict(extra="forbid")

    true: OptionalContent = Field(None, description="What a yes means.")
    false: OptionalContent = Field(None, description="What a no means.")

    @model_validator(mode="before")
    @classmethod
    def _first_keys(cls, given: Any) -> Any:
        """Each unknown key is an error of its own, and three keys are enough to show one."""
        return dict(islice(given.items(), 3)) if isinstance(given, dict) else given


class _Asked(Wire):
    instructions: OptionalContent = Field(None, description="The question.")
    depends_on: Annotated[list[str], Field(fail_fast=True)] | None = Field(
        None, description="Questions whose answers this one is shown."
    )
    ask_if: _Conditions | None = Field(
        None, description="Ask only if each of these questions gave one of the listed answers."
    )
    alone: bool | None = Field(None, description="Keep out of shared canvases.")
    combine: WindowsCombined = None


class ChoiceQuestion(_Asked):
    """Picks one of the options."""

    type: Literal["choice"]
    criteria: ChoiceCriteria


class NoulQuestion(_Asked):
    """Yes or no. It needs instructions, or a description of one side."""

    type: Literal["noul"]
    criteria: NoulCriteria | None = None


class ScoreQuestion(_Asked):
    """Places the state on a scale."""

    type: Literal["score"]
    criteria: ScoreCriteria


class TagsQuestion(_Asked):
    """Picks any number of the tags. It is an extension, which other System One servers lack."""

    type: Literal["tags"]
    criteria: ChoiceCriteria


WireQuestion = Annotated[
    ChoiceQuestion | NoulQuestion | ScoreQuestion | TagsQuestion, Field(discriminator="type")
]
_BY_KIND: Mapping[str, type[Any]] = {
    "choice": ChoiceQuestion,
    "noul": NoulQuestion,
    "score": ScoreQuestion,
    "tags": TagsQuestion,
}


def question_of(kind: Kind, instructions: Any, criteria: Any, at: Location) -> Question:
    asked = optional_text(instructions)
    if kind in NAMED_KINDS:
        return Question(
            kind, asked, tuple([Option(name, optional_text(text)) for name, text in criteria.items()])
        )
    if kind == "score":
        levels = [Option(text_of(level), None, isinstance(level, dict | list)) for level in criteria]
        return Question("score", asked, tuple(levels))
    yes, no = (optional_text(criteria.true), optional_text(criteria.false)) if criteria else (None, None)
    if not (asked or yes or no):
        raise InvalidRequestError(
            (*at, "instructions"),
            "a noul needs instructions, or a description in criteria.true or criteria.false.",
        )
    return Question("noul", asked, (Option("yes", yes), Option("no", no)))


def parse_question(name: str, wire: Any) -> Question:
    """One that stands by itself, as in a file."""
    at = ("questions", name)
    kind = wire.get("type") if isinstance(wire, dict) else None
    if not isinstance(kind, str) or kind not in _BY_KIND:
        raise InvalidRequestError(at, "a labelled question needs the `type` choice, noul, score or tags.")
    parsed: WireQuestion = validate(_BY_KIND[kind], wire, at)
    return question_of(parsed.type, parsed.instructions, parsed.criteria, at)


def items_of(questions: Mapping[str, WireQuestion], ask: list[str] | None = None) -> tuple[Item, ...]:
    parsed = {
        key: question_of(wire.type, wire.instructions, wire.criteria, ("questions", key, wire.type))
        for key, wire in questions.items()
    }
    for index, key in enumerate(ask or ()):
        if key not in questions:
            raise InvalidRequestError(
                ("ask", index), f"there is no question {shorten(key)!r}. Name only ids in `questions`."
            )
    wanted = questions.keys() if ask is None else set(ask)
    positions = {key: index for index, key in enumerate(key for key in questions if key in wanted)}

    def position_of(key: str, at: Location) -> int:
        if key not in positions:
            fix = "Add it to `ask`." if key in questions else "Name only ids in `questions`."
            raise InvalidRequestError(at, f"the question {shorten(key)!r} is not asked. {fix}")
        return positions[key]

    items = []
    for key in positions:
        wire = questions[key]
        needs = [position_of(other, ("questions", key, "depends_on")) for other in wire.depends_on or ()]
        conditions = []
        for other, answers in (wire.ask_if or {}).items():
            at = ("questions", key, "ask_if", other)
            conditions.append((position_of(other, at), _options_named(parsed[other], answers, at)))
        depends_on = tuple(dict.fromkeys([*needs, *(other for other, _ in conditions)]))
        items.append(
            Item(key, parsed[key], depends_on, tuple(conditions), bool(wire.alone), combine=wire.combine)
        )
    return tuple(items)


def _options_named(question: Question, answers: list[Any], at: Location) -> frozenset[int]:
    names = {text_of(answer) for answer in answers}
    if question.kind == "noul":
        names = {{"true": "yes", "false": "no"}.get(name, name) for name in names}
    known = [option.name for option in question.options]
    if not names or not names.issubset(known):
        raise InvalidRequestError(
            at, f"list one or more of that question's answers: {shorten(', '.join(known), 400)}."
        )
    return frozenset(index for index, name in enumerate(known) if name in names)
