"""A model's tokenizer, arranged so that callers' text can only ever become ordinary tokens."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
import tokenizers

from gateway.concurrency import stop_if_cancelled
from gateway.core.errors import ConfigurationError, InvalidRequestError
from gateway.core.reads import Tokens

_CHUNK_CHARACTERS = 32_768
# A cut through the text can add a few tokens that the whole would not have.
_TOKENS_A_CUT = 16
_MANY_TOKENS = 4096
_ZERO_WIDTH_SPACE = "\u200b"
# Media placeholders that a processor looks for even where the vocabulary has no such token.
_PLACEHOLDER = re.compile(
    r"<(?=\|[\w.]{1,40}\|?>|[\w.]{1,40}\|>|/?(?:image|img|audio|video|speech|sound|start_of_|end_of_)\w{0,20}>)"
    r"|\[(?=(?:IMG|AUDIO)\w{0,20}\])"
)


class BaseTokenizer(ABC):
    """All that follows from knowing which tokens are control tokens."""

    digest: str
    size: int

    def __init__(self, name: str, control_texts: Mapping[int, str]) -> None:
        self.name = name
        self._control_texts = control_texts
        self._control = {text: token for token, text in control_texts.items()}
        self._control_pattern = _any_of(self._control, "(?=(?:{})).")

    @abstractmethod
    def encode(self, text: str) -> Tokens: ...

    @abstractmethod
    def decode(self, tokens: Tokens) -> str: ...

    def encode_template(self, text: str) -> Tokens:
        """For a chat template's own text, never a caller's: what spells a control token becomes that token."""
        pattern = _any_of([control for control in self._control if control in text], "({})")
        return tuple(
            token
            for index, piece in enumerate(pattern.split(text) if pattern else [text])
            for token in ((self._control[piece],) if index % 2 else self.encode(piece))
        )

    def escape_special_tokens(self, text: str) -> str:
        if self._control_pattern is not None:
            text = self._control_pattern.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
        return escape_placeholders(text)

    def is_control(self, token: int) -> bool:
        return token in self._control_texts

    def control_id(self, text: str) -> int | None:
        token: int | None = self._control.get(text)
        return token

    def exceeds(self, text: str, limit: int) -> int | None:
        if len(text) <= _CHUNK_CHARACTERS:
            return None
        count = 0
        for start in range(0, len(text), _CHUNK_CHARACTERS):
            count += len(self.encode(text[start : start + _CHUNK_CHARACTERS])) - _TOKENS_A_CUT
            if count > limit:
                return count
        return None


class PlainTokenizer(BaseTokenizer):
    """From a tokenizer.json."""

    def __init__(self, name: str, definition: bytes | str) -> None:
        spec = orjson.loads(definition)
        added = spec.get("added_tokens") or []
        # Runs of spaces and newlines are added tokens in some vocabularies, and are just text.
        super().__init__(name, {token["id"]: token["content"] for token in added if token["content"].strip()})
        self._spaces = {token["id"]: token["content"] for token in added if not token["content"].strip()}
        spec.update(truncation=None, padding=None, post_processor=None, added_tokens=[])
        for part in ("normalizer", "pre_tokenizer", "decoder"):
            spec[part] = _without_prefix_space(spec.get(part))
        self._plain = tokenizers.Tokenizer.from_str(orjson.dumps(spec).decode())
        self._space_ids = {text: token for token, text in self._spaces.items()}
        self._space_pattern = _any_of(self._space_ids, "({})")
        self.size = max([self._plain.get_vocab_size(), *(token["id"] + 1 for token in added)])
        words = spec["model"].get("vocab")
        self.digest = hashlib.sha256(
            orjson.dumps([words, self._control], option=orjson.OPT_SORT_KEYS)
        ).hexdigest()[:16]

    @classmethod
    def load(cls, source: str) -> "PlainTokenizer":
        """`source` is a tokenizer.json, a folder with one, or a Hugging Face repository."""
        try:
            return cls(source, find_file(source, "tokenizer.json").read_bytes())
        except Exception as error:
            raise ConfigurationError(
                f"The tokenizer {source!r} could not be loaded ({type(error).__name__}). Pass --tokenizer "
                "with the model's Hugging Face name, its folder or its tokenizer.json. "
                "A gated model needs HF_TOKEN."
            ) from error

    def encode(self, text: str) -> Tokens:
        if self._space_pattern is None:
            return self._encode_words(text)
        return tuple(
            token
            for index, piece in enumerate(self._space_pattern.split(text))
            for token in ((self._space_ids[piece],) if index % 2 else self._encode_words(piece))
        )

    def _encode_words(self, text: str) -> Tokens:
        stop_if_cancelled()
        if not text:
            return ()
        # Only the batch call skips offsets, and lets other threads run.
        tokens: list[int] = self._plain.encode_batch_fast([text], add_special_tokens=False)[0].ids
        if self._control_texts.keys().isdisjoint(tokens):
            return tuple(tokens if len(tokens) < _MANY_TOKENS else map(self._ids.__getitem__, tokens))
        return tuple(self._spell_out(text))

    @cached_property
    def _ids(self) -> list[int]:
        """Long texts share these, since an integer of its own takes four times its place in a tuple."""
        return list(range(self.size))

    def _spell_out(self, text: str) -> Iterable[int]:
        """Some vocabularies can merge their way to a control token. Those are spelled out instead."""
        encoding = self._plain.encode(text, add_special_tokens=False)
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if token not in self._control_texts:
                yield token
                continue
            for character in text[start:end]:
                spelled = self._plain.encode(character, add_special_tokens=False).ids
                if not self._control_texts.keys().isdisjoint(spelled):
                    raise InvalidRequestError(
                        (), f"the model's tokenizer can't spell U+{ord(character):04X}. Remove it."
                    )
                yield from spelled

    def decode(self, tokens: Tokens) -> str:
        pieces: list[str] = []
        run: list[int] = []
        for token in tokens:
            added = self._control_texts.get(token) or self._spaces.get(token)
            if added is None:
                run.append(token)
            else:
                pieces += [self._plain.decode(run), added]
                run = []
        return "".join([*pieces, self._plain.decode(run)])


def escape_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def find_file(source: str, filename: str) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir() or path.is_absolute():
        return path / filename
    # Imported late: it is slow to load, and a local tokenizer doesn't need it.
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, filename))


def _any_of(texts: Iterable[str], template: str) -> re.Pattern[str] | None:
    longest_first = sorted(texts, key=len, reverse=True)
    if not longest_first:
        return None
    return re.compile(template.format("|".join(map(re.escape, longest_first))), re.DOTALL)


def _without_prefix_space(part: Any) -> Any:
    """A prompt is tokenized in pieces, and no piece may gain or lose a leading space."""
    if not isinstance(part, dict):
        return part
    if part.get("type") == "Prepend" or (part.get("type") == "Strip" and "content" in part):
        return None
    for key in ("normalizers", "pretokenizers", "decoders"):
        if key in part:
            part[key] = [kept for kept in map(_without_prefix_space, part[key]) if kept is not None]
    if part.get("type") == "Metaspace":
        part.pop("add_prefix_space", None)
        part["prepend_scheme"] = "never"
    elif "add_prefix_space" in part:
        part["add_prefix_space"] = False
    return part
