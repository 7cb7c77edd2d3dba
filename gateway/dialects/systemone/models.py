"""The bodies of /v1/systemone and its one-question routes."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gateway.dialects.shared.diagnostics import Diagnostics, Flagged
from gateway.dialects.shared.extensions import RequestOptions
from gateway.dialects.shared.questions import (
    ChoiceCriteria,
    NoulCriteria,
    ScoreCriteria,
    WindowsCombined,
    WireQuestion,
)
from gateway.dialects.shared.references import REFERENCE_SCHEMA
from gateway.dialects.shared.replies import DecisionReply
from gateway.dialects.shared.wire import Content, OptionalContent, Wire

Probability = Annotated[float, Field(ge=0, le=1)]


class StateRequest(RequestOptions):
    state: Content = Field(description="What the questions are about: text or JSON.")
    model: str | None = Field(None, description="A model of `/v1/models`. `jev-latest` is the default one.")
    show_prompts: bool | None = Field(None, description="Put what the model saw in `x_diagnostics`.")
    assets: dict[str, Any] | None = Field(
        None,
        description="Images, by the placeholder that stands for each in the state. Each has `data_base64`, or the "
        "name of a multipart `part`.",
    )


class SystemOneFields(StateRequest):
    instructions: OptionalContent = Field(None, description="Context that every question is shown.")
    ask: Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = Field(
        None, description="Answer only these ids."
    )


def _with_references(schema: dict[str, Any]) -> None:
    """They are expanded before validation, so only the schema needs to know them."""
    schema["additionalProperties"] = {"anyOf": [schema["additionalProperties"], REFERENCE_SCHEMA]}


class SystemOneRequest(SystemOneFields):
    questions: Annotated[dict[str, WireQuestion], Field(min_length=1)] = Field(
        description="By id. Ids never reach the model.", json_schema_extra=_with_references
    )


class _OneQuestion(StateRequest):
    instructions: OptionalContent = Field(None, description="The question.")
    combine: WindowsCombined = None


class ChoiceRequest(_OneQuestion):
    criteria: ChoiceCriteria


class NoulRequest(_OneQuestion):
    criteria: NoulCriteria | None = None


class ScoreRequest(_OneQuestion):
    criteria: ScoreCriteria


class ChoiceAnswer(Flagged):
    type: Literal["choice"]
    choice: str = Field(description="The most probable option.")
    confidence: Probability
    probabilities: dict[str, Probability]


class NoulAnswer(Flagged):
    type: Literal["noul"]
    noul: Probability = Field(description="The probability of yes.")


class ScoreAnswer(Flagged):
    type: Literal["score"]
    score: float = Field(description="The expected level, counted from 0.")
    confidence: Probability
    probabilities: dict[str, Probability] = Field(description='By position: "0", "1" and so on.')
    legend: dict[str, str | dict[str, Any] | list[Any]]


class TagsAnswer(Flagged):
    type: Literal["tags"]
    tags: list[str] = Field(description="Those that are more likely than not, in the order of the question.")
    confidence: Probability = Field(description="The probability that this set is exactly right.")
    probabilities: dict[str, Probability] = Field(description="Each tag's own. They needn't add up to 1.")


class Usage(Wire):
    input_tokens: int = Field(description="The prompt tokens of every read, whether cached or not.")
    output_tokens: int


class SystemOneResponse(DecisionReply):
    model: str
    answers: dict[
        str, Annotated[ChoiceAnswer | NoulAnswer | ScoreAnswer | TagsAnswer, Field(discriminator="type")]
    ]
    usage: Usage
    x_skipped: list[str] | None = Field(None, description="Questions whose `ask_if` did not hold.")
    x_diagnostics: Diagnostics | None = None


class _Alone(DecisionReply):
    model: str
    usage: Usage
    x_diagnostics: Diagnostics | None = None


class ChoiceResponse(_Alone, ChoiceAnswer):
    pass


class NoulResponse(_Alone, NoulAnswer):
    pass


class ScoreResponse(_Alone, ScoreAnswer):
    pass
