"""Finds the policy for a question that is asked, or the fitted question that it narrowly misses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gateway.core.compiler import weight_of
from gateway.core.decision import Item, Question
from gateway.core.errors import shorten
from gateway.core.memo import Memo
from gateway.core.question_key import question_key
from gateway.policy.policy import Policy

_MEMO_BYTES = 16 * 1024 * 1024
_COMPARED_CHARACTERS = 2000
# As shares of what two questions have between them, in letter triples or in options.
_SAME_WORDS = 0.6
_RELATED = 0.4
_SAME_OPTIONS = 0.75
# Short lists, such as low and high, are shared by questions that have nothing else in common.
_DISTINCTIVE_OPTIONS = 5


class Match(NamedTuple):
    key: str = ""
    policy: Policy | None = None
    # The id of a fitted question, which an edit has probably turned into this one.
    near_miss: str | None = None


_NO_MATCH = Match()


class _Outline(NamedTuple):
    kind: str
    triples: frozenset[str]
    options: frozenset[str]

    @classmethod
    def of(cls, question: Question) -> "_Outline":
        # A noul's options are always the same, so its sides' descriptions count as its words.
        sides = [option.description or "" for option in question.options] if question.kind == "noul" else []
        words = _fold((question.instructions or " ".join(sides))[:_COMPARED_CHARACTERS])
        names = (
            ()
            if question.kind == "noul"
            else (_fold(option.name[:_COMPARED_CHARACTERS]) for option in question.options)
        )
        padded = f" {words} "
        triples = (padded[start : start + 3] for start in range(len(words)))
        return cls(question.kind, frozenset(triples), frozenset(names))

    def is_near(self, other: "_Outline", same_id: bool) -> bool:
        if self.kind != other.kind:
            return False
        words, options = _overlap(self.triples, other.triples), _overlap(self.options, other.options)
        if self.kind == "noul":
            return words >= (_RELATED if same_id else _SAME_WORDS)
        if same_id:
            return options >= _RELATED or (bool(self.triples) and words >= _SAME_WORDS)
        unworded = not (self.triples and other.triples)
        if options >= _SAME_OPTIONS and (
            unworded or (self.kind != "score" and len(self.options) >= _DISTINCTIVE_OPTIONS)
        ):
            return True
        return words >= _SAME_WORDS and options >= _RELATED


class Matcher:
    def __init__(self, by_question: Mapping[str, Policy], named: Sequence[tuple[str, Question]]) -> None:
        """`by_question` is keyed by question_key, and `named` has each fitted question with its id."""
        self._by_question = by_question
        self._outlines = [(name, _Outline.of(question)) for name, question in named]
        self._memo = Memo(_MEMO_BYTES)

    @property
    def offer(self) -> str:
        """For the refusal of another question: a sentence that names the fitted ones, if there are any."""
        if not (ids := list(dict.fromkeys(name for name, _ in self._outlines))):
            return ""
        return f'The profiles have: {shorten(", ".join(ids), 400)}, asked as {{"use": "{shorten(ids[0])}"}}. '

    def match(self, item: Item) -> Match:
        if not self._by_question or item.scoring is not None:
            return _NO_MATCH
        weight = weight_of(item.question) + len(str(item.key))
        return self._memo.get((item.key, item.question), lambda: (self._match(item), weight))

    def _match(self, item: Item) -> Match:
        key = question_key(item.question)
        if policy := self._by_question.get(key):
            return Match(key, policy)
        asked = _Outline.of(item.question)
        near = (name for name, outline in self._outlines if asked.is_near(outline, name == item.key))
        return Match(near_miss=next(near, None))


def _fold(text: str) -> str:
    return " ".join(
        "".join(character if character.isalnum() else " " for character in text.casefold()).split()
    )


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0
