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
        task = next(iter(job.pending))
        tokens = flatten(task.rope) if task.memory is None else task.written[-1:]
        if task.canvas is None:
            logprobs, task.memory = self._network.forward(
                tokens, [len(tokens) - 1], task.memory, use_cache=task.budget is not None
            )
        else:
            logprobs = self._network.forward_canvas(tokens, task.canvas)
        wanted = [(row, task.candidates) for row in range(len(logprobs))]
        job.accept(task, self._network.score(logprobs, wanted))

    def trim(self) -> None:
        pass
