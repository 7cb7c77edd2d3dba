"""The chat form of vLLM's example gateway: questions in the system message, the state in the user's."""

import math
from statistics import stdev
from string import ascii_uppercase
from typing import Annotated, Any, Literal

from pydantic import Field

from gateway.core.decision import YES, Estimate, Outcome, Question
from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.chat import completion, parsed_chat, read_chat
from gateway.dialects.shared.confidence import expected_level
from gateway.dialects.shared.conversation import Conversation
from gateway.dialects.shared.diagnostics import flags_of
from gateway.dialects.shared.example_diagnostics import example_diagnostics
from gateway.dialects.shared.extensions import (
    UNIMPLEMENTED,
    MediaOptions,
    ReadOptions,
    build_decision,
    check_question_count,
    refuse_unimplemented,
)
from gateway.dialects.shared.questions import NoulQuestion, WireQuestion, items_of
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import OptionalContent, Wire, optional_text, text_of, validate

_SYSTEM: Location = ("messages", 0, "content")
_NOT_A_DECISION = (
    "this route answers decisions: send a JSON schema in `response_format` or `tools`, or two messages, the first "
    "a system message whose JSON holds `questions`. Plain chat goes to /v1/raw/chat/completions."
)
_ASKED = fields_of(NoulQuestion, "id") - {"criteria"}
_LISTS = {"choice": "options", "score": "levels"}


class _Option(Wire):
    name: str
    description: OptionalContent = None


class _Listed(Wire):
    id: str | int
    type: Literal["choice", "score", "noul", "bool", "boolean"]
    options: Annotated[list[str | _Option], Field(fail_fast=True)] | None = None


class _Form(ReadOptions, MediaOptions):
    questions: Annotated[dict[str, WireQuestion], Field(min_length=1)]
    instructions: OptionalContent = None
    ask: Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = None


def parse(raw: RawRequest) -> ParsedRequest:
    request, ignored = read_chat(raw.document)
    roles = [message.get("role") for message in request.messages]
    if roles not in (["system", "user"], ["developer", "user"]):
        raise InvalidRequestError(("messages",), _NOT_A_DECISION)
    conversation = Conversation(raw.settings, ignored)
    for index, message in enumerate(request.messages):
        ignored.check(message, {"role", "content", "images"}, ("messages", index))
        conversation.take_images(message, ("messages", index))
    system = conversation.text(request.messages[0].get("content"), _SYSTEM, takes_media=False)
    if not system.lstrip().startswith("{"):
        raise InvalidRequestError(_SYSTEM, _NOT_A_DECISION)
    document = parse_json(system.encode(), raw.settings, _SYSTEM)
    if not isinstance(document.get("questions"), list):
        raise InvalidRequestError((*_SYSTEM, "questions"), "send the questions as a JSON array.")
    refuse_unimplemented(document)
    check_question_count(document["questions"], raw)
    outer = {
        name: value for name in ReadOptions.model_fields if (value := getattr(request, name)) is not None
    }
    ignored.check(document, fields_of(_Form, *UNIMPLEMENTED), _SYSTEM)
    form = validate(_Form, outer | document | {"questions": _by_id(document["questions"], ignored)}, _SYSTEM)

    state = conversation.text(request.messages[1].get("content"), ("messages", 1, "content"))
    media = [
        *request.media(raw.document, raw.settings, ignored),
        *form.media(document, raw.settings, ignored, _SYSTEM),
        *(one.media for one in raw.attachments),
        *conversation.media,
    ]
    items = items_of(form.questions, form.ask)
    decision = build_decision(
        form, raw, _unescaped(state, raw), items, optional_text(form.instructions), media
    )

    def render(outcome: Outcome) -> Json:
        answers = {
            item.key: _answer(item.question, answer) if isinstance(answer, Estimate) else None
            for item, answer in zip(items, outcome.answers, strict=True)
        }
        content = {"answers": answers, "diagnostics": example_diagnostics(decision, outcome)}
        return ignored.named_in(completion(outcome, text_of(content)))

    return parsed_chat(request, decision, render)


def _unescaped(state: str, raw: RawRequest) -> Any:
    """A JSON state is written out again, since its sender's escapes would triple the tokens."""
    if not state.lstrip().startswith(("{", "[", '"')):
        return state
    try:
        return parse_json(state.encode(), raw.settings)
    except InvalidRequestError:
        return state


def _by_id(questions: list[Any], ignored: IgnoredFields) -> Json:
    """In System One's shape."""
    mapped: Json = {}
    for index, question in enumerate(questions):
        at = (*_SYSTEM, "questions", index)
        listed = validate(_Listed, question, at)
        key = str(listed.id)
        if key in mapped:
            raise InvalidRequestError((*at, "id"), f"the id {shorten(key)!r} is given twice. Rename one.")
        ignored.check(question, _ASKED | {_LISTS.get(listed.type, "criteria")}, at)
        if listed.type == "choice":
            for position, option in enumerate(question.get("options") or ()):
                if isinstance(option, dict):
                    ignored.check(option, fields_of(_Option), (*at, "options", position))
            mapped[key] = question | {"criteria": _criteria(listed.options, (*at, "options"))}
        elif listed.type == "score":
            if not isinstance(question.get("levels"), list):
                raise InvalidRequestError((*at, "levels"), "a score needs an array of levels.")
            mapped[key] = question | {"criteria": question["levels"]}
        else:
            mapped[key] = question | {"type": "noul"}
    return mapped


def _criteria(options: list[str | _Option] | None, at: Location) -> Json:
    pairs = [(one, None) if isinstance(one, str) else (one.name, one.description) for one in options or ()]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InvalidRequestError(at, "a choice needs an array of options, each with a name of its own.")
    return dict(pairs)


def _answer(question: Question, estimate: Estimate) -> Json:
    names = [option.name for option in question.options]
    # Levels may share a text, and each must keep its own probability.
    keys = [name if names.count(name) == 1 else f"{name} ({index + 1})" for index, name in enumerate(names)]
    best = estimate.best
    answer: Json = {
        "type": question.kind,
        "label": _label(question, best),
        "confidence": estimate.probabilities[best],
        "probabilities": dict(zip(keys, estimate.probabilities, strict=True)),
    }
    if question.kind == "noul":
        answer["noul"] = estimate.probabilities[YES]
    elif question.kind == "choice":
        answer["choice"] = names[best]
    else:
        answer.update(score=expected_level(estimate) + 1, level=names[best])
    if len(draws := estimate.draws) > 1:
        answer["stderr"] = stdev(draw[best] for draw in draws) / math.sqrt(len(draws))
        answer["agreement"] = sum(draw[best] == max(draw) for draw in draws) / len(draws)
    return answer | flags_of(estimate)


def _label(question: Question, index: int) -> str:
    """The label that the example gateway gives this position in the caller's listing."""
    if question.kind == "noul":
        return question.options[index].name
    if question.kind == "score" and len(question.options) <= 9:
        return str(index + 1)
    first, second = divmod(index, len(ascii_uppercase))
    return (ascii_uppercase[first - 1] if first else "") + ascii_uppercase[second]
