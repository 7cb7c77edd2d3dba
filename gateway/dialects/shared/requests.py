"""What a dialect makes of a request: the decision, and the way to word its outcome."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Outcome
from gateway.dialects.shared.media import Attachment
from gateway.dialects.shared.references import ProfileQuestions, Renamed

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class RawRequest:
    document: Json
    settings: Settings
    # Whether the backend reads canvases, where sharing them may be the default.
    has_canvas: bool = False
    # The files of a multipart body.
    attachments: tuple[Attachment, ...] = ()
    profile_questions: ProfileQuestions = field(default_factory=dict)
    renamed: Renamed = field(default_factory=dict)

    @property
    def compat(self) -> bool:
        return self.settings.compat is not None


@dataclass(frozen=True, slots=True)
class ParsedRequest:
    decision: Decision
    render: Callable[[Outcome], Json]
    cache_salt: str | None = None
    low_priority: bool = False
    # A model that the caller insists on.
    model: str | None = None
    # Turns the rendered reply into server-sent events.
    as_events: Callable[[Json], list[Json]] | None = None
