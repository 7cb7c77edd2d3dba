"""Questions and replies as Python objects."""

import datetime
import decimal
import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from gateway.core.decision import Combine
from gateway.core.errors import InvalidRequestError
from gateway.dialects.systemone.models import (
    ChoiceAnswer,
    NoulAnswer,
    ScoreAnswer,
    SystemOneResponse,
    TagsAnswer,
)


@dataclass(frozen=True)
class _Question:
    type: ClassVar[str]
    # The question itself: text, or anything that can be JSON.
    instructions: Any = None
    _: KW_ONLY
    depends_on: Sequence[str] | None = None
    ask_if: Mapping[str, Sequence[str]] | None = None
    alone: bool | None = None
    combine: Combine | None = None

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type, **{name: value for name, value in vars(self).items() if value is not None}}


@dataclass(frozen=True)
class _OfOptions(_Question):
    criteria: Sequence[str] | Mapping[str, Any] = ()

    def to_json(self) -> dict[str, Any]:
        if isinstance(self.criteria, Mapping | str):
            return super().to_json()
        options = dict.fromkeys(self.criteria)
        if len(options) < len(self.criteria):
            raise InvalidRequestError(("criteria",), "an option is listed twice. Remove one.")
        return super().to_json() | {"criteria": options}


@dataclass(frozen=True)
class Choice(_OfOptions):
    """Picks one option. `criteria` lists their names, or maps each name to its description."""

    type = "choice"


@dataclass(frozen=True)
class Tags(_OfOptions):
    """Picks any number of tags. `criteria` is as for a Choice."""

    type = "tags"


@dataclass(frozen=True)
class Noul(_Question):
    """Yes or no. `criteria` may say what "true" and "false" mean."""

    type = "noul"
    criteria: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Score(_Question):
    """Places the state on a scale. `criteria` lists the levels, lowest first."""

    type = "score"
    criteria: Sequence[Any] = ()


Questions = Mapping[str, Choice | Noul | Score | Tags | Mapping[str, Any]]


class Reply(SystemOneResponse):
    """The reply of /v1/systemone. The properties give `answers` by type, for type checkers."""

    @property
    def choices(self) -> dict[str, ChoiceAnswer]:
        return {key: answer for key, answer in self.answers.items() if isinstance(answer, ChoiceAnswer)}

    @property
    def nouls(self) -> dict[str, NoulAnswer]:
        return {key: answer for key, answer in self.answers.items() if isinstance(answer, NoulAnswer)}

    @property
    def scores(self) -> dict[str, ScoreAnswer]:
        return {key: answer for key, answer in self.answers.items() if isinstance(answer, ScoreAnswer)}

    @property
    def tags(self) -> dict[str, TagsAnswer]:
        return {key: answer for key, answer in self.answers.items() if isinstance(answer, TagsAnswer)}


def reply_of(reply: Mapping[str, Any]) -> Reply:
    # Under `compat` a skipped question has a null answer.
    answers = {key: answer for key, answer in reply["answers"].items() if answer is not None}
    return Reply.model_validate({**reply, "answers": answers}, strict=False)


def listed(values: Any) -> Any:
    """A text, a mapping or a frame is left for the parser to judge: its parts are not what the caller means."""
    is_whole = isinstance(values, str | bytes | Mapping) or hasattr(values, "columns")
    return list(values) if isinstance(values, Iterable) and not is_whole else values


def to_json(value: Any) -> bytes:
    """NaN and repeated keys are written as they are, so that the strict parser refuses them."""
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain).encode(errors="surrogatepass")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError((), f"this can't be sent as JSON: {error}.", "json_invalid") from None


def _plain(value: Any) -> Any:
    if isinstance(value, _Question):
        return value.to_json()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID | datetime.timedelta):
        return str(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(
        f"a {type(value).__name__} has no JSON form. Convert it to text, a number, a list or a dict"
    )
