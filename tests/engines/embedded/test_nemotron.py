"""Nemotron in the embedded engine, against a forward that shares no code with it."""

import asyncio
import json
import random
import shutil
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import pytest
import torch
from safetensors.torch import load_file, save_file

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError, PromptTooLongError, UnsupportedError
from gateway.core.reads import Canvas, Read, Reading, Tokens, flatten
from gateway.engines.base import Call
from gateway.engines.embedded import masked_forward, worker
from gateway.engines.embedded.engine import EmbeddedEngine
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.tuning import Tuning
from gateway.models.engines import build_engine
from tests.e2e.live.decisions import assert_answers_over_http, decide, probabilities
from tests.engines.embedded.test_engine import Opener, Spy, edit, runner_of
from tests.support import nemotron_reference, tiny_models
from tests.support.serving import gateway_process, served
from tests.support.standin import MASK

CANDIDATES = (11, 200, 201, 300)
BATCH, WIDTH = 64, 32
TOLERANCE = 1e-4


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tiny_models.nemotron(tmp_path_factory.mktemp("nemotron"))


@pytest.fixture
def copy(folder: Path, tmp_path: Path) -> Path:
    return Path(shutil.copytree(folder, tmp_path / "model"))


@pytest.fixture
async def opened(folder: Path) -> AsyncIterator[Opener]:
    tuning = Tuning(BATCH, BATCH, fast_path_devices=())
    engines = []

    async def open_one(**settings: Any) -> Any:
        chosen = Settings(**{"model": str(folder), "dtype": "float32", **settings})
        # It refuses some settings before there is an engine.
        assert isinstance(build_engine(chosen), EmbeddedEngine)
        engines.append(EmbeddedEngine(chosen, tuning))
        await engines[-1].open()
        return engines[-1]

    yield open_one
    for engine in engines:
        await engine.close()


def text(seed: int, length: int) -> Tokens:
    """Starts with a token of its own, so that different texts share no prefix."""
    return (200 + seed, *random.Random(seed).choices(range(200, 350), k=length - 1))


def canvas(seed: int = 0, width: int = 8) -> Canvas:
    slots = tuple(range(0, width, 3))
    return Canvas(tuple(MASK if at in slots else token for at, token in enumerate(text(seed, width))), slots)


def read(*prompt: Tokens, seed: int = 0, width: int = 8) -> Read:
    return Read(prompt, CANDIDATES, canvas(seed, width))


def expected_rows(folder: Path, step: Any, mistake: Any = None) -> torch.Tensor:
    prompt = flatten(step.prompt)
    if step.canvas is None:
        # A last token's attention is that of a canvas of one. In ar_mode vLLM leaves the mask its share.
        return nemotron_reference.read(folder, prompt[:-1], prompt[-1:], "mask kept")
    return nemotron_reference.read(folder, prompt, step.canvas.tokens, mistake)[list(step.canvas.slots)]


def gap(folder: Path, steps: Sequence[Any], readings: Sequence[Reading], mistake: Any = None) -> float:
    gaps = []
    for step, reading in zip(steps, readings, strict=True):
        assert reading.prompt_tokens == len(flatten(step.prompt))
        for row, right in zip(reading.rows, expected_rows(folder, step, mistake), strict=True):
            gaps += [abs(row.scores[token] - float(right[token])) for token in step.candidates]
            gaps.append(float(right.max() - right[row.top]))
    return max(gaps)


async def test_open_describes_it_as_vllm_would(opened):
    model = await (await opened()).open()
    assert (model.backend, model.family.name, model.thinks, model.suffix) == (
        "nemotron",
        "nemotron",
        False,
        (),
    )
    assert (model.canvas.width, model.canvas.mask, model.canvas.width_step) == (WIDTH, MASK, None)
    assert model.canvas.pad == model.tokenizer.control_id("<pad>")
    assert dict(model.findings)["forward"] == "tree"


@pytest.mark.parametrize(
    ("config", "settings", "backend", "width"),
    [
        ({"block_size": 16}, {}, "nemotron", 16),
        ({}, {"backend": "nemotron", "canvas": 48}, "nemotron", 48),
        ({}, {"backend": "nemotron-ar"}, "nemotron-ar", None),
        ({"ar_mode": True}, {}, "nemotron-ar", None),
        ({"architectures": ["NemotronLabsDiffusionForCausalLM"]}, {}, "nemotron-ar", None),
        ({"ar_mode": True}, {"backend": "nemotron"}, "nemotron", WIDTH),
    ],
)
async def test_flags_then_the_checkpoint_choose_the_read(opened, copy, config, settings, backend, width):
    edit(copy / "config.json", mask_token_id=99, **config)
    model = await (await opened(model=str(copy), **settings)).open()
    assert (model.backend, model.family.name) == (backend, "nemotron")
    if width:
        assert (model.canvas.width, model.canvas.mask, model.suffix) == (width, 99, ())
    else:
        assert (model.canvas, model.suffix) == (None, (99,))


async def test_reads_equal_the_reference_and_none_of_its_mistakes(opened, folder):
    engine = await opened()
    # The rope's original length is 256, and one canvas straddles it.
    reads = [read(text(length % 50, length), width=WIDTH) for length in (1, 40, 245, 700)]
    for _ in ("cold", "cached"):
        readings = await engine.run(reads, Call())
        assert gap(folder, reads, readings) < TOLERANCE
    for mistake in nemotron_reference.MISTAKES:
        assert gap(folder, reads, readings, mistake) > 5 * TOLERANCE, mistake


@pytest.mark.parametrize(
    ("settings", "joint", "reads", "widths"),
    [
        ({}, False, 3, {WIDTH}),
        ({}, True, 1, {WIDTH}),
        ({"narrow_canvas": True}, False, 3, {2}),
        ({"narrow_canvas": True}, True, 1, set(range(9, 16))),
        ({"canvas": 2}, True, 3, {2}),
        ({"backend": "nemotron-ar"}, True, 3, {0}),
    ],
)
async def test_decisions_rest_on_right_reads(folder, monkeypatch, settings, joint, reads, widths):
    settings = Settings(model=str(folder), dtype="float32", **settings)
    engine_type, rounds = type(build_engine(settings)), []
    run = engine_type.run

    async def recording(engine: Any, steps: Any, call: Call) -> Any:
        rounds.append((steps, await run(engine, steps, call)))
        return rounds[-1][1]

    monkeypatch.setattr(engine_type, "run", recording)
    [outcome] = await decide(settings, {"joint": joint})
    steps, readings = rounds[-1]
    assert len(steps) == reads
    assert {answer.read for answer in outcome.answers} == set(steps)
    assert {len(step.canvas.tokens) if step.canvas else 0 for step in steps} <= widths
    assert all(step.canvas or flatten(step.prompt)[-1] == MASK for step in steps)
    assert gap(folder, steps, readings) < TOLERANCE


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
async def test_half_precision_keeps_the_tree_and_stays_close(opened, folder, dtype):
    engine = await opened(dtype=dtype)
    assert dict((await engine.open()).findings)["forward"] == "tree"
    reads = [read(text(1, 50), text(2 + number, 7)) for number in range(3)]
    assert gap(folder, reads, await engine.run(reads, Call())) < 0.3


async def test_prompts_and_canvases_share_one_forward_and_only_prompts_are_cached(
    opened, folder, monkeypatch
):
    engine = await opened()
    spy = Spy(monkeypatch)
    reads = [read(text(1, 20), text(2 + number, 5)) for number in range(3)]
    for computed in (20 + 3 * (5 + 8), 3 * 8):
        assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE
        assert [len(tokens) for tokens in spy.forwards] == [computed]
        assert len(runner_of(engine).tree) == 20 + 3 * 5
        spy.forwards.clear()


async def test_canvases_on_one_prompt_dont_see_each_other_and_equal_ones_run_once(
    opened, folder, monkeypatch
):
    engine = await opened()
    spy = Spy(monkeypatch)
    prompt = text(1, 10)
    other_slots = Read((prompt,), (205,), canvas(1)._replace(slots=(3,)))
    reads = [read(prompt, seed=1), read(prompt, seed=2, width=5), other_slots]
    assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE
    assert spy.take_count() == 10 + 8 + 5


@pytest.mark.parametrize("together", [False, True])
async def test_a_prompt_that_continues_a_canvas_is_causal(opened, folder, together):
    engine = await opened()
    reads = [read(text(1, 20)), read(text(1, 20), canvas().tokens, text(2, 3))]
    for batch in [reads] if together else [reads[:1], reads[1:], reads[:1]]:
        assert gap(folder, batch, await engine.run(batch, Call())) < TOLERANCE


@pytest.mark.parametrize(
    ("length", "width", "forwards"),
    [
        (BATCH - WIDTH, WIDTH, [BATCH]),
        (BATCH - WIDTH + 1, WIDTH, [BATCH - WIDTH + 1, WIDTH]),
        (BATCH + 1, WIDTH, [BATCH, 1 + WIDTH]),
        (3, 2 * BATCH, [3, 2 * BATCH]),
    ],
)
async def test_a_canvas_is_never_split(opened, folder, monkeypatch, length, width, forwards):
    engine = await opened(canvas=width)
    spy = Spy(monkeypatch)
    reads = [read(text(1, length), width=width)]
    assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE
    assert [len(tokens) for tokens in spy.forwards] == forwards


async def test_callers_share_forwards_and_a_canvas_counts_against_its_callers_share(opened, monkeypatch):
    engine = await opened()
    spy = Spy(monkeypatch)
    many = [read((1,), seed=seed, width=16) for seed in range(20)]
    jobs = [read((3,))], many, [read((2,) * 20, width=4)]
    tasks = await spy.hold(engine, *((reads, Call()) for reads in jobs))
    spy.release()
    await asyncio.gather(*tasks)
    assert (spy.forwards[1].count(1), spy.forwards[1].count(2)) == (1, 20)
    assert max(map(len, spy.forwards)) <= BATCH


async def test_an_evicted_prompt_is_computed_again(opened, folder, monkeypatch):
    engine = await opened()
    runner_of(engine).capacity = 100 + 8
    spy = Spy(monkeypatch)
    computed = []
    for seed in (1, 2, 1, 3, 1, 2):
        reads = [read(text(seed, 40))]
        assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE
        computed.append(spy.take_count() - 8)
    assert computed == [40, 40, 0, 40, 0, 20]


@pytest.mark.parametrize("capacity", [0, 60])
async def test_a_crowd_with_a_small_cache_and_cancellations(opened, folder, monkeypatch, capacity):
    monkeypatch.setattr(worker, "LEAST_ROOM", 200)
    engine = await opened()
    runner_of(engine).capacity = capacity

    async def caller(seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(6):
            pieces = [canvas().tokens, *(text(rng.randrange(3), rng.choice([1, 5, 30])) for _ in range(5))]
            reads = [
                read(*rng.choices(pieces, k=rng.randint(1, 4)), width=rng.choice([2, 8, WIDTH]))
                for _ in range(4)
            ]
            task = asyncio.create_task(engine.run(reads, Call(salt=rng.choice("ab"))))
            if rng.random() < 0.3:
                await asyncio.sleep(rng.random() / 100)
                task.cancel()
            else:
                assert gap(folder, reads, await task) < TOLERANCE

    await asyncio.gather(*map(caller, range(6)))


@pytest.mark.parametrize("prompt", [text(1, 20), text(2, 20)], ids=["cached", "new"])
async def test_cancelling_stops_the_forward(opened, folder, monkeypatch, prompt):
    engine = await opened()
    await engine.run([read(text(1, 20))], Call())
    spy = Spy(monkeypatch)
    (task,) = await spy.hold(engine, ([read(prompt)], Call()))
    task.cancel()
    await asyncio.wait([task])
    spy.release()
    reads = [read(prompt, seed=1)]
    assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE
    assert (len(spy.forwards), spy.finished) == (2, 1)
    assert len(spy.forwards[0]) == len(spy.forwards[1])


@pytest.mark.parametrize("mistake", ["causal", "shared"])
async def test_a_tree_that_gets_canvases_wrong_is_not_used(opened, folder, monkeypatch, mistake):
    right = masked_forward.MaskedForward.run

    def wrong(forward: Any, layout: Any, *rest: Any) -> Any:
        if mistake == "causal":
            layout.viewpoints = [layout.slots.index(slot) for slot in layout.written_slots]
        else:
            ends = {point + 1 for point in layout.viewpoints if layout.viewpoints.count(point) > 1}
            layout.stops = [len(layout.stops) if stop in ends else stop for stop in layout.stops]
        return right(forward, layout, *rest)

    monkeypatch.setattr(masked_forward.MaskedForward, "run", wrong)
    engine = await opened()
    assert "scores change" in dict((await engine.open()).findings)["forward"]
    reads = [read(text(1, 300)), read(text(2, 5), width=WIDTH)]
    assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE


async def test_a_model_that_ignores_the_attention_mask_is_refused(opened, monkeypatch):
    monkeypatch.setattr(Network, "attention_mask", lambda *_: None)
    with pytest.raises(ConfigurationError, match="don't see its later tokens"):
        await opened()


async def test_a_checkpoint_laid_out_as_published_loads_without_its_code(opened, folder, copy):
    (copy / "own.py").write_text("raise SystemExit('the code of a checkpoint ran')")
    code = {"AutoConfig": "own.Config", "AutoModel": "own.Model", "AutoModelForCausalLM": "own.Model"}
    edit(copy / "config.json", auto_map=code, attn_implementation="flex_attention", torch_dtype="bfloat16")
    edit(copy / "config.json", dlm_paradigm="bidirectional", attention_bias=False, mlp_bias=False)
    edit(copy / "tokenizer_config.json", auto_map={"AutoTokenizer": [None, "own.Tokenizer"]})
    weights = load_file(copy / "model.safetensors")
    shards = {name: f"model-0000{index % 2 + 1}-of-00002.safetensors" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({name: weights[name] for name in weights if shards[name] == shard}, copy / shard)
    (copy / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    (copy / "model.safetensors").unlink()
    engine = await opened(model=str(copy))
    reads = [read(text(1, 300))]
    assert gap(folder, reads, await engine.run(reads, Call())) < TOLERANCE


async def test_a_config_without_a_rope_gets_a_plain_one(opened, copy):
    stated = json.loads((copy / "config.json").read_text())["rope_parameters"]
    edit(copy / "config.json", rope_parameters=None)
    engine = await opened(model=str(copy))
    edit(copy / "config.json", rope_parameters=stated | {"factor": 1, "llama_4_scaling_beta": 0})
    reads = [read(text(1, 300))]
    assert gap(copy, reads, await engine.run(reads, Call())) < TOLERANCE


async def test_a_canvas_must_fit_the_context_and_take_one_step(opened, copy):
    edit(copy / "config.json", max_position_embeddings=100)
    engine = await opened(model=str(copy))
    assert await engine.run([read(text(1, 92))], Call())
    with pytest.raises(PromptTooLongError):
        await engine.run([read(text(1, 93))], Call())
    with pytest.raises(UnsupportedError):
        await engine.run([Read(((1,),), CANDIDATES, canvas()._replace(steps=2))], Call())


@pytest.mark.parametrize(
    ("config", "settings", "advice"),
    [
        ({"model_type": "llama"}, {"backend": "nemotron"}, "not a Nemotron.*Drop the flag"),
        ({"model_type": "llama"}, {"backend": "nemotron-ar"}, "not a Nemotron.*--upstream"),
        ({}, {"backend": "nemotron", "model": None}, "--upstream URL, or .* --model"),
        ({}, {"backend": "nemotron", "model": "/no/such/model"}, "--upstream"),
        ({}, {"backend": "gemma"}, "--upstream"),
        ({}, {"backend": "ar"}, "--upstream"),
        ({}, {"media": ("image",)}, "--upstream"),
        ({}, {"mask_token_id": 7}, "is 100. Drop the flag"),
        ({}, {"canvas": 1}, "--canvas 2 or more"),
        ({"mask_token_id": -1}, {}, "Correct its config.json"),
        ({"is_causal": False}, {}, "is_causal.*--upstream"),
        ({"sliding_window": 8}, {}, "sliding_window.*--upstream"),
        ({"attention_bias": True}, {}, "attention_bias.*--upstream"),
        ({"num_hidden_layers": 3}, {}, "lacks 9 of its weights"),
    ],
)
async def test_refusals_name_the_fix(opened, copy, config, settings, advice):
    edit(copy / "config.json", **config)
    with pytest.raises(ConfigurationError, match=advice):
        await opened(**{"model": str(copy), **settings})


async def test_padding_and_the_mode_change_the_answers(folder):
    variants = ({}, {"narrow_canvas": True}, {"backend": "nemotron-ar"})
    padded, narrow, causal = [
        probabilities(*await decide(Settings(model=str(folder), **settings), {})) for settings in variants
    ]
    assert padded != pytest.approx(narrow, abs=0.01)
    assert narrow != pytest.approx(causal, abs=0.001)


def test_serve_answers_over_http_and_refuses_what_vllm_would(folder):
    with gateway_process("--model", folder) as client:
        assert client.get("/ready").json()["backend"] == "nemotron"
        assert_answers_over_http(client)
        assert_answers_over_http(client, joint=True)
        body = {
            "model": "jev-latest",
            "state": "Hi",
            "questions": {"a": {"type": "noul", "instructions": "Hi?"}},
        }
        for field, value in {"think": 8, "samples": 2, "steps": 2, "read": "name"}.items():
            reply = client.post("/v1/systemone", json=body | {field: value})
            assert (reply.status_code, field in reply.text) == (422, True), reply.text
        chat = client.post("/v1/raw/chat/completions", json={"messages": [{"role": "user", "content": "Hi"}]})
        assert (chat.is_client_error, "--upstream" in chat.text) == (True, True)
        assert all(line.startswith("{") for line in client.output().splitlines()), client.output()


def test_ar_mode_reads_labels_and_names_over_http(folder):
    with served(model=str(folder), backend="nemotron-ar") as client:
        assert client.get("/ready").json()["backend"] == "nemotron-ar"
        assert_answers_over_http(client)
        assert_answers_over_http(client, read="name")
