"""Runs many prompts in one forward, as a tree in which each token attends to its ancestors."""

import inspect
from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import Tensor

from gateway.engines.embedded.forward_batch import Block, ForwardBatch
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.pool import AbandonedError, Pool, PoolView
from gateway.engines.embedded.prefix_tree import Node, PrefixTree, spans, with_ancestors

# A CPU is at full speed well below this, and a newcomer waits for the forward that is running.
_CPU_BATCH_TOKENS = 256
_GPU_BATCH_TOKENS = 512
# A node's Python objects, which on a very small model outweigh its keys and values.
_NODE_BYTES = 512


class TreeRunner:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._windows = _windows(network)
        self.batch_tokens = _CPU_BATCH_TOKENS if network.device.type == "cpu" else _GPU_BATCH_TOKENS
        self.capacity = 0
        self.tree = PrefixTree()
        self.pool = Pool()

    def size_cache(self, limit_bytes: int) -> None:
        """Call it after a forward, which shows what a token takes."""
        self.capacity = limit_bytes // (self.pool.bytes_per_token + _NODE_BYTES)
        self.clear()

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        return jobs

    @torch.inference_mode()
    def advance(self, jobs: Sequence[Job], room: int) -> None:
        try:
            self._advance(jobs, room)
        except Exception:
            # A NaN spreads through masked attention, so no entry that the forward wrote can be trusted.
            self.clear()
            raise

    @torch.inference_mode()
    def trim(self) -> None:
        if self.pool.slots > self.capacity:
            self.pool.keep(self.tree.compact(self.capacity))

    def _advance(self, jobs: Sequence[Job], room: int) -> None:
        batch = ForwardBatch(self.tree, jobs, self.batch_tokens, room)
        queries, blocks = list(batch.queries), list(batch.blocks)
        self.tree.settle([*batch.held, *(block.after for block in blocks), *queries], self.capacity)
        self.pool.reserve(self.tree.extent, self.capacity)
        places = batch.places()
        # With nothing to read yet, one row is still scored: a NaN must show before it is cached.
        scored = list(dict.fromkeys(chain.from_iterable(places))) or [len(queries) - 1]
        try:
            logprobs = self._forward(
                queries, blocks, scored, lambda: not all(job.future.done() for job in jobs)
            )
        except AbandonedError:
            self.tree.remove(node for node in reversed(queries) if batch.queries[node])
            return
        row_of = {place: row for row, place in enumerate(scored)}
        reads = list(zip(batch.reads, places, strict=True))
        wanted = [(row_of[place], sequence.candidates) for (_, sequence, _), own in reads for place in own]
        rows = iter(self._network.score(logprobs, wanted))
        for (job, sequence, _), own in reads:
            job.accept(sequence, [next(rows) for _ in own])

    def _forward(
        self, queries: list[Node], blocks: list[Block], scored: list[int], wanted: Callable[[], bool]
    ) -> Tensor:
        indices = self._network.indices
        columns = with_ancestors([*queries, *(block.after for block in blocks)])
        write, read = (indices([node.slot for node in nodes]) for nodes in (queries, columns))
        tokens, positions = [node.token for node in queries], [node.depth - 1 for node in queries]
        for after, canvas in blocks:
            tokens += canvas
            positions += range(after.depth, after.depth + len(canvas))
        return self._network.forward(
            tokens,
            scored,
            PoolView(self.pool, write, read, wanted),
            position_ids=indices(positions)[None],
            attention_mask=self._masks(queries, blocks, columns),
        )[0]

    def _masks(
        self, queries: list[Node], blocks: list[Block], columns: list[Node]
    ) -> Tensor | dict[str, Tensor]:
        indices = self._network.indices
        span = spans(columns)
        # Of the tree, a canvas sees what its prompt's last token sees.
        viewers = [*queries, *(block.after for block in blocks for _ in block.tokens)]
        own = indices([span[node].start for node in viewers])[:, None]
        starts = indices([span[node].start for node in columns])
        stops = indices([span[node].stop for node in columns])
        ancestors = (starts <= own) & (own < stops)
        masks = {}
        for layer_type, window in self._windows.items():
            visible = ancestors
            if window is not None:
                horizon = indices([node.depth - window for node in viewers])[:, None]
                visible = ancestors & (indices([node.depth for node in columns]) > horizon)
            if blocks:
                visible = torch.cat((visible, self._same_canvas(len(queries), blocks)), 1)
            masks[layer_type] = self._network.attention_mask(visible)
        return masks if len(masks) > 1 else next(iter(masks.values()))

    def _same_canvas(self, queries: int, blocks: list[Block]) -> Tensor:
        """A row for each token of the forward, and a column for each canvas token."""
        numbers = [number for number, block in enumerate(blocks) for _ in block.tokens]
        owners = self._network.indices([-1] * queries + numbers)
        return owners[:, None] == owners[queries:]

    def clear(self) -> None:
        self.tree.clear()
        self.pool.keep([])


def _windows(network: Network) -> dict[str, int | None]:
    """How far back each type of layer sees. Raises NotImplementedError for what a mask can't express."""
    config = network.config
    # A window in config.json means nothing to an architecture that doesn't declare one.
    declared = "sliding_window" in inspect.signature(type(config)).parameters
    known = {"full_attention": None, "sliding_attention": (declared and config.sliding_window) or None}
    used = getattr(config, "layer_types", None) or ["sliding_attention"]
    if unknown := sorted(set(used) - set(known)):
        raise NotImplementedError(f"it has {' and '.join(unknown)} layers")
    # Older implementations may add masks of their own, too wide for a short check to notice.
    if not network.module.is_backend_compatible():
        raise NotImplementedError("it has attention code of its own")
    return {layer_type: known[layer_type] for layer_type in used}
