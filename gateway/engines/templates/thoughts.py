"""How chat templates mark a thought. All text here is the template's, from the user's message onwards."""

import re
from typing import NamedTuple

from gateway.core.errors import ConfigurationError


class Marks(NamedTuple):
    opener: str
    closer: str
    # What the model writes after each.
    after_opener: str = ""
    after_closer: str = ""
    # An empty thought, if it is more than nothing.
    blank: str = ""
    before_closer: str = ""

    def is_open(self, text: str) -> bool:
        return self.opener in text and self.closer not in text.rpartition(self.opener)[2]


GEMMA = Marks("<|channel>", "<channel|>", "thought\n", blank="thought\n")
KNOWN_MARKS = (
    Marks("<think>", "</think>", "\n", "\n\n", blank="\n\n", before_closer="\n"),
    GEMMA,
    Marks("[THINK]", "[/THINK]"),
    Marks("<seed:think>", "</seed:think>"),
)
# gpt-oss thinks in a message of its own, and answers in the next.
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_ANALYSIS_CHANNEL = "<|channel|>analysis<|message|>"

_TAG = re.compile(r"[<\[◁][^<>\[\]\s◁▷]*(?:think|thought|reason|analysis)[^<>\[\]\s◁▷]*[>\]▷]", re.IGNORECASE)
_CLOSES = re.compile(r"/|end|stop|no_?think", re.IGNORECASE)


def answer_start(generation: str, answered: str | None) -> str:
    """The text up to where an answer begins.

    `generation` is the template's prompt with thinking off, and `answered` what it puts before a past reply.
    """
    text = generation
    if answered and answered.startswith(generation):
        more = answered[len(generation) :]
        # Some give past replies an empty thought although their model never thinks.
        if not any(marks.opener in more for marks in KNOWN_MARKS):
            text = answered
    for marks in KNOWN_MARKS:
        if marks.is_open(text):
            before = text.rpartition(marks.opener)[0]
            return before + marks.opener + marks.blank + marks.closer + marks.after_closer
    if (tags := _TAG.findall(text)) and not _CLOSES.search(tags[-1]):
        raise ConfigurationError(
            f"The model's chat template ends inside a thought ({tags[-1]}), and the gateway doesn't know how "
            "to close it, so it would read the start of a thought as the answer. Serve a model that can answer "
            "without thinking, or give it a template that closes the thought."
        )
    return text


def around_thought(answer: str, thinking: str, usable: list[Marks]) -> tuple[str, str, str] | None:
    """The text before a thought, its closer, and what follows that. None if the model has no place for one.

    `answer` comes from `answer_start`, and `thinking` is the template's prompt with thinking on. `usable` are
    the marks to fall back on if neither shows any.
    """
    if answer.endswith(_FINAL_CHANNEL):
        before = answer.removesuffix(_FINAL_CHANNEL) + _ANALYSIS_CHANNEL
        return before, "<|end|>", "<|start|>assistant" + _FINAL_CHANNEL
    shown = [marks for marks in KNOWN_MARKS if marks.closer in answer or marks.opener in thinking]
    marks = next(iter(shown or usable), None)
    if marks is None:
        return None
    if not marks.is_open(thinking):
        # Either the model opens the thought itself, or the template has no switch and closes it regardless.
        before = thinking.partition(marks.closer)[0].partition(marks.opener)[0]
        thinking = before + marks.opener + marks.after_opener
    after = answer.rpartition(marks.closer)[2] if marks.closer in answer else marks.after_closer
    return thinking, marks.closer, after
