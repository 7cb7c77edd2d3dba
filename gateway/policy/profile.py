"""A profile: questions, their policies, their heads, and what the fit measured. `profile_file.py` stores it."""

import base64
import hashlib
import json
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import Field, PrivateAttr, model_validator

from gateway.core.decision import MAX_OPTIONS, Kind, Option, Question
from gateway.core.errors import shorten
from gateway.core.prompts import YES_NO
from gateway.policy.evidence import Evidence
from gateway.policy.parts import Part
from gateway.policy.pins import EncoderPin, ProfileIdentity, ProfileModel
from gateway.policy.policy import HEAD, OWN_MODEL, Policy
from gateway.policy.row_sketch import RowSketch
from gateway.policy.states import text_in
from gateway.system_one import question_json

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = "systemone-gateway/profile"
FORMAT_VERSION = 5

NumberType = Literal["<f4", "<f2", "<i4", "i1", "u1"]
DatePart = Literal["hour", "weekday", "day", "month"]


class StoredArray(Part):
    dtype: NumberType = Field(description="As numpy names it.")
    shape: list[int]
    data: str = Field(description="In base64, a row after a row.")

    @classmethod
    def of(cls, array: "NDArray[Any]", dtype: NumberType) -> "StoredArray":
        data = base64.b64encode(array.astype(dtype).tobytes()).decode()
        return cls(dtype=dtype, shape=list(array.shape), data=data)

    def load(self) -> "NDArray[Any]":
        """Raises ValueError."""
        # Imported late: a gateway with no head starts without it.
        import numpy

        return numpy.frombuffer(base64.b64decode(self.data, validate=True), self.dtype).reshape(self.shape)


class Feature(Part):
    """A column of the table that a head makes of a state's fields."""

    field: str
    part: Literal["number", "category", DatePart]
    category: str | None = Field(
        default=None, description="A digest of the value that the column stands for."
    )


class StoredHead(Part):
    """What a learner learned of one question. Options are in canonical order."""

    learner: str
    encoder: EncoderPin | None = Field(description="Null for one that reads the text itself.")
    settings: dict[str, bool | int | float | str] = Field(default={})
    arrays: dict[str, StoredArray]
    texts: list[str] | None = Field(default=None, description="The states that it learned, if they are kept.")
    checks_passages: bool = Field(default=False, description="A state whose passages disagree needs review.")
    text_fields: list[str] | None = Field(default=None, description="Set if the encoder reads only these.")
    features: list[Feature] = Field(default=[])
    reads_tokens: bool = Field(default=False, description="It runs no layer of the encoder.")
    adapter: dict[str, tuple[StoredArray, StoredArray]] = Field(
        default={},
        description="For each tuned part of the encoder, two matrices whose product is added to it.",
    )
    first: "StoredHead | None" = Field(
        default=None, description="A cheaper head, which is asked before this one."
    )
    escalate_below: float = Field(default=0.0, description="The top probability that the first one needs.")

    def text_of(self, state: str) -> str:
        return state if self.text_fields is None else text_in(state, self.text_fields)


class ProfileOption(Part):
    name: str
    description: str | None = None
    structured: bool = False


class Upgraded(NamedTuple):
    """What a question keeps of the older format that it was read from."""

    # Resumed batches and alarms know it by these, as that format computed them.
    answers_digest: list[object]
    guarantee_key: str
    # Its rows had repeats or near copies, which the test of its threshold left out.
    had_repeats: bool


class QuestionHeading(Part):
    id: str = Field(description="For `use`. Otherwise questions are matched by content.")
    type: Kind
    instructions: str | None
    options: Annotated[list[ProfileOption], Field(min_length=1, max_length=MAX_OPTIONS)]

    @property
    def question(self) -> Question:
        options = tuple(Option(option.name, option.description, option.structured) for option in self.options)
        return Question(self.type, self.instructions, options)


class ProfileQuestion(QuestionHeading):
    policy: Policy
    head: StoredHead | None = None
    shows_nearest: bool = Field(default=False, description="Diagnostics list the nearest examples.")
    renamed: dict[str, str] = Field(
        default={}, description="Former names of options, each with its name now."
    )
    rows: RowSketch | None = None
    evidence: Evidence = Field(default_factory=Evidence)
    _upgraded: Upgraded | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _could_be_asked(self) -> "ProfileQuestion":
        stages = self.policy.stages
        if self.type == "noul" and tuple(option.name for option in self.options) != YES_NO:
            raise ValueError("a noul's options are yes, then no")
        if not stages or (self.head is not None) != (stages[0].model == HEAD):
            raise ValueError("it needs a stage, and a head must be the first")
        if self.head is None and any(stage.uses_head for stage in stages):
            raise ValueError("this method needs a head")
        if (self.shows_nearest or stages[-1].shows_examples) and not (self.head and self.head.texts):
            raise ValueError("the head's texts are needed")
        for calibration in filter(None, (stage.calibration for stage in stages)):
            if len(calibration.bias) != len(self.options):
                raise ValueError("a stage needs a bias for each option")
            if calibration.smoothing and self.type != "score":
                raise ValueError("only a score has neighbouring levels to smooth over")
        if not all(0 <= one.risk.option < len(self.options) for one in self.policy.option_thresholds):
            raise ValueError("a threshold is for an option that the question lacks")
        if self.policy.windowing and [stage.model for stage in stages] != [OWN_MODEL]:
            raise ValueError("only the model's read can be fitted in windows")
        return self

    @property
    def upgraded(self) -> Upgraded | None:
        return self._upgraded

    def as_upgraded(self, upgraded: Upgraded) -> "ProfileQuestion":
        self._upgraded = upgraded
        return self

    @cached_property
    def answers_digest(self) -> object:
        """Of all that its answers depend on. Resumed batches hold it, so a field that is added must not change it."""
        if self.upgraded:
            return self.upgraded.answers_digest
        return short_digest(self.model_dump(mode="json", include={"policy", "head"}, exclude_defaults=True))

    @property
    def wire(self) -> dict[str, Any]:
        """As a request would have it."""
        windowing = self.policy.windowing
        return question_json(self.question) | ({"combine": windowing.combine} if windowing else {})


class ProfileHeading(Part):
    format: Literal["systemone-gateway/profile"] = "systemone-gateway/profile"
    format_version: int = FORMAT_VERSION
    created: str | None = Field(default=None, description="When it was fitted, in UTC.")
    rows_sha256: str | None = Field(default=None, description="A digest of its labelled rows, in any order.")
    identity: ProfileIdentity | None = Field(description="Null unless a question reads its own model.")
    state: list[str] | None = Field(default=None, description="The columns that the states were made of.")
    stages: list[ProfileModel] | None = Field(default=None, description="Set if it was fitted to a cascade.")
    teacher: ProfileModel | None = Field(
        default=None,
        description="The model whose answers were the labels. `max_error` then bounds disagreement with it.",
    )
    max_error: float | None
    confidence: float | None


class Profile(ProfileHeading):
    questions: Annotated[list[ProfileQuestion], Field(min_length=1)]
    sha256: str | None = Field(
        default=None, description="Of all the other fields, as compact ASCII JSON with sorted keys."
    )

    @model_validator(mode="after")
    def _names_what_it_needs(self) -> "Profile":
        known = {HEAD, *(stage.name for stage in self.stages or ()), *([OWN_MODEL] if self.identity else ())}
        ids = set()
        for question in self.questions:
            if not known >= {stage.model for stage in question.policy.stages}:
                raise ValueError("a question reads a model, and neither `identity` nor `stages` says which")
            if question.id in ids:
                raise ValueError(f"two questions are called {shorten(question.id)!r}")
            ids.add(question.id)
        return self


def short_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def distinct_ids(ids: list[str]) -> list[str]:
    """The first of each keeps it, and the others are numbered."""
    taken, distinct = set(ids), {}
    for name in ids:
        own, number = name, 1
        while own in distinct or (number > 1 and own in taken):
            own = f"{name} ({(number := number + 1)})"
        distinct[own] = name
    return list(distinct)
