"""Turns a question into tokens once, for every request that asks it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gateway.core.decision import Layout, Question, ScoringConfig
from gateway.core.errors import PromptTooLongError
from gateway.core.labels import LabelMaker, Labels
from gateway.core.memo import Memo
from gateway.core.model_info import ModelInfo
from gateway.core.prompts import BLANK_LINE, PROMPT_TEMPLATES, Parts
from gateway.core.reads import Tokens
from gateway.core.trie import Trie, build_trie

_MEMO_BYTES = 32 * 1024 * 1024
_ENTRY_BYTES = 1024
_TOKEN_BYTES = 48
_FORK_BYTES = 600


class CompiledPrompt(NamedTuple):
    parts: Parts
    before: Tokens
    after: Tokens
    opener: Tokens


class Compiler:
    def __init__(self, model: ModelInfo, prompt_version: int) -> None:
        self.model = model
        self.templates = PROMPT_TEMPLATES[prompt_version]
        self.chat_template = model.chat_templates[prompt_version]
        self.labeller = LabelMaker(model, self.templates)
        self.memo = Memo(_MEMO_BYTES)
        # Only for the templates' own few phrases, so it needs no bound.
        self.phrase = cache(model.tokenizer.encode)
        self._versions: dict[int | None, Compiler] = {None: self, prompt_version: self}

    def for_scoring(self, scoring: ScoringConfig) -> "Compiler":
        """The compiler of the prompt version that the scoring config is bound to."""
        if scoring.prompt_version is not None and scoring.prompt_version not in self._versions:
            self._versions[scoring.prompt_version] = Compiler(self.model, scoring.prompt_version)
        return self._versions[scoring.prompt_version]

    def encode(self, text: str) -> Tokens:
        """Refuses a text far past the context without tokenizing all of it."""
        limit = self.model.context_limit
        if count := self.model.tokenizer.exceeds(text, limit):
            raise PromptTooLongError(count, limit, at_least=True)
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
            trie = build_trie(question.options, self.model.tokenizer, self.templates, variants)
            return trie, weight_of(question) + (len(trie.forks) * _FORK_BYTES if trie else 0)

        return self.memo.get(("trie", question.options, variants), make)

    def by_name(self, question: Question, layout: Layout) -> CompiledPrompt:
        return self.memo.get(
            ("name", question, layout),
            lambda: self._compile(self.templates.by_name(question, layout), [question]),
        )

    def by_label(self, question: Question, layout: Layout, labels: Labels) -> CompiledPrompt:
        return self.memo.get(
            ("label", question, layout, labels.texts),
            lambda: self._compile(self.templates.by_label(question, layout, labels.texts), [question]),
        )

    def prefills(self, question: Question, scoring: ScoringConfig) -> dict[Tokens, tuple[str, Tokens]] | None:
        """For the chat route, which takes text: the reply up to each fork of the names, and its tokens.

        None if the backend would make other tokens of one. Templates trim white space, for example.
        """

        def make() -> tuple[dict[Tokens, tuple[str, Tokens]] | None, int]:
            trie, tokenizer = self.trie(question, scoring.variants), self.model.tokenizer
            assert trie is not None
            compiled = self.by_name(question, scoring.layout)
            found = {}
            for fork in trie.forks:
                text = compiled.parts.opener + tokenizer.decode(fork.path)
                tokens = compiled.opener + fork.path
                if (
                    tokenizer.escape_special_tokens(text.rstrip()) != text
                    or self._encode_reply(text) != tokens
                ):
                    return None, weight_of(question)
                # The first token depends on what the template puts before it.
                found[fork.path] = text, tokens[1:]
            return found, weight_of(question) + len(found) * _FORK_BYTES

        return self.memo.get(("prefills", question, scoring.layout, scoring.variants), make)

    def jointly(self, questions: tuple[tuple[Question, tuple[str, ...]], ...]) -> CompiledPrompt:
        return self.memo.get(
            ("joint", questions),
            lambda: self._compile(self.templates.jointly(questions), [question for question, _ in questions]),
        )

    def opening_labels(self, question: Question, variants: bool, on_chat_route: bool = False) -> Labels:
        lead = " " if on_chat_route and self.chat_template.needs_prefill else self.chat_template.reply_lead
        return self.memo.get(
            ("opening", question.kind, len(question.options), variants, on_chat_route),
            lambda: (self.labeller.opening(question, variants, lead, on_chat_route), weight_of(question)),
        )

    def line_labels(self, question: Question, number: int, variants: bool) -> Labels | None:
        return self.memo.get(
            ("line", question.kind, len(question.options), number, variants),
            lambda: (self.labeller.in_line(question, number, variants), weight_of(question)),
        )

    def _compile(self, parts: Parts, questions: Sequence[Question]) -> tuple[CompiledPrompt, int]:
        if self.templates.whole_text:
            before = self.encode_paragraph(self.chat_template.lead + parts.before) if parts.before else ()
            after = self.encode(parts.after.removeprefix(BLANK_LINE) + self.chat_template.trail)
        else:
            before, after = self.encode(parts.before), self.encode(parts.after)
        compiled = CompiledPrompt(parts, before, after, self._encode_reply(parts.opener))
        return compiled, prompt_weight(compiled, questions)

    def _encode_reply(self, text: str) -> Tokens:
        return self.encode(self.chat_template.reply_lead + text) if text else ()


def prompt_weight(compiled: CompiledPrompt, questions: Sequence[Question], more_tokens: int = 0) -> int:
    tokens = len(compiled.before) + len(compiled.after) + more_tokens
    return 2 * sum(map(weight_of, questions)) + tokens * _TOKEN_BYTES


def weight_of(question: Question) -> int:
    texts = sum(len(option.name) + len(option.description or "") + 200 for option in question.options)
    return _ENTRY_BYTES + texts + len(question.instructions or "")
