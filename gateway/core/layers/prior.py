"""Divides out what the model answers when the state says nothing."""

from collections.abc import Sequence
from functools import partial

from gateway.core.decision import Estimate, PromptContext, Task
from gateway.core.flow import Ask, Flow, gather
from gateway.core.scoring import mean_distribution, normalise

# An option that the blank state all but rules out would otherwise win on any noise.
_LEAST_PRIOR = 1e-6


def without_prior(ask: Ask, blank_states: Sequence[str]) -> Ask:
    def divided(prompt_context: PromptContext, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        weights: list[list[float]] = []

        def learn() -> Flow[list[Estimate]]:
            exact = [task._replace(exact=True) for task in tasks]
            blanks = yield from gather(
                ask(prompt_context._replace(state=state, blank=True), exact) for state in blank_states
            )
            for task, estimates in zip(tasks, zip(*blanks, strict=True), strict=True):
                prior = mean_distribution([estimate.probabilities for estimate in estimates])
                weights.append([max(p, _LEAST_PRIOR) ** -task.scoring.prior for p in prior])
            return []

        # Blank name reads take one round and resume first, so the weights are there when pruning needs them.
        weighted = [
            task._replace(weights=partial(weights.__getitem__, index)) for index, task in enumerate(tasks)
        ]
        _, estimates = yield from gather([learn(), ask(prompt_context, weighted)])
        return [
            estimate._replace(
                probabilities=_weigh(estimate.probabilities, own),
                draws=tuple([_weigh(draw, own) for draw in estimate.draws]),
            )
            for estimate, own in zip(estimates, weights, strict=True)
        ]

    return lambda prompt_context, tasks: (divided if any(task.scoring.prior for task in tasks) else ask)(
        prompt_context, tasks
    )


def _weigh(probabilities: Sequence[float], weights: Sequence[float]) -> tuple[float, ...]:
    return normalise([p * weight for p, weight in zip(probabilities, weights, strict=True)])
