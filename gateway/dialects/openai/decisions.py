"""OpenAI's Decisions format."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gateway.core.decision import MAX_LEVELS, MAX_OPTIONS, YES, Estimate, Item, Option, Outcome, Question
from gateway.core.errors import InvalidRequestError, Location
from gateway.dialects.shared.confidence import choice_confidence, expected_level, score_confidence
from gateway.dialects.shared.conversation import Conversation, state_of
from gateway.dialects.shared.diagnostics import Diagnostics, Flagged, diagnostics_of, flags_of
from gateway.dialects.shared.extensions import (
    UNIMPLEMENTED,
    OpenAIOptions,
    build_decision,
    check_question_count,
    refuse_unimplemented,
)
from gateway.dialects.shared.questions import WindowsCombined, question_of
from gateway.dialects.shared.replies import DecisionReply
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import Wire, optional_text, text_of, validate

_Parts = Annotated[list[dict[str, Any]], Field(min_length=1, fail_fast=True)]


class DecisionChoice(Wire):
    value: str | bool
    description: str | None = None


class DecisionLevel(Wire):
    label: str
    description: str | None = None


class _Named(Wire):
    name: str | None = None
    instructions: str | _Parts
    combine: WindowsCombined = None


class PredicateDecisionQuestion(_Named):
    type: Literal["predicate"]


class ChoiceDecisionQuestion(_Named):
    type: Literal["choice"]
    choices: Annotated[list[DecisionChoice], Field(min_length=1, max_length=MAX_OPTIONS, fail_fast=True)]


class ScoreDecisionQuestion(_Named):
    type: Literal["score"]
    levels: Annotated[list[DecisionLevel], Field(min_length=1, max_length=MAX_LEVELS, fail_fast=True)]


_WireQuestion = PredicateDecisionQuestion | ChoiceDecisionQuestion | ScoreDecisionQuestion
_LISTS = {"choice": ("choices", fields_of(DecisionChoice)), "score": ("levels", fields_of(DecisionLevel))}


class DecisionsRequest(OpenAIOptions):
    model: str | None = Field(None, description="Any name. The reply names the model that answered.")
    input: str | _Parts = Field(description="Text, or messages, tool calls and their outputs.")
    questions: Annotated[list[Annotated[_WireQuestion, Field(discriminator="type")]], Field(min_length=1)]


class _NamedAnswer(Flagged):
    name: str | None


class PredicateDecisionAnswer(_NamedAnswer):
    type: Literal["predicate"]
    probability: float


class ChoiceProbability(Wire):
    value: str | bool
    probability: float


class ChoiceDecisionAnswer(_NamedAnswer):
    type: Literal["choice"]
    choice: str | bool
    confidence: float
    probabilities: list[ChoiceProbability]


class LevelProbability(Wire):
    value: int
    label: str
    probability: float


class ScoreDecisionAnswer(_NamedAnswer):
    type: Literal["score"]
    score: float
    confidence: float
    probabilities: list[LevelProbability]


class DecisionsUsage(Wire):
    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_tokens_details: dict[str, int] = Field(
        description="Always 0: vLLM does not report them for each read."
    )
    output_tokens_details: dict[str, int]


class DecisionsResponse(DecisionReply):
    model: str
    answers: list[
        Annotated[
            PredicateDecisionAnswer | ChoiceDecisionAnswer | ScoreDecisionAnswer, Field(discriminator="type")
        ]
    ]
    usage: DecisionsUsage
    x_diagnostics: Diagnostics | None = Field(None, description="Its questions are keyed by position.")


def parse(raw: RawRequest) -> ParsedRequest:
    refuse_unimplemented(raw.document)
    check_question_count(raw.document.get("questions"), raw)
    request = validate(DecisionsRequest, raw.document)
    ignored = _unknown_fields(request, raw.document)
    conversation = Conversation(raw.settings, ignored)
    state = request.input
    if not isinstance(state, str):
        state = state_of([conversation.turn(turn, ("input", index)) for index, turn in enumerate(state)])
    items = tuple(
        Item(index, _question(wire, conversation, ("questions", index)), combine=wire.combine)
        for index, wire in enumerate(request.questions)
    )

    def render(outcome: Outcome) -> Json:
        usage = outcome.usage
        reply: Json = {
            "model": outcome.model,
            "answers": [
                {"type": wire.type, "name": wire.name, **_answer(wire, answer), **flags_of(answer)}
                for wire, answer in zip(request.questions, outcome.answers, strict=True)
                if isinstance(answer, Estimate)
            ],
            "usage": {
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "total_tokens": usage.input_tokens + usage.output_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": usage.thought_tokens},
            },
        }
        if request.diagnostics:
            reply["x_diagnostics"] = diagnostics_of(outcome, [str(item.key) for item in items])
        return ignored.named_in(reply)

    media = [*request.media(raw.document, raw.settings, ignored), *conversation.media]
    decision = build_decision(request, raw, state, items, None, media)
    return ParsedRequest(decision, render, cache_salt=request.salt, low_priority=request.low_priority)


def _unknown_fields(request: DecisionsRequest, document: Json) -> IgnoredFields:
    ignored = IgnoredFields()
    ignored.check(document, fields_of(DecisionsRequest, *UNIMPLEMENTED))
    for index, (wire, given) in enumerate(zip(request.questions, document["questions"], strict=True)):
        ignored.check(given, fields_of(type(wire)), ("questions", index))
        if wire.type in _LISTS:
            name, known = _LISTS[wire.type]
            for position, option in enumerate(given[name]):
                ignored.check(option, known, ("questions", index, name, position))
    return ignored


def _question(wire: _WireQuestion, conversation: Conversation, at: Location) -> Question:
    asked = optional_text(conversation.text(wire.instructions, (*at, "instructions"), takes_media=False))
    if isinstance(wire, PredicateDecisionQuestion):
        if asked is None:
            raise InvalidRequestError(
                (*at, "instructions"), "a predicate needs a statement to judge. Add one."
            )
        return question_of("noul", asked, None, at)
    if isinstance(wire, ScoreDecisionQuestion):
        levels = [Option(level.label, optional_text(level.description)) for level in wire.levels]
        return Question("score", asked, tuple(levels))
    values = [choice.value for choice in wire.choices]
    for index, value in enumerate(values):
        if value in values[:index]:
            raise InvalidRequestError(
                (*at, "choices", index, "value"), "this value is given twice. Remove one."
            )
    names = [text_of(value) for value in values]
    # Where true and "true" meet, the string keeps its quotes, so that the model sees two options.
    options = [
        Option(f'"{name}"', optional_text(choice.description), True)
        if isinstance(choice.value, str) and names.count(name) > 1
        else Option(name, optional_text(choice.description))
        for name, choice in zip(names, wire.choices, strict=True)
    ]
    return Question("choice", asked, tuple(options))


def _answer(wire: _WireQuestion, estimate: Estimate) -> Json:
    if isinstance(wire, PredicateDecisionQuestion):
        return {"probability": estimate.probabilities[YES]}
    if isinstance(wire, ChoiceDecisionQuestion):
        return {
            "choice": wire.choices[estimate.best].value,
            "confidence": choice_confidence(estimate),
            "probabilities": [
                {"value": choice.value, "probability": p}
                for choice, p in zip(wire.choices, estimate.probabilities, strict=True)
            ],
        }
    return {
        "score": expected_level(estimate),
        "confidence": score_confidence(estimate),
        "probabilities": [
            {"value": index, "label": level.label, "probability": p}
            for index, (level, p) in enumerate(zip(wire.levels, estimate.probabilities, strict=True))
        ],
    }
