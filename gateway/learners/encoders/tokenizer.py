"""Turns texts into an encoder's tokens, and those into windows that fit it. A text is refused, and never cut."""

from collections.abc import Sequence
from pathlib import Path

import tokenizers

from gateway.core.errors import PromptTooLongError, TooManyCharactersError
from gateway.learners.encoders.network import Window
from gateway.policy.pins import EncoderPin

# Some tens of seconds on two cores.
MOST_TOKENS = 131_072
MOST_CHARACTERS = 1_000_000
# Tokenizing takes some hundred bytes of memory a token, so a long text is first counted in pieces.
_PIECE_CHARACTERS = 16_384


class Tokenizer:
    def __init__(self, path: Path, pin: EncoderPin) -> None:
        self._pin = pin
        self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A caller's "[SEP]" is text.
        self._tokenizer.encode_special_tokens = True
        marked = self._tokenizer.encode("a")
        start = marked.special_tokens_mask.index(0)
        end = len(marked.ids) - marked.special_tokens_mask[::-1].index(0)
        self._before, self._after = marked.ids[:start], marked.ids[end:]
        self._prompt_tokens = len(self._encode([pin.prompt])[0])

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """With no prompt and no marks."""
        return self._checked(texts, "", 0)

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Each whole text, in parts of about one size."""
        return list(map(self._divided, self._checked(texts, self._pin.prompt, self._prompt_tokens)))

    def takes(self, text: str) -> bool:
        try:
            return len(text) <= _PIECE_CHARACTERS or bool(self.tokens([text]))
        except (PromptTooLongError, TooManyCharactersError):
            return False

    def unknown_share(self, text: str) -> float:
        """Of the characters that it reads, those for which it has no token."""
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        encoding = self._tokenizer.encode(text[:_PIECE_CHARACTERS], add_special_tokens=False)
        lengths = [end - start for start, end in encoding.offsets]
        lost = sum(length for token, length in zip(encoding.ids, lengths, strict=True) if token in unknown)
        return lost / max(1, sum(lengths))

    def _checked(self, texts: Sequence[str], prompt: str, prompt_tokens: int) -> list[list[int]]:
        for text in texts:
            if len(text) > 2 * _PIECE_CHARACTERS:
                self._count_tokens(text)
        found = self._encode(
            [(prompt + text).lower() if self._pin.lowercase else prompt + text for text in texts]
        )
        if (longest := max(map(len, found), default=0)) - prompt_tokens > MOST_TOKENS:
            raise PromptTooLongError(longest, MOST_TOKENS)
        return found

    def _divided(self, tokens: list[int]) -> list[Window]:
        if len(whole := self._before + tokens + self._after) <= self._pin.window:
            return [whole]
        before, tokens = self._before + tokens[: self._prompt_tokens], tokens[self._prompt_tokens :]
        count = max(1, -(-len(tokens) // max(1, self._pin.window - len(before) - len(self._after))))
        parts = (
            tokens[len(tokens) * part // count : len(tokens) * (part + 1) // count] for part in range(count)
        )
        return [[*before, *part, *self._after] for part in parts]

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return [one.ids for one in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def _count_tokens(self, text: str) -> None:
        """Refuses one that is certain to be too long."""
        check_length(text)
        least = 0
        for start in range(0, len(text), _PIECE_CHARACTERS):
            # A cut through a word can add a few tokens.
            least += len(self._encode([text[start : start + _PIECE_CHARACTERS]])[0]) - 100
            if least > MOST_TOKENS:
                raise PromptTooLongError(least, MOST_TOKENS, at_least=True)


def check_length(text: str) -> None:
    """It costs nothing, so call it before the text waits for anything."""
    if len(text) > MOST_CHARACTERS:
        raise TooManyCharactersError(len(text), MOST_CHARACTERS)
