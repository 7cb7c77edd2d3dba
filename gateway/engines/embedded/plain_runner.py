"""One ordinary forward for each read. Slower than the tree, but right for any architecture."""

from collections.abc import Sequence
from itertools import count

import torch

from gateway.core.reads import flatten
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.network import Network


class PlainRunner:
    capacity = 0

    def __init__(self, network: Network) -> None:
        self._network = network
        self._turns = count()

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        return [jobs[next(self._turns) % len(jobs)]]

    @torch.inference_mode()
    def advance(self, jobs: Sequence[Job], room: int) -> None:
        (job,) = jobs
        sequence = next(iter(job.pending))
        tokens = flatten(sequence.segments) if sequence.memory is None else sequence.written[-1:]
        if sequence.canvas is None:
            logprobs, sequence.memory = self._network.forward(
                tokens, [len(tokens) - 1], sequence.memory, use_cache=sequence.budget is not None
            )
        else:
            logprobs = self._network.forward_canvas(tokens, sequence.canvas)
        wanted = [(row, sequence.candidates) for row in range(len(logprobs))]
        job.accept(sequence, self._network.score(logprobs, wanted))

    def trim(self) -> None:
        pass
