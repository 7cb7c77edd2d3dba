"""The embedded engine, on tiny random models whose ordinary forward is the reference."""

import asyncio
import json
import random
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pytest
import tokenizers
import torch
import transformers

from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    PromptTooLongError,
    UnsupportedError,
)
from gateway.core.reads import Canvas, Chat, Read, Reading, Step, Tokens, Write, flatten
from gateway.engines.base import Call
from gateway.engines.embedded import prepacked, worker
from gateway.engines.embedded.engine import EmbeddedEngine
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.tuning import Tuning
from tests.support import ROOT

START, END, VOCABULARY, CONTEXT = 256, 257, 258, 1024
BATCH = 32
CANDIDATES = (3, 40, 41, 200, END)
TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
    "{% if enable_thinking is not false %}Hmm{% endif %}"
)
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": CONTEXT,
    "bos_token_id": START,
    "eos_token_id": END,
    "pad_token_id": END,
    # Large enough that a wrong mask or position moves the scores far past the tolerance.
    "initializer_range": 0.2,
}
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "llama": {},
    "mistral": {"sliding_window": 48},
    "gemma3_text": {"sliding_window": 48, "layer_types": ["sliding_attention", "full_attention"]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}
HYBRID = "lfm2"

Opener = Callable[..., Awaitable[EmbeddedEngine]]


@pytest.fixture(scope="module")
def folders(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    plain = tokenizers.Tokenizer(tokenizers.models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    plain.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.decoder = tokenizers.decoders.ByteLevel()
    plain.add_special_tokens(["<|start|>", "<|end|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=plain, chat_template=TEMPLATE)

    @cache
    def build(architecture: str, **changes: Any) -> Path:
        folder = tmp_path_factory.mktemp(architecture)
        torch.manual_seed(0)
        stated = SIZES | ARCHITECTURES.get(architecture, {}) | changes
        config = transformers.AutoConfig.for_model(architecture, **stated)
        model = transformers.AutoModelForCausalLM.from_config(config)
        # Norms start as ones and biases as zeros, and a forward that left them out would pass.
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter.data += 0.2 * torch.randn_like(parameter)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return build


@pytest.fixture
def copy(folders: Callable[[str], Path], tmp_path: Path) -> Path:
    return Path(shutil.copytree(folders("llama"), tmp_path / "model"))


@pytest.fixture
async def opened(folders: Callable[[str], Path]) -> AsyncIterator[Opener]:
    """The engine runs on CUDA where there is one, and the reference always on the CPU."""
    # Widening takes several chunks for each layer, and a last one that isn't whole.
    tuning = Tuning(BATCH, BATCH, fast_path_devices=(), widened_weights=700)
    engines = []

    async def open_one(architecture: str = "llama", **settings: Any) -> EmbeddedEngine:
        defaults = {"model": str(folders(architecture)), "dtype": "float32"}
        engines.append(EmbeddedEngine(Settings(**{**defaults, **settings}), tuning))
        await engines[-1].open()
        return engines[-1]

    yield open_one
    for engine in engines:
        await engine.close()


class Spy:
    """Records the tokens of each forward, and can hold the first one back."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self.forwards: list[list[int]] = []
        self.finished = 0
        self._entered = threading.Event()
        self._open = threading.Event()
        self._open.set()
        original = Network.forward

        def forward(network: Network, tokens: Sequence[int], *args: Any, **kwargs: Any) -> Any:
            self.forwards.append(list(tokens))
            self._entered.set()
            assert self._open.wait(60)
            output = original(network, tokens, *args, **kwargs)
            self.finished += 1
            return output

        monkeypatch.setattr(Network, "forward", forward)

    def take_count(self) -> int:
        count = sum(map(len, self.forwards))
        self.forwards.clear()
        return count

    async def hold(self, engine: EmbeddedEngine, *jobs: tuple[Sequence[Step], Call]) -> list[Any]:
        """Starts the jobs, the first in a forward that waits for `release` and the rest queued behind it."""
        self._open.clear()
        self._entered.clear()
        tasks = [asyncio.create_task(engine.run(*jobs[0]))]
        assert await asyncio.to_thread(self._entered.wait, 60)
        tasks += [asyncio.create_task(engine.run(*job)) for job in jobs[1:]]
        await asyncio.sleep(0)
        return tasks

    def release(self) -> None:
        self._open.set()


def text(seed: int, length: int) -> Tokens:
    """Starts with its seed, so that different texts share no prefix."""
    return (seed, *random.Random(seed).choices(range(256), k=length - 1))


def questions(state: Tokens, count: int, length: int = 7) -> list[Read]:
    return [Read((state, text(100 + number, length), ()), CANDIDATES) for number in range(count)]


def alone(token: int, length: int, **call: Any) -> tuple[list[Read], Call]:
    """A job whose tokens can be told from any other's in a forward."""
    return [Read(((token,) * length,), CANDIDATES)], Call(**call)


@cache
def reference(folder: Path) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def plain_logprobs(folder: Path, tokens: list[int]) -> Any:
    with torch.inference_mode():
        return reference(folder)(torch.tensor([tokens]), use_cache=False).logits[0, -1].log_softmax(-1)


def plain_greedy(folder: Path, prompt: Tokens, budget: int) -> Tokens:
    written: list[int] = []
    while len(written) < budget and END not in written:
        written.append(int(plain_logprobs(folder, [*prompt, *written]).argmax()))
    return tuple(written)


def assert_plain(folder: Path, reads: Sequence[Any], readings: Sequence[Reading]) -> None:
    for read, reading in zip(reads, readings, strict=True):
        expected = plain_logprobs(folder, flatten(read.prompt))
        (row,) = reading.rows
        assert reading.prompt_tokens == len(flatten(read.prompt))
        assert row.scores == pytest.approx({t: float(expected[t]) for t in read.candidates}, abs=1e-3)
        assert row.top is not None
        assert expected[row.top] >= expected.max() - 1e-3


def runner_of(engine: EmbeddedEngine) -> Any:
    assert engine._worker is not None
    return engine._worker.loaded.result().runner


def edit(path: Path, **changes: Any) -> None:
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


async def test_open_describes_the_model_and_loads_it_once(opened):
    engine = await opened()
    model = await engine.open()
    assert model is await engine.open()
    assert (model.backend, model.context_limit, model.thinks) == ("embedded", CONTEXT, True)
    assert model.tokenizer.decode(model.chat_template.head) == "<|start|>user\n"
    assert model.tokenizer.decode(model.chat_template.tail) == "<|end|><|start|>assistant\n"
    assert dict(model.findings)["device"] == ("cuda" if torch.cuda.is_available() else "cpu")
    assert model.one_round_forks == (16 if torch.cuda.is_available() else 6)
    await engine.check()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
async def test_reads_equal_plain_forwards(opened, folders, architecture):
    engine = await opened(architecture)
    path = dict((await engine.open()).findings)["forward"]
    assert path.startswith("plain" if architecture == HYBRID else "tree")
    state = text(1, 90)
    # Among them a repeat, a prefix of the others, and the same tokens cut differently.
    reads = [
        *questions(state, 5),
        *questions(state, 1),
        Read((state,), (9,)),
        Read((state[:4], state[4:]), ()),
    ]
    for _ in ("cold", "cached"):
        assert_plain(folders(architecture), reads, await engine.run(reads, Call()))


@pytest.mark.parametrize("dtype", ["auto", "bfloat16", "float16"])
async def test_other_precisions_stay_close(opened, folders, dtype):
    engine = await opened(dtype=dtype)
    assert dict((await engine.open()).findings)["forward"] == "tree"
    reads = questions(text(1, 50), 3)
    for read, reading in zip(reads, await engine.run(reads, Call()), strict=True):
        expected = plain_logprobs(folders("llama"), flatten(read.prompt))[list(CANDIDATES)].tolist()
        assert list(reading.rows[0].scores.values()) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
async def test_writes_are_greedy_and_stop(opened, folders, architecture):
    engine = await opened(architecture)
    prompt, other = text(2, 44), text(3, 9)
    full = plain_greedy(folders(architecture), prompt, 10)
    steps = [
        Write((prompt,), 10, ()),
        Write((prompt,), 10, (full[3],)),
        Read((prompt,), CANDIDATES),
        Write((other,), 4, ()),
        Write((other,), 0, ()),
    ]
    readings = await engine.run(steps, Call())
    assert [reading.written for reading in readings] == [
        full,
        full[: full.index(full[3]) + 1],
        (),
        plain_greedy(folders(architecture), other, 4),
        (),
    ]
    assert readings[0].seconds > 0
    assert readings[0].prompt_tokens == len(prompt)
    assert_plain(folders(architecture), steps[2:3], readings[2:3])


async def test_a_write_ends_at_the_models_own_end_or_the_context_limit(opened, copy):
    prompt = text(2, 20)
    full = plain_greedy(copy, prompt, 6)
    edit(copy / "generation_config.json", eos_token_id=[END, full[2]])
    engine = await opened(model=str(copy))
    ended, cut = await engine.run([Write((prompt,), 6, ()), Write((text(4, CONTEXT - 1),), 6, ())], Call())
    assert ended.written == full[: full.index(full[2]) + 1]
    assert len(cut.written) == 1


@pytest.mark.parametrize("architecture", ["llama", HYBRID])
async def test_a_write_computes_each_token_once(opened, monkeypatch, architecture):
    engine = await opened(architecture)
    spy = Spy(monkeypatch)
    (reading,) = await engine.run([Write((text(2, 20),), 6, ())], Call())
    assert spy.take_count() == 20 + len(reading.written) - 1


@pytest.mark.parametrize("cache_mb", [0, 64])
async def test_a_shared_prefix_is_computed_once_whatever_the_cache(opened, monkeypatch, cache_mb):
    engine = await opened(prefix_cache_mb=cache_mb)
    spy = Spy(monkeypatch)
    pairs = zip(questions(text(1, 100), 12), questions(text(2, 100), 12), strict=True)
    await engine.run([read for pair in pairs for read in pair], Call())
    assert max(map(len, spy.forwards)) == BATCH
    assert spy.take_count() == 2 * (100 + 12 * 7)


async def test_the_cache_serves_later_calls_with_the_same_salt_only(opened, monkeypatch):
    engine = await opened()
    spy = Spy(monkeypatch)
    first, second = questions(text(1, 100), 2)
    for read, salt, computed in [(first, "a", 107), (second, "a", 7), (first, "a", 1), (first, "b", 107)]:
        await engine.run([read], Call(salt=salt))
        assert spy.take_count() == computed


async def test_the_least_recently_used_is_evicted(opened, folders, monkeypatch):
    engine = await opened(prefix_cache_mb=1)
    runner = runner_of(engine)
    length = runner.capacity * 2 // 5
    spy = Spy(monkeypatch)
    computed = []
    for seed in (1, 2, 1, 3, 1, 2):
        reads = [Read((text(seed, length),), CANDIDATES)]
        assert_plain(folders("llama"), reads, await engine.run(reads, Call()))
        computed.append(spy.take_count())
        assert runner.pool.nbytes <= MEBIBYTE
    assert computed == [length, length, 1, length, 1, 3 * length - runner.capacity]


@pytest.mark.parametrize("cache_mb", [0, 1])
async def test_prompts_larger_than_the_cache_work_and_give_memory_back(
    opened, folders, monkeypatch, cache_mb
):
    monkeypatch.setattr(worker, "LINGER_SECONDS", 0)
    engine = await opened(prefix_cache_mb=cache_mb)
    runner = runner_of(engine)
    assert runner.capacity < CONTEXT
    reads = questions(text(1, CONTEXT - 7), 2)
    for _ in ("cold", "compacted"):
        assert_plain(folders("llama"), reads, await engine.run(reads, Call()))
        async with asyncio.timeout(60):
            while runner.pool.nbytes > cache_mb * MEBIBYTE:  # noqa: ASYNC110
                await asyncio.sleep(0.001)


async def test_jobs_that_dont_fit_together_take_turns_and_small_ones_pass(opened, monkeypatch):
    monkeypatch.setattr(worker, "LEAST_ROOM", 64)
    engine = await opened(prefix_cache_mb=0)
    spy = Spy(monkeypatch)
    tasks = await spy.hold(engine, alone(1, 200), alone(2, 200), alone(3, 10))
    spy.release()
    await asyncio.gather(*tasks)
    assert spy.forwards[1].count(3) == 10
    assert not any({1, 2} <= set(tokens) for tokens in spy.forwards)
    assert spy.take_count() == 410


@pytest.mark.parametrize("architecture", ["llama", "gemma3_text"])
async def test_a_crowd_with_a_small_cache_and_cancellations(opened, folders, monkeypatch, architecture):
    monkeypatch.setattr(worker, "LEAST_ROOM", 200)
    engine = await opened(architecture)
    runner_of(engine).capacity = 60

    async def caller(seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(6):
            pieces = [text(rng.randrange(3), rng.choice([1, 5, 30])) for _ in range(6)]
            reads = [Read(tuple(rng.choices(pieces, k=rng.randint(1, 4))), CANDIDATES) for _ in range(4)]
            steps = [Write((pieces[0],), 3, ()), *reads]
            task = asyncio.create_task(engine.run(steps, Call(salt=rng.choice("ab"))))
            if rng.random() < 0.3:
                await asyncio.sleep(rng.random() / 100)
                task.cancel()
                continue
            thought, *readings = await task
            assert thought.written == plain_greedy(folders(architecture), pieces[0], 3)
            assert_plain(folders(architecture), reads, readings)

    await asyncio.gather(*map(caller, range(6)))


async def finishing_order(spy: Spy, engine: EmbeddedEngine, *jobs: Any) -> list[int]:
    """Of jobs that all wait behind one forward, by their index."""
    first, *tasks = await spy.hold(engine, alone(99, 1), *jobs)
    order: list[int] = []
    for index, task in enumerate(tasks):
        task.add_done_callback(lambda _, index=index: order.append(index))
    spy.release()
    await asyncio.gather(first, *tasks)
    return order


@pytest.mark.parametrize("architecture", ["llama", HYBRID])
async def test_jobs_of_like_size_finish_one_by_one_in_their_order(opened, monkeypatch, architecture):
    engine = await opened(architecture)
    spy = Spy(monkeypatch)
    jobs = [(questions((number,) * (100 - 10 * number), 3), Call()) for number in range(4)]
    assert await finishing_order(spy, engine, *jobs) == [0, 1, 2, 3]
    started = [min(at for at, tokens in enumerate(spy.forwards) if tokens.count(n) > 3) for n in range(4)]
    assert started == sorted(set(started))


async def test_a_requests_later_round_keeps_its_place_and_low_priority_goes_last(opened, monkeypatch):
    engine = await opened(timeout=100)
    now = time.monotonic()
    jobs = [
        alone(1, 40, deadline=now + 1, low_priority=True),
        alone(2, 40, deadline=now + 1000),
        alone(3, 40),
        alone(4, 40, deadline=now + 50),
    ]
    assert await finishing_order(Spy(monkeypatch), engine, *jobs) == [3, 1, 2, 0]


@pytest.mark.parametrize("architecture", ["llama", HYBRID])
async def test_short_jobs_pass_long_ones_but_get_only_half_of_the_time(opened, monkeypatch, architecture):
    # The long jobs alone would fill the room.
    monkeypatch.setattr(worker, "LEAST_ROOM", 80)
    engine = await opened(architecture, prefix_cache_mb=0)
    long = [([Read((text(10 * job + n, 40),), CANDIDATES) for n in range(4)], Call()) for job in range(3)]
    short = [alone(100 + number, 8) for number in range(60)]
    order = await finishing_order(Spy(monkeypatch), engine, *long, *short)
    assert order[0] == len(long)
    # A long job has the tokens of 20 short ones.
    assert 15 <= order.index(0) <= 21
    assert 35 <= order.index(1) <= 42


async def test_cancelling_stops_the_forward_and_keeps_the_cache(opened, folders, monkeypatch):
    engine = await opened()
    kept = questions(text(9, 20), 1)
    await engine.run(kept, Call())
    spy = Spy(monkeypatch)
    tasks = await spy.hold(engine, alone(1, 300), alone(2, 300))
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    spy.release()
    await engine.run(kept, Call())
    assert ([len(tokens) for tokens in spy.forwards], spy.finished) == ([BATCH, 1], 1)
    # What the abandoned forward half wrote is not taken for cached.
    reads, call = alone(1, 40)
    assert_plain(folders("llama"), reads, await engine.run(reads, call))


@pytest.mark.parametrize("architecture", ["llama", HYBRID])
@pytest.mark.parametrize("fault", ["nan", "exception"])
async def test_a_fault_fails_only_the_job_that_caused_it(opened, folders, monkeypatch, architecture, fault):
    engine = await opened(architecture)

    def poison(_: Any, inputs: Any, output: Any) -> Any:
        if fault == "exception" and (inputs[0] == 2).any():
            raise RuntimeError("a caller's secret")
        return output.masked_fill((inputs[0] == 2)[..., None], torch.nan)

    runner_of(engine)._network.module.get_input_embeddings().register_forward_hook(poison)
    guilty = [Read(((5,) * 4, (2,), (6,) * 100), CANDIDATES)]
    innocent = [Read(((5,) * 4, (7,) * 50), CANDIDATES)]
    spy = Spy(monkeypatch)
    _, failed, spared = await spy.hold(engine, alone(1, 4), (guilty, Call()), (innocent, Call()))
    spy.release()
    with pytest.raises(BackendError) as caught:
        await failed
    assert "secret" not in caught.value.message
    assert_plain(folders(architecture), innocent, await spared)


async def test_steps_that_cant_run_are_refused(opened):
    engine = await opened()
    refusals = [
        (Read(Chat((), "hello"), CANDIDATES), UnsupportedError),
        (Read(((1,),), CANDIDATES, Canvas((1,), (0,))), UnsupportedError),
        (Read((text(1, CONTEXT + 1),), CANDIDATES), PromptTooLongError),
        (Read(((),), CANDIDATES), BackendError),
        (Read(((VOCABULARY,),), CANDIDATES), BackendError),
        (Read(((1,),), (VOCABULARY,)), BackendError),
    ]
    for step, error in refusals:
        with pytest.raises(error):
            await engine.run([step], Call())
    assert await engine.run([], Call()) == []
    assert await engine.run(*alone(1, 3))


async def test_closing_fails_what_waits_and_it_opens_again(opened, monkeypatch):
    engine = await opened()
    spy = Spy(monkeypatch)
    (task,) = await spy.hold(engine, alone(1, 300))
    closing = asyncio.create_task(engine.close())
    with pytest.raises(BackendUnavailableError):
        await task
    spy.release()
    await closing
    with pytest.raises(BackendUnavailableError):
        await engine.check()
    await engine.open()
    assert await engine.run(*alone(1, 3))


async def test_a_tree_that_changes_the_scores_is_not_used(opened, folders, monkeypatch):
    mask = Network.attention_mask
    monkeypatch.setattr(Network, "attention_mask", lambda *args: mask(*args).zero_())
    engine = await opened()
    assert "scores change" in dict((await engine.open()).findings)["forward"]
    reads = questions(text(1, 20), 2)
    assert_plain(folders("llama"), reads, await engine.run(reads, Call()))


async def test_prepacked_layers_that_fail_are_put_back(opened, folders, monkeypatch):
    monkeypatch.setattr(prepacked.PrepackedLinear, "forward", lambda *_: 1 / 0)
    engine = await opened()
    findings = dict((await engine.open()).findings)
    assert (findings["forward"], findings["linear layers"]) == ("tree", "torch")
    reads = questions(text(1, 20), 2)
    assert_plain(folders("llama"), reads, await engine.run(reads, Call()))


async def test_the_tokenizer_can_come_from_elsewhere(opened, folders, copy):
    await opened(tokenizer=str(copy / "tokenizer.json"))
    (copy / "chat_template.jinja").unlink()
    await opened(model=str(copy), tokenizer=str(folders("llama")))


@pytest.mark.parametrize(
    ("damage", "settings", "advice"),
    [
        (shutil.rmtree, {}, "--model takes"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), {}, "could not be loaded"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), {}, "no chat template"),
        (lambda folder: edit(folder / "config.json", num_hidden_layers=3), {}, "lacks 9 of its weights"),
        (
            lambda folder: edit(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Own"}),
            {},
            "code of its own",
        ),
        (None, {"tokenizer": "/no/such/tokenizer"}, "--tokenizer"),
        (None, {"device": "tpu"}, "Use auto, cpu"),
        (None, {"device": "cuda:99"}, "--device cpu"),
    ],
)
async def test_load_failures_name_the_fix(opened, copy, damage, settings, advice):
    if damage:
        damage(copy)
    with pytest.raises(ConfigurationError, match=advice):
        await opened(model=str(copy), **settings)


def test_without_the_extra_it_imports_and_names_the_extra():
    script = (
        "import asyncio, sys\n"
        "sys.modules.update(torch=None, transformers=None, numpy=None)\n"
        "from gateway.engines.embedded.engine import EmbeddedEngine, Settings\n"
        "asyncio.run(EmbeddedEngine(Settings()).open())"
    )
    errors = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stderr
    assert "ConfigurationError" in errors.splitlines()[-1]
    assert "pip install 'systemone-gateway[local]'" in errors.splitlines()[-1]
