"""Every sentence that a model sees.

Calibration profiles are fitted to a wording, so a released version never changes: add a new one to WORDINGS.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from gateway.core.decision import NO, YES, Layout, Neighbour, Option, Question

YES_NO = ("yes", "no")
BLANK_LINE = "\n\n"
EXAMPLES_OPENER, EXAMPLES_CLOSER = "Similar cases, with their answers:", "Now this case:"
# More names than this, with no descriptions, go on one line.
_MOST_BARE_LINES = 20


class Parts(NamedTuple):
    """The text before and after the state in the user's turn, and the start of the model's reply."""

    before: str
    after: str
    opener: str = ""


class PromptTemplates:
    """Version 1. Its pieces are tokenized apart, so at their seams the tokens are not the usual ones."""

    whole_text = False
    blank_states = ("",)
    name_closers = ('"', '".', '",')
    label_prefill = "Answer:"
    thought_opener = "Let me think it through."
    thought_closer = "\n\nMy final answer:\n"
    thought_request = "\n\nDo not answer yet. First think it through."

    def context(self, text: str) -> str:
        return f"{text}\n\n"

    def around_state(self, state: str) -> tuple[str, str]:
        """JSON shows by itself where it ends."""
        return ("", "") if state[:1] + state[-1:] in ("{}", "[]") else ('Text: "', '"')

    def earlier(self, answers: Sequence[tuple[Question, int]]) -> str:
        lines = (
            f"- {_indent(self._ask(question))} Answer: {_indent(question.options[picked].name)}"
            for question, picked in answers
        )
        return "\n\nAlready answered:\n" + "\n".join(lines)

    def examples(self, nearest_first: Sequence[Neighbour]) -> str:
        """The nearest stands last, where a model heeds it most."""
        shown = (
            f"{_indent(one.text).join(self.around_state(one.text))}\nAnswer: {_indent(one.answer)}"
            for one in reversed(nearest_first)
        )
        return BLANK_LINE.join([EXAMPLES_OPENER, *shown, EXAMPLES_CLOSER, ""])

    def notes(self, thought: str) -> str:
        return f"\n\nYour notes:\n{thought}"

    def spell(self, name: str) -> str:
        """A name as it stands between quotes."""
        return json.dumps(name, ensure_ascii=False)[1:-1]

    def spellings(self, name: str) -> list[str]:
        """The name as listed, then other ways in which a model may write it."""
        listed = self.spell(name)
        return list(dict.fromkeys([listed, listed[:1].swapcase() + listed[1:]]))

    def by_name(self, question: Question, layout: Layout) -> Parts:
        names = [self.spell(option.name) for option in question.options]
        pairs = list(zip(names, question.options, strict=True))
        request = ""
        if len(names) > _MOST_BARE_LINES and not any(one.description or "," in name for name, one in pairs):
            listing, request = ", ".join(names), " Reply with the name of one option from the list."
        elif layout == "options_first" and any(option.description for option in question.options):
            # The name comes last, so that it follows its meaning as it will in the reply.
            listing = "\n".join(
                f'- {_indent(one.description)}: "{name}"' if one.description else f'- "{name}"'
                for name, one in pairs
            )
        else:
            listing = "\n".join(f"- {name}{_meaning(option)}" for name, option in pairs)
        return self._lay_out(question, layout, f"Options:\n{listing}", request, 'The best option is "')

    def by_label(self, question: Question, layout: Layout, labels: Sequence[str]) -> Parts:
        if tuple(labels) == YES_NO:
            request = " Answer yes or no."
        else:
            request = f" Answer with the {'number' if labels[0].isdigit() else 'label'} of one option only."
        return self._lay_out(question, layout, self._listing(question, labels), request, "")

    def jointly(self, questions: Sequence[tuple[Question, Sequence[str]]]) -> Parts:
        blocks = []
        for number, (question, labels) in enumerate(questions, 1):
            hint = " (yes or no)" if tuple(labels) == YES_NO else ""
            heading = f"Question {number}: {self._ask(question)}{hint}"
            blocks.append(_lines(heading, self._listing(question, labels)))
        request = "Answer each question on its own line: its number, a colon, and one label."
        return Parts("", "\n\n" + "\n\n".join([*blocks, request]))

    def answer_line(self, number: int, label: str, *, spaced: bool = True) -> str:
        return f"{number}:{' ' if spaced else ''}{label}"

    def _lay_out(self, question: Question, layout: Layout, listing: str, request: str, opener: str) -> Parts:
        ask = self._ask(question)
        if layout == "options_first":
            return Parts(
                f"{ask}\n\n{listing}\n\n" if listing else f"{ask}\n\n", f"\n\n{ask}{request}", opener
            )
        if not listing:
            return Parts("", f"\n\n{ask}{request}", opener)
        return Parts("", f"\n\n{ask}\n\n{listing}\n\n{request.strip()}".rstrip(), opener)

    def _ask(self, question: Question) -> str:
        return question.instructions or _UNSTATED[question.kind]

    def _listing(self, question: Question, labels: Sequence[str]) -> str:
        if tuple(labels) == YES_NO:
            sides = (question.options[YES], question.options[NO])
            return "\n".join(f"{side.name}{_meaning(side)}" for side in sides if side.description)
        return "\n".join(
            f"{label}. {_indent(option.name)}{_meaning(option)}"
            for label, option in zip(labels, question.options, strict=True)
        )


class WholeTextPromptTemplates(PromptTemplates):
    """Version 2. The same sentences, with the tokens that the whole text has.

    No paragraph starts with white space, which would share a token with the blank line before it.
    """

    whole_text = True

    def context(self, text: str) -> str:
        return super().context(text.lstrip())

    def _ask(self, question: Question) -> str:
        return super()._ask(question).strip()


PROMPT_TEMPLATES = {1: PromptTemplates(), 2: WholeTextPromptTemplates()}
NEWEST_PROMPT_VERSION = max(PROMPT_TEMPLATES)


def about_field(path: str, notes: Sequence[str], question: str) -> str:
    """The instructions for one field of a JSON schema. `notes` are its titles and descriptions."""
    return " ".join(
        [f"Field `{path}`.", *(note if note[-1] in ".?!" else f"{note}." for note in notes), question]
    )


def is_relevant(query: str, instructions: str | None) -> str:
    """Asked of each document that is reranked. QUERY stands before the document."""
    if instructions is None:
        return "Is the text relevant to the query?"
    return f'{instructions}\nIs the text relevant to the query "{query}"?'


def tag_applies(instructions: str | None, tag: Option) -> str:
    """Asked for each tag. With the instructions on a line of their own, small models say yes to every one."""
    about = (
        f"the text about {_indent(tag.name)}{f' ({_indent(tag.description)})' if tag.description else ''}?"
    )
    return f'For the question "{instructions}", is {about}' if instructions else f"Is {about}"


QUERY = "Query: {}"
FIELD_VALUE = "What is its value?"
FIELD_TRUE = "Is it true?"
FIELD_PRESENT = "Does it apply, rather than being null?"
FIELD_INCLUDES = "Should it include {}?"
FIELD_KIND = "Which kind is it?"
HAS_FIELDS = "Has the fields {}"
WHICH_TOOL = "Which tool should be called?"
NO_TOOL = Option("none", "No tool should be called")
# Stands in a text where the caller placed an image.
IMAGE_MARK = "[image {}]"

_UNSTATED = {
    "choice": "Which option fits best?",
    "score": "Which level fits best?",
    "noul": "Which answer applies?",
}


def _meaning(option: Option) -> str:
    return f": {_indent(option.description)}" if option.description else ""


def _indent(text: str) -> str:
    """So that a line break in a caller's text can't start what looks like another option."""
    return "\n    ".join(text.splitlines())


def _lines(*lines: str) -> str:
    return "\n".join(line for line in lines if line)
