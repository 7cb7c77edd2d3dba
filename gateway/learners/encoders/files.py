"""Finds a sentence encoder's files, and says exactly which encoder they are."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from gateway.core.errors import ConfigurationError, cause_of
from gateway.policy.pins import EncoderPin

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_USUAL_WINDOW = 256


class EncoderFiles(NamedTuple):
    network: Path
    tokenizer: Path
    pin: EncoderPin


def find_encoder(source: str) -> EncoderFiles:
    """`source` is a Hugging Face name or a folder."""
    network, tokenizer = _locate(source, None)
    is_folder = Path(source).expanduser().is_dir()
    # The Hub's cache keeps each revision in a folder of that name.
    revision = None if is_folder else tokenizer.parent.name
    pooling = _optional(source, "1_Pooling/config.json", revision)
    truncation = orjson.loads(tokenizer.read_bytes()).get("truncation") or {}
    trained_on = _optional(source, "sentence_bert_config.json", revision).get("max_seq_length")
    pin = EncoderPin(
        source=str(Path(source).expanduser().resolve()) if is_folder else source,
        revision=revision,
        sha256=_digest(network, tokenizer),
        window=trained_on or truncation.get("max_length") or _USUAL_WINDOW,
        pooling="cls"
        if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        else "mean",
    )
    return EncoderFiles(network, tokenizer, pin)


def find_pinned(pin: EncoderPin, elsewhere: str | None) -> EncoderFiles:
    source = elsewhere or pin.source
    network, tokenizer = _locate(source, pin.revision if source == pin.source else None)
    if _digest(network, tokenizer) != pin.sha256:
        raise ConfigurationError(
            f"The encoder {source} is not the one that the profile was fitted with, {pin.source}"
            f"{f' at {pin.revision}' if pin.revision else ''}. Name a copy of that with --encoder, or run fit again."
        )
    return EncoderFiles(network, tokenizer, pin)


def _locate(source: str, revision: str | None) -> tuple[Path, Path]:
    cause = ""
    for name in _NETWORKS:
        try:
            return _fetch(source, name, revision), _fetch(source, "tokenizer.json", revision)
        except Exception as error:
            cause = cause or cause_of(error)
    raise ConfigurationError(
        f"The encoder {source!r} could not be loaded ({cause}). --encoder takes a Hugging Face name or a folder "
        "with tokenizer.json and onnx/model.onnx. The first use of a name needs the network."
    )


def _fetch(source: str, name: str, revision: str | None) -> Path:
    folder = Path(source).expanduser()
    if folder.is_dir() or folder.is_absolute():
        (folder / name).stat()
        return folder / name
    # Imported late: it is slow to load, and a folder doesn't need it.
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, name, revision=revision))


def _optional(source: str, name: str, revision: str | None) -> dict[str, Any]:
    try:
        return dict(orjson.loads(_fetch(source, name, revision).read_bytes()))
    except Exception:
        return {}


def _digest(*paths: Path) -> str:
    whole = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
