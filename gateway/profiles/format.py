"""The calibration profile's file format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gateway.config.text_files import read_settings_file
from gateway.core.decision import Kind, Layout, MethodName, Option, Question, ScoringConfig
from gateway.core.errors import ConfigurationError, shorten
from gateway.core.layers.calibration import Fit
from gateway.core.layers.orders import canonical_order
from gateway.core.prompts import YES_NO

FORMAT_VERSION = 1


class _Part(BaseModel):
    # Strict, because a threshold of false would become 0 and send nothing to review. A field that we
    # don't know may be what its threshold was certified with.
    model_config = ConfigDict(allow_inf_nan=False, frozen=True, strict=True, extra="forbid")


class ProfileIdentity(_Part):
    """What a fit is valid for: a part of the server's identity. An older profile lacks the last three."""

    model: str
    tokenizer: str = Field(description="A digest of the vocabulary.")
    backend: str
    prompt_version: int
    narrow_canvas: bool = Field(default=False, description="Nemotron's canvases had no padding.")
    adapter: str | None = Field(default=None, description="A LoRA adapter on the model.")
    canvas_tokens: int | None = Field(default=None, description="The width of one question's canvas.")
    mask_token: int | None = None

    @classmethod
    def within(cls, identity: Mapping[str, Any]) -> "ProfileIdentity":
        return cls(**{name: identity[name] for name in cls.model_fields})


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


class ProfileQuestion(_Part):
    id: str = Field(description="The id in the labelled file. Questions are matched by content, not by this.")
    type: Kind
    instructions: str | None
    options: Annotated[list[ProfileOption], Field(min_length=1)]
    style: ProfileScoring
    smoothing: Annotated[float, Field(ge=0, le=1)] = Field(
        default=0.0, description="For a Score: the share of each level that first goes to its neighbours."
    )
    temperature: Annotated[float, Field(ge=1e-6)]
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(
        description="The least top probability that needs no review. Null sends every answer to review."
    )
    evidence: dict[str, Any] = Field(default_factory=dict, description="What the fit measured. For people.")

    @model_validator(mode="after")
    def _could_be_asked(self) -> "ProfileQuestion":
        if self.type == "noul" and tuple(option.name for option in self.options) != YES_NO:
            raise ValueError("a noul's options are yes, then no")
        if self.smoothing and self.type != "score":
            raise ValueError("only a score has neighbouring levels to smooth over")
        return self

    @property
    def question(self) -> Question:
        options = tuple(Option(option.name, option.description, option.structured) for option in self.options)
        return Question(self.type, self.instructions, options)

    def fit(self, prompt_version: int) -> Fit:
        bias = tuple(self.options[index].bias for index in canonical_order(self.question))
        style = ScoringConfig(**self.style.model_dump(), prompt_version=prompt_version)
        return Fit(style, self.temperature, bias, self.threshold, self.smoothing)


class Profile(_Part):
    format: Literal["systemone-gateway/profile"] = "systemone-gateway/profile"
    format_version: Literal[1] = 1
    identity: ProfileIdentity
    max_error: float
    confidence: float
    questions: Annotated[list[ProfileQuestion], Field(min_length=1)]


def read_profile(path: Path) -> Profile:
    try:
        document = orjson.loads(read_settings_file(path))
    except orjson.JSONDecodeError as error:
        raise ConfigurationError(f"The profile {path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != Profile.model_fields["format"].default:
        raise ConfigurationError(
            f"{path} is not a calibration profile. `systemone-gateway calibrate` writes them."
        )
    version = document.get("format_version")
    if type(version) is not int:
        raise ConfigurationError(f"The profile {path} is damaged: format_version must be a whole number.")
    if version != FORMAT_VERSION:
        raise ConfigurationError(
            f"The profile {path} has format version {version}, and this release "
            f"reads version {FORMAT_VERSION}. Upgrade the gateway."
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
        raise ConfigurationError(f"The profile {path} is damaged: {place}: {first['msg']}.") from None
