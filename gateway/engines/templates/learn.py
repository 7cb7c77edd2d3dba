"""Learns a chat template by comparing what it makes of a few conversations."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import takewhile

from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ChatTemplate, Thinking
from gateway.core.reads import Tokens
from gateway.engines.templates import thoughts
from gateway.engines.templates.dates import pin_dates
from gateway.engines.templates.probes import ANSWERED, MESSAGES, PLAIN, THINKING, Rendered
from gateway.engines.tokenizer import BaseTokenizer

_FIRST_VERSION_CLOSERS = ("</think>", "<channel|>", "[/THINK]")


def learn_chat_templates(
    rendered: Rendered, tokenizer: BaseTokenizer, prompt_version: int, today: date | None = None
) -> dict[int, ChatTemplate]:
    """By prompt version. Version 1 alone is no reason to refuse a template."""
    chat_templates = {1: _first_version(rendered, tokenizer)}
    try:
        chat_templates[2] = _second_version(rendered, tokenizer, today or date.today())
    except ConfigurationError:
        if prompt_version != 1:
            raise
    return chat_templates


def with_empty_thought(chat_template: ChatTemplate, tokenizer: BaseTokenizer) -> tuple[ChatTemplate, Tokens]:
    """DiffusionGemma reads best after an empty thought. Also returns what had to be added."""
    marks = thoughts.GEMMA
    if not _has_marks(tokenizer, marks) or tokenizer.control_id(marks.closer) in chat_template.tail:
        return chat_template, ()
    block = tokenizer.encode_template(marks.opener + marks.blank + marks.closer)
    tail = chat_template.tail + block
    thinking = chat_template.thinking or Thinking(chat_template.head, tail[:-1], tail[-1:])
    return replace(chat_template, tail=tail, thinking=thinking), block


def _first_version(rendered: Rendered, tokenizer: BaseTokenizer) -> ChatTemplate:
    """The template with thinking off, exactly as it comes. Profiles were fitted to this."""
    first, second = (rendered[probe] for probe in PLAIN)
    head = _common_start(first, second)
    tail = _common_start(first[::-1], second[::-1])[::-1]
    middle = tokenizer.decode(first[len(head) : len(first) - len(tail)])
    if not middle.endswith(MESSAGES[0]) or not tail:
        raise ConfigurationError(
            "The model's chat template does not place a user message as it is. "
            "Serve a chat model, or give it an ordinary template."
        )
    closers = {tokenizer.control_id(text) for text in _FIRST_VERSION_CLOSERS}
    closer = next((index for index, token in enumerate(tail) if token in closers), None)
    return ChatTemplate(
        head=head,
        lead=middle.removesuffix(MESSAGES[0]),
        tail=tail,
        end_of_turn=next(filter(tokenizer.is_control, tail), tail[0]),
        thinking=None if closer is None else Thinking(head, tail[:closer], tail[closer:]),
    )


def _second_version(rendered: Rendered, tokenizer: BaseTokenizer, today: date) -> ChatTemplate:
    rendered = {probe: _with_pinned_dates(tokens, tokenizer, today) for probe, tokens in rendered.items()}
    bare = _first_version(rendered, tokenizer)
    generation = tokenizer.decode(bare.tail)
    answered = None
    if ANSWERED in rendered and (text := tokenizer.decode(rendered[ANSWERED])).endswith(MESSAGES[1]):
        answered = text.rpartition(MESSAGES[0])[2].removesuffix(MESSAGES[1])
    answer = thoughts.answer_start(generation, answered)
    # A space belongs to the token of the word after it.
    settled = answer.rstrip(" ")
    head, lead = _split_head(rendered[PLAIN[0]], tokenizer)
    trail, tail = _split_tail(_edit(bare.tail, settled, tokenizer), tokenizer)
    return ChatTemplate(
        head=head,
        lead=lead,
        trail=trail,
        tail=tail,
        end_of_turn=bare.end_of_turn,
        reply_lead=answer[len(settled) :],
        thinking=_thinking(rendered, bare.tail, settled, trail, tokenizer),
        takes_prefill=answered is not None and not any(m.is_open(answered) for m in thoughts.KNOWN_MARKS),
        needs_prefill=settled != generation.rstrip(" "),
    )


def _thinking(
    rendered: Rendered, tail: Tokens, answer: str, trail: str, tokenizer: BaseTokenizer
) -> Thinking | None:
    plain = rendered[PLAIN[0]]
    tokens = rendered.get(THINKING, plain)
    # A template that has a switch has a thinking mode, even if it leaves the marks to the model.
    usable = [marks for marks in thoughts.KNOWN_MARKS if tokens != plain and _has_marks(tokenizer, marks)]
    found = thoughts.around_thought(answer, tokenizer.decode(tokens).rpartition(MESSAGES[0])[2], usable)
    if found is None:
        return None
    before, closer, after = found
    opening = _edit(tail, before, tokenizer)
    if before.startswith(trail):
        opening = _split_tail(opening, tokenizer)[1] if trail else opening
    return Thinking(
        head=_split_head(tokens, tokenizer)[0],
        tail=opening,
        closing=tokenizer.encode_template(closer + after),
        closer_text=closer if tokenizer.control_id(closer) is None else None,
        ending=next((marks.before_closer for marks in thoughts.KNOWN_MARKS if marks.closer == closer), ""),
    )


def _split_head(tokens: Tokens, tokenizer: BaseTokenizer) -> tuple[Tokens, str]:
    """What precedes the first probe message: tokens up to a control token or a line's end, and then text."""
    before = tokenizer.decode(tokens).rpartition(MESSAGES[0])[0]
    for end in range(len(tokens), 0, -1):
        text = tokenizer.decode(tokens[:end])
        if before.startswith(text) and (tokenizer.is_control(tokens[end - 1]) or text.endswith("\n")):
            return tokens[:end], before[len(text) :]
    return (), before


def _split_tail(tail: Tokens, tokenizer: BaseTokenizer) -> tuple[str, Tokens]:
    """The text that directly follows the message, and the tokens after that."""
    if any(map(tokenizer.is_control, tail)):
        trail = tuple(takewhile(lambda token: not tokenizer.is_control(token), tail))
    else:
        trail = tuple(takewhile(lambda token: tokenizer.decode((token,)).isspace(), tail))
    return tokenizer.decode(trail), tail[len(trail) :]


def _with_pinned_dates(tokens: Tokens, tokenizer: BaseTokenizer, today: date) -> Tokens:
    return _edit(tokens, pin_dates(tokenizer.decode(tokens), today), tokenizer)


def _edit(tokens: Tokens, text: str, tokenizer: BaseTokenizer) -> Tokens:
    """Tokens for `text`, which is an edit of theirs. The backend's own are kept as far as they can be."""
    if text == tokenizer.decode(tokens):
        return tokens
    for end in range(len(tokens), 0, -1):
        if tokenizer.is_control(tokens[end - 1]) and text.startswith(kept := tokenizer.decode(tokens[:end])):
            return tokens[:end] + tokenizer.encode_template(text[len(kept) :])
    return tokenizer.encode_template(text)


def _has_marks(tokenizer: BaseTokenizer, marks: thoughts.Marks) -> bool:
    return None not in (tokenizer.control_id(marks.opener), tokenizer.control_id(marks.closer))


def _common_start(first: Sequence[int], second: Sequence[int]) -> Tokens:
    return tuple(
        one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    )
