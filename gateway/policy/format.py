"""The calibration profile's file format."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gateway.config.text_files import read_settings_file
from gateway.core.decision import (
    FEWEST_WINDOW_TOKENS,
    MAX_OPTIONS,
    Combine,
    Kind,
    Layout,
    MethodName,
    Option,
    Question,
    ScoringConfig,
)
from gateway.core.errors import ConfigurationError, shorten
from gateway.core.layers.calibration import Fit, Method, StageFit, Windowing
from gateway.core.layers.orders import canonical_order
from gateway.core.prompts import YES_NO
from gateway.system_one import question_json

Version = Literal[1, 2, 3, 4]
FORMAT_VERSIONS: tuple[Version, ...] = (1, 2, 3, 4)


class _Part(BaseModel):
    # Strict, because a threshold of false would become 0 and send nothing to review. A field that we
    # don't know may be what its threshold was certified with.
    model_config = ConfigDict(allow_inf_nan=False, frozen=True, strict=True, extra="forbid")


def _added(default: Any, description: str) -> Any:
    """A field of a later version. It is left out where it says nothing, so that older versions can be written."""
    return Field(default=default, description=description, exclude_if=lambda value: value == default)


class ProfileIdentity(_Part):
    """What a fit is valid for: a part of the server's identity. An older profile lacks the last four."""

    model: str
    tokenizer: str | None = Field(description="A digest of the vocabulary. Null for a System One server.")
    backend: str
    prompt_version: int
    narrow_canvas: bool = Field(default=False, description="Nemotron's canvases had no padding.")
    adapter: str | None = Field(default=None, description="A LoRA adapter on the model.")
    canvas_tokens: int | None = Field(default=None, description="The width of one question's canvas.")
    mask_token: int | None = None
    upstream: str | None = _added(None, "A digest of a System One server's own identity, if it states one.")

    @classmethod
    def within(cls, identity: Mapping[str, Any]) -> "ProfileIdentity":
        return cls(**{name: identity[name] for name in cls.model_fields if name in identity})


class ProfileModel(_Part):
    """A cascade's stage or a teacher, as it was at the fit."""

    name: str
    identity: ProfileIdentity
    profiles: str | None = Field(description="For a teacher: a digest of its own profiles, if it had any.")

    @classmethod
    def of(cls, name: str, identity: Mapping[str, Any], with_profiles: bool) -> "ProfileModel":
        profiles = identity["profile"] if with_profiles else None
        return cls(name=name, identity=ProfileIdentity.within(identity), profiles=profiles)


class EncoderPin(_Part):
    """The sentence encoder whose vectors the heads were fitted to."""

    source: str = Field(description="A Hugging Face name, or a folder.")
    revision: str | None
    sha256: str = Field(description="Of its network and its tokenizer.")
    window: Annotated[int, Field(ge=8)] = Field(description="The tokens that it reads at once.")
    pooling: Literal["mean", "cls"]


class ProfileOption(_Part):
    name: str
    description: str | None = None
    structured: bool = False
    bias: float


class ProfileScoring(_Part):
    method: MethodName
    layout: Layout
    variants: bool
    orders: Annotated[int, Field(ge=1)]
    prior: Annotated[float, Field(ge=0, le=1)]


class ProfileHead(_Part):
    """Each array is in base64, little-endian, a row after a row. Options are in the question's order."""

    weights: str = Field(
        description="float32: for each option, a weight for each dimension and then its bias."
    )
    examples: str = Field(description="float16: a vector for each labelled state that was learned.")
    labels: str = Field(description="uint8: the option of each example.")
    texts: list[str] | None = Field(description="The examples' states, if they are kept.")
    least_similarity: Annotated[float, Field(ge=-1, le=1)] = Field(
        description="A state that is less like the examples than this is never automated by the head."
    )


class ProfileStage(_Part):
    model: str
    style: ProfileScoring
    smoothing: Annotated[float, Field(ge=0, le=1)]
    temperature: Annotated[float, Field(ge=1e-6)]
    bias: list[float] = Field(description="For each option.")
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(
        description="The least top probability at which its answer stands. Null if none does."
    )


class ProfileWindows(_Part):
    tokens: Annotated[int, Field(ge=FEWEST_WINDOW_TOKENS)]
    combine: Combine


class ProfileQuestion(_Part):
    id: str = Field(
        description="The id in the labelled file, for `use`. Otherwise questions are matched by content."
    )
    type: Kind
    instructions: str | None
    options: Annotated[list[ProfileOption], Field(min_length=1, max_length=MAX_OPTIONS)]
    style: ProfileScoring | None = Field(description="How the model is read. Null where it never is.")
    smoothing: Annotated[float, Field(ge=0, le=1)] = Field(
        default=0.0, description="For a Score: the share of each level that first goes to its neighbours."
    )
    temperature: Annotated[float, Field(ge=1e-6)]
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(
        description="The least top probability that needs no review. Null sends every answer to review."
    )
    method: Method = _added("model", "What answers the question.")
    weights: Annotated[list[float], Field(min_length=2, max_length=2)] | None = _added(
        None, "For `both`: those of the head's and of the model's log-probabilities."
    )
    head_first: Annotated[float, Field(ge=0, le=1)] | None = _added(
        None, "From this top probability on, the head answers and the model is not read."
    )
    shows_nearest: bool = _added(False, "Diagnostics list the nearest examples.")
    head: ProfileHead | None = _added(None, "A logistic regression on the encoder's vectors.")
    stages: list[ProfileStage] | None = _added(None, "For `cascade`: those that are asked, after any head.")
    holds_without: list[str] | None = _added(None, "The stages of which any one may be down.")
    windows: ProfileWindows | None = _added(
        None, "Set if it holds only for requests that ask for these windows."
    )
    evidence: dict[str, Any] = Field(default_factory=dict, description="What the fit measured. For people.")

    @model_validator(mode="after")
    def _could_be_asked(self) -> "ProfileQuestion":
        if self.type == "noul" and tuple(option.name for option in self.options) != YES_NO:
            raise ValueError("a noul's options are yes, then no")
        if self.smoothing and self.type != "score":
            raise ValueError("only a score has neighbouring levels to smooth over")
        if (self.style is None) != (self.method in ("head", "cascade")) or (self.weights is None) == (
            self.method == "both"
        ):
            raise ValueError(
                "`style` and `weights` must be given for the methods that use them, and no others"
            )
        if self.head is None and (self.method not in ("model", "cascade") or self.head_first is not None):
            raise ValueError("this method needs a head")
        if self.head and self.head.texts is None and (self.method == "examples" or self.shows_nearest):
            raise ValueError("the head's texts are needed")
        if (self.head or self.stages) and canonical_order(self.question) != tuple(range(len(self.options))):
            raise ValueError("the options of a head or a cascade must stay in their order")
        if bool(self.stages) != (self.method == "cascade"):
            raise ValueError("`stages` must be given for a cascade, and nothing else")
        if any(len(stage.bias) != len(self.options) for stage in self.stages or ()):
            raise ValueError("a stage needs a bias for each option")
        if self.windows and (self.method != "model" or self.head_first is not None):
            raise ValueError("only the model's read can be fitted in windows")
        return self

    @property
    def question(self) -> Question:
        options = tuple(Option(option.name, option.description, option.structured) for option in self.options)
        return Question(self.type, self.instructions, options)

    @property
    def wire(self) -> dict[str, Any]:
        """As a request would have it."""
        return question_json(self.question) | ({"combine": self.windows.combine} if self.windows else {})


class Profile(_Part):
    format: Literal["systemone-gateway/profile"] = "systemone-gateway/profile"
    format_version: Version = 1
    created: str | None = Field(
        default=None, description="When it was fitted, in UTC. Older profiles don't say."
    )
    rows_sha256: str | None = Field(default=None, description="A digest of its labelled rows, in any order.")
    identity: ProfileIdentity | None = Field(description="Null if no question reads a language model.")
    encoder: EncoderPin | None = _added(None, "Set if a question has a head.")
    state: list[str] | None = _added(None, "The columns that the states were made of.")
    stages: list[ProfileModel] | None = _added(None, "Set if it was fitted to a cascade.")
    teacher: ProfileModel | None = _added(
        None, "The model whose answers were the labels. `max_error` then bounds disagreement with it."
    )
    max_error: float | None
    confidence: float | None
    questions: Annotated[list[ProfileQuestion], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_what_it_needs(self) -> "Profile":
        if self.identity is None and any(question.style for question in self.questions):
            raise ValueError("a question reads the model, and `identity` doesn't say which")
        if any(question.head for question in self.questions) and (
            self.encoder is None or self.format_version == 1
        ):
            raise ValueError("a head needs format version 2, and an `encoder`")
        if self.format_version < oldest_version(1, self.identity, self.stages, self.teacher):
            raise ValueError("a cascade, a teacher or a System One server needs format version 3")
        if self.format_version < oldest_version(1, None, questions=self.questions):
            raise ValueError("windows need format version 4")
        models = {stage.name for stage in self.stages or ()}
        for question in self.questions:
            if bool(models) != bool(question.stages) or not models >= {
                one.model for one in question.stages or ()
            }:
                raise ValueError("a question's `stages` don't agree with the profile's")
        return self

    def fit_of(self, entry: ProfileQuestion) -> Fit:
        bias = tuple(entry.options[index].bias for index in canonical_order(entry.question))
        head = None
        if entry.head and (encoder := self.encoder):
            parts = [entry.head.model_dump(), encoder.sha256, encoder.window, encoder.pooling]
            head = hashlib.sha256(orjson.dumps(parts)).hexdigest()
        first, second = entry.weights or (0.0, 1.0)
        return Fit(
            _scoring(entry.style, self.identity),
            entry.temperature,
            bias,
            entry.threshold,
            entry.smoothing,
            entry.method,
            (first, second),
            entry.head_first,
            head,
            entry.shows_nearest,
            reads_teacher=self.teacher is not None and self.teacher.identity == self.identity,
            stages=tuple(map(self._stage_fit, entry.stages or ())),
            holds_without=tuple(entry.holds_without or ()),
            windowing=Windowing(entry.windows.tokens, entry.windows.combine) if entry.windows else None,
        )

    def _stage_fit(self, stage: ProfileStage) -> StageFit:
        identity = next(model.identity for model in self.stages or () if model.name == stage.model)
        scoring = _scoring(stage.style, identity)
        fit = Fit(scoring, stage.temperature, tuple(stage.bias), stage.threshold, stage.smoothing)
        return StageFit(stage.model, fit, self.teacher is not None and self.teacher.name == stage.model)


def oldest_version(
    least: Version,
    identity: ProfileIdentity | None,
    stages: object = None,
    teacher: object = None,
    *,
    questions: Sequence[ProfileQuestion] = (),
) -> Version:
    """The oldest format that can say this much, so that as many releases as possible read it."""
    if any(question.windows for question in questions):
        return 4
    return 3 if stages or teacher or (identity and identity.tokenizer is None) else least


def _scoring(style: ProfileScoring | None, identity: ProfileIdentity | None) -> ScoringConfig:
    if style is None or identity is None:
        return ScoringConfig()
    return ScoringConfig(**style.model_dump(), prompt_version=identity.prompt_version)


def read_profile(path: Path) -> Profile:
    try:
        document = orjson.loads(read_settings_file(path))
    except orjson.JSONDecodeError as error:
        raise ConfigurationError(f"The profile {path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != Profile.model_fields["format"].default:
        raise ConfigurationError(
            f"{path} is not a calibration profile. `systemone-gateway fit` and `calibrate` write them."
        )
    version = document.get("format_version")
    if type(version) is not int:
        raise ConfigurationError(f"The profile {path} is damaged: format_version must be a whole number.")
    if version not in FORMAT_VERSIONS:
        raise ConfigurationError(
            f"The profile {path} has format version {version}, and this release "
            f"reads up to version {FORMAT_VERSIONS[-1]}. Upgrade the gateway."
        )
    try:
        return Profile.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise ConfigurationError(
                f"The profile {path} has {shorten(place)}, which this release doesn't know. Upgrade the gateway."
            ) from None
        raise ConfigurationError(f"The profile {path} is damaged: {place or 'it'}: {first['msg']}.") from None
