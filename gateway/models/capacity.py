"""What a model can take of a state, and what one reading of it costs."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from gateway.core.decision import Decision, Question
from gateway.core.model_info import ModelInfo
from gateway.core.state.windows import USUAL_CHARACTERS_A_TOKEN

# For the prompt's own phrases, and the start of the answer.
_MARGIN_TOKENS = 96
_TOKENS_AN_OPTION = 6
# A list that is too long for one prompt is read in groups, so it never takes all of the context.
_LEAST_SHARE = 1 / 4


def _estimate_tokens(text: str) -> int:
    return -(-len(text.encode(errors="surrogatepass")) // USUAL_CHARACTERS_A_TOKEN)


class Capacity(NamedTuple):
    """The defaults are for where the gateway has no tokenizer."""

    # The most that the questions take, for one state. Each counts as one at least.
    reads: int
    count_tokens: Callable[[str], int] = _estimate_tokens
    # The tokens that the model takes, and about how many of them the questions leave for a state.
    context: int | None = None
    room: int | None = None
    # Where counting must run, if anywhere.
    threads: Executor | None = None


def capacity_of(model: ModelInfo, decision: Decision, reads: int) -> Capacity:
    """It may wait for the backend's tokenizer."""

    def count_tokens(text: str) -> int:
        return model.tokenizer.exceeds(text, model.context_limit) or len(model.tokenizer.encode(text))

    questions = [item.question for item in decision.items]
    if not (decision.joint or decision.sequential or any(item.depends_on for item in decision.items)):
        questions = [max(questions, key=lambda question: len(_words_of([question])))]
    template = model.chat_template
    taken = (
        count_tokens(template.lead + (decision.context or "") + _words_of(questions) + template.trail)
        + len(template.head + template.tail)
        + _TOKENS_AN_OPTION * sum(len(question.options) for question in questions)
        + (model.canvas.width if model.canvas else 0)
        + decision.think
        + _MARGIN_TOKENS
    )
    room = max(model.context_limit - taken, int(_LEAST_SHARE * model.context_limit))
    return Capacity(
        max(reads, len(decision.items)), count_tokens, model.context_limit, room, model.planning_threads
    )


def least_of(capacities: Sequence[Capacity]) -> Capacity:
    """For models that must all take the same windows."""
    smallest = min(capacities, key=lambda one: (one.room is None, one.room))
    return smallest._replace(reads=max(one.reads for one in capacities))


def _words_of(questions: Sequence[Question]) -> str:
    """Some layouts state a question both before and after the state."""
    return "\n".join(
        text or ""
        for question in questions
        for text in (
            *[question.instructions] * 2,
            *(word for option in question.options for word in (option.name, option.description)),
        )
    )
