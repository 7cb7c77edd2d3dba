"""`x_evidence`: the places in the state that an answer rests on."""

from pydantic import Field

from gateway.core import evidence
from gateway.core.state.places import Place
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import Wire


class _Placed(Wire):
    path: list[str | int] = Field(
        description="The keys and indexes that lead to it. Empty for the state itself."
    )
    start: int | None = Field(
        None,
        description="With `end`, a part of what is there: an array's items, or a text's Unicode code points.",
    )
    end: int | None = Field(None, description="One past the last.")
    fields: list[str] | None = Field(None, description="Some of the fields of the object that is there.")


class EvidenceWindow(_Placed):
    index: int = Field(description="Counted from 0.")
    count: int = Field(description="How many windows were read.")


class EvidencePart(_Placed):
    excerpt: str = Field(description="Its first 200 characters.")
    effect: float = Field(
        description="How much it raises `noul`, `score`, or the probability of `choice` or of the set of `tags`. "
        "Negative if it lowers that."
    )


class Evidence(Wire):
    window: EvidenceWindow | None = Field(
        None, description="If the state was read in windows: the one that decided."
    )
    parts: list[EvidencePart] | None = Field(
        None, description="With `explain`: those whose removal moves the answer most, the strongest first."
    )


def evidence_json(found: evidence.Evidence) -> Json:
    shown: Json = {}
    if window := found.window:
        shown["window"] = {"index": window.position, "count": window.windows, **_place_json(window.place)}
    if found.parts is not None:
        shown["parts"] = [
            {**_place_json(part.place), "excerpt": part.excerpt, "effect": part.effect}
            for part in found.parts
        ]
    return shown


def _place_json(place: Place) -> Json:
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in place._asdict().items()
        if value is not None
    }
