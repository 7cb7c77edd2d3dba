"""Chooses the tokens of the next forward: an even share for each job, and each prefix once."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from gateway.core.reads import Tokens, TokenSegments, flatten
from gateway.engines.embedded.jobs import Job, SequenceState
from gateway.engines.embedded.prefix_tree import Node, PrefixTree


class Block(NamedTuple):
    """A canvas after its prompt. Its keys and values have seen later tokens, so it stays out of the tree."""

    after: Node
    tokens: Tokens


class ForwardBatch:
    def __init__(self, tree: PrefixTree, jobs: Sequence[Job], size: int, room: int) -> None:
        self._tree = tree
        # The tokens to compute. True for a new one, False for a cached one that is run again for its scores.
        self.queries: dict[Node, bool] = {}
        # These follow the queries in the forward. For each, how many canvas tokens come before it.
        self.blocks: dict[Block, int] = {}
        self._canvas_tokens = 0
        # The tasks that get scores, each with its prompt's last token.
        self.reads: list[tuple[Job, SequenceState, Node]] = []
        # Where unfinished work stands. Evicting these paths would undo it.
        self.held: list[Node] = []
        turns = [self._advance(job, room) for job in jobs]
        while turns and len(self) < size:
            turns = [turn for turn in turns if len(self) < size and next(turn, False)]
        self.held += [job.latest.node for job in jobs if job.latest and job.latest.node]

    def __len__(self) -> int:
        return len(self.queries) + self._canvas_tokens

    def places(self) -> list[list[int]]:
        """For each read, where in the forward its rows are."""
        place = {node: index for index, node in enumerate(self.queries)}
        return [
            [place[node]]
            if sequence.canvas is None
            else [
                len(place) + self.blocks[Block(node, sequence.canvas.tokens)] + slot
                for slot in sequence.canvas.slots
            ]
            for _, sequence, node in self.reads
        ]

    def _advance(self, job: Job, room: int) -> Iterator[bool]:
        """Yields after each token that it adds."""
        parallel_writes = job.parallel_writes(room)
        for sequence in job.pending:
            if sequence.budget is not None:
                if not parallel_writes:
                    continue
                parallel_writes -= 1
            node = sequence.node = self._resume(job, sequence)
            job.latest = sequence
            tokens = flatten(sequence.segments)
            for position in range(node.depth, len(tokens)):
                child = self._tree.child(node, tokens[position], job.call.salt)
                node = sequence.node = child or self._tree.grow(node, tokens[position], job.call.salt)
                if child is None:
                    self.queries[node] = True
                    if position + 1 < len(tokens):
                        yield True
            self.reads.append((job, sequence, node))
            if sequence.canvas is None:
                self.queries.setdefault(node, False)
            elif (block := Block(node, sequence.canvas.tokens)) not in self.blocks:
                # It goes in whole, even past the batch's size, and the job then sits out as many turns.
                self.blocks[block] = self._canvas_tokens
                self._canvas_tokens += len(block.tokens)
                yield from repeat(True, len(block.tokens))
            yield True

    def _resume(self, job: Job, sequence: SequenceState) -> Node:
        """The deepest known node on the task's path, so that a long state isn't walked for every read."""
        if sequence.node is not None and sequence.node.parent is not None:
            return sequence.node
        if job.latest is None or job.latest.node is None or job.latest.node.parent is None:
            return self._tree.root
        node = job.latest.node
        shared = _shared_length(job.latest.prompt, sequence.prompt)
        while node.depth > shared and node.parent is not None:
            node = node.parent
        return node


def _shared_length(first: TokenSegments, second: TokenSegments) -> int:
    length = 0
    for one, other in zip(first, second, strict=False):
        if one is not other and one != other:
            break
        length += len(one)
    return length
