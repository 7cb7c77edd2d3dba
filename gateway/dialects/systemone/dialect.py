"""System One's wire format: requests to decisions, and outcomes to replies."""

import marshal
from collections.abc import Callable, Sequence
from typing import Any

from gateway.config.aliases import is_alias
from gateway.config.settings import MEBIBYTE
from gateway.core.decision import YES, Decision, Estimate, Item, Kind, Outcome, Question
from gateway.core.errors import InvalidRequestError
from gateway.core.memo import Memo
from gateway.dialects.shared.confidence import choice_confidence, expected_level, score_confidence
from gateway.dialects.shared.diagnostics import diagnostics_of, flags_of
from gateway.dialects.shared.example_diagnostics import example_diagnostics
from gateway.dialects.shared.extensions import build_decision, check_question_count, refuse_unimplemented
from gateway.dialects.shared.questions import WireQuestion, items_of, question_of
from gateway.dialects.shared.references import expand
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.wire import optional_text, text_of, validate
from gateway.dialects.systemone.models import (
    ChoiceRequest,
    NoulRequest,
    ScoreRequest,
    StateRequest,
    SystemOneFields,
    SystemOneRequest,
)

# Each shown prompt repeats the state.
_MOST_SHOWN_PROMPTS = 64
_CHECKED = Memo(16 * MEBIBYTE)
_PARSED_BYTES_A_BYTE = 30
_ONE_QUESTION: dict[Kind, type[ChoiceRequest | NoulRequest | ScoreRequest]] = {
    "choice": ChoiceRequest,
    "noul": NoulRequest,
    "score": ScoreRequest,
}


def parse(raw: RawRequest) -> ParsedRequest:
    refuse_unimplemented(raw.document)
    check_question_count(raw.document.get("questions"), raw)
    request, questions, items = _validate(raw)
    if request.show_prompts and len(items) > _MOST_SHOWN_PROMPTS:
        raise InvalidRequestError(
            ("show_prompts",), f"it takes at most {_MOST_SHOWN_PROMPTS} questions. Send fewer."
        )
    context = optional_text(request.instructions)
    decision = build_decision(request, raw, text_of(request.state), items, context, request.media(raw))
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
        return reply

    return _parsed(request, decision, render, raw.compat)


def _validate(raw: RawRequest) -> tuple[SystemOneFields, dict[str, WireQuestion], tuple[Item, ...]]:
    """Callers send the same questions about many states, so those are checked only once."""
    document = raw.document
    if (questions := expand(document.get("questions"), raw.profile_questions)) is not document.get(
        "questions"
    ):
        document = document | {"questions": questions}
    key = marshal.dumps((document.get("questions"), document.get("ask")), 2)

    def make() -> tuple[tuple[dict[str, WireQuestion], tuple[Item, ...]], int]:
        whole = validate(SystemOneRequest, document)
        return (whole.questions, items_of(whole.questions, whole.ask)), len(key) * _PARSED_BYTES_A_BYTE

    checked, items = _CHECKED.get(key, make)
    return validate(SystemOneFields, document), checked, items


def parse_one(kind: Kind, raw: RawRequest) -> ParsedRequest:
    refuse_unimplemented(raw.document)
    request = validate(_ONE_QUESTION[kind], raw.document)
    assert isinstance(request, ChoiceRequest | NoulRequest | ScoreRequest)
    question = question_of(kind, request.instructions, request.criteria, ())
    items = (Item(kind, question),)
    decision = build_decision(request, raw, text_of(request.state), items, None, request.media(raw))

    def render(outcome: Outcome) -> Json:
        (estimate,) = outcome.answers
        assert isinstance(estimate, Estimate)
        answer = _answer(question, request.criteria, estimate, raw.compat)
        return {**answer, "model": outcome.model, **_trailer(request, outcome, [kind], raw.compat)}

    return _parsed(request, decision, render, raw.compat)


def _parsed(
    request: StateRequest, decision: Decision, render: Callable[[Outcome], Json], compat: bool
) -> ParsedRequest:
    # The example gateway ignores the field.
    model = None if compat or not request.model or is_alias(request.model) else request.model
    low_priority = (request.priority or 0) > 0
    return ParsedRequest(
        decision, render, bool(request.show_prompts), request.cache_salt, low_priority, model
    )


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
