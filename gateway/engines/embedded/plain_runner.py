"""One ordinary forward for each read. Slower than the tree, but right for any architecture."""

from collections.abc import Sequence

import torch

from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.scheduling import passing


class PlainRunner:
    capacity = 0

    def __init__(self, network: Network) -> None:
        self._network = network
        # Tokens computed for jobs that passed the oldest, less those computed for the oldest meanwhile.
        self._lead = 0

    def choose(self, jobs: Sequence[Job]) -> Sequence[Job]:
        short = passing(jobs)
        if not short:
            self._lead = 0
            return jobs[:1]
        job, sign = (short[0], 1) if self._lead <= 0 else (jobs[0], -1)
        self._lead += sign * len(_next_tokens(job))
        return [job]

    @torch.inference_mode()
    def advance(self, jobs: Sequence[Job], room: int) -> None:
        (job,) = jobs
        sequence = next(iter(job.pending))
        tokens = _next_tokens(job)
        if sequence.canvas is None:
            logprobs, sequence.memory = self._network.forward(
                tokens, [len(tokens) - 1], sequence.memory, use_cache=sequence.budget is not None
            )
        else:
            logprobs = self._network.forward_canvas(tokens, sequence.canvas)
        wanted = [(row, sequence.candidates) for row in range(len(logprobs))]
        job.accept(sequence, self._network.score(logprobs, wanted).rows())

    def trim(self) -> None:
        pass


def _next_tokens(job: Job) -> Sequence[int]:
    sequence = next(iter(job.pending))
    return sequence.tokens if sequence.memory is None else sequence.written[-1:]
