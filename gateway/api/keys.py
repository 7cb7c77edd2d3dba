"""Callers' keys: who may call, how often, and under which cache salt."""

import hashlib
import hmac
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gateway.config.settings import Settings
from gateway.config.text_files import read_settings_file
from gateway.core.errors import ConfigurationError, HttpError, OverloadedError

_ENTRY = re.compile(r"([\w.@-]{1,64})\s*:\s*([!-9;-~]+)(?:\s*:\s*([1-9][0-9]{0,8}))?(\s*:\s*reviewer)?")


class _Entry(NamedTuple):
    name: str
    key: str
    rate: int | None = None
    reviewer: bool = False


@dataclass(slots=True)
class ApiKey:
    name: str
    salt: str = field(default="", repr=False)
    # Requests a minute, which is also the largest burst.
    rate: float | None = None
    # It may see and label every key's records.
    reviewer: bool = False
    # It may review its own draws, which it may unless that is a reviewer's job.
    reviews_draws: bool = True
    # Its feedback settles audits.
    auditing: bool = False
    _allowance: float = field(default=0.0, compare=False)
    _counted_at: float = field(default=-float("inf"), compare=False)

    def spend(self, requests: int = 1, *, paid: int = 0) -> None:
        """`paid` are those of them that were spent already, and that a retry would spend again."""
        if self.rate is None or requests <= paid:
            return
        burst = max(self.rate, 1.0)
        if requests > burst:
            raise HttpError(
                413,
                "request_too_large",
                f"Each state or document counts as a request, and this key may send {int(burst)} at once. "
                "Send at most so many a call.",
            )
        now = time.monotonic()
        self._allowance = min(burst, self._allowance + (now - self._counted_at) * self.rate / 60)
        self._counted_at = now
        if self._allowance < requests - paid:
            wait = (requests - self._allowance) * 60 / self.rate
            raise OverloadedError("This key is over its rate limit. Slow down.", retry_after=wait)
        self._allowance -= requests - paid


ANONYMOUS = ApiKey("", reviewer=True)


class Keyring:
    def __init__(self, settings: Settings, before: "Keyring | None" = None) -> None:
        self._keys: dict[bytes, ApiKey] = {}
        entries, auditing = _entries(settings), set(settings.auditing_keys)
        has_reviewers = any(entry.reviewer for entry in entries)
        self._anonymous = replace(ANONYMOUS, auditing="*" in auditing)
        if unknown := auditing - {"*", *(entry.name for entry in entries)}:
            raise ConfigurationError(
                f"--auditing-keys: no key is named {min(unknown)!r}. Give keys' names, or *."
            )
        for name, key, rate, reviewer in entries:
            digest = hashlib.sha256(key.encode()).digest()
            if digest in self._keys or any(api_key.name == name for api_key in self._keys.values()):
                raise ConfigurationError(f"The API key named {name!r} repeats another's name or secret.")
            rate = rate or settings.rate_limit
            salt = hmac.new(digest, b"cache salt", "sha256").hexdigest()[:32]
            # Each worker counts alone, so each takes its share.
            new = ApiKey(name, salt, rate and rate / settings.workers, reviewer)
            new.reviews_draws, new.auditing = reviewer or not has_reviewers, bool(auditing & {"*", name})
            # A reload must not refill what a key has spent.
            old = before._keys.get(digest) if before else None
            self._keys[digest] = old if old and old == new else new
        if before and not self._keys:
            raise ConfigurationError(
                "No key is left, and a reload never opens the gateway. Restart it instead."
            )
        if settings.rate_limit and not self._keys:
            raise ConfigurationError("--rate-limit counts by key, and no key is set. Set API_KEY.")

    def __len__(self) -> int:
        return len(self._keys)

    def identify(self, authorization: bytes | None) -> ApiKey:
        if not self._keys:
            return self._anonymous
        scheme, _, key = (authorization or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise HttpError(401, "authentication_error", "Send your API key as `Authorization: Bearer KEY`.")
        # Digests have one length, and every one is compared, so timing tells nothing of any key.
        offered = hashlib.sha256(key.strip()).digest()
        matches = [api_key for digest, api_key in self._keys.items() if hmac.compare_digest(digest, offered)]
        if not matches:
            raise HttpError(401, "authentication_error", "The API key is not valid.")
        return matches[0]


def _entries(settings: Settings) -> list[_Entry]:
    entries = []
    if settings.api_key:
        entries.append(_Entry("default", settings.api_key))
    if settings.api_keys:
        entries += _parse(re.split(r"[,\n]", settings.api_keys), "SYSTEMONE_API_KEYS", "entry")
    if settings.api_keys_file:
        lines = read_settings_file(Path(settings.api_keys_file)).splitlines()
        entries += _parse(lines, settings.api_keys_file, "line")
    return entries


def _parse(lines: list[str], source: str, unit: str) -> list[_Entry]:
    entries = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        match = _ENTRY.fullmatch(line)
        if match is None:
            raise ConfigurationError(
                f"{source}, {unit} {number}: write name:key or name:key:requests-a-minute. "
                "End it with :reviewer for a reviewer's key. "
                "A key is ASCII, with no space or colon."
            )
        entries.append(_Entry(match[1], match[2], int(match[3]) if match[3] else None, bool(match[4])))
    if not entries:
        # An empty list must not turn authentication off.
        raise ConfigurationError(f"{source} holds no key. Add a name:key {unit}.")
    return entries
