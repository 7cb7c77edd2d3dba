"""Which questions are read when, and with which others."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter

from gateway.core.decision import Item
from gateway.core.errors import InvalidRequestError, shorten


def generations_of(items: Sequence[Item]) -> list[tuple[int, ...]]:
    """The items of each generation depend only on those of earlier ones."""
    if not any(item.depends_on for item in items):
        return [tuple(range(len(items)))]
    sorter = TopologicalSorter({index: item.depends_on for index, item in enumerate(items)})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = [items[index].key for index in error.args[1]]
        route = shorten(" -> ".join(map(str, reversed(cycle))), 400)
        raise InvalidRequestError(
            ("questions", cycle[0], "depends_on"), f"these depend on each other: {route}. Remove one link."
        ) from None
    generations = []
    while sorter.is_active():
        generations.append(tuple(sorted(sorter.get_ready())))
        sorter.done(*generations[-1])
    return generations


def pack(
    members: Sequence[int], rows_of: Callable[[int, int], int | None], capacity: int, numbered_across: bool
) -> tuple[list[tuple[int, ...]], list[int]]:
    """Fills canvases in order. Returns their members, and those who can share none.

    `rows_of` takes a member and its line number.
    """
    canvases: list[list[int]] = [[]]
    apart: list[int] = []
    used = packed = 0
    for member in members:
        rows = rows_of(member, (packed if numbered_across else len(canvases[-1])) + 1)
        if rows is not None and used + rows > capacity:
            rows = rows if numbered_across else rows_of(member, 1)
            if rows is not None and rows <= capacity:
                canvases.append([])
                used = 0
        if rows is None or rows > capacity:
            apart.append(member)
            continue
        canvases[-1].append(member)
        used += rows
        packed += 1
    return [tuple(canvas) for canvas in canvases if canvas], apart
