"""System One's wire format: requests to decisions, and outcomes to replies."""

import marshal
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gateway.config.aliases import is_alias
from gateway.config.settings import MEBIBYTE
from gateway.core.decision import YES, Decision, Estimate, Item, Kind, Outcome, Question
from gateway.core.errors import InvalidRequestError
from gateway.core.memo import Memo
from gateway.core.reads import Media
from gateway.dialects.shared.assets import place_assets, refuse_missing_assets, with_placeholders
from gateway.dialects.shared.confidence import choice_confidence, expected_level, score_confidence
from gateway.dialects.shared.diagnostics import diagnostics_of, flags_of
from gateway.dialects.shared.example_diagnostics import example_diagnostics
from gateway.dialects.shared.extensions import (
    UNIMPLEMENTED,
    build_decision,
    check_question_count,
    refuse_unimplemented,
)
from gateway.dialects.shared.questions import WireQuestion, items_of, question_of
from gateway.dialects.shared.references import expand
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import optional_text, validate
from gateway.dialects.systemone.models import (
    ChoiceRequest,
    NoulRequest,
    ScoreRequest,
    StateRequest,
    SystemOneFields,
    SystemOneRequest,
)

# Each shown prompt repeats the state.
MOST_SHOWN_PROMPTS = 64
_CHECKED = Memo(16 * MEBIBYTE)
_PARSED_BYTES_A_BYTE = 30
_ONE_QUESTION: dict[Kind, type[ChoiceRequest | NoulRequest | ScoreRequest]] = {
    "choice": ChoiceRequest,
    "noul": NoulRequest,
    "score": ScoreRequest,
}
_KNOWN = fields_of(SystemOneRequest, *UNIMPLEMENTED)


class _Questions(NamedTuple):
    wire: dict[str, WireQuestion]
    items: tuple[Item, ...]
    ignored: IgnoredFields


def parse(raw: RawRequest) -> ParsedRequest:
    refuse_unimplemented(raw.document)
    check_question_count(raw.document.get("questions"), raw)
    ignored = IgnoredFields()
    document, assets = place_assets(raw, ignored)
    questions, items, ignored_in_questions = _read_questions(document, raw)
    request = validate(SystemOneFields, document)
    ignored.check(document, _KNOWN)
    if ignored_in_questions.count:
        ignored.include(ignored_in_questions)
    if request.show_prompts and len(items) > MOST_SHOWN_PROMPTS:
        raise InvalidRequestError(
            ("show_prompts",), f"it takes at most {MOST_SHOWN_PROMPTS} questions. Send fewer."
        )
    context = optional_text(request.instructions)
    media = _media(request, raw, assets, ignored)
    decision = _decision(request, raw, items, context, media)
    keys = [str(item.key) for item in items]

    def render(outcome: Outcome) -> Json:
        answers: Json = {}
        skipped = []
        for key, item, answer in zip(keys, items, outcome.answers, strict=True):
            if isinstance(answer, Estimate):
                answers[key] = _answer(item.question, questions[key].criteria, answer, raw.compat)
            elif raw.compat:
                answers[key] = None
            else:
                skipped.append(key)
        reply = {
            "model": outcome.model,
            "answers": answers,
            **_trailer(request, outcome, keys, raw.compat),
        }
        if skipped:
            reply["x_skipped"] = skipped
        if raw.compat:
            reply["diagnostics"] = example_diagnostics(decision, outcome)
        return ignored.named_in(reply)

    return _parsed(request, decision, render, raw.compat)


def _read_questions(document: Json, raw: RawRequest) -> _Questions:
    """Callers send the same questions about many states, so those are checked only once."""
    given = expand(document.get("questions"), raw.profile_questions, raw.renamed)
    key = marshal.dumps((given, document.get("ask")), 2)

    def make() -> tuple[_Questions, int]:
        whole = validate(SystemOneRequest, document if given is None else document | {"questions": given})
        ignored = IgnoredFields()
        for name, wire in whole.questions.items():
            ignored.check(given[name], fields_of(type(wire)), ("questions", name))
        questions = _Questions(whole.questions, items_of(whole.questions, whole.ask), ignored)
        return questions, len(key) * _PARSED_BYTES_A_BYTE

    return _CHECKED.get(key, make)


def parse_one(kind: Kind, raw: RawRequest) -> ParsedRequest:
    refuse_unimplemented(raw.document)
    ignored = IgnoredFields()
    document, assets = place_assets(raw, ignored)
    request = validate(_ONE_QUESTION[kind], document)
    assert isinstance(request, ChoiceRequest | NoulRequest | ScoreRequest)
    question = question_of(kind, request.instructions, request.criteria, ())
    items = (Item(kind, question, combine=request.combine),)
    # A question that was copied from a whole request still has its type.
    own_type = ("type",) if document.get("type") == kind else ()
    ignored.check(document, fields_of(type(request), *UNIMPLEMENTED, *own_type))
    media = _media(request, raw, assets, ignored)
    decision = _decision(request, raw, items, None, media)

    def render(outcome: Outcome) -> Json:
        (estimate,) = outcome.answers
        assert isinstance(estimate, Estimate)
        answer = _answer(question, request.criteria, estimate, raw.compat)
        trailer = _trailer(request, outcome, [kind], raw.compat)
        return ignored.named_in({**answer, "model": outcome.model, **trailer})

    return _parsed(request, decision, render, raw.compat)


def _decision(
    request: StateRequest,
    raw: RawRequest,
    items: tuple[Item, ...],
    context: str | None,
    media: Sequence[Media],
) -> Decision:
    decision = build_decision(request, raw, request.state, items, context, media)
    refuse_missing_assets(decision.state)
    return with_placeholders(decision, raw.document)


def _media(
    request: StateRequest, raw: RawRequest, assets: Sequence[Media], ignored: IgnoredFields
) -> list[Media]:
    """Assets come first, since the text counts them from 1."""
    media = [*assets, *request.media(raw.document, raw.settings, ignored)]
    if raw.attachments:
        media += [one.media for one in raw.attachments if one.media not in assets]
    return media


def _parsed(
    request: StateRequest, decision: Decision, render: Callable[[Outcome], Json], compat: bool
) -> ParsedRequest:
    # The example gateway ignores the field.
    model = None if compat or not request.model or is_alias(request.model) else request.model
    decision = replace(decision, show_prompts=True) if request.show_prompts else decision
    return ParsedRequest(decision, render, request.cache_salt, request.low_priority, model)


def _trailer(request: StateRequest, outcome: Outcome, keys: Sequence[str], compat: bool) -> Json:
    usage = outcome.usage
    input_tokens = usage.longest_prompt if compat else usage.input_tokens
    trailer: Json = {"usage": {"input_tokens": input_tokens, "output_tokens": usage.output_tokens}}
    if request.diagnostics or request.show_prompts:
        trailer["x_diagnostics"] = diagnostics_of(outcome, keys)
    return trailer


def _answer(question: Question, criteria: Any, estimate: Estimate, compat: bool) -> Json:
    probabilities = estimate.probabilities
    answer: Json
    if question.kind == "noul":
        answer = {"type": "noul", "noul": probabilities[YES]}
    elif question.kind == "choice":
        answer = {
            "type": "choice",
            "choice": question.options[estimate.best].name,
            "confidence": max(probabilities) if compat else choice_confidence(estimate),
            "probabilities": dict(zip(criteria, probabilities, strict=True)),
        }
    elif question.kind == "tags":
        answer = {
            "type": "tags",
            "tags": question.names_of(estimate.picked),
            "confidence": estimate.top_probability,
            "probabilities": dict(zip(criteria, probabilities, strict=True)),
        }
    else:
        answer = {
            "type": "score",
            "score": expected_level(estimate),
            "confidence": max(probabilities) if compat else score_confidence(estimate),
            "probabilities": {str(index): p for index, p in enumerate(probabilities)},
            # The Python SDK refuses a bare number here.
            "legend": {
                str(index): level if option.structured else option.name
                for index, (level, option) in enumerate(zip(criteria, question.options, strict=True))
            },
        }
    return answer | flags_of(estimate)
