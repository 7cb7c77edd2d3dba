"""Turns a question into tokens once, for every request that asks it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gateway.core.decision import Layout, Question
from gateway.core.errors import PromptTooLong
from gateway.core.labels import Labeller, Labels
from gateway.core.memo import Memo
from gateway.core.model import Model
from gateway.core.prompts import Parts, Wording
from gateway.core.reads import Tokens
from gateway.core.trie import Trie, build_trie

_MEMO_BYTES = 32 * 1024 * 1024
_ENTRY_BYTES = 1024
_TOKEN_BYTES = 48
_FORK_BYTES = 600


class Template(NamedTuple):
    parts: Parts
    before: Tokens
    after: Tokens
    opener: Tokens


class Compiler:
    def __init__(self, model: Model, wording: Wording) -> None:
        self.model = model
        self.wording = wording
        self.labeller = Labeller(model, wording)
        self.head = model.frame.head + model.tokenizer.encode(model.frame.lead)
        self.memo = Memo(_MEMO_BYTES)
        # Only for the wording's own few phrases, so it needs no bound.
        self.phrase = cache(model.tokenizer.encode)

    def encode(self, text: str) -> Tokens:
        """Refuses a text far past the context without tokenizing all of it."""
        limit = self.model.context_limit
        if count := self.model.tokenizer.exceeds(text, limit):
            raise PromptTooLong(count, limit, at_least=True)
        return self.model.tokenizer.encode(text)

    def trie(self, question: Question, variants: bool) -> Trie | None:
        def make() -> tuple[Trie | None, int]:
            trie = build_trie(question.options, self.model.tokenizer, self.wording, variants)
            return trie, weight_of(question) + (len(trie.forks) * _FORK_BYTES if trie else 0)

        return self.memo.get(("trie", question.options, variants), make)

    def by_name(self, question: Question, layout: Layout) -> Template:
        return self.memo.get(
            ("name", question, layout),
            lambda: self._template(self.wording.by_name(question, layout), [question]),
        )

    def by_label(self, question: Question, layout: Layout, labels: Labels) -> Template:
        return self.memo.get(
            ("label", question, layout),
            lambda: self._template(self.wording.by_label(question, layout, labels.texts), [question]),
        )

    def jointly(self, questions: tuple[tuple[Question, tuple[str, ...]], ...]) -> Template:
        return self.memo.get(
            ("joint", questions),
            lambda: self._template(self.wording.jointly(questions), [question for question, _ in questions]),
        )

    def opening_labels(self, question: Question, variants: bool) -> Labels:
        return self.memo.get(
            ("opening", question.kind, len(question.options), variants),
            lambda: (self.labeller.opening(question, variants), weight_of(question)),
        )

    def line_labels(self, question: Question, number: int, variants: bool) -> Labels | None:
        return self.memo.get(
            ("line", question.kind, len(question.options), number, variants),
            lambda: (self.labeller.in_line(question, number, variants), weight_of(question)),
        )

    def _template(self, parts: Parts, questions: Sequence[Question]) -> tuple[Template, int]:
        template = Template(parts, *map(self.encode, parts))
        return template, template_weight(template, questions)


def template_weight(template: Template, questions: Sequence[Question], more_tokens: int = 0) -> int:
    tokens = len(template.before) + len(template.after) + more_tokens
    return 2 * sum(map(weight_of, questions)) + tokens * _TOKEN_BYTES


def weight_of(question: Question) -> int:
    texts = sum(len(option.name) + len(option.description or "") + 200 for option in question.options)
    return _ENTRY_BYTES + texts + len(question.instructions or "")
