"""What a reply says about its answers: their flags, and `x_diagnostics` on how each was read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal, get_args

from pydantic import Field

from gateway.core.decision import DoubtCode, Estimate, Outcome, Source
from gateway.dialects.shared.evidence import Evidence, evidence_json
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import Wire


class Flagged(Wire):
    x_review: bool | None = Field(
        None, description="With a profile: false where its bound on errors holds, else true."
    )
    x_review_reason: str | None = Field(None, description="Why it needs review, in a sentence for people.")
    x_review_code: str | None = Field(
        None,
        description=f"Why it needs review, for programs: {', '.join(get_args(DoubtCode))}. More may be added.",
    )
    x_answered_by: str | None = Field(None, description="In a cascade: the stage's name, or `head`.")
    x_audit: Literal[True] | None = Field(
        None, description="With --records: present when this automated answer was drawn to be checked."
    )
    x_source: Source | None = Field(None, description="With a profile: what the answer rests on.")
    x_near_miss: str | None = Field(
        None,
        description="The id of a profile's question that this one differs a little from. It then needs review.",
    )
    x_low_mass: Literal[True] | None = Field(
        None,
        description="Present when the model gave all the options together under 1% of its probability. "
        "It wanted to write something else, so this answer may mean little.",
    )
    x_evidence: Evidence | None = Field(
        None, description="With windows or `explain`: where in the state to look."
    )


class Thought(Wire):
    text: str
    tokens: int
    closed: bool = Field(description="False if the budget ran out first.")
    milliseconds: float


class NearestExample(Wire):
    text: str
    answer: str
    similarity: float


class QuestionDiagnostics(Wire):
    method: str = Field(
        description="`name`, `label`, `canvas`, `head` or `only_option`; `+heats` past the labels."
    )
    label_mass: float | None = Field(
        description="The share of the model's probability that fell on any option. Null if unknown."
    )
    argmax_is_label: bool | None = Field(description="Whether the model's own first pick was an option.")
    samples: int
    thought: Thought | None = None
    nearest: list[NearestExample] | None = Field(
        None, description="From a profile that was fitted with --keep-text."
    )
    prompt: str | None = Field(None, description="With `show_prompts`: the first prompt read.")
    canvas: list[str] | None = Field(None, description="With `show_prompts`: its canvas, a token a row.")
    slot: int | None = Field(None, description="With `show_prompts`: this question's row.")


class Timing(Wire):
    total_ms: float
    queue_ms: float
    backend_ms: float


class Diagnostics(Wire):
    backend: str
    method: str = Field(description="The questions' method, or `mixed`.")
    reads: int
    rounds: int
    timing: Timing
    questions: dict[str, QuestionDiagnostics]


def diagnostics_of(outcome: Outcome, keys: Sequence[str]) -> Json:
    questions: Json = {}
    for index, (key, answer) in enumerate(zip(keys, outcome.answers, strict=True)):
        if not isinstance(answer, Estimate):
            continue
        questions[key] = {
            "method": answer.method,
            "label_mass": answer.label_mass,
            "argmax_is_label": answer.argmax_is_label,
            "samples": len(answer.draws) or 1,
        }
        if answer.thought:
            questions[key]["thought"] = asdict(answer.thought)
        if answer.nearest:
            questions[key]["nearest"] = [neighbour._asdict() for neighbour in answer.nearest]
        if outcome.views and (view := outcome.views[index]):
            questions[key].update(prompt=view.prompt, canvas=view.canvas, slot=view.slot)
    methods = {question["method"] for question in questions.values()}
    usage = outcome.usage
    return {
        "backend": outcome.backend,
        "method": methods.pop() if len(methods) == 1 else "mixed",
        "reads": usage.reads,
        "rounds": usage.rounds,
        "timing": {
            "total_ms": usage.total_seconds * 1000,
            "queue_ms": usage.queue_seconds * 1000,
            "backend_ms": usage.backend_seconds * 1000,
        },
        "questions": questions,
    }


def flags_of(estimate: Estimate) -> Json:
    flags = {
        "x_review": estimate.review,
        "x_review_reason": estimate.doubt and estimate.doubt.reason,
        "x_review_code": estimate.doubt and estimate.doubt.code,
        "x_answered_by": estimate.answered_by,
        "x_audit": estimate.audit or None,
        "x_source": estimate.source,
        "x_near_miss": estimate.near_miss,
        "x_low_mass": estimate.low_mass or None,
        "x_evidence": estimate.evidence and evidence_json(estimate.evidence),
    }
    return {name: value for name, value in flags.items() if value is not None}
