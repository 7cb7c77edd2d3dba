"""Reads the options' own names: one next-token read at each fork of their trie."""

from collections.abc import Sequence

from gateway.core.decision import Estimate, PromptContext, Task
from gateway.core.flow import Flow
from gateway.core.prompt_builder import PromptBuilder
from gateway.core.reads import Chat, Read, TokenSegments
from gateway.core.scoring import normalise, shares
from gateway.core.trie import Fork

# No probability moves by more than this for the branches that are left unread.
PRUNING_TOLERANCE = 0.001

Branch = tuple[Fork, float]


def read_name(builder: PromptBuilder, prompt_context: PromptContext, task: Task) -> Flow[list[Estimate]]:
    suffix = builder.model.suffix
    trie = builder.compiler.trie(task.question, task.scoring.variants)
    assert trie is not None
    compiled = builder.compiler.by_name(task.question, task.scoring.layout)
    prompt, thought = yield from builder.prompt(prompt_context, compiled, room=trie.depth + len(suffix) + 1)
    prefills = builder.compiler.prefills(task.question, task.scoring) if prompt_context.media else None

    def up_to(fork: Fork) -> TokenSegments | Chat:
        if not isinstance(prompt, Chat):
            return (*prompt, fork.path, suffix)
        assert prefills is not None
        return Chat(prompt.media, prompt.text, *prefills[fork.path])

    root = trie.forks[0]
    prune = not task.exact and len(trie.forks) > builder.model.one_round_forks
    due: Sequence[Fork] = [root] if prune else trie.forks
    splits: dict[Fork, Sequence[float]] = {}
    while due:
        batch = [Read(up_to(fork), fork.tokens, None, prompt_context.blank) for fork in due]
        for fork, read, reading in zip(due, batch, (yield batch), strict=True):
            splits[fork], mass = shares(reading.rows[0], fork.tokens)
            if fork is root:
                first, top, label_mass = read, reading.rows[0].top, mass if reading.normalised else None
        masses, unread = _descend(root, splits, len(task.question.options))
        due = _worth_reading(unread, masses, task.weights() if task.weights else None) if unread else ()

    for fork, mass in unread:
        for option in fork.options:
            masses[option] += mass / len(fork.options)
    is_label = None if top is None else top in root.tokens
    return [Estimate(normalise(masses), label_mass, "name", first, argmax_is_label=is_label, thought=thought)]


def _descend(root: Fork, splits: dict[Fork, Sequence[float]], count: int) -> tuple[list[float], list[Branch]]:
    """The probability that has reached each option, and that which waits at unread forks."""
    masses = [0.0] * count
    unread: list[Branch] = []
    stack: list[Branch] = [(root, 1.0)]
    while stack:
        fork, mass = stack.pop()
        if fork not in splits:
            unread.append((fork, mass))
            continue
        for child, share in zip(fork.children, splits[fork], strict=True):
            if isinstance(child, Fork):
                stack.append((child, mass * share))
            else:
                masses[child] += mass * share
    return masses, unread


def _worth_reading(
    unread: Sequence[Branch], masses: Sequence[float], weights: Sequence[float] | None
) -> list[Fork]:
    """Leaves out the smallest branches, while all that they could hold stays within the tolerance."""
    scale = weights or [1.0] * len(masses)
    least_total = sum(mass * weight for mass, weight in zip(masses, scale, strict=True))
    least_total += sum(mass * min(scale[option] for option in fork.options) for fork, mass in unread)
    most = {fork: mass * max(scale[option] for option in fork.options) for fork, mass in unread}
    allowance = PRUNING_TOLERANCE * least_total
    due = []
    for fork in sorted(most, key=most.__getitem__):
        allowance -= most[fork]
        if allowance < 0:
            due.append(fork)
    return due
