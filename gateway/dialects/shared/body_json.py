"""A request's JSON, within the limits on its size and depth."""

from typing import Any

from gateway import strict_json
from gateway.config.settings import Settings
from gateway.core.errors import HttpError, InvalidRequestError, Location

_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")


def parse_json(data: bytes, settings: Settings, at: Location = ()) -> Any:
    if len(data) > settings.max_json_values:
        _check_value_count(data, settings.max_json_values)
    try:
        return strict_json.parse(data, settings.max_depth)
    except strict_json.JsonError as error:
        reason = error.reason if error.line == 1 else f"line {error.line}: {error.reason}"
        if data.startswith(_COMPRESSED):
            reason = "invalid JSON: it looks compressed. Say so in Content-Encoding."
        raise InvalidRequestError((*at, *error.path), reason, error.code) from None


def _check_value_count(data: bytes, most: int) -> None:
    """Parsed, a tiny value takes twenty times its text, so they are counted first."""

    def separators(text: bytes) -> int:
        return text.count(b",") + text.count(b"[") + text.count(b"{")

    if separators(data) <= most:
        return
    bare, strings = strict_json.STRING.subn(b"", data, count=2 * most)
    if strings >= 2 * most or separators(bare) > most:
        raise HttpError(
            413, "request_too_large", f"The body holds more than {most} JSON values or levels. Send less."
        )
