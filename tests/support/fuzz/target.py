"""The gateways that are fuzzed, and for how long."""

import contextlib
import os

from tests.support.serving import served
from tests.support.standin import StandIn
from tests.support.standin.rules import Refusal

# A longer run: FUZZ_SCALE=20 FUZZ_SEED=2 pytest tests/http/test_fuzz_*.py
SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "1"))

TARGETS = {
    "ar": ("ar", {"media": ("image", "audio")}),
    "gemma": ("gemma", {"media": ("image",)}),
    "nemotron-compat": ("nemotron", {"compat": "vllm-example"}),
}


class Validating(StandIn):
    """vLLM answers 400 to a malformed raw chat, where the plain stand-in would crash.

    No fault is hidden by this: when the gateway wrote the body itself, it turns a 400 into a 502.
    """

    async def _answer(self, request, body, fault):
        try:
            return await super()._answer(request, body, fault)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            raise Refusal("1 validation error") from None


@contextlib.contextmanager
def target(name):
    mode, settings = TARGETS[name]
    # Few reads, so that no one case takes long.
    with (
        Validating(mode, record=False) as backend,
        served(upstream=backend.url, max_reads=128, **settings) as client,
    ):
        yield client
