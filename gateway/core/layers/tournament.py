"""More options than labels, or than the context has room for: scores them in groups, and then the winners."""

from collections.abc import Sequence

from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate, PromptContext, Question, ScoringConfig, Task
from gateway.core.errors import PromptTooLongError
from gateway.core.flow import Ask, Flow, gather
from gateway.core.labels import LETTERS
from gateway.core.layers.orders import reorder
from gateway.core.scoring import mean_mass, normalise

# A listing that takes more of the context than this leaves too little for the state.
_MOST_OF_CONTEXT = 0.75


def group_size(compiler: Compiler, question: Question, scoring: ScoringConfig) -> int:
    """Follows from the question alone, so that no state changes how it is read."""
    count, labels = len(question.options), len(compiler.labeller.codes)
    if count <= LETTERS:
        return count
    if scoring.method == "label" and count > labels:
        return labels
    try:
        if scoring.method == "name":
            compiled = compiler.by_name(question, scoring.layout)
        else:
            compiled = compiler.by_label(question, scoring.layout, compiler.opening_labels(question, False))
    except PromptTooLongError:
        return LETTERS
    fits = len(compiled.before) + len(compiled.after) <= _MOST_OF_CONTEXT * compiler.model.context_limit
    return count if fits else LETTERS


def group_count(task: Task) -> int:
    return -(-len(task.question.options) // task.group_size)


def in_tournament(ask: Ask) -> Ask:
    def among(prompt_context: PromptContext, task: Task, options: Sequence[int]) -> Flow[Estimate]:
        group = Task(reorder(task.question, tuple(options)), task.scoring, exact=True)
        return (yield from ask(prompt_context, [group]))[0]

    def tournament(prompt_context: PromptContext, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        (task,) = tasks
        size, count = len(task.question.options), group_count(task)
        groups = [range(size * group // count, size * (group + 1) // count) for group in range(count)]
        results = yield from gather(among(prompt_context, task, group) for group in groups)
        final = yield from among(
            prompt_context, task, [group[result.best] for group, result in zip(groups, results, strict=True)]
        )
        # Within a group, each option is weighed against the winner. The final weighs the winners.
        weights = [
            winner * probability / max(result.probabilities)
            for winner, result in zip(final.probabilities, results, strict=True)
            for probability in result.probabilities
        ]
        return [
            final._replace(
                probabilities=normalise(weights),
                label_mass=mean_mass([*results, final]),
                method=f"{final.method}+heats",
                draws=(),
            )
        ]

    return lambda prompt_context, tasks: (tournament if group_count(tasks[0]) > 1 else ask)(
        prompt_context, tasks
    )
