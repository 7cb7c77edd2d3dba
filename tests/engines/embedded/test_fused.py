"""The fast path against plain forwards, in float32: with Triton and graphs on a GPU, and else in plain torch."""

import asyncio
import random
import threading
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import pytest
import torch

from gateway.config.settings import Settings
from gateway.core.errors import BackendError
from gateway.core.reads import Read, Write
from gateway.engines.base import Call
from gateway.engines.embedded import worker
from gateway.engines.embedded.engine import EmbeddedEngine
from gateway.engines.embedded.fused import forward
from gateway.engines.embedded.fused.inputs import BLOCK, Inputs
from gateway.engines.embedded.network import Scores
from gateway.engines.embedded.tuning import Tuning
from tests.engines.embedded import test_nemotron as nemotron
from tests.engines.embedded.test_engine import (
    CANDIDATES,
    VOCABULARY,
    Opener,
    alone,
    assert_plain,
    copy,
    edit,
    folders,
    plain_greedy,
    questions,
    runner_of,
    text,
)
from tests.engines.embedded.test_nemotron import folder as nemotron_folder

__all__ = ["copy", "folders", "nemotron_folder"]

BATCH = 160


@pytest.fixture
async def opened() -> AsyncIterator[Opener]:
    engines = []

    async def open_one(folder: Path, path: str = "on", batch: int = BATCH, **settings: Any) -> EmbeddedEngine:
        tuning = Tuning(fast_path_batch_tokens=batch, fast_path_devices=("cuda", "cpu"))
        defaults = {"model": str(folder), "dtype": "float32", "prefix_cache_mb": 8}
        engines.append(EmbeddedEngine(Settings(**defaults | settings), tuning))
        assert dict((await engines[-1].open()).findings)["fast path"].startswith(path)
        return engines[-1]

    yield open_one
    for engine in engines:
        await engine.close()


class Events:
    """Records each forward's size as it starts, and "wait" when its scores are awaited."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self.log: list[int | str] = []
        self.entered, self.released = threading.Event(), threading.Event()
        self.released.set()
        load, rows = Inputs.load, Scores.rows

        def loading(inputs: Inputs, layout: Any, cache: Any) -> None:
            self.log.append(len(layout.tokens))
            self.entered.set()
            assert self.released.wait(60)
            load(inputs, layout, cache)

        monkeypatch.setattr(Inputs, "load", loading)
        monkeypatch.setattr(Scores, "rows", lambda scores: self.log.append("wait") or rows(scores))

    async def queue(self, engine: EmbeddedEngine, *jobs: Any) -> list[Any]:
        """Starts the jobs while the first one's forward is held back, until `released` is set."""
        self.entered.clear()
        self.released.clear()
        tasks = [asyncio.create_task(engine.run(*jobs[0]))]
        assert await asyncio.to_thread(self.entered.wait, 60)
        tasks += [asyncio.create_task(engine.run(*job)) for job in jobs[1:]]
        await asyncio.sleep(0)
        return tasks


@torch.inference_mode()
def spoil_what_is_free(engine: EmbeddedEngine) -> None:
    """Whatever reads a slot or a row that no live token has will get a NaN."""
    runner = runner_of(engine)
    free = [*runner.tree._free, *range(runner.tree.extent, runner.pool.slots)]
    for parts in runner.pool._layers.values():
        for part in parts:
            part[free] = torch.nan
    runner._forward._hidden.fill_(torch.nan)


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("llama", {"hidden_size": 72, "num_attention_heads": 9, "num_key_value_heads": 3, "head_dim": 64}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
        ("mistral", {"sliding_window": None, "head_dim": 128}),
        ("qwen2", {"num_key_value_heads": 4}),
        ("qwen3", {}),
    ],
)
async def test_reads_and_writes_equal_plain_forwards(opened, folders, architecture, config):
    folder = folders(architecture, **config)
    engine = await opened(folder)
    state = text(1, 200)
    reads = [*questions(state, 5), Read((state,), (9,)), Read((state[:70], text(2, 3)), CANDIDATES)]
    for _ in ("cold", "cached"):
        thought, *readings = await engine.run([Write((state[:30],), 4, ()), *reads], Call())
        assert thought.written == plain_greedy(folder, state[:30], 4)
        assert_plain(folder, reads, readings)


async def test_canvases_equal_the_reference_and_none_of_its_mistakes(opened, nemotron_folder):
    engine = await opened(nemotron_folder, canvas=BATCH + 9)
    reads = [nemotron.read(nemotron.text(size % 50, size), width=32) for size in (1, 40, 245, 700)]
    reads += [nemotron.read(nemotron.text(40, 40), seed=1, width=width) for width in (2, BATCH + 9)]
    for _ in ("cold", "cached"):
        readings = await engine.run(reads, Call())
        assert nemotron.gap(nemotron_folder, reads, readings) < nemotron.TOLERANCE
    for mistake in nemotron.nemotron_reference.MISTAKES:
        assert nemotron.gap(nemotron_folder, reads, readings, mistake) > 5 * nemotron.TOLERANCE, mistake


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
async def test_half_precision_stays_close(opened, nemotron_folder, dtype):
    engine = await opened(nemotron_folder, dtype=dtype)
    reads = [nemotron.read(nemotron.text(1, 150), nemotron.text(2 + number, 7)) for number in range(3)]
    assert nemotron.gap(nemotron_folder, reads, await engine.run(reads, Call())) < 0.3


async def test_no_size_of_forward_sees_padding_or_an_earlier_request(opened, folders):
    folder = folders("llama")
    engine = await opened(folder, batch=2048 if torch.cuda.is_available() else BATCH)
    runner_of(engine).capacity = 300
    # Downwards, so that each forward's padding lies where the last one had tokens.
    for size in reversed(runner_of(engine)._forward.sizes):
        for tokens in (size, size - 1, size - 15):
            lengths = [tokens % 500, *[500] * (tokens // 500)]
            reads = [Read((text(seed, length),), CANDIDATES) for seed, length in enumerate(lengths) if length]
            spoil_what_is_free(engine)
            assert_plain(folder, reads, await engine.run(reads, Call(salt=str(tokens))))


async def test_attention_skips_blocks_that_no_query_sees(opened, folders):
    engine = await opened(folders("llama"), batch=4 * BLOCK)
    await engine.run([Read((text(seed, 2 * BLOCK),), CANDIDATES) for seed in (1, 2)], Call())
    inputs = runner_of(engine)._forward._inputs
    lists = inputs.columns.cpu().tensor_split(inputs.list_starts[:-1].tolist())[1:]
    assert [blocks.tolist() for blocks in lists] == [[0], [0, 1], [2], [2, 3]]


async def test_the_next_forward_starts_before_a_full_one_is_awaited(opened, folders, monkeypatch):
    engine = await opened(folders("llama"))
    events = Events(monkeypatch)
    reads = questions(text(1, 2 * BATCH - 10), 4)
    assert_plain(folders("llama"), reads, await engine.run(reads, Call()))
    assert events.log == [BATCH, BATCH, "wait", 18, "wait", "wait"]


@pytest.mark.parametrize("canvases", [False, True])
@pytest.mark.parametrize("capacity", [0, 300])
async def test_a_crowd_with_cancellations_while_the_cache_moves(
    opened, folders, nemotron_folder, monkeypatch, canvases, capacity
):
    monkeypatch.setattr(worker, "LEAST_ROOM", 1000)
    monkeypatch.setattr(worker, "LINGER_SECONDS", 0)
    folder = nemotron_folder if canvases else folders("llama")
    engine = await opened(folder, prefix_cache_mb=0)
    runner_of(engine).capacity = capacity
    answered = []

    async def caller(seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(5):
            pieces = [text(rng.randrange(3), rng.choice([1, 5, 30, 90])) for _ in range(6)]
            prompts = [tuple(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3)]
            reads = [
                nemotron.read(*prompt, width=rng.choice([2, 8, 32])) if canvases else Read(prompt, CANDIDATES)
                for prompt in prompts
            ]
            task = asyncio.create_task(engine.run(reads, Call(salt=rng.choice("ab"))))
            if rng.random() < 0.3:
                await asyncio.sleep(rng.random() / 200)
                task.cancel()
            else:
                answered.append((reads, await task))

    await asyncio.gather(*map(caller, range(32 if torch.cuda.is_available() else 6)))
    for reads, readings in answered:
        if canvases:
            assert nemotron.gap(folder, reads, readings) < nemotron.TOLERANCE
        else:
            assert_plain(folder, reads, readings)


@pytest.mark.parametrize("cancelled", [False, True])
@pytest.mark.parametrize("length", [20, 3 * BATCH])
async def test_a_nan_fails_only_the_job_that_has_it(opened, folders, monkeypatch, length, cancelled):
    engine = await opened(folders("llama"))
    with torch.inference_mode():
        runner_of(engine)._network.module.get_input_embeddings().weight[2] = torch.nan
    guilty = [Read(((5,) * 4, (2,), (6,) * length), CANDIDATES)]
    innocent = [[Read(((5,) * 4, (token,) * size), CANDIDATES)] for token, size in ((7, 10), (8, 400))]
    events = Events(monkeypatch)
    first = [] if cancelled else [alone(1, 4)]
    *_, failed, one, other = await events.queue(
        engine, *first, *((job, Call()) for job in (guilty, *innocent))
    )
    if cancelled:
        failed.cancel()
        await asyncio.wait([failed])
    events.released.set()
    with pytest.raises(asyncio.CancelledError if cancelled else BackendError):
        await failed
    for reads, task in zip(innocent, (one, other), strict=True):
        assert_plain(folders("llama"), reads, await task)


async def test_an_unknown_token_is_refused_before_it_reaches_the_device(opened, folders):
    engine = await opened(folders("llama"))
    for read in (Read(((VOCABULARY,),), CANDIDATES), Read(((1,),), (VOCABULARY,))):
        with pytest.raises(BackendError, match="vocabulary"):
            await engine.run([read], Call())
    reads, call = alone(1, 3)
    assert_plain(folders("llama"), reads, await engine.run(reads, call))


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"hidden_act": "gelu"}, "the model's activation is gelu"),
        ({"model_type": "mistral", "sliding_window": 8}, "the model has a sliding window"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "the model's rope is dynamic"),
        ({"model_type": "granite"}, "it is for llama"),
    ],
)
async def test_other_models_fall_back_and_say_why(opened, copy, config, reason):
    edit(copy / "config.json", **config)
    engine = await opened(copy, f"off ({reason}")
    reads = questions(text(1, 20), 2)
    assert_plain(copy, reads, await engine.run(reads, Call()))


@pytest.mark.parametrize(
    ("gate", "reason"),
    [(lambda _, both: both.chunk(2, -1)[0], "its scores change"), (lambda *_: 1 / 0, "ZeroDivisionError")],
)
async def test_a_fast_path_that_is_wrong_or_broken_falls_back(opened, folders, monkeypatch, gate, reason):
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    monkeypatch.setattr(forward._kernels_for(device), "gate", gate)
    engine = await opened(folders("llama"), f"off ({reason}")
    reads = questions(text(1, 20), 2)
    assert_plain(folders("llama"), reads, await engine.run(reads, Call()))
