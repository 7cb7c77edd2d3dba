"""The request fields that say how questions are read, which several dialects share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import PydanticCustomError

from gateway.core.decision import MAX_OPTIONS, Decision, Item, Layout, MethodName, Sampling, ScoringOverrides
from gateway.core.errors import InvalidRequestError
from gateway.core.reads import Media
from gateway.dialects.shared import media
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.dialects.shared.wire import Wire

_AUTO_THRESHOLD = 0.1
_AUTO_MAX = 4
# Other servers' features. Ignoring one would answer a different question than the one asked.
_NOT_IMPLEMENTED = {
    "assets": "Send images in `images`.",
    "videos": "Send frames in `images`.",
}


def _count_or_auto(value: Any) -> Any:
    if value is None or value == "auto" or (type(value) is int and value >= 1):
        return value
    raise PydanticCustomError("samples", 'send a whole number from 1, or "auto"')


class InlineFile(Wire):
    content_type: str
    base64: str


_Files = Annotated[list[str | InlineFile], Field(fail_fast=True)]


class ReadOptions(Wire):
    read: MethodName | None = Field(
        None, description="Read a Choice or Score by its options' names, or by letters (`label`)."
    )
    orders: Annotated[int, Field(ge=1, le=MAX_OPTIONS)] | None = Field(
        None, description="Average over this many orders of the options."
    )
    layout: Layout | None = Field(None, description="Where the state sits in the prompt.")
    variants: bool | None = Field(None, description="Count other spellings of a label or name with it.")
    prior: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="How strongly to divide out the answer to a blank state."
    )
    joint: bool | None = Field(None, description="Let questions share canvases. They then affect each other.")
    sequential: bool | None = Field(
        None, description="Read in order, each question seeing the earlier answers."
    )
    chunk_rows: Annotated[int, Field(ge=8)] | None = Field(
        None, description="The most canvas rows of a joint read. Implies `joint`."
    )
    chunk_prompt: Literal["own", "shared"] | None = Field(
        None, description="Whether a canvas's prompt lists its own questions or all. Implies `joint`."
    )
    samples: Annotated[
        Annotated[int, Field(ge=1)] | Literal["auto"] | None, BeforeValidator(_count_or_auto)
    ] = Field(None, description="Noise draws to average (DiffusionGemma).")
    auto_threshold: Annotated[float, Field(ge=0)] | None = Field(
        None, description='With `samples: "auto"`, draw again above this entropy. Default 0.1.'
    )
    auto_max: Annotated[int, Field(ge=1, le=32)] | None = Field(
        None, description='With `samples: "auto"`, the draws in all. Default 4.'
    )
    steps: Annotated[int, Field(ge=1, le=8)] | None = Field(
        None, description="Denoising steps (DiffusionGemma)."
    )
    seed: int | None = Field(None, description="Seeds the noise (DiffusionGemma). Default 42.")
    think: Annotated[int, Field(ge=0, le=4096)] | None = Field(
        None, description="Tokens of thought that the model may write before it is read."
    )
    diagnostics: bool | None = Field(None, description="Add `x_diagnostics` to the reply.")


class MediaOptions(Wire):
    images: _Files | None = Field(None, description="Data URLs, placed before the state.")
    audio: _Files | None = Field(None, description="Data URLs, placed before the state.")

    def media(self, raw: RawRequest) -> tuple[Media, ...]:
        settings = raw.settings
        everything = [*(self.images or ()), *(self.audio or ()), *raw.attachments]
        media.check_count(everything, ("audio" if self.audio else "images",), settings)
        found = []
        fields: tuple[tuple[str, media.MediaKind], ...] = (("images", "image"), ("audio", "audio"))
        for field, kind in fields:
            for index, item in enumerate(getattr(self, field) or ()):
                url = item if isinstance(item, str) else f"data:{item.content_type};base64,{item.base64}"
                found.append(media.from_data_url(url, kind, (field, index), settings))
        return (*found, *(one.media for one in raw.attachments))


def refuse_unimplemented(document: Json) -> None:
    for field, fix in _NOT_IMPLEMENTED.items():
        if document.get(field):
            raise InvalidRequestError(
                (field,), f"this gateway does not support `{field}`. {fix}", "unsupported"
            )
    if document.get("chat_template_kwargs") not in (None, {}, {"enable_thinking": False}):
        raise InvalidRequestError(
            ("chat_template_kwargs",),
            "the chat template is fixed. For a thought, send `think`.",
            "unsupported",
        )


def check_question_count(questions: object, raw: RawRequest) -> None:
    """Comes before validation, which takes time for each question."""
    most = raw.settings.max_questions
    if isinstance(questions, dict | list) and len(questions) > most:
        raise InvalidRequestError(
            ("questions",),
            f"{len(questions)} questions is over the limit of {most}. Split the request.",
            "too_long",
        )


def build_decision(
    options: ReadOptions,
    raw: RawRequest,
    state: str,
    items: tuple[Item, ...],
    context: str | None = None,
    attached: tuple[Media, ...] = (),
) -> Decision:
    joint = options.joint
    if joint is None:
        chunked = options.chunk_rows is not None or options.chunk_prompt is not None
        joint = chunked or (raw.has_canvas and (raw.settings.joint or raw.compat))
    return Decision(
        state,
        items,
        context,
        attached,
        ScoringOverrides(options.read, options.layout, options.variants, options.orders, options.prior),
        joint,
        bool(options.sequential),
        options.chunk_rows,
        options.chunk_prompt == "shared",
        _sampling(options, raw.compat),
        options.think or 0,
    )


def _sampling(options: ReadOptions, compat: bool) -> Sampling | None:
    tunes_auto = options.auto_max is not None or options.auto_threshold is not None
    samples = options.samples or ("auto" if compat or tunes_auto else 1)
    if samples == 1 and options.steps is None and options.seed is None:
        return None
    steps, seed = options.steps or 1, Sampling().seed if options.seed is None else options.seed
    if samples != "auto":
        return Sampling(samples, None, steps, seed)
    threshold = _AUTO_THRESHOLD if options.auto_threshold is None else options.auto_threshold
    return Sampling(options.auto_max or _AUTO_MAX, threshold, steps, seed)
