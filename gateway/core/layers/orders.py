"""Option order: one canonical listing, and averaging over several."""

from collections.abc import Callable, Sequence

from gateway.core.decision import NAMED_KINDS, Estimate, Picked, PromptContext, Question, Task
from gateway.core.flow import Ask, Flow, gather
from gateway.core.scoring import mean_distribution, mean_mass

# For each position in a listing, the index that the option had before.
Order = tuple[int, ...]


def canonical_order(question: Question) -> Order:
    """A Choice and tags are listed by name, so the caller's order can't matter. The others' order has a meaning."""
    indices = range(len(question.options))
    if question.kind not in NAMED_KINDS:
        return tuple(indices)
    keys = [(option.name, option.description or "", option.structured) for option in question.options]
    return tuple(sorted(indices, key=keys.__getitem__))


def reorder(question: Question, order: Order) -> Question:
    return Question(question.kind, question.instructions, tuple([question.options[index] for index in order]))


def reindexed(picked: Picked, index_of: Callable[[int], int]) -> Picked:
    return index_of(picked) if isinstance(picked, int) else frozenset(map(index_of, picked))


def restore(values: Sequence[float], order: Order) -> tuple[float, ...]:
    restored = [0.0] * len(order)
    for position, index in enumerate(order):
        restored[index] = values[position]
    return tuple(restored)


def all_in_callers_order(reads: Sequence[Estimate], order: Order) -> list[Estimate]:
    """For a head's answers, which have no draws. Callers mostly list the options in this very order."""
    is_same = order == tuple(range(len(order)))
    return list(reads) if is_same else [in_callers_order(read, order) for read in reads]


def in_callers_order(read: Estimate, order: Order) -> Estimate:
    """`read` lists the options in `order`."""
    return read._replace(
        probabilities=restore(read.probabilities, order),
        draws=read.draws and tuple([restore(draw, order) for draw in read.draws]),
        tiebreak=tuple([order[place] for place in read.tiebreak]) if read.tiebreak else order,
    )


def orders_of(task: Task) -> list[Order]:
    """Evenly spaced rotations of a Choice; a Score's scale both ways. A noul has no listing to vary."""
    count = len(task.question.options)
    listed = tuple(range(count))
    if task.scoring.orders == 1 or task.question.kind == "noul":
        return [listed]
    if task.question.kind == "score":
        return [listed, listed[::-1]]
    turns = min(task.scoring.orders, count)
    shifts = (turn * count // turns for turn in range(turns))
    return [listed[shift:] + listed[:shift] for shift in shifts]


def over_orders(ask: Ask) -> Ask:
    def averaged(prompt_context: PromptContext, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        orders = [orders_of(task) for task in tasks]
        # Questions that share a canvas stay together, so one with fewer orders repeats its own.
        rounds = [[own[turn % len(own)] for own in orders] for turn in range(max(map(len, orders)))]
        results = yield from gather(
            ask(
                prompt_context,
                [
                    task._replace(question=reorder(task.question, order))
                    for task, order in zip(tasks, listings, strict=True)
                ],
            )
            for listings in rounds
        )
        return [
            estimates[0]._replace(
                probabilities=mean_distribution(
                    [
                        restore(estimate.probabilities, listings[position])
                        for estimate, listings in zip(estimates, rounds, strict=True)
                    ]
                ),
                label_mass=mean_mass(estimates),
            )
            for position, estimates in enumerate(zip(*results, strict=True))
        ]

    return lambda prompt_context, tasks: (
        averaged if any(task.scoring.orders > 1 for task in tasks) else ask
    )(prompt_context, tasks)
