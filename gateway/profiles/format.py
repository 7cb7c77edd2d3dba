"""The calibration profile: its file format, and the check that it belongs to the model being served."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gateway.config.settings import read_settings_file
from gateway.core.decision import Kind, Layout, MethodName, Option, Question, ScoringConfig
from gateway.core.errors import ConfigurationError
from gateway.core.layers.calibration import Fit, Fits, question_key
from gateway.core.layers.orders import canonical_order
from gateway.core.model import Model
from gateway.core.prompts import PROMPT_TEMPLATES, YES_NO

log = logging.getLogger("gateway")

FORMAT_VERSION = 1


class _Part(BaseModel):
    # Strict, because a threshold of false would become 0 and send nothing to review.
    model_config = ConfigDict(allow_inf_nan=False, frozen=True, strict=True)


class Identity(_Part):
    """What a fit is valid for."""

    model: str
    tokenizer: str = Field(description="A digest of the vocabulary.")
    backend: str
    prompt_version: int
    adapter: str | None = Field(
        default=None, description="A LoRA adapter on the model. Older profiles don't say, and lack the key."
    )
    narrow_canvas: bool = Field(default=False, description="Nemotron's canvases had no padding.")

    @classmethod
    def of(cls, model: Model) -> "Identity":
        # The checkpoint, not its served name: an alias may move to other weights.
        return cls(
            model=model.source,
            tokenizer=model.tokenizer.digest,
            backend=model.backend,
            prompt_version=model.prompt_version,
            adapter=model.adapter,
            narrow_canvas=bool(model.canvas and model.canvas.mask is not None and model.canvas.width_step),
        )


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
    identity: Identity
    max_error: float
    confidence: float
    questions: Annotated[list[ProfileQuestion], Field(min_length=1)]


def load_profiles(paths: Sequence[str]) -> dict[str, Profile]:
    return {path: _load(Path(path)) for path in paths}


def fits_for(profiles: dict[str, Profile], model: Model) -> Fits:
    fits: dict[str, Fit] = {}
    for path, profile in profiles.items():
        _require_same_model(path, profile.identity, model)
        for entry in profile.questions:
            fit = entry.fit(profile.identity.prompt_version)
            if fits.setdefault(question_key(entry.question), fit) != fit:
                raise ConfigurationError(
                    f"The question {entry.id!r} in {path} is fitted twice. Keep one fit."
                )
    return fits


def _require_same_model(path: str, identity: Identity, model: Model) -> None:
    served, version = Identity.of(model), identity.prompt_version
    if version not in model.chat_templates:
        fix = "Run" if version in PROMPT_TEMPLATES else "Upgrade, or run"
        raise ConfigurationError(
            f"The profile {path} was fitted with prompt version {version}, which this server doesn't have. "
            f"{fix} calibrate again."
        )
    # Its questions get the prompts that it was fitted to.
    identity = identity.model_copy(update={"prompt_version": served.prompt_version})
    if served.adapter and "adapter" not in identity.model_fields_set:
        reason = (
            "It doesn't say which adapter it was fitted with. Unless it was this one, run calibrate again."
        )
        log.warning("profile unverified", extra={"fields": {"profile": path, "reason": reason}})
        identity = identity.model_copy(update={"adapter": served.adapter})
    for field, fitted in identity:
        if fitted != getattr(served, field):
            raise ConfigurationError(
                f"The profile {path} was fitted with {field.replace('_', ' ')} {fitted}, but this server "
                f"has {getattr(served, field)}. Run calibrate again."
            )


def _load(path: Path) -> Profile:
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
        raise ConfigurationError(f"The profile {path} is damaged: {place}: {first['msg']}.") from None
