"""A small byte-level BPE tokenizer, built with no download."""

import functools
import hashlib
import json
import os
import string
import tempfile
from pathlib import Path

from tokenizers.pre_tokenizers import ByteLevel

MASK = 100

_SHARED = {0: "<pad>", 1: "<bos>", 2: "<eos>", 20: "<|image|>", 21: "<|audio|>", MASK: "<|mask|>"}
_CHATML = {10: "<|im_start|>", 11: "<|im_end|>", 12: "<think>", 13: "</think>"}
_GEMMA = {102: "<|channel>", 103: "<channel|>", 105: "<|turn>", 106: "<turn|>"}
# Real vocabularies add these without marking them special.
_MERELY_ADDED = ("<think>", "</think>")
_RESERVED = 128

_WORDS = """
yes no true false system user assistant model thought the a an and or of to in on for with is are was be it
this that not as at by from one only each its their my i you your we do does has have how what which if
answer answers question questions state option options label labels letter name level levels reply choose
best following text read give exactly line about below above alpha let me think first so
billing technical sales support card fee refund payment account order shipping other urgent customer ticket
low medium high ok good bad positive negative neutral calm angry red green blue cat dog please help
"""


def _definition(kind: str) -> str:
    named = _SHARED | (_GEMMA if kind == "gemma" else _CHATML)
    controls = [named.get(index, f"<SPECIAL_{index}>") for index in range(_RESERVED)]
    pairs = [first + second for first in string.ascii_uppercase for second in string.ascii_uppercase]
    words = [form for word in _WORDS.split() for form in (word, word.capitalize())] + ["YES"]
    pieces = [*sorted(ByteLevel.alphabet()), *(f"Ġ{letter}" for letter in string.ascii_letters)]
    pieces += [space + word for word in pairs + words for space in ("", "Ġ")]
    if kind == "other":
        pieces.reverse()
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                {"id": index, "content": text, "special": text not in _MERELY_ADDED, **flags}
                for index, text in sorted(named.items())
            ],
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {
                "type": "BPE",
                # A listed word is one token, and any other is spelled out.
                "ignore_merges": True,
                "vocab": {piece: index for index, piece in enumerate(dict.fromkeys(controls + pieces))},
                "merges": [["Ġ", letter] for letter in string.ascii_letters],
            },
        }
    )


@functools.cache
def tokenizer_folder(kind: str = "chatml") -> Path:
    """`chatml`, `gemma`, or `other`: ChatML's words under other ids. Every process gets the same path."""
    definition = _definition(kind)
    digest = hashlib.sha256(definition.encode()).hexdigest()[:12]
    folder = Path(tempfile.gettempdir()) / f"standin-{os.getuid()}-{kind}-{digest}"
    folder.mkdir(exist_ok=True)
    draft = folder / f"draft-{os.getpid()}"
    draft.write_text(definition)
    draft.replace(folder / "tokenizer.json")
    return folder
