"""Reads a profile of versions 1 to 4 as one of today's. Each of those versions only added fields to the last."""

import base64
import hashlib
import json
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, ValidationError, model_validator

from gateway.core.decision import (
    FEWEST_WINDOW_TOKENS,
    MAX_OPTIONS,
    Combine,
    Layout,
    MethodName,
    ScoringConfig,
)
from gateway.core.layers.orders import canonical_order
from gateway.policy.calibration import Calibration
from gateway.policy.evidence import Evidence
from gateway.policy.parts import Part
from gateway.policy.pins import EncoderPin, ProfileIdentity
from gateway.policy.policy import HEAD, OWN_MODEL, Policy, Stage, Windowing
from gateway.policy.profile import (
    Profile,
    ProfileHeading,
    ProfileOption,
    ProfileQuestion,
    QuestionHeading,
    StoredArray,
    StoredHead,
    Upgraded,
    distinct_ids,
)
from gateway.policy.states import StateField, StateShape

_Share = Annotated[float, Field(ge=0, le=1)]
_Temperature = Annotated[float, Field(ge=1e-6)]


class _Option(ProfileOption):
    bias: float


class _Style(Part):
    method: MethodName
    layout: Layout
    variants: bool
    orders: Annotated[int, Field(ge=1)]
    prior: _Share


class _Head(Part):
    weights: str
    examples: str
    labels: str
    texts: list[str] | None
    least_similarity: Annotated[float, Field(ge=-1, le=1)]

    @model_validator(mode="after")
    def _is_not_blanked(self) -> "_Head":
        # These versions have no checksum. Other damage shows when the weights are loaded.
        if bytes(32) in base64.b64decode(self.weights):
            raise ValueError("a part of the weights is zeros")
        return self


class _Stage(Part):
    model: str
    style: _Style
    smoothing: _Share
    temperature: _Temperature
    bias: list[float]
    threshold: _Share | None


class _Windows(Part):
    tokens: Annotated[int, Field(ge=FEWEST_WINDOW_TOKENS)]
    combine: Combine


class _Question(QuestionHeading):
    options: Annotated[list[_Option], Field(min_length=1, max_length=MAX_OPTIONS)]  # type: ignore[assignment]
    style: _Style | None
    smoothing: _Share = 0.0
    temperature: _Temperature
    # A cascade has 0 here if its stages' thresholds are certified.
    threshold: _Share | None
    method: Literal["model", "head", "both", "examples", "cascade"] = "model"
    weights: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    # From this top probability on, the head answered and no model was read.
    head_first: _Share | None = None
    shows_nearest: bool = False
    head: _Head | None = None
    stages: list[_Stage] | None = None
    holds_without: list[str] | None = None
    windows: _Windows | None = None
    evidence: dict[str, Any] = Field(default={})

    @model_validator(mode="after")
    def _has_what_its_method_uses(self) -> "_Question":
        given = (self.style is not None, self.weights is not None, bool(self.stages))
        if given != (self.method not in ("head", "cascade"), self.method == "both", self.method == "cascade"):
            raise ValueError("`style`, `weights` and `stages` must be given for the methods that use them")
        if self.head is None and (self.method == "head" or self.head_first is not None):
            raise ValueError("this method needs a head")
        if (self.head or self.stages) and canonical_order(self.question) != tuple(range(len(self.options))):
            raise ValueError("the options of a head or a cascade must stay in their order")
        return self


class _Profile(ProfileHeading):
    encoder: EncoderPin | None = None
    questions: Annotated[list[_Question], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_its_encoder(self) -> "_Profile":
        if self.encoder is None and any(question.head for question in self.questions):
            raise ValueError("a head needs an `encoder`")
        return self

    def identity_of(self, stage: _Stage) -> ProfileIdentity | None:
        return next((model.identity for model in self.stages or () if model.name == stage.model), None)


def upgrade(document: dict[str, Any]) -> Profile:
    """Raises ValidationError."""
    old = _Profile.model_validate(document)
    ids = distinct_ids([question.id for question in old.questions])
    return Profile(
        **{name: getattr(old, name) for name in ProfileHeading.model_fields},
        questions=[_question(old, question, name) for question, name in zip(old.questions, ids, strict=True)],
    )


def _question(profile: _Profile, old: _Question, name: str) -> ProfileQuestion:
    policy = Policy(
        tuple(_stages(profile, old)),
        holds_without=tuple(old.holds_without or ()),
        shape=_shape(profile.state or []),
        windowing=Windowing(old.windows.tokens, old.windows.combine) if old.windows else None,
    )
    had_repeats = bool(old.evidence.get("repeats_left_out") or old.evidence.get("near_copies"))
    upgraded = Upgraded(_answers_digest(profile, old), _guarantee_key(profile, old), had_repeats)
    return ProfileQuestion(
        id=name,
        type=old.type,
        instructions=old.instructions,
        options=[ProfileOption(**option.model_dump(exclude={"bias"})) for option in old.options],
        policy=policy,
        head=_head(old.head, profile.encoder, len(old.options)) if old.head else None,
        shows_nearest=old.shows_nearest,
        evidence=_evidence(old.evidence),
    ).as_upgraded(upgraded)


def _stages(profile: _Profile, old: _Question) -> list[Stage]:
    if old.method == "head":
        return [Stage(HEAD, old.threshold, old.threshold)]
    stages, certified = [], old.threshold is not None
    if old.head:
        least = (
            None if old.threshold is None or old.head_first is None else max(old.head_first, old.threshold)
        )
        stages.append(Stage(HEAD, old.head_first, least))
    for stage in old.stages or ():
        scoring = _scoring(stage.style, profile.identity_of(stage))
        if profile.teacher and profile.teacher.name == stage.model:
            stages.append(Stage(stage.model, 0.0, 0.0, is_teacher=True))
        else:
            calibration = Calibration(scoring, stage.temperature, tuple(stage.bias), stage.smoothing)
            stages.append(
                Stage(stage.model, stage.threshold, stage.threshold if certified else None, calibration)
            )
    if old.style:
        calibration = Calibration(
            _scoring(old.style, profile.identity), old.temperature, _bias(old), old.smoothing
        )
        weights = (old.weights[0], old.weights[1]) if old.weights else None
        is_teacher = profile.teacher is not None and profile.teacher.identity == profile.identity
        examples = old.method == "examples"
        stages.append(
            Stage(OWN_MODEL, old.threshold, old.threshold, calibration, weights, examples, is_teacher)
        )
    return stages


def _bias(old: _Question) -> tuple[float, ...]:
    return tuple(old.options[index].bias for index in canonical_order(old.question))


def _scoring(style: _Style | None, identity: ProfileIdentity | None) -> ScoringConfig:
    if style is None or identity is None:
        return ScoringConfig()
    return ScoringConfig(**style.model_dump(), prompt_version=identity.prompt_version)


def _shape(columns: list[str]) -> StateShape:
    """Several columns made an object. What a single one held, and which were ever empty, was not recorded."""
    if len(columns) < 2:
        return StateShape()
    return StateShape(("object",), tuple(StateField(name, "present") for name in columns))


def _head(old: _Head, encoder: EncoderPin | None, options: int) -> StoredHead:
    rows = len(old.labels.rstrip("=")) * 3 // 4
    arrays = {
        "weights": StoredArray(dtype="<f4", shape=[options, -1], data=old.weights),
        "examples": StoredArray(dtype="<f2", shape=[rows, -1], data=old.examples),
        "labels": StoredArray(dtype="u1", shape=[rows], data=old.labels),
    }
    settings: dict[str, Any] = {"least_similarity": old.least_similarity}
    return StoredHead(learner="logistic", encoder=encoder, settings=settings, arrays=arrays, texts=old.texts)


def _evidence(old: dict[str, Any]) -> Evidence:
    """It was free-form, and people could edit it. What no longer makes sense is left out."""
    kept = {name: value for name, value in old.items() if name in Evidence.model_fields}
    if isinstance(trial := kept.get("trial"), dict):
        kept["trial"] = {name: value for name, value in trial.items() if name != "threshold"}
    try:
        return Evidence.model_validate(kept)
    except ValidationError as error:
        faulty = {problem["loc"][0] for problem in error.errors()}
        return Evidence.model_validate({name: value for name, value in kept.items() if name not in faulty})


def _answers_digest(profile: _Profile, old: _Question) -> list[object]:
    def read(
        scoring: ScoringConfig, temperature: float, bias: object, threshold: float | None, smoothing: float
    ) -> list[object]:
        style = [scoring.method, scoring.layout, scoring.variants, scoring.orders, float(scoring.prior)]
        fields: list[object] = [style, temperature, bias, threshold, *([smoothing] if smoothing else [])]
        if scoring.prompt_version not in (None, 1):
            fields.append({"prompt_version": scoring.prompt_version})
        return fields

    scoring = _scoring(old.style, profile.identity)
    fields = read(scoring, old.temperature, _bias(old), old.threshold, old.smoothing)
    if old.head and (encoder := profile.encoder):
        head = orjson.dumps([old.head.model_dump(), encoder.sha256, encoder.window, encoder.pooling])
        fields.append(
            [old.method, old.weights or (0.0, 1.0), old.head_first, hashlib.sha256(head).hexdigest()]
        )
    if old.windows:
        fields.append({"windows": [old.windows.tokens, old.windows.combine]})
    if old.stages:
        stages = [
            [
                one.model,
                read(
                    _scoring(one.style, profile.identity_of(one)),
                    one.temperature,
                    one.bias,
                    one.threshold,
                    one.smoothing,
                ),
                profile.teacher is not None and profile.teacher.name == one.model,
            ]
            for one in old.stages
        ]
        fields.append({"stages": stages, "holds_without": old.holds_without or ()})
    return fields


def _guarantee_key(profile: _Profile, old: _Question) -> str:
    fitted = old.model_dump(exclude={"id", "evidence"}, exclude_defaults=True)
    content = json.dumps([fitted, profile.created, profile.rows_sha256, profile.max_error], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]
