"""Finds a sentence encoder's files, and says exactly which encoder they are."""

import hashlib
import logging
import mmap
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import orjson

from gateway.core.errors import ConfigurationError, cause_of
from gateway.learners.encoders.checkpoint import FAMILIES, Architecture
from gateway.learners.encoders.recipe import read_recipe
from gateway.policy.pins import EncoderPin

log = logging.getLogger("gateway")

_NETWORKS = {"safetensors": ["model.safetensors"], "onnx": ["onnx/model.onnx", "model.onnx"]}
# In ONNX's protobuf: the key "location" of a tensor that is kept in another file, and the length of its value.
_EXTERNAL_DATA = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class EncoderFiles(NamedTuple):
    network: Path
    tokenizer: Path
    pin: EncoderPin
    # Set where the network is safetensors.
    architecture: Architecture | None


def find_encoder(source: str) -> EncoderFiles:
    """`source` is a Hugging Face name or a folder. Safetensors are preferred, since those can be tuned."""
    tokenizer, revision = _tokenizer(source, None)
    architecture = _architecture(source, revision)
    names = [*(_NETWORKS["safetensors"] if architecture else ()), *_NETWORKS["onnx"]]
    network, *others = _network(source, names, revision)
    architecture = None if network.suffix == ".onnx" else architecture
    recipe = read_recipe(source, lambda name: _optional(source, name, revision))
    if architecture:
        recipe["window"] = min(recipe["window"], architecture.most_tokens)
    pin = EncoderPin(
        source=str(Path(source).expanduser().resolve()) if revision is None else source,
        revision=revision,
        sha256=_digest(network, tokenizer, *others, architecture=architecture),
        weights="safetensors" if architecture else "onnx",
        **recipe,
    )
    return EncoderFiles(network, tokenizer, pin, architecture)


def find_pinned(pin: EncoderPin, elsewhere: str | None) -> EncoderFiles:
    source = elsewhere or pin.source
    tokenizer, revision = _tokenizer(source, pin.revision if source == pin.source else None)
    architecture = _architecture(source, revision) if pin.weights == "safetensors" else None
    network, *others = _network(source, _NETWORKS[pin.weights], revision)
    if others and _digest(network, tokenizer) == pin.sha256:
        reason = "The profile doesn't pin this encoder's weights, so a change to them goes unnoticed. Run fit again."
        log.warning("profile unverified", extra={"fields": {"encoder": source, "reason": reason}})
    elif _digest(network, tokenizer, *others, architecture=architecture) != pin.sha256:
        raise ConfigurationError(
            f"The encoder {source} is not the one that the profile was fitted with, {pin.source}"
            f"{f' at {pin.revision}' if pin.revision else ''}. Name a copy of that with --encoder, or run fit again."
        )
    return EncoderFiles(network, tokenizer, pin, architecture)


def _tokenizer(source: str, revision: str | None) -> tuple[Path, str | None]:
    """With its revision, which the other files must have too."""
    try:
        tokenizer = _fetch(source, "tokenizer.json", revision)
    except Exception as error:
        raise _not_loaded(source, cause_of(error)) from None
    # The Hub's cache keeps each revision in a folder of that name.
    return tokenizer, None if _is_folder(source) else tokenizer.parent.name


def _architecture(source: str, revision: str | None) -> Architecture | None:
    try:
        return Architecture.of(_optional(source, "config.json", revision))
    except (AttributeError, IndexError, TypeError):
        raise _not_loaded(source, "its config.json is not whole") from None


def _network(source: str, names: list[str], revision: str | None) -> list[Path]:
    """The first of these that it has, and any files that hold the weights of an ONNX file."""
    cause = ""
    for name in names:
        try:
            network = _fetch(source, name, revision)
            apart = _external_data(network) if name.endswith(".onnx") else []
            return [
                network,
                *(_fetch(source, str(PurePosixPath(name).parent / one), revision) for one in apart),
            ]
        except Exception as error:
            cause = cause or cause_of(error)
    raise _not_loaded(source, cause)


def _not_loaded(source: str, cause: str) -> ConfigurationError:
    return ConfigurationError(
        f"The encoder {source!r} could not be loaded ({cause}). --encoder takes a Hugging Face name or a folder "
        f"with tokenizer.json, and with model.safetensors for these kinds: {', '.join(FAMILIES)}. Other kinds need "
        "onnx/model.onnx. The first use of a name needs the network."
    )


def _external_data(network: Path) -> list[str]:
    with network.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        names = {data[one.end() : one.end() + one[1][0]].decode() for one in _EXTERNAL_DATA.finditer(data)}
    if any(name.startswith("/") or ".." in name.split("/") for name in names):
        raise ValueError("its weights lie outside its folder")
    return sorted(names)


def _is_folder(source: str) -> bool:
    folder = Path(source).expanduser()
    return folder.is_dir() or folder.is_absolute()


def _fetch(source: str, name: str, revision: str | None) -> Path:
    """Raises FileNotFoundError only if it is certain that there is no such file."""
    if _is_folder(source):
        (path := Path(source).expanduser() / name).stat()
        return path
    # Imported late: it is slow to load, and a folder doesn't need it.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Besides a path or None, this gives a marker for a file that the Hub has said is not there.
    if revision and not isinstance(try_to_load_from_cache(source, name, revision=revision), str | None):
        raise FileNotFoundError(f"it has no {name}")
    try:
        return Path(hf_hub_download(source, name, revision=revision))
    except Exception as error:
        # The client reports a refusal and an outage as a missing file too.
        statuses = {
            getattr(getattr(one, "response", None), "status_code", 0) for one in (error, error.__cause__)
        }
        if 404 in statuses:
            raise FileNotFoundError(f"it has no {name}") from None
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        raise ConnectionError(cause_of(cause)) from None


def _optional(source: str, name: str, revision: str | None) -> Any:
    try:
        return orjson.loads(_fetch(source, name, revision).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise ConfigurationError(
            f"{name} of the encoder {source} can't be read ({cause_of(error)}), so it isn't known how the encoder "
            "is to be run. Try again, or name a folder with --encoder."
        ) from None


def _digest(*paths: Path, architecture: Architecture | None = None) -> str:
    whole = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    if architecture:
        whole.update(architecture.spelled().encode())
    return whole.hexdigest()
