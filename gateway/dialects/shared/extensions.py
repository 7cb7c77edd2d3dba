"""The request fields that say how questions are read, which several dialects share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import PydanticCustomError

from gateway.config.settings import Settings
from gateway.core.decision import (
    FEWEST_WINDOW_TOKENS,
    MAX_OPTIONS,
    Decision,
    Item,
    Layout,
    MethodName,
    Sampling,
    ScoringOverrides,
    structure_of,
)
from gateway.core.errors import InvalidRequestError, Location
from gateway.core.reads import Media
from gateway.dialects.shared import media
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import Wire, text_of

_AUTO_THRESHOLD = 0.1
_AUTO_MAX = 4
# `refuse_unimplemented` lets these through only when they ask for nothing.
UNIMPLEMENTED = ("videos", "chat_template_kwargs")


def _count_or_auto(value: Any) -> Any:
    if value is None or value == "auto" or (type(value) is int and value >= 1):
        return value
    raise PydanticCustomError("samples", 'send a whole number from 1, or "auto"')


class InlineFile(Wire):
    content_type: str
    base64: str


_Files = Annotated[list[str | InlineFile], Field(fail_fast=True)]
_MEDIA_FIELDS: dict[str, media.MediaKind] = {"images": "image", "files": "image", "audio": "audio"}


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
    overflow: Literal["error", "windows"] | None = Field(
        None,
        description="With `windows`, a state that is too long for the model is read in overlapping parts.",
    )
    window_tokens: Annotated[int, Field(ge=FEWEST_WINDOW_TOKENS)] | None = Field(
        None, description='The most tokens of state in a window. Implies `"overflow": "windows"`.'
    )
    explain: bool | None = Field(
        None, description="Add to each answer's `x_evidence` the parts of the state that move it most."
    )
    diagnostics: bool | None = Field(None, description="Add `x_diagnostics` to the reply.")


# They add to the reply, and change no answer.
REPORTING_FIELDS = frozenset(["explain", "diagnostics"])


class MediaOptions(Wire):
    images: _Files | None = Field(None, description="Data URLs or bare base64, placed before the state.")
    audio: _Files | None = Field(None, description="Data URLs or bare base64, placed before the state.")
    files: _Files | None = Field(None, description="Another name for `images`.")

    def media(
        self, given: Json, settings: Settings, ignored: IgnoredFields, at: Location = ()
    ) -> list[Media]:
        """`given` is the JSON that these were read from."""
        found: list[Media] = []
        if not (self.images or self.audio or self.files):
            return found
        for field, kind in _MEDIA_FIELDS.items():
            for index, item in enumerate(getattr(self, field) or ()):
                place = (*at, field, index)
                if isinstance(item, InlineFile):
                    ignored.check(given[field][index], fields_of(InlineFile), place)
                    item = f"data:{item.content_type};base64,{item.base64}"
                found.append(media.from_text(item, kind, place, settings))
                media.check_count(found, (*at, field), settings)
        return found


class RequestOptions(ReadOptions, MediaOptions):
    """What a request may hold in any dialect."""

    cache_salt: str | None = Field(None, description="Requests with different salts share nothing cached.")
    priority: int | None = Field(None, description="Above 0, the request yields to others.")

    @property
    def low_priority(self) -> bool:
        return (self.priority or 0) > 0


class OpenAIOptions(RequestOptions):
    prompt_cache_key: str | None = Field(
        None, description="Requests with different keys share nothing cached."
    )

    @property
    def salt(self) -> str | None:
        if self.cache_salt and self.prompt_cache_key:
            return repr((self.cache_salt, self.prompt_cache_key))
        return self.cache_salt or self.prompt_cache_key


def refuse_unimplemented(document: Json) -> None:
    """Other servers' features. Ignoring one would answer a different question than the one asked."""
    if document.get("videos"):
        raise InvalidRequestError(
            ("videos",), "this gateway does not support `videos`. Send frames in `images`.", "unsupported"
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
    state: Any,
    items: tuple[Item, ...],
    context: str | None = None,
    attached: Sequence[Media] = (),
) -> Decision:
    """`state` is text or JSON."""
    if options.overflow == "error" and options.window_tokens:
        raise InvalidRequestError(
            ("window_tokens",), 'it is for "overflow": "windows". Change one of the two.'
        )
    if attached:
        media.check_count(attached, ("images" if attached[-1].kind == "image" else "audio",), raw.settings)
    joint = options.joint
    if joint is None:
        chunked = options.chunk_rows is not None or options.chunk_prompt is not None
        joint = chunked or (raw.has_canvas and (raw.settings.joint or raw.compat))
    return Decision(
        text_of(state),
        items,
        context,
        tuple(attached),
        ScoringOverrides(options.read, options.layout, options.variants, options.orders, options.prior),
        joint,
        bool(options.sequential),
        options.chunk_rows,
        options.chunk_prompt == "shared",
        _sampling(options, raw.compat),
        options.think or 0,
        structure=structure_of(state),
        windows=options.overflow == "windows" or options.window_tokens is not None,
        window_tokens=options.window_tokens,
        explain=bool(options.explain),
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
