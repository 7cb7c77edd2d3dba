"""Arrow's values as JSON. pyarrow's own `to_pylist` gives other values where pandas is installed, and fails without."""

import math
import re
from base64 import b64encode
from collections.abc import Callable
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyarrow import types

from gateway.data.row import distinct_names
from gateway.strict_json import as_text

_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_MOMENT = re.compile(r"(.*?)(?:\.(\d+))?(Z|[-+]\d{4})?")


def json_values(array: Any, binary: Callable[[bytes], str] = bytes.decode) -> list[Any]:
    """Raises UnicodeDecodeError for bytes that aren't text, unless `binary` can spell them."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return _each(lambda data: str(UUID(bytes=data)), array.storage)
        return json_values(array.storage, binary)
    if types.is_dictionary(kind):
        return json_values(array.dictionary_decode(), binary)
    if types.is_nested(kind):
        values = _nested(array, binary)
        return [
            value if valid else None
            for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)
        ]
    if types.is_float64(kind):
        return _each(_finite, array)
    if types.is_floating(kind):
        # Through text, so that 0.1 doesn't become 0.10000000149.
        return _each(lambda text: _finite(float(text)), array.cast(pa.float32()).cast(pa.string()))
    if types.is_decimal(kind):
        return _each(lambda number: f"{number:f}", array)
    if types.is_duration(kind):
        return _each(lambda ticks: _duration(ticks, kind.unit), array.cast(pa.int64()))
    if types.is_date(kind):
        return _each(str, array.cast(pa.string()))
    if types.is_temporal(kind):
        return _each(_moment, array.cast(pa.string()))
    return _each(binary, array) if _is_binary(kind) else list(array.to_pylist())


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def may_hold_bytes(kind: Any) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return may_hold_bytes(kind.storage_type)
    if types.is_dictionary(kind):
        return may_hold_bytes(kind.value_type)
    return _is_binary(kind) or any(may_hold_bytes(kind.field(at).type) for at in range(kind.num_fields))


def _is_binary(kind: Any) -> bool:
    checks = (types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view)
    return any(check(kind) for check in checks)


def _each(convert: Callable[[Any], Any], array: Any) -> list[Any]:
    return [None if value is None else convert(value) for value in array.to_pylist()]


def _nested(array: Any, binary: Callable[[bytes], str]) -> list[Any]:
    kind = array.type
    if types.is_struct(kind):
        names = distinct_names([field.name for field in kind])
        fields = (json_values(child, binary) for child in array.flatten())
        return [dict(zip(names, values, strict=True)) for values in zip(*fields, strict=True)]
    if types.is_map(kind):
        return [_map(entries) for entries in _nested(array.cast(pa.list_(kind.field(0))), binary)]
    items = iter(json_values(array.flatten(), binary))
    return [list(islice(items, length or 0)) for length in array.value_lengths().to_pylist()]


def _map(entries: list[dict[str, Any]]) -> Any:
    """An object, or a list of pairs if a key is repeated."""
    pairs = [list(entry.values()) for entry in entries]
    by_key = {as_text(key): value for key, value in pairs}
    return by_key if len(by_key) == len(pairs) else pairs


def _finite(number: float) -> float | str | None:
    """In a table, NaN is an empty cell."""
    if math.isfinite(number):
        return number
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _duration(ticks: int, unit: str) -> str:
    seconds = Decimal(abs(ticks)).scaleb(-_DECIMALS[unit]).normalize()
    return f"{'-' * (ticks < 0)}PT{seconds:f}S"


def _moment(text: str) -> str:
    """As Python's `isoformat` spells it, so that a file and its frame give the same states, whatever the unit."""
    parts = _MOMENT.fullmatch(re.sub(r"(?<=\d) ", "T", text))
    assert parts
    start, decimals, zone = parts[1], (parts[2] or "").rstrip("0"), parts[3] or ""
    fraction = decimals and "." + decimals.ljust(6 if len(decimals) <= 6 else 9, "0")
    return start + fraction + ("+00:00" if zone == "Z" else zone and f"{zone[:3]}:{zone[3:]}")
