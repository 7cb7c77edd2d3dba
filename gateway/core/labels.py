"""Labels that are proven to be one token where they will stand."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, product
from string import ascii_uppercase
from typing import NamedTuple

from gateway.core.decision import Question
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.prompts import YES_NO, PromptTemplates
from gateway.core.reads import Tokens

_DIGITS = "123456789"
LETTERS = len(ascii_uppercase)


class Labels(NamedTuple):
    texts: tuple[str, ...]
    # Each label's spellings, the listed one first.
    tokens: tuple[Tokens, ...]
    # The fixed tokens that lead up to the label.
    stem: Tokens = ()

    @property
    def candidates(self) -> Tokens:
        return tuple(chain(*self.tokens))


class LabelMaker:
    def __init__(self, model: ModelInfo, templates: PromptTemplates) -> None:
        self._model = model
        self._templates = templates
        # Some tokenizers have an ordinary token at the mask's id, and it can't be scored.
        self._reserved = {*model.suffix, *([model.canvas.mask] if model.canvas else [])}

    @cached_property
    def codes(self) -> tuple[str, ...]:
        pairs = map("".join, product(ascii_uppercase, repeat=2))
        wanted = [*ascii_uppercase, *(pairs if self._model.family.max_labels > LETTERS else ())]
        codes = tuple(code for code in wanted if self._last_token(code, ()) is not None)
        if len(codes) < LETTERS:
            raise ConfigurationError(
                f"The tokenizer {self._model.tokenizer.name} lacks single tokens for A to Z."
            )
        return codes[: self._model.family.max_labels]

    def opening(self, question: Question, variants: bool, lead: str, on_chat_route: bool) -> Labels:
        """For a label that begins the reply, after `lead`: nothing, or a space."""
        # Spellings of hundreds of codes would double the calls, for next to no probability.
        variants = variants and len(question.options) <= LETTERS
        spaces = [lead, "" if lead else " "]
        # The space before a digit is often a token of its own. The chat route would trim it off.
        stems = [()] if on_chat_route or not lead else [(), self._model.tokenizer.encode(lead)]
        return next(
            labels
            for order in (spaces, spaces[::-1])
            for texts in self._alphabets(question)
            for stem in stems
            if (labels := self._prove(texts, [_spellings(text, order) for text in texts], stem, variants))
        )

    def in_line(self, question: Question, number: int, variants: bool) -> Labels | None:
        """For a label that ends a numbered answer line. None if no alphabet fits there."""
        line = self._templates.answer_line
        for texts in self._alphabets(question):
            stem = self._model.tokenizer.encode(line(number, texts[0]))[:-1]
            spelled = [
                [line(number, case, spaced=spaced) for spaced in (True, False) for case in _cases(text)]
                for text in texts
            ]
            if self._reserved.isdisjoint(stem) and (labels := self._prove(texts, spelled, stem, variants)):
                return labels
        return None

    def _alphabets(self, question: Question) -> list[tuple[str, ...]]:
        count = len(question.options)
        letters = self.codes[:count]
        if question.kind == "noul":
            return [YES_NO, letters]
        if question.kind == "score" and count <= len(_DIGITS):
            return [tuple(_DIGITS[:count]), letters]
        return [letters]

    def _prove(
        self, texts: tuple[str, ...], spelled: Sequence[Sequence[str]], stem: Tokens, variants: bool
    ) -> Labels | None:
        listed = [self._last_token(spellings[0], stem) for spellings in spelled]
        if None in listed or len(set(listed)) < len(listed):
            return None
        taken = set(listed)
        tokens = []
        for first, spellings in zip(listed, spelled, strict=True):
            assert first is not None
            own = [first]
            for spelling in spellings[1:] if variants else ():
                token = self._last_token(spelling, stem)
                if token is not None and token not in taken:
                    taken.add(token)
                    own.append(token)
            tokens.append(tuple(own))
        return Labels(texts, tuple(tokens), stem)

    def _last_token(self, text: str, stem: Tokens) -> int | None:
        tokens = self._model.tokenizer.encode(text)
        if len(tokens) != len(stem) + 1 or tokens[:-1] != stem or tokens[-1] in self._reserved:
            return None
        return tokens[-1]


def _cases(label: str) -> list[str]:
    # A lower-case letter is more often a word than a label.
    return [label, label.capitalize(), label.upper()] if label in YES_NO else [label]


def _spellings(label: str, spaces: Sequence[str]) -> list[str]:
    return [space + case for space in spaces for case in _cases(label)]
