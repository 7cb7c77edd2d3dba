"""The bodies of the routes for records, feedback, review and quality."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from gateway.core.decision import MAX_OPTIONS, Kind
from gateway.dialects.shared.bounds import OptionBound
from gateway.dialects.shared.questions import WireQuestion
from gateway.dialects.shared.wire import OptionalContent, Wire
from gateway.dialects.systemone.models import Probability


def _plain_labels(given: Any) -> Any:
    """One clear error, where a union would give one for each of its types and each label."""
    labels = given.values() if isinstance(given, dict) else ()
    if not all(map(_is_plain, labels)):
        raise PydanticCustomError(
            "label",
            f"a label is an option's name, true or false, a level's position, or a list of at most {MAX_OPTIONS} tags",
        )
    return given


def _is_plain(label: Any) -> bool:
    if isinstance(label, list):
        return len(label) <= MAX_OPTIONS and all(isinstance(tag, str) for tag in label)
    return not isinstance(label, dict | float)


def _no_null(given: Any) -> Any:
    if isinstance(given, dict) and None in given.values():
        raise PydanticCustomError("label", "null is no label. Leave that question out")
    return given


Label = Annotated[
    str | bool | int | list[str],
    Field(
        description="A Choice's option, a Noul's true or false, a Score's level from 0, or a list of tags."
    ),
]
_NewOptions = Annotated[
    bool | None,
    Field(description="A label may name an option or a tag that its question lacks. The next fit adds it."),
]
_Session = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9_-]{8,64}$", description="From the first reply of `/v1/review/next`.")
]
_Time = Annotated[str, Field(description="In UTC, as ISO 8601.")]


class _Closed(Wire):
    # A misspelt `complaint` would make a complaint count as an audit.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _first_keys(cls, given: Any) -> Any:
        """Each unknown key is an error of its own, and one is enough."""
        if not isinstance(given, dict):
            return given
        unknown = next((key for key in given if key not in cls.model_fields), None)
        return {key: value for key, value in given.items() if key in cls.model_fields or key == unknown}


class FeedbackRequest(_Closed):
    decision_id: str = Field(description="A reply's `x_decision_id`.")
    labels: Annotated[dict[str, Label | None], Field(min_length=1), BeforeValidator(_plain_labels)] = Field(
        description="By question id. Null takes a label back."
    )
    complaint: bool | None = Field(
        None, description="For a key in `--auditing-keys`: this label is not to settle an audit."
    )
    new_options: _NewOptions = None


class Labeller(Wire):
    source: Literal["reviewer", "teacher", "caller"] = Field(description="Each outranks those after it.")
    name: str = Field(description="The key's, or the teacher's.")


class FeedbackResponse(Wire):
    decision_id: str
    labels: dict[str, Label] = Field(
        description="Those that count now, which need not be the ones just sent."
    )
    labelled_by: dict[str, Labeller]


class RecordedAnswer(Wire):
    answer: Label
    probabilities: dict[str, Probability]
    stage: str | None = Field(description="In a cascade: the stage that answered.")
    review: bool | None
    review_reason: str | None
    audit: bool
    fit: str | None = Field(description="A digest of the fit whose guarantee it had.")


class _Recorded(Wire):
    decision_id: str
    time: _Time
    model: str
    state: OptionalContent = Field(description="Null under `--records-state none`.")
    instructions: str | None = Field(description="The context that every question was shown.")
    media: int = Field(description="How many images and recordings it had. They are not kept.")


class DecisionRecord(_Recorded):
    profile: str | None = Field(description="Each loaded profile's file name, and when it was fitted.")
    questions: Annotated[dict[str, WireQuestion], Field(min_length=1)]
    answers: dict[str, RecordedAnswer]
    labels: dict[str, Label]
    labelled_by: dict[str, Labeller]


class Erasure(Wire):
    decision_id: str
    deleted: Literal[True]


class NextItemRequest(_Closed):
    session: _Session | None = None


class ItemRequest(_Closed):
    session: _Session
    decision_id: str


class LabelItemRequest(ItemRequest):
    labels: Annotated[
        dict[str, Label], Field(min_length=1), BeforeValidator(_plain_labels), BeforeValidator(_no_null)
    ] = Field(description="By question id. Questions that are left out go on waiting.")
    overwrite: bool | None = Field(
        None,
        description="Save them in spite of a conflict. An undo brings back the labels that they replace.",
    )
    new_options: _NewOptions = None


class ReviewOption(Wire):
    label: Label
    name: str
    description: str | None
    probability: Probability | None


class ReviewQuestion(Wire):
    id: str
    type: Kind
    instructions: str | None
    options: list[ReviewOption]
    new_options: list[str] = Field(
        description="Those that others have answered with, although it lacks them."
    )
    suggestion: Label | None
    reason: str | None


class ReviewItem(_Recorded):
    blind: bool = Field(description="It was drawn at random, and comes with no suggestion.")
    questions: list[ReviewQuestion]


class AlarmNotice(Wire):
    question: str
    model: str
    reason: str


class ReviewResponse(Wire):
    session: _Session
    waiting: int = Field(description="Items in the queue, this one included.")
    lease_seconds: int = Field(description="How long the item is this session's alone.")
    item: ReviewItem | None = Field(description="Null if none is free.")
    alarms: list[AlarmNotice] = Field(description="The questions whose automation audits have stopped.")
    is_from_file: bool = Field(description="The items are a file's rows, and `/v1/review/progress` has more.")


class FinishRequest(_Closed):
    pass


class LabelGain(Wire):
    accuracy: Probability
    automated: Probability = Field(description="The share of the rows that would need no review.")


class LabelPoint(LabelGain):
    labels: int


class BoundNeed(Wire):
    bound: str = Field(description="`error`, or the recall or precision of an option.")
    random_labels_needed: int = Field(description="About how many more it takes to have a fair chance.")


class QuestionProgress(Wire):
    id: str
    points: list[LabelPoint] = Field(
        description="Estimates, which rest on no random row. The latest is last."
    )
    next_100: LabelGain | None = Field(
        description="What 100 more labels would add. Null until that can be told."
    )
    bounds: list[BoundNeed]


class FitResult(Wire):
    state: Literal["fitting", "certified", "uncertified", "failed"]
    lines: list[str] = Field(description="What `fit` would print.")
    commands: list[str] = Field(description="To label the rest of the file, and to serve.")


class LabelProgress(Wire):
    file: str
    rows: int
    max_error: float
    labels: int = Field(description="The rows that have one.")
    random_labels: int = Field(description="Those of them that certify.")
    skipped_random: int = Field(description="These count as wrong until they are labelled.")
    questions: list[QuestionProgress]
    advice: str = Field(description="Whether to go on, in a sentence.")
    is_enough: bool = Field(description="More labels would add little.")
    result: FitResult | None = Field(description="Of the last `/v1/review/finish`.")


class Alarm(Wire):
    time: _Time
    reason: str
    since: _Time | None = Field(description="When the run of audits that raised it began.")
    audits: int | None = Field(description="In that run.")
    errors: int | None
    bound: str | None = Field(
        description="The one that broke: `error`, or the recall or precision of an option."
    )
    next_steps: list[str] = Field(
        description="The commands that end it. Where there are several keys, only a reviewer's is shown them."
    )


class AuditedBound(OptionBound):
    rows: int = Field(description="For recall the draws that have the option, and for precision such audits.")
    missed: int
    broken: bool = Field(description="Whether it is the one that raised the alarm.")
    value: Probability | None
    interval: list[Probability] | None = Field(description="Its low and high end, at 95%.")


class QuestionQuality(Wire):
    id: str
    model: str
    type: Kind | None
    instructions: str | None
    volume: int = Field(description="Its answers in the period, under the fit that is loaded now.")
    unrecorded: int = Field(
        description="Those with no record, which no audit can draw. `mix` leaves them out."
    )
    automated: int
    share_automated: Probability | None
    max_error: float | None
    teacher: str | None
    audits: int
    audit_errors: int
    audited_error: Probability | None
    audited_error_interval: list[Probability] | None = Field(description="Its low and high end, at 95%.")
    option_bounds: list[AuditedBound]
    mix: dict[str, Probability] | None = Field(description="Each option's share of the answers.")
    mix_at_fit: dict[str, Probability] | None
    mix_shift: float | None = Field(description="The total variation distance between the two, from 0 to 1.")
    alarm: Alarm | None


class Quality(Wire):
    hours: int
    waiting: int = Field(description="Items in the review queue.")
    omitted: int = Field(description="Questions with no guarantee that are too rare to be listed.")
    questions: list[QuestionQuality]
    warnings: list[str] = Field(description="What keeps audits from checking the bounds.")
