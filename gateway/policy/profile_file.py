"""A profile as a file: JSON with a checksum, and no pickle. One version is written, and older ones are upgraded."""

import hashlib
import json
from pathlib import Path
from threading import Lock
from typing import Any

import orjson
from cachetools import LRUCache, cached
from pydantic import ValidationError

from gateway.config.text_files import read_settings_file
from gateway.core.errors import ConfigurationError, shorten
from gateway.data.output import keep_a_copy, write_output
from gateway.policy.profile import FORMAT, FORMAT_VERSION, Profile


def write_profile(path: Path, profile: Profile, private_rows: bool = True) -> Path | None:
    """Returns where the file that was there is kept, if there was one."""
    private = private_rows and any(entry.head and entry.head.texts for entry in profile.questions)
    document = profile.model_dump(mode="json")
    copy = keep_a_copy(path)
    write_output(
        path, json.dumps(document | {"sha256": _checksum(document)}, indent=2) + "\n", private=private
    )
    return copy


def read_profile(path: Path) -> Profile:
    return _parsed(read_settings_file(path), path)


# A command reads a profile for its questions, and then again to answer with it.
@cached(LRUCache(1), lambda text, path: hashlib.sha256(text.encode(errors="surrogatepass")).digest(), Lock())
def _parsed(text: str, path: Path) -> Profile:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ConfigurationError(f"The profile {path} is damaged: it is not valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ConfigurationError(
            f"{path} is not a profile. `systemone-gateway fit` and `calibrate` write them."
        )
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise ConfigurationError(f"The profile {path} is damaged: format_version must be a whole number.")
    if version > FORMAT_VERSION:
        raise ConfigurationError(
            f"The profile {path} has format version {version}, and this release "
            f"reads up to version {FORMAT_VERSION}. Upgrade the gateway."
        )
    if (version == FORMAT_VERSION or "sha256" in document) and document.get("sha256") != _checksum(document):
        raise ConfigurationError(
            f"The profile {path} is damaged, or has been edited: its checksum is wrong. Copy it again, or run fit."
        )
    try:
        if version == FORMAT_VERSION:
            return Profile.model_validate_json(text)
        # Imported late, since its classes take time to build.
        from gateway.policy.upgrade import upgrade

        return upgrade(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = shorten(".".join(map(str, first["loc"])))
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise ConfigurationError(
                f"The profile {path} has {place}, which this release doesn't know. Upgrade the gateway."
            ) from None
        raise ConfigurationError(f"The profile {path} is damaged: {place or 'it'}: {first['msg']}.") from None


def _checksum(document: dict[str, Any]) -> str:
    """Of the content and not of the bytes, so that an editor's or git's line ends don't count as damage."""
    content = {name: value for name, value in document.items() if name != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
