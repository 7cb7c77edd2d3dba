"""What the model sees of each document."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway.core.errors import InvalidRequestError, shorten
from gateway.dialects.shared.requests import Json


def as_object(document: Any) -> Any:
    return {"text": document} if isinstance(document, str) else document


def states_of(documents: Sequence[Any], rank_fields: Sequence[str] | None) -> list[Any]:
    order = {name: place for place, name in enumerate(dict.fromkeys(rank_fields or ["text"]))}
    chosen = [_ranked_fields(as_object(one), index, order) for index, one in enumerate(documents)]
    # A document may lack a field, but one that all lack is a slip.
    found = {name for fields in chosen for name in fields}
    for name in order if chosen else ():
        if name not in found:
            raise InvalidRequestError(
                ("rank_fields",), f"no document has a field {shorten(name)!r}. Remove or correct it."
            )
    return [fields["text"] for fields in chosen] if order.keys() == {"text"} else chosen


def _ranked_fields(document: Any, index: int, order: Mapping[str, int]) -> Json:
    if not isinstance(document, dict):
        raise InvalidRequestError(("documents", index), "send a string, or an object with a `text`.")
    names = [name for name, value in document.items() if name in order and value is not None]
    if not names:
        raise InvalidRequestError(
            ("documents", index),
            f"it has none of the fields to rank by: {shorten(', '.join(order))}. Add one, or name its own in "
            "`rank_fields`. Documents are read as text.",
            "missing",
        )
    return {name: document[name] for name in sorted(names, key=order.__getitem__)}
