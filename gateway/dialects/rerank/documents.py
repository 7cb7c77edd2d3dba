"""What the model sees of each document."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.shared.assets import strings_in
from gateway.dialects.shared.media import is_inline
from gateway.dialects.shared.requests import Json

# What rerankers that see call them. A link in any other field is the caller's own note of a source.
_MEDIA_FIELDS = frozenset(
    f"{kind}{suffix}" for kind in ("image", "audio", "video") for suffix in ("", "s", "_url")
)


def as_returned(document: Any) -> Any:
    if _has_parts(document):
        return {"multi_modal": document["content"]}
    return {"text": document} if isinstance(document, str) else document


def query_of(query: Any) -> str:
    text = _text_of_parts(query["content"], ("query", "content")) if _has_parts(query) else query
    if not isinstance(text, str):
        raise InvalidRequestError(("query",), "send a string, or an object whose `content` lists text parts.")
    _refuse_inline(text, ("query",))
    return text


def states_of(documents: Sequence[Any], rank_fields: Sequence[str] | None) -> list[Any]:
    order = {name: place for place, name in enumerate(dict.fromkeys(rank_fields or ["text"]))}
    chosen = [_ranked_fields(one, index, order, bool(rank_fields)) for index, one in enumerate(documents)]
    # A document may lack a field, but one that all lack is a slip.
    found = {name for fields in chosen for name in fields}
    for name in order if chosen else ():
        if name not in found:
            raise InvalidRequestError(
                ("rank_fields",), f"no document has a field {shorten(name)!r}. Remove or correct it."
            )
    return [fields["text"] for fields in chosen] if order.keys() == {"text"} else chosen


def _ranked_fields(document: Any, index: int, order: Mapping[str, int], are_named: bool) -> Json:
    at: Location = ("documents", index)
    if isinstance(document, str):
        _refuse_inline(document, at)
        document = {"text": document}
    if not isinstance(document, dict):
        raise InvalidRequestError(at, "send a string, or an object with a `text`.")
    if _has_parts(document) and not are_named and "text" not in document:
        document = document | {"text": _text_of_parts(document["content"], (*at, "content"))}
    for name, value in document.items():
        if name in order:
            _refuse_inline(value, (*at, name))
        # Whoever names the fields to rank by knows that the others go unread.
        elif not are_named and ((value and name in _MEDIA_FIELDS) or _holds_file(value)):
            raise _not_text((*at, name), " Leave it out, or name the fields to read in `rank_fields`.")
    names = [name for name, value in document.items() if name in order and value is not None]
    if not names:
        raise InvalidRequestError(
            at,
            f"it has none of the fields to rank by: {shorten(', '.join(order))}. Add one, or name its own in "
            "`rank_fields`. Documents are read as text.",
            "missing",
        )
    return {name: document[name] for name in sorted(names, key=order.__getitem__)}


def _has_parts(given: Any) -> bool:
    """As vLLM's clients send a query or a document."""
    return isinstance(given, dict) and isinstance(given.get("content"), list)


def _text_of_parts(parts: Sequence[Any], at: Location) -> str:
    texts = []
    for index, part in enumerate(parts):
        match part:
            case str(text) | {"type": "text", "text": str(text)}:
                _refuse_inline(text, (*at, index))
                texts.append(text)
            case _:
                raise _not_text((*at, index), ' Send only parts like {"type": "text", "text": "..."}.')
    return "\n".join(texts)


def _refuse_inline(value: Any, at: Location) -> None:
    if _holds_file(value):
        raise _not_text(at, " Send its text.")


def _holds_file(value: Any) -> bool:
    return any(map(is_inline, strings_in(value)))


def _not_text(at: Location, fix: str) -> InvalidRequestError:
    reason = (
        f"reranking reads everything as text, so the model would not see a picture or a recording here.{fix}"
    )
    return InvalidRequestError(at, reason, "unsupported")
