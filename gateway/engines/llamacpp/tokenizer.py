"""llama-server's own tokenizer, arranged so that callers' text can only ever become ordinary tokens.

A GGUF file names its rules for splitting text without holding them, so only the server can encode. The core
is synchronous, so `encode` blocks, and plans for this model are made on threads. Decoding needs no server.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from gateway.core.errors import BackendError, InvalidRequestError
from gateway.core.reads import Tokens
from gateway.engines.tokenizer import BaseTokenizer

# SentencePiece puts a space before any text, and no piece of a prompt may gain one. This goes first to take
# that space. It is no character, so no vocabulary joins it to what follows.
_GUARD = "\U0010ffff"
# With some vocabularies, a word of thousands of characters overflows the server's stack, and kills it.
_LONGEST_WORD = 2048
_BETWEEN_WORDS = re.compile(r"(?<=\S) (?=\S)")


class ServerTokenizer(BaseTokenizer):
    def __init__(
        self, pieces: Sequence[bytes], control: Collection[int], ask: Callable[[str], Tokens]
    ) -> None:
        """`control` are tokens known to be such, and `ask` has the server tokenize a text."""
        texts = (piece.decode(errors="ignore") for piece in pieces)
        marks = {
            token: text
            for token, text in enumerate(texts)
            if (token in control and text.strip()) or (_is_markup(text) and text.encode() == pieces[token])
        }
        super().__init__("llama-server's own", marks)
        self.size = len(pieces)
        self.digest = hashlib.sha256(b" ".join(piece.hex().encode() for piece in pieces)).hexdigest()[:16]
        self._pieces = pieces
        self._ask = ask
        self._guard = ask(_GUARD) if self.decode(ask("A")) != "A" else ()

    def encode(self, text: str) -> Tokens:
        if not text:
            return ()
        if cuts := _cuts_in_long_words(text):
            return self._encode_in_parts(text, cuts)
        tokens = self._encode_whole(text)
        found = self._control_texts.keys() & tokens
        if not found:
            return tokens
        # Even told not to, the server matches tokens that were added to a vocabulary, such as <think>.
        pattern = "|".join(re.escape(self._control_texts[token]) for token in found)
        cuts = [match.start() + 1 for match in re.finditer(pattern, text) if match.start() + 1 < len(text)]
        if not cuts:
            raise InvalidRequestError(
                (), "the model's tokenizer can't spell some of the text. Remove unusual characters."
            )
        return self._encode_in_parts(text, cuts)

    def decode(self, tokens: Tokens) -> str:
        return b"".join(map(self._pieces.__getitem__, tokens)).decode(errors="replace")

    def is_whole_text(self, token: int) -> bool:
        """Whether the token holds whole characters only."""
        return self.decode((token,)).encode() == self._pieces[token]

    def _encode_in_parts(self, text: str, cuts: Sequence[int]) -> Tokens:
        parts = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
        encoded = {part: self.encode(part) for part in set(parts)}
        return tuple(token for part in parts for token in encoded[part])

    def _encode_whole(self, text: str) -> Tokens:
        if not self._guard:
            return self._ask(text)
        tokens = self._ask(_GUARD + text)
        if tokens[: len(self._guard)] != self._guard:
            raise BackendError("The backend tokenizes the same text in different ways.")
        return tokens[len(self._guard) :]


def _cuts_in_long_words(text: str) -> list[int]:
    ends = [0, *(space.start() for space in _BETWEEN_WORDS.finditer(text)), len(text)]
    return [cut for start, end in pairwise(ends) for cut in range(start + _LONGEST_WORD, end, _LONGEST_WORD)]


def _is_markup(text: str) -> bool:
    """The server doesn't say which tokens were added to a vocabulary, so their shape must.

    Tokenizers split words from punctuation. Hardly any learned token has a word between two signs, as [INST] does.
    """
    return (
        len(text) > 2
        and all(unicodedata.category(end)[0] in "PS" for end in (text[0], text[-1]))
        and any(map(str.isalnum, text))
    )
