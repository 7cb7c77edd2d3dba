"""A forward's tree as flat lists. Python's work here is for each node, and not for each token."""

from gateway.engines.embedded.forward_batch import ForwardBatch
from gateway.engines.embedded.prefix_tree import Node


class Layout:
    """Queries are the tokens to compute, and columns all that they attend to, themselves included.

    Columns are numbered depth first, so a column's descendants are those from it up to its stop.
    A query therefore sees column `c` if `c <= viewpoint < stops[c]`.
    """

    def __init__(self, batch: ForwardBatch) -> None:
        # For each query.
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.written_slots: list[int] = []
        # Its own column or, in a canvas, the canvas's last.
        self.viewpoints: list[int] = []
        # For each column.
        self.slots: list[int] = []
        self.stops: list[int] = []
        self.column_positions: list[int] = []

        new = set(batch.new)
        first_query = {}
        for node, span in sorted(_spans(batch.nodes).items(), key=lambda pair: pair[1].start):
            length = len(node.tokens)
            self.slots += node.slots
            self.stops += [span.stop] * length
            self.column_positions += range(node.depth - length, node.depth)
            canvas = node not in new and batch.is_canvas(node)
            if queries := length if canvas or node in new else int(node in batch.repeated):
                end = span.start + length
                first_query[node] = len(self.tokens)
                self.tokens += node.tokens[-queries:]
                self.positions += range(node.depth - queries, node.depth)
                self.written_slots += node.slots[-queries:]
                self.viewpoints += [end - 1] * queries if canvas else range(end - queries, end)

        # For each of the batch's reads, the queries that it wants scored.
        self.places = [
            [first_query[node] + slot for slot in sequence.canvas.slots]
            if sequence.canvas
            else [first_query[node] + (len(node.tokens) - 1 if node in new else 0)]
            for sequence, (_, node) in batch.reads.items()
        ]


def _spans(parents_first: list[Node]) -> dict[Node, range]:
    """A node's range starts at its first token's column, and covers its descendants."""
    sizes = {node: len(node.tokens) for node in parents_first}
    for node in reversed(parents_first):
        if node.parent in sizes:
            sizes[node.parent] += sizes[node]
    found: dict[Node, range] = {}
    unused: dict[Node | None, int] = {}
    for node in parents_first:
        start = unused.get(node.parent, 0)
        found[node] = range(start, start + sizes[node])
        unused[node.parent] = start + sizes[node]
        unused[node] = start + len(node.tokens)
    return found
