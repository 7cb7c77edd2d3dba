"""Turns a question into tokens once, for every request that asks it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gateway.core.decision import Layout, Question, Style
from gateway.core.errors import PromptTooLong
from gateway.core.labels import Labeller, Labels
from gateway.core.memo import Memo
from gateway.core.model import Model
from gateway.core.prompts import BLANK_LINE, WORDINGS, Parts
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
    def __init__(self, model: Model, prompt_version: int) -> None:
        self.model = model
        self.wording = WORDINGS[prompt_version]
        self.frame = model.frames[prompt_version]
        self.labeller = Labeller(model, self.wording)
        self.memo = Memo(_MEMO_BYTES)
        # Only for the wording's and the template's own few phrases, so it needs no bound.
        self.phrase = cache(model.tokenizer.encode)
        self._versions: dict[int | None, Compiler] = {None: self, prompt_version: self}

    def for_style(self, style: Style) -> "Compiler":
        """The compiler of the prompt version that the style is bound to."""
        if style.prompt_version is not None and style.prompt_version not in self._versions:
            self._versions[style.prompt_version] = Compiler(self.model, style.prompt_version)
        return self._versions[style.prompt_version]

    def encode(self, text: str) -> Tokens:
        """Refuses a text far past the context without tokenizing all of it."""
        limit = self.model.context_limit
        if count := self.model.tokenizer.exceeds(text, limit):
            raise PromptTooLong(count, limit, at_least=True)
        return self.model.tokenizer.encode(text)

    def encode_paragraph(self, text: str) -> Tokens:
        """The tokens that a text which ends in a blank line has when more text follows.

        Tokenizers split between a line break and the word after it, so a prompt's paragraphs can be
        tokenized apart. But some split the blank line itself only if they see that word.
        """
        tokens = self.encode(f"{text}A")
        return tokens[:-1] if tokens[-1:] == self.phrase("A") else self.encode(text)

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
            ("label", question, layout, labels.texts),
            lambda: self._template(self.wording.by_label(question, layout, labels.texts), [question]),
        )

    def prefills(self, question: Question, style: Style) -> dict[Tokens, tuple[str, Tokens]] | None:
        """For the chat route, which takes text: the reply up to each fork of the names, and its tokens.

        None if the backend would make other tokens of one. Templates trim white space, for example.
        """

        def make() -> tuple[dict[Tokens, tuple[str, Tokens]] | None, int]:
            trie, tokenizer = self.trie(question, style.variants), self.model.tokenizer
            assert trie is not None
            template = self.by_name(question, style.layout)
            found = {}
            for fork in trie.forks:
                text = template.parts.opener + tokenizer.decode(fork.path)
                tokens = template.opener + fork.path
                if tokenizer.defuse(text.rstrip()) != text or self._encode_reply(text) != tokens:
                    return None, weight_of(question)
                # The first token depends on what the template puts before it.
                found[fork.path] = text, tokens[1:]
            return found, weight_of(question) + len(found) * _FORK_BYTES

        return self.memo.get(("prefills", question, style.layout, style.variants), make)

    def jointly(self, questions: tuple[tuple[Question, tuple[str, ...]], ...]) -> Template:
        return self.memo.get(
            ("joint", questions),
            lambda: self._template(self.wording.jointly(questions), [question for question, _ in questions]),
        )

    def opening_labels(self, question: Question, variants: bool, on_chat_route: bool = False) -> Labels:
        lead = " " if on_chat_route and self.frame.needs_prefill else self.frame.reply_lead
        return self.memo.get(
            ("opening", question.kind, len(question.options), variants, on_chat_route),
            lambda: (self.labeller.opening(question, variants, lead, on_chat_route), weight_of(question)),
        )

    def line_labels(self, question: Question, number: int, variants: bool) -> Labels | None:
        return self.memo.get(
            ("line", question.kind, len(question.options), number, variants),
            lambda: (self.labeller.in_line(question, number, variants), weight_of(question)),
        )

    def _template(self, parts: Parts, questions: Sequence[Question]) -> tuple[Template, int]:
        if self.wording.whole_text:
            before = self.encode_paragraph(self.frame.lead + parts.before) if parts.before else ()
            after = self.encode(parts.after.removeprefix(BLANK_LINE) + self.frame.trail)
        else:
            before, after = self.encode(parts.before), self.encode(parts.after)
        template = Template(parts, before, after, self._encode_reply(parts.opener))
        return template, template_weight(template, questions)

    def _encode_reply(self, text: str) -> Tokens:
        return self.encode(self.frame.reply_lead + text) if text else ()


def template_weight(template: Template, questions: Sequence[Question], more_tokens: int = 0) -> int:
    tokens = len(template.before) + len(template.after) + more_tokens
    return 2 * sum(map(weight_of, questions)) + tokens * _TOKEN_BYTES


def weight_of(question: Question) -> int:
    texts = sum(len(option.name) + len(option.description or "") + 200 for option in question.options)
    return _ENTRY_BYTES + texts + len(question.instructions or "")
