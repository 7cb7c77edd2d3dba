"""The plug-in on vLLM and a tiny Nemotron, against a plain torch forward. `-rP` shows the gaps."""

import asyncio
import math

import pytest
from tokenizers import Tokenizer

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.reads import flatten
from tests.e2e.live import async_on_cpu
from tests.e2e.live.decisions import assert_answers_over_http, decide, probabilities, shares_by_word
from tests.e2e.live.real_vllm import real_vllm
from tests.e2e.live.seeded import WIDTH, Server, canvas, largest_gap, read_body, rows, tokens
from tests.support import nemotron_reference, tiny_models
from tests.support.serving import served
from tests.support.standin import MASK

pytestmark = pytest.mark.live

BLOCK, CONTEXT = 32, 768
# Two and a half canvases to a step and 33 usable blocks, so that reads can be cut and preempted.
FLAGS = (
    *("--kv-cache-memory-bytes", "64M", "--max-num-seqs", "6"),
    *("--served-model-name", "m", "--scheduling-policy", "priority", "--max-num-batched-tokens", "80"),
    *("--block-size", str(BLOCK), "--num-gpu-blocks-override", "34", "--max-model-len", str(CONTEXT)),
)
GENERATIONS = [
    (tokens(20, "plain"), {}),
    # Three short blocks: steps with logprobs are slow under Triton's interpreter.
    (tokens(45, "scored"), {"logprobs": 6, "max_tokens": 12, "vllm_xargs": {"diffusion_canvas_length": 4}}),
]
# What the gateway has the model write for each option of the ticket's three questions.
LABELS = ["abcd", ("yes", "no"), "123"]


def log_gap(found, expected):
    return max(abs(math.log(one / other)) for one, other in zip(found, expected, strict=True))


def assert_close(gap):
    print(f"gap {gap:.1e}")
    assert gap < 1e-4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    # Neither the folder nor the served name says what the model is.
    return tiny_models.nemotron(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def stock(folder):
    """What vLLM does without the plug-in: the gateway's verdict on it, and its generations."""

    async def observe(server):
        verdict = asyncio.gather(decide(Settings(upstream=server.url)), return_exceptions=True)
        generations = [server.generate(prompt, **fields) for prompt, fields in GENERATIONS]
        [refusal], *generated = await asyncio.gather(verdict, *generations)
        return refusal, generated

    with real_vllm(folder, *FLAGS, VLLM_PLUGINS="") as url:
        return asyncio.run(observe(Server(url, folder)))


SERVERS = [
    pytest.param(((), "async"), id="async"),
    pytest.param(((), "sync"), id="sync", marks=pytest.mark.slow),
    pytest.param((("--release", "0.35.0"), "async"), id="0.35.0", marks=pytest.mark.slow),
]


@pytest.fixture(scope="module", params=SERVERS)
def server(request, folder, stock, tmp_path_factory):
    """It asks for `stock`, so that that server has ended before this one starts."""
    extras, (release, scheduling) = tmp_path_factory.mktemp("extras"), request.param
    if scheduling == "async":
        async_on_cpu.install(extras)
    with real_vllm(*release, folder, *FLAGS, PYTHONPATH=str(extras)) as url:
        assert (extras / async_on_cpu.STARTED).exists() == (scheduling == "async")
        yield Server(url, folder)


def test_without_the_plugin_the_gateway_refuses_the_server(stock):
    refusal, _ = stock
    with pytest.raises(ConfigurationError, match=r"ignores the seeded canvas.*vllm-plugin.*log.*ar_mode"):
        raise refusal


@pytest.mark.parametrize("length", [1, 40, 600])
async def test_a_read_alone_is_one_forward_over_the_canvas(server, length):
    before = await server.counters()
    assert_close(await server.read([tokens(length, length)], canvas(length)))
    spent = await server.counters() - before
    assert (spent["diffusion_num_denoising_steps"], spent["diffusion_num_canvas_positions"]) == (1, WIDTH)


async def test_a_wrong_forward_would_fail(server):
    prompt, seed = tokens(300, "wrong"), canvas("wrong")
    [choice] = await server.complete(read_body(prompt, seed))
    assert_close(server.gap(choice, prompt, seed))
    for mistake in nemotron_reference.MISTAKES:
        gap = largest_gap(rows(choice), nemotron_reference.read(server.folder, prompt, seed, mistake))
        print(f"{mistake}: {gap:.1e}")
        # The mask holds little of a random model's probability.
        assert gap > (2e-4 if mistake == "mask kept" else 0.02), mistake


async def test_reads_of_every_shape_share_a_batch(server):
    prompt = tokens(9, "shapes")
    # The end of a turn doesn't end a read.
    ended = [MASK, 11, MASK, 11, 500]
    *gaps, [best], [bare] = await asyncio.gather(
        server.read([prompt], canvas("many"), logprob_token_ids=list(range(1000, 1256))),
        server.read([prompt], canvas("few rows"), max_tokens=3),
        server.read([prompt], ended),
        server.complete(read_body(prompt, ended, logprobs=5, logprob_token_ids=None)),
        server.complete(read_body(prompt, ended, logprobs=None, logprob_token_ids=None)),
    )
    expected = nemotron_reference.read(server.folder, prompt, ended)
    assert_close(max(*gaps, largest_gap(rows(best), expected)))
    for row, token, scores in zip(rows(best), best["token_ids"], expected, strict=True):
        assert set(row) == {token, *scores.topk(5).indices.tolist()}
    assert (bare["token_ids"], bare["logprobs"]) == (best["token_ids"], None)


@pytest.mark.parametrize("width", [1, 2, 9])
async def test_a_narrow_canvas_costs_only_its_width(server, width):
    before = await server.counters()
    assert_close(await server.read([tokens(12, width)], canvas(width, width)))
    assert (await server.counters() - before)["diffusion_num_canvas_positions"] == width


async def test_a_prompt_is_cached_and_its_canvas_is_not(server):
    prompt, seed = tokens(9 * BLOCK, "cached"), canvas("cached")
    [first] = await server.complete(read_body(prompt, seed))
    # The canvas filled a block, so a prompt that continues the read would find it if it were cached.
    gaps = []
    for longer in (prompt + tokens(5, "other"), prompt + first["token_ids"] + tokens(5, "continued")):
        before = await server.counters()
        gaps.append(await server.read([longer], seed))
        assert (await server.counters() - before)["prefix_cache_hits"] == len(prompt)
    assert_close(max(gaps))


async def test_generations_beside_reads_are_those_of_stock_vllm(server, stock):
    generating = asyncio.gather(*(server.generate(prompt, **fields) for prompt, fields in GENERATIONS))
    await server.until_running(2)
    gaps = []

    async def keep_reading(name):
        while not generating.done():
            gaps.append(await server.read([tokens(4, (name, len(gaps)))], canvas(name, 6)))

    await asyncio.gather(keep_reading("one"), keep_reading("two"))
    assert len(gaps) > 4
    assert_close(max(gaps))
    (plain, scored), (_, (stock_plain, stock_scored)) = await generating, stock
    assert (plain["token_ids"], plain["logprobs"]) == (stock_plain["token_ids"], None)
    assert scored["token_ids"] == stock_scored["token_ids"]
    assert [set(row) for row in rows(scored)] == [set(row) for row in rows(stock_scored)]
    assert_close(largest_gap(rows(scored), rows(stock_scored)))


async def test_a_canvas_cut_by_the_token_budget_is_read_again_whole(server):
    # Two generations leave a step room for half a canvas, for as long as they last.
    generating = [
        asyncio.create_task(server.generate(tokens(3, name), max_tokens=10 * WIDTH))
        for name in ("one", "two")
    ]
    await server.until_running(2)
    before = await server.counters()
    reading = asyncio.create_task(server.read([tokens(7, "cut")], canvas("cut")))

    def cuts(counters):
        spent = counters - before
        return 2 * (spent["diffusion_num_denoising_steps"] - spent["diffusion_num_canvas_positions"] / WIDTH)

    try:
        # After 16, vLLM's own sampler has filled the half and takes it for a finished block.
        await server.until(lambda counters: cuts(counters) >= 20 or reading.done())
        assert not reading.done()
    finally:
        for task in generating:
            task.cancel()
        await server.until_running(0)
    assert_close(await reading)


async def test_at_the_contexts_end_what_fits_is_read_even_after_a_cut(server):
    room = WIDTH - 1
    shared, seed = tokens(CONTEXT - WIDTH, "end"), canvas("end")
    prompts = [[*shared, last] for last in range(200, 208)]
    await server.read([shared], seed)
    before = await server.counters()
    choices = await server.complete(read_body(prompts, seed, max_tokens=room))
    assert (await server.counters() - before)["diffusion_num_denoising_steps"] > len(prompts)
    assert [len(choice["token_ids"]) for choice in choices] == [room] * len(prompts)
    assert_close(
        max(server.gap(one, prompt, seed[:room]) for one, prompt in zip(choices, prompts, strict=True))
    )


async def test_a_preempted_read_is_resumed(server):
    # The generation holds 16 blocks, or 17 when scheduled ahead. One of the prompts then takes all the
    # rest, and has none left for its canvas.
    generating = asyncio.create_task(server.generate(tokens(15 * BLOCK, "holder")))
    await server.until_running(1)
    before = await server.counters()
    prompts = [tokens(blocks * BLOCK, ("preempted", blocks)) for blocks in (16, 17)]
    # Of a lower priority, so that it is the reads that give way.
    assert_close(await server.read(prompts, canvas("preempted"), priority=1))
    assert len((await generating)["token_ids"]) == WIDTH
    preemptions = (await server.counters() - before)["num_preemptions"]
    print(f"{preemptions:.0f} preemptions")
    assert preemptions > 0


async def test_bad_reads_get_a_400_and_the_server_goes_on(server):
    prompt, seed = tokens(5, "bad"), canvas("bad")
    bad = [
        ({"diffusion_read_only": "yes"}, {}, "must be a boolean"),
        ({"diffusion_seed_canvas": [0]}, {"temperature": 1}, "must hold exactly 32"),
        ({"diffusion_seed_canvas": MASK}, {}, "must be a list"),
        ({"diffusion_seed_canvas": [*seed[:-1], 10**6]}, {}, "ids must be in"),
        ({"diffusion_seed_canvas": [5] * WIDTH}, {}, "requires a seeded mask position"),
        ({"diffusion_seed_canvas": [5], "diffusion_canvas_length": 1}, {}, "requires a seeded mask position"),
        ({}, {"vllm_xargs": {"diffusion_read_only": True}}, "requires a seeded mask position"),
        ({"diffusion_read_only": False}, {}, "diffusion_seed_canvas requires diffusion_read_only"),
        ({}, {"vllm_xargs": None}, "logprob_token_ids requires diffusion_read_only"),
        ({}, {"temperature": 0.5}, "requires temperature=0"),
        ({"diffusion_canvas_length": WIDTH + 1}, {}, "served canvas"),
        ({"diffusion_max_steps": 2}, {}, "one masked forward"),
        ({"diffusion_pinned": [1]}, {}, "one masked forward"),
        ({"diffusion_constrained": True}, {}, "diffusion_constrained is not supported"),
        ({}, {"seed": 0}, "with diffusion models"),
        ({}, {"logprob_token_ids": list(range(257))}, "greater than max allowed: 256"),
    ]
    for extra, fields, fragment in bad:
        response = await server.post(read_body(prompt, seed, extra, **fields))
        assert response.status_code == 400, (extra, fields)
        assert fragment in response.json()["error"]["message"]
    assert_close(await server.read([prompt], seed))


@pytest.mark.parametrize("narrow", [False, True], ids=["full", "narrow"])
async def test_the_gateway_finds_the_reads_and_its_answers_are_the_references(server, narrow):
    plain, joint = await decide(Settings(upstream=server.url, narrow_canvas=narrow), {}, {"joint": True})
    assert (plain.backend, joint.backend) == ("nemotron", "nemotron")
    assert max(len(answer.read.canvas.slots) for answer in joint.answers) > 1
    assert all((len(answer.read.canvas.tokens) < WIDTH) == narrow for answer in plain.answers)
    tokenizer = Tokenizer.from_file(str(server.folder / "tokenizer.json"))
    gaps = []
    for outcome in (plain, joint):
        for answer, words in zip(outcome.answers, LABELS, strict=True):
            read = answer.read
            scores = nemotron_reference.read(server.folder, flatten(read.prompt), read.canvas.tokens)
            row = {tokenizer.decode([token]): float(scores[answer.slot, token]) for token in read.candidates}
            gaps.append(log_gap(answer.probabilities, shares_by_word(row, words)))
    assert_close(max(gaps))


@pytest.mark.parametrize("narrow", [False, True], ids=["full", "narrow"])
async def test_the_embedded_engine_agrees(server, narrow):
    variations = ({}, {"joint": True})
    remote = await decide(Settings(upstream=server.url, narrow_canvas=narrow), *variations)
    local = await decide(Settings(model=str(server.folder), canvas=WIDTH, narrow_canvas=narrow), *variations)
    for ours, theirs in zip(local, remote, strict=True):
        assert_close(log_gap(probabilities(ours), probabilities(theirs)))


def test_the_gateway_answers_over_http(server):
    with served(upstream=server.url) as gateway:
        assert_answers_over_http(gateway)
