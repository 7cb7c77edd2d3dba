"""What Python's `evaluate` returns: the document of `eval --json`, with types for its main figures."""

from pydantic import BaseModel, ConfigDict, Field

Interval = tuple[float, float]


class _Figures(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Automated(_Figures):
    """The answers with x_review false."""

    rows: int
    wrong: int
    share: float
    error: float | None
    error_interval: Interval | None


class QuestionEvaluation(_Figures):
    id: str
    type: str
    rows: int
    failed: int
    accuracy: float | None
    accuracy_interval: Interval | None
    macro_f1: float | None
    micro_f1: float | None = Field(description="For tags.")
    log_loss: float | None
    calibration_error: float | None
    automated: Automated | None = Field(description="Null without a profile.")
    bound: float | None = Field(description="The error that its profile was certified for.")


class RowFailure(_Figures):
    line: int | None
    message: str


class Evaluation(_Figures):
    model: str
    rows: int
    notes: list[str]
    failures: list[RowFailure]
    questions: list[QuestionEvaluation]
