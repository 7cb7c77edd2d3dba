"""More options than labels: heats, then a final among their winners."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.core.decision import Estimate, Scene, Task
from gateway.core.flow import Ask, Flow, gather
from gateway.core.orders import reorder
from gateway.core.scoring import mean_mass, normalise


def heat_count(task: Task, capacity: int) -> int:
    return -(-len(task.question.options) // capacity) if task.style.method == "label" else 1


def in_heats(ask: Ask, capacity: int) -> Ask:
    def among(scene: Scene, task: Task, options: Sequence[int]) -> Flow[Estimate]:
        return (yield from ask(scene, [task._replace(question=reorder(task.question, tuple(options)))]))[0]

    def tournament(scene: Scene, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        (task,) = tasks
        size, count = len(task.question.options), heat_count(task, capacity)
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
            replace(
                final,
                probabilities=normalise(weights),
                label_mass=mean_mass([*results, final]),
                method=f"{final.method}+heats",
                draws=(),
            )
        ]

    return lambda scene, tasks: (tournament if heat_count(tasks[0], capacity) > 1 else ask)(scene, tasks)
