"""Chooses the tokens of the next forward, with each prefix once."""

from collections.abc import Collection, Sequence

from gateway.core.reads import Tokens
from gateway.engines.embedded.jobs import Job, SequenceState
from gateway.engines.embedded.prefix_tree import Node, PrefixTree, with_ancestors
from gateway.engines.embedded.scheduling import passing

# Each scored row takes a float for every token of the vocabulary.
MOST_ROWS = 256


class ForwardBatch:
    def __init__(
        self,
        tree: PrefixTree,
        oldest_first: Sequence[Job],
        size: int,
        room: int,
        running: Collection[SequenceState] = (),
    ) -> None:
        """`running` are the sequences that an earlier forward is about to score."""
        self._tree = tree
        self._room = room
        self._running = running
        self._rows = 0
        self._grown: list[Node] = []
        self._visited: list[Node] = []
        self.tokens = 0
        # The sequences that get scores, each with the node that ends its prompt, or with its canvas.
        self.reads: dict[SequenceState, tuple[Job, Node]] = {}
        # Cached nodes whose last token is run again, for its scores.
        self.repeated: set[Node] = set()
        # A canvas's keys and values have seen later tokens, so its parent doesn't list it as a child.
        self.canvases: dict[tuple[Node | None, Tokens], Node] = {}

        if short := passing(oldest_first):
            self._add_job(oldest_first[0], size // 2)
        # Whether work was left for the next forward.
        self.full = not all(self._add_job(job, size) for job in (*short, *oldest_first))
        # All that the forward's tokens attend to, parents first.
        self.nodes = with_ancestors([*self._grown, *(node for _, node in self.reads.values())])
        # The tree's nodes that have no keys and values yet.
        self.new = [node for node in self.nodes if not node.slots and not self.is_canvas(node)]
        # Evicting the path on which a job stands would undo its work.
        self._visited += [job.latest for job in oldest_first if job.latest]

    def is_canvas(self, node: Node) -> bool:
        return self.canvases.get((node.parent, node.tokens)) is node

    def take_slots(self, capacity: int) -> None:
        canvas_tokens = sum(len(canvas.tokens) for canvas in self.canvases.values())
        self._tree.settle(self._visited, capacity - canvas_tokens)
        spare = self._tree.spare_slots(canvas_tokens)
        for canvas in self.canvases.values():
            canvas.slots = spare[-len(canvas.tokens) :]
            del spare[-len(canvas.tokens) :]

    def _add_job(self, job: Job, limit: int) -> bool:
        """False if the forward reached `limit` tokens first."""
        parallel_writes = job.parallel_writes(self._room)
        for sequence in job.pending:
            if sequence.budget is not None:
                if not parallel_writes:
                    continue
                parallel_writes -= 1
            if sequence in self.reads or sequence in self._running:
                continue
            if self.tokens >= limit or self._rows >= MOST_ROWS or not self._add(job, sequence, limit):
                return False
        return True

    def _add(self, job: Job, sequence: SequenceState, limit: int) -> bool:
        tokens = sequence.tokens
        node = self._tree.follow(tokens, job.call.salt)
        if unknown := tokens[node.depth : node.depth + limit - self.tokens]:
            node = self._tree.grow(node, unknown, job.call.salt)
            self._grown.append(node)
            self.tokens += len(unknown)
        job.latest = node
        self._visited.append(node)
        if node.depth < len(tokens):
            return False
        if canvas := sequence.canvas:
            if (node, canvas.tokens) not in self.canvases:
                # It can't be split. One that is wider than the limit has a forward to itself.
                if self.tokens and self.tokens + len(canvas.tokens) > limit:
                    return False
                self.canvases[node, canvas.tokens] = Node(node, canvas.tokens)
                self.tokens += len(canvas.tokens)
            node = self.canvases[node, canvas.tokens]
        elif node.slots and node not in self.repeated:
            self.repeated.add(node)
            self.tokens += 1
        self.reads[sequence] = job, node
        self._rows += sequence.rows
        return True
