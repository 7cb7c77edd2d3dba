"""What a profile knows of the states that it was fitted to: their form and their fields, but none of their text."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import orjson

from gateway import strict_json
from gateway.core.decision import Doubt
from gateway.core.errors import shorten
from gateway.core.state.places import text_of
from gateway.data.row import normalized
from gateway.policy import doubts
from gateway.policy.field_values import category_digest, is_missing, moment_in, name_in, number_in

Form = Literal["text", "object", "array"]
FieldKind = Literal["text", "number", "category", "date", "id"]
FIELD_KINDS: tuple[FieldKind, ...] = get_args(FieldKind)

# Spaces, and characters that show as nothing.
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")
_WORD = re.compile(r"\w+")
# A number, or a code that has one, such as A17 or a part of a UUID.
_CODE = re.compile(r"(?<![a-z0-9])[a-z]*+[0-9][a-z0-9]*+")
_NUMBERS = re.compile(r"0(?: 0)+")
_LETTER = re.compile(r"[^\W\d_]")
_FORMS = {"text": "text", "object": "a JSON object", "array": "a JSON array"}


@dataclass(frozen=True, slots=True)
class StateField:
    name: str
    # Whether the rows always had it with a value, always had it, or only sometimes.
    presence: Literal["filled", "present", "optional"]
    # States are copies if their texts are alike and their values are equal, whatever their ids.
    role: Literal["text", "value", "id"] = "text"
    # With None it is taken as it comes.
    kind: FieldKind | None = None
    # How the rows wrote it.
    decimal_comma: bool = False
    currency: str = ""
    date_format: str = ""
    # What the rows that taught had: a category's digests, and the ends of what is not far from their numbers.
    categories: tuple[str, ...] | None = None
    limits: tuple[float, float] | None = None

    def conform(self, value: Any) -> Any:
        """One that can't be read as its kind stays as it is."""
        if self.kind in (None, "text") or isinstance(value, dict | list):
            return value
        if self.kind in ("category", "id"):
            return None if is_blank(value) else name_in(value)
        if is_missing(value):
            return None
        if self.kind == "date":
            return (
                moment.isoformat().removesuffix("T00:00:00")
                if (moment := moment_in(value, self.date_format))
                else value
            )
        return value if (number := number_in(value, self.decimal_comma, self.currency)) is None else number

    def doubt(self, value: Any) -> Doubt | None:
        """Of a conformed value."""
        if value is None or self.kind in (None, "text", "id"):
            return None
        name = _listed([self.name])
        if self.kind == "category":
            is_new = self.categories is not None and category_digest(value) not in self.categories
            return (
                doubts.unseen(f"Its {name} is a category that the profile has not seen.") if is_new else None
            )
        if (
            moment_in(value) if self.kind == "date" else None if isinstance(value, str) else number_in(value)
        ) is None:
            return doubts.about_fields(f"has no {self.kind} in {name}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            return doubts.unseen(f"Its {name} is far outside the numbers that the profile has seen.")
        return None


class Wording(NamedTuple):
    """What is left of a state without case, punctuation, ids and the numbers in its text."""

    values: str
    words: str

    @property
    def digest(self) -> str:
        """Short, since a chance match only sends one more answer to review."""
        return hashlib.sha256(f"{self.values}\n{self.words}".encode(errors="surrogatepass")).hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class StateShape:
    # Empty where that is not known, which takes any state as it is.
    forms: tuple[Form, ...] = ()
    # Of an object, in the order in which models are shown them.
    fields: tuple[StateField, ...] = ()
    # The rows had other fields too, none of them often.
    allows_others: bool = False
    # The one column that the states were taken from.
    column: str | None = None
    sorts_inner_keys: bool = False

    @property
    def is_all_text(self) -> bool:
        return all(field.kind in (None, "text") for field in self.fields)

    def conform(self, state: Any) -> Any:
        """The state as the rows would have spelled it. Nothing that it says is lost."""
        if isinstance(state, str) and "object" in self.forms and state.startswith("{"):
            # The chat routes can send JSON only as text.
            with suppress(strict_json.JsonError):
                state = strict_json.parse(state)
        if isinstance(state, dict) and len(state) == 1 and self.column in state:
            state = "" if state[self.column] is None else state[self.column]
        if self.sorts_inner_keys:
            state = _sorted(state)
        if isinstance(state, dict) and self.fields:
            known = {
                field.name: field.conform(state[field.name]) for field in self.fields if field.name in state
            }
            return known | {name: value for name, value in state.items() if name not in known}
        return state

    def doubt(self, state: Any) -> Doubt | None:
        """Why a conformed state is none that the rows could have had."""
        if is_blank(state):
            return doubts.BLANK
        if not self.forms:
            return None
        if (form := form_of(state)) not in self.forms:
            fitted = _FORMS[self.forms[0]]
            named = f" with {_listed([field.name for field in self.fields])}" if self.fields else ""
            return doubts.about_fields(f"is {_FORMS[form]}, and the profile was fitted to {fitted}{named}")
        if form != "object":
            return None
        if lacking := [field.name for field in self.fields if _lacks(state, field)]:
            return doubts.about_fields(f"lacks {_listed(lacking)}, which the profile's rows always had")
        known = {field.name for field in self.fields}
        if not self.allows_others and (others := [name for name in state if name not in known]):
            return doubts.about_fields(f"has {_listed(others)}, which the profile was not fitted to")
        return next(filter(None, (field.doubt(state.get(field.name)) for field in self.fields)), None)

    def wording(self, state: Any) -> Wording:
        roles = {field.name: field.role for field in self.fields}
        values, texts = [], []
        for name, content in state.items() if isinstance(state, dict) else [("", state)]:
            role = roles.get(name, "text")
            for leaf in () if role == "id" else _leaves(content):
                if role == "text" and isinstance(leaf, str):
                    texts.append(leaf)
                else:
                    values.append(f"{name}={text_of(leaf)}")
        return Wording(composed("\n".join(values)), words_of(" ".join(texts)))


def fields_in(state: str) -> dict[str, Any] | None:
    """None unless the text is a JSON object."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(state) if state.startswith("{") else None
    return None


def text_in(state: str, fields: Sequence[str]) -> str:
    """The state with only these fields. Of a lone one, its value."""
    if (content := fields_in(state)) is None:
        return state
    texts = {name: "" if content.get(name) is None else content[name] for name in fields}
    return text_of(texts[fields[0]] if len(fields) == 1 else texts)


def form_of(state: Any) -> Form:
    return "object" if isinstance(state, dict) else "array" if isinstance(state, list) else "text"


def is_blank(state: Any) -> bool:
    return all(isinstance(leaf, str) and not _VISIBLE.search(leaf) for leaf in _leaves(state))


def composed(text: str) -> str:
    """An accented letter may be saved as one character or as two, and is the same letter."""
    return normalized("NFC", text)


def words_of(text: str) -> str:
    """A text with no letter is all numbers or symbols, and those are then what it says."""
    text = composed(text)
    words = " ".join(_WORD.findall(text.casefold()))
    return _NUMBERS.sub("0", _CODE.sub("0", words)) if _LETTER.search(words) else text.strip()


def _lacks(state: dict[str, Any], field: StateField) -> bool:
    if field.presence == "filled":
        return is_blank(state.get(field.name))
    return field.presence == "present" and field.name not in state


def _leaves(content: Any) -> Iterator[Any]:
    if isinstance(content, dict | list):
        for one in content.values() if isinstance(content, dict) else content:
            yield from _leaves(one)
    elif content is not None:
        yield content


def _sorted(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _sorted(content[key]) for key in sorted(content)}
    return list(map(_sorted, content)) if isinstance(content, list) else content


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(shorten(name, 40)) for name in names[:5])
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"
