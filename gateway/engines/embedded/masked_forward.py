"""Runs a tree through transformers' own forward, with an attention mask that spells the tree out."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from gateway.engines.embedded.layout import Layout
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.pool import Pool
from gateway.engines.embedded.tree_runner import AbandonedError


class MaskedForward:
    asynchronous = False

    def __init__(self, network: Network, batch_tokens: int) -> None:
        self._network = network
        self._windows = attention_windows(network)
        self.batch_tokens = batch_tokens

    def run(self, layout: Layout, rows: Sequence[int], pool: Pool, wanted: Callable[[], bool]) -> Tensor:
        indices = self._network.indices
        return self._network.forward(
            layout.tokens,
            rows,
            _PoolView(pool, indices(layout.written_slots), indices(layout.slots), wanted),
            position_ids=indices(layout.positions)[None],
            attention_mask=self._masks(layout),
        )[0]

    def _masks(self, layout: Layout) -> Tensor | dict[str, Tensor]:
        indices = self._network.indices
        viewpoints = indices(layout.viewpoints)[:, None]
        ancestors = (indices(range(len(layout.stops))) <= viewpoints) & (viewpoints < indices(layout.stops))
        masks = {}
        for layer_type, window in self._windows.items():
            visible = ancestors
            if window is not None:
                horizon = indices(layout.positions)[:, None] - window
                visible = ancestors & (indices(layout.column_positions) > horizon)
            masks[layer_type] = self._network.attention_mask(visible)
        return masks if len(masks) > 1 else next(iter(masks.values()))


class _PoolView:
    """Stands in for a transformers cache. A model that asks more of it fails the start-up check."""

    is_compileable = False

    def __init__(self, pool: Pool, write: Tensor, read: Tensor, wanted: Callable[[], bool]) -> None:
        self._pool = pool
        self._write = write
        self._read = read
        self._wanted = wanted

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> list[Tensor]:
        # A forward can take many seconds on a CPU, and each layer is a chance to stop it.
        if not self._wanted():
            raise AbandonedError
        fresh = [part[0].transpose(0, 1) for part in (keys, values)]
        return [
            stored.index_copy_(0, self._write, part).index_select(0, self._read).transpose(0, 1)[None]
            for stored, part in zip(self._pool.layer(layer, fresh), fresh, strict=True)
        ]


def attention_windows(network: Network) -> dict[str, int | None]:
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
