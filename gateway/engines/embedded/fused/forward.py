"""Runs a tree through the fused decoder. On a GPU, a forward is one replay of a CUDA graph."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from gateway.engines.embedded.forward_batch import MOST_ROWS
from gateway.engines.embedded.fused.decoder import Decoder
from gateway.engines.embedded.fused.inputs import Inputs
from gateway.engines.embedded.fused.kernels import Kernels
from gateway.engines.embedded.layout import Layout
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.pool import Pool

_LEAST_ROWS = 8
# Several models may start at once, and torch allows one capture at a time.
_CAPTURING = threading.Lock()


class FusedForward:
    """Without a GPU it does the same in plain torch, which is slow and serves to test it."""

    asynchronous = True

    def __init__(self, network: Network, batch_tokens: int) -> None:
        """Compiles and records all that it will ever run."""
        self._network = network
        self._decoder = decoder = Decoder(network)
        self.batch_tokens = batch_tokens
        most = max(batch_tokens, network.canvas_width)
        # A forward is padded to the next of these.
        self.sizes = [*range(16, min(512, most), 16), *range(512, most, 32), most]
        self._inputs = Inputs(network, most, len(decoder.layers))
        self._hidden = decoder.head.weight.new_zeros(most, network.config.hidden_size)
        self._no_tokens = [self._hidden.new_empty(0, decoder.heads.keys, decoder.heads.size)] * 2
        kernels = _kernels_for(network.device)(self._inputs, decoder.heads)
        self._steps: list[Callable[[], None]] = [
            partial(decoder.run, kernels, self._inputs, self._hidden[:size]) for size in self.sizes
        ]
        if network.device.type == "cuda":
            self._steps = _as_graphs(self._steps)
            # CUDA loads each kernel when it is first used.
            for rows in {_padded_rows(rows) for rows in range(1, MOST_ROWS + network.canvas_width + 1)}:
                network.score(self._logprobs([0] * rows), [(0, (0,))])

    def run(self, layout: Layout, rows: Sequence[int], pool: Pool, wanted: Callable[[], bool]) -> Tensor:
        self._network.require_known(layout.tokens)
        layers = range(len(self._decoder.layers))
        self._inputs.load(layout, [part for layer in layers for part in pool.layer(layer, self._no_tokens)])
        self._steps[bisect_left(self.sizes, len(layout.tokens))]()
        return self._logprobs(rows)

    def _logprobs(self, rows: Sequence[int]) -> Tensor:
        padded = self._network.indices([*rows] + [rows[0]] * (_padded_rows(len(rows)) - len(rows)))
        return self._network.logprobs(self._decoder.head(self._hidden.index_select(0, padded)))


def _padded_rows(rows: int) -> int:
    return max(_LEAST_ROWS, 1 << (rows - 1).bit_length())


def _kernels_for(device: torch.device) -> type[Kernels]:
    if device.type != "cuda":
        return Kernels
    try:
        from gateway.engines.embedded.fused.triton_kernels import TritonKernels
    except ImportError:
        raise NotImplementedError("Triton is not installed") from None
    return TritonKernels


def _as_graphs(smallest_first: Sequence[Callable[[], None]]) -> list[Callable[[], None]]:
    graphs: list[torch.cuda.CUDAGraph] = []
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with _CAPTURING, torch.cuda.stream(stream):
        # The largest first, so that the others fit in its memory.
        for step in reversed(smallest_first):
            # Compiling, and a library's set-up, can't happen during a capture.
            step()
            stream.synchronize()
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(graphs[0].pool() if graphs else None, capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
            # Its first replay also uploads it.
            graph.replay()
            graphs.append(graph)
        stream.synchronize()
    return [graph.replay for graph in reversed(graphs)]
