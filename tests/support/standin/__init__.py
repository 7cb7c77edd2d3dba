"""A stand-in for `vllm serve`, over real HTTP on loopback.

    with StandIn(mode="nemotron", canvas=16) as backend:    # every option: options.py
        Settings(upstream=backend.url)
        backend.calls, backend.reads                        # everything; only the inference calls
        backend.fault = "nan"                               # until set to None; the kinds: faults.py
        backend.faults = ["drop"]                           # one each for the next inference calls
        backend.delay = 0.2
        backend.stop()
        backend.start(mode="ar")                            # same port

`score(prompt, canvas, position, token)` gives the numbers that it answers with, and `scorer=` replaces it.
As a process: `python -m tests.support.standin --mode ar --port 8100`.
"""

from tests.support.standin.faults import FAULTS
from tests.support.standin.options import MODES, Options
from tests.support.standin.scores import Scorer, expected, score
from tests.support.standin.server import Recorded, StandIn
from tests.support.standin.vocabulary import MASK, tokenizer_folder

__all__ = [
    "FAULTS", "MASK", "MODES", "Options", "Recorded", "Scorer", "StandIn", "expected", "score",
    "tokenizer_folder",
]  # fmt: skip
