"""More options than labels, or than the context has room for: heats, then a final among their winners."""

from collections.abc import Sequence

from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate, Question, Scene, Style, Task
from gateway.core.errors import PromptTooLong
from gateway.core.flow import Ask, Flow, gather
from gateway.core.labels import LETTERS
from gateway.core.layers.orders import reorder
from gateway.core.scoring import mean_mass, normalise

# A listing that takes more of the context than this leaves too little for the state.
_MOST_OF_CONTEXT = 0.75


def heat_size(compiler: Compiler, question: Question, style: Style) -> int:
    """Follows from the question alone, so that no state changes how it is read."""
    count, labels = len(question.options), len(compiler.labeller.codes)
    if count <= LETTERS:
        return count
    if style.method == "label" and count > labels:
        return labels
    try:
        if style.method == "name":
            template = compiler.by_name(question, style.layout)
        else:
            template = compiler.by_label(question, style.layout, compiler.opening_labels(question, False))
    except PromptTooLong:
        return LETTERS
    fits = len(template.before) + len(template.after) <= _MOST_OF_CONTEXT * compiler.model.context_limit
    return count if fits else LETTERS


def heat_count(task: Task) -> int:
    return -(-len(task.question.options) // task.heat_size)


def in_heats(ask: Ask) -> Ask:
    def among(scene: Scene, task: Task, options: Sequence[int]) -> Flow[Estimate]:
        heat = Task(reorder(task.question, tuple(options)), task.style, exact=True)
        return (yield from ask(scene, [heat]))[0]

    def tournament(scene: Scene, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        (task,) = tasks
        size, count = len(task.question.options), heat_count(task)
        heats = [range(size * heat // count, size * (heat + 1) // count) for heat in range(count)]
        results = yield from gather(among(scene, task, heat) for heat in heats)
        final = yield from among(
            scene, task, [heat[result.best] for heat, result in zip(heats, results, strict=True)]
        )
        # A heat gives each option's odds against its winner, and the final gives the winners' odds.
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

    return lambda scene, tasks: (tournament if heat_count(tasks[0]) > 1 else ask)(scene, tasks)
