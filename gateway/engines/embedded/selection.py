"""Picks the fastest way to run a model that gives the same scores as its ordinary forward."""

import logging
import time

import torch
from torch import Tensor

from gateway.core.errors import ConfigurationError, cause_of
from gateway.core.reads import Canvas, Read, Tokens
from gateway.engines.base import Call
from gateway.engines.embedded.fused.forward import FusedForward
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.masked_forward import MaskedForward
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.plain_runner import PlainRunner
from gateway.engines.embedded.prepacked import can_prepack, prepack, unpack
from gateway.engines.embedded.runner import Runner
from gateway.engines.embedded.tree_runner import TreeForward, TreeRunner
from gateway.engines.embedded.tuning import Tuning
from gateway.engines.embedded.widened import is_widened

logger = logging.getLogger(__name__)

# Short, because each start-up pays for them. They branch, so that a token which sees a sibling shows.
PROBE_TEXTS = ("The capital of France is", " not Rome, but", " the city of")
_COMPARED_TOKENS = 32
# In mean logprob. Half precision rounds differently whenever the shapes differ.
_TOLERANCE = {torch.float32: 2e-3, torch.float16: 0.05, torch.bfloat16: 0.25}


@torch.inference_mode()
def select_runner(
    network: Network, probe: list[Tokens], cache_bytes: int, tuning: Tuning
) -> tuple[Runner, dict[str, str]]:
    """Takes PROBE_TEXTS as tokens. Also returns what it found."""
    stem, *branches = probe
    expected = {}
    for branch in branches:
        logprobs, _ = network.forward(stem + branch, [len(stem + branch) - 1])
        expected[Read((stem, branch), _likeliest(logprobs[0]))] = logprobs
    if network.mask_token is not None:
        expected |= _canvas_reads(network, stem, branches, network.mask_token)

    def verified(forward: TreeForward) -> TreeRunner:
        tree = TreeRunner(network, forward)
        # First with fewer tokens than the probe has, so that a second forward has to use the cache.
        for batch_tokens in (sum(map(len, probe)) - 1, forward.batch_tokens):
            tree.batch_tokens = batch_tokens
            _verify(tree, network, expected)
        tree.size_cache(cache_bytes)
        return tree

    findings = {}
    if network.device.type in tuning.fast_path_devices:
        started = time.perf_counter()
        try:
            fast = verified(FusedForward(network, tuning.fast_path_batch_tokens))
            fast.allocate_cache()
            findings["fast path"] = f"on, after {time.perf_counter() - started:.0f} s of warm-up"
            return fast, findings | _tree_findings(fast)
        except Exception as error:
            # No caller's text has been seen yet, so the error's own words can be told.
            reason = str(error) if isinstance(error, NotImplementedError) else cause_of(error)
            logger.warning("The GPU's fast path is off (%s), so decisions take a few times as long.", reason)
            findings["fast path"] = f"off ({reason})"

    runner: Runner
    try:
        batch_tokens = tuning.cpu_batch_tokens if network.device.type == "cpu" else tuning.gpu_batch_tokens
        runner = tree = verified(MaskedForward(network, batch_tokens))
        findings |= _tree_findings(tree)
    except Exception as error:
        reason = str(error) if isinstance(error, NotImplementedError) else type(error).__name__
        logger.warning("This model can't share prefixes (%s), so each read takes a whole forward.", reason)
        runner = PlainRunner(network)
        findings |= {"forward": f"plain, one for each read ({reason})", "prefix cache": "none"}

    findings["linear layers"] = "torch"
    if is_widened(network.module):
        findings["linear layers"] = "kept in 16 bits and widened as they are used, since memory is short"
    elif can_prepack(network.device, network.dtype):
        try:
            prepack(network.module)
            _verify(runner, network, expected)
            findings["linear layers"] = "oneDNN, prepacked"
        except Exception:
            # These operators are private to torch, and some models reach into their layers' weights.
            unpack(network.module)
    if isinstance(runner, TreeRunner):
        runner.clear()
        if is_widened(network.module):
            # Growing by steps would leave the smaller copies with the allocator.
            runner.allocate_cache()
    return runner, findings


def _tree_findings(runner: TreeRunner) -> dict[str, str]:
    return {"forward": "tree", "prefix cache": f"{runner.capacity} tokens"}


def _canvas_reads(network: Network, stem: Tokens, branches: list[Tokens], mask: int) -> dict[Read, Tensor]:
    """Canvases that differ only after their first slot, on a prompt that other reads continue."""
    expected = {}
    for end in (branches[0][-1], mask):
        canvas = Canvas((mask, *branches[1], mask, end), (0, len(branches[1]) + 1))
        logprobs = network.forward_canvas(stem, canvas)
        expected[Read((stem,), _likeliest(logprobs[0]), canvas)] = logprobs
    # Every runner relies on the attention mask, so agreement between them can't show that it is ignored.
    if torch.equal(*(logprobs[0] for logprobs in expected.values())):
        raise ConfigurationError(
            "A canvas's slots don't see its later tokens with this version of transformers. "
            "Install another, or pass --backend nemotron-ar."
        )
    return expected


def _likeliest(logprobs: Tensor) -> Tokens:
    return tuple(logprobs.topk(min(_COMPARED_TOKENS, len(logprobs))).indices.tolist())


def _verify(runner: Runner, network: Network, expected: dict[Read, Tensor]) -> None:
    longest = sum(len(piece) for read in expected for piece in read.prompt)
    job = Job(list(expected), Call(), frozenset(), longest)
    while job.pending:
        runner.advance([job], longest)
    for (read, logprobs), reading in zip(expected.items(), job.future.result(), strict=True):
        errors = [
            abs(row.scores[token] - float(right[token]))
            for row, right in zip(reading.rows, logprobs, strict=True)
            for token in read.candidates
        ]
        if not sum(errors) / len(errors) <= _TOLERANCE[network.dtype]:
            raise NotImplementedError("its scores change when prompts are packed together")
