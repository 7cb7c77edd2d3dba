"""The sizes and code paths that suit each device. They change an engine's speed, and never its scores."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Tokens in one forward. A newcomer waits for the one that is running, and larger ones gain nothing.
    cpu_batch_tokens: int = 256
    gpu_batch_tokens: int = 512
    fast_path_batch_tokens: int = 2048
    fast_path_devices: tuple[str, ...] = ("cuda",)
    # Weights widened at a time: few enough to be still in the processor's cache when they are used.
    widened_weights: int = 1 << 21


USUAL_TUNING = Tuning()
