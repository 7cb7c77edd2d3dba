"""Runs many prompts in one forward, as a tree in which each token attends to its ancestors."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from gateway.engines.embedded.forward_batch import ForwardBatch
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.layout import Layout
from gateway.engines.embedded.network import Network, Scores
from gateway.engines.embedded.pool import Pool
from gateway.engines.embedded.prefix_tree import PrefixTree

# The most that a token's Python objects take, which on a very small model outweighs its keys and values.
_NODE_BYTES = 512


class AbandonedError(Exception):
    """Nobody waits for this forward any more."""


class TreeForward(Protocol):
    batch_tokens: int
    # `run` only queues the work, so the next forward can be prepared meanwhile.
    asynchronous: bool

    def run(self, layout: Layout, rows: Sequence[int], pool: Pool, wanted: Callable[[], bool]) -> Tensor:
        """Stores the queries' keys and values, and gives logprobs that start with those of `rows`.

        A NaN in any query must show in them. It may raise AbandonedError once it is no longer `wanted`.
        """


class _Started(NamedTuple):
    jobs: Sequence[Job]
    batch: ForwardBatch
    scores: Scores

    def finish(self) -> None:
        rows = iter(self.scores.rows())
        for sequence, (job, _) in self.batch.reads.items():
            job.accept(sequence, [next(rows) for _ in range(sequence.rows)])


class TreeRunner:
    def __init__(self, network: Network, forward: TreeForward) -> None:
        self._network = network
        self._forward = forward
        self._running: _Started | None = None
        self.batch_tokens = forward.batch_tokens
        self.capacity = 0
        self.tree = PrefixTree()
        self.pool = Pool()

    def size_cache(self, limit_bytes: int) -> None:
        """Call it after a forward, which shows what a token takes."""
        self.capacity = limit_bytes // (self.pool.bytes_per_token + _NODE_BYTES)
        self.tree.clear()
        self.trim()

    def allocate_cache(self) -> None:
        """All of it at once, so that it needn't be copied as it grows."""
        self.pool.reserve(self.capacity, self.capacity)

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        return jobs

    @torch.inference_mode()
    def advance(self, jobs: Sequence[Job], room: int) -> None:
        earlier, self._running = self._running, None
        try:
            started = self._start(jobs, room, earlier)
            if earlier:
                earlier.finish()
            # With more work in sight, the next forward is queued behind this one, and the GPU never waits.
            if started and started.batch.full and self._forward.asynchronous and not jobs[0].suspect:
                self._running = started
            elif started:
                started.finish()
        except Exception:
            # A NaN spreads through masked attention, so no entry that the forward wrote can be trusted.
            self.clear()
            if not earlier:
                raise
            # Either forward may be at fault.
            for job in (*earlier.jobs, *jobs):
                job.suspect = True

    @torch.inference_mode()
    def trim(self) -> None:
        if self.pool.slots > self.capacity:
            self.pool.keep(self.tree.compact(self.capacity))

    def clear(self) -> None:
        self._running = None
        self.tree.clear()
        self.pool.keep([])

    def _start(self, jobs: Sequence[Job], room: int, earlier: _Started | None) -> _Started | None:
        batch = ForwardBatch(self.tree, jobs, self.batch_tokens, room, earlier.batch.reads if earlier else ())
        if not batch.tokens:
            return None
        batch.take_slots(self.capacity)
        self.pool.reserve(self.tree.extent, self.capacity)
        layout = Layout(batch)
        # With nothing to read yet, one row is still scored: a NaN must show before it is cached.
        scored = list(dict.fromkeys(chain.from_iterable(layout.places))) or [batch.tokens - 1]
        try:
            logprobs = self._forward.run(
                layout, scored, self.pool, lambda: not all(job.future.done() for job in jobs)
            )
        except AbandonedError:
            self.tree.remove(reversed(batch.new))
            return None
        row_of = {place: row for row, place in enumerate(scored)}
        wanted = [
            (row_of[place], sequence.candidates)
            for sequence, places in zip(batch.reads, layout.places, strict=True)
            for place in places
        ]
        return _Started(jobs, batch, self._network.score(logprobs, wanted))
