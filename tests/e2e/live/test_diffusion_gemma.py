"""A tiny DiffusionGemma on vLLM's real diffusion path."""

import json
import re
from functools import partial

import httpx
import pytest

from gateway.cli.main import main
from gateway.config.settings import Settings
from gateway.core.decision import Sampling
from gateway.core.errors import BackendError, PromptTooLongError
from gateway.core.reads import Canvas, Chat, Media, Read, flatten
from gateway.engines.vllm import cut_canvases
from tests.e2e.live.decisions import CALL, assert_answers_over_http, decide, probabilities, shares_by_word
from tests.e2e.live.real_vllm import TINY, real_vllm
from tests.support import tiny_models
from tests.support.serving import served
from tests.support.standin.connect import opened

pytestmark = pytest.mark.live

LABELS = ("abcd", ("yes", "no"), "123")
JOINT = {"joint": True}


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    folder = tiny_models.diffusion_gemma(tmp_path_factory.mktemp("tiny"))
    flags = ("--language-model-only", "--diffusion-config", '{"canvas_length": 32}')
    return lambda budget: real_vllm(
        folder, *TINY, *flags, "--scheduling-policy", "priority", "--max-num-batched-tokens", str(budget)
    )


@pytest.fixture(scope="module")
def url(serve):
    # The least that holds a canvas for each of the four sequences.
    with serve(4 * 32) as url:
        yield url


def post(url, path, body):
    return httpx.post(url + path, json=body, timeout=120, trust_env=False).raise_for_status().json()


def every_row(url, read, tokens):
    """Asks vLLM directly."""
    arguments = {"diffusion_seed_canvas": tokens, "diffusion_canvas_length": len(tokens)}
    arguments |= {"diffusion_max_steps": 1, "diffusion_read_only": True}
    body = {"prompt": flatten(read.prompt), "max_tokens": len(tokens), "vllm_xargs": arguments}
    body |= {"logprobs": 0, "logprob_token_ids": read.candidates}
    return post(url, "/v1/completions", body)["choices"][0]["logprobs"]["top_logprobs"]


def doctor(url, monkeypatch, capsys):
    # Triton's interpreter is slow, and four sequences need no larger crowd.
    monkeypatch.setattr(
        "gateway.jobs.doctor.checks.gaps_in_a_crowd", partial(cut_canvases.gaps_in_a_crowd, copies=8)
    )
    main(["doctor", "--upstream", url])
    return capsys.readouterr().out


# First, so that its server has ended before the shared one starts.
def test_doctor_shows_a_step_that_is_one_token_short(serve, monkeypatch, capsys):
    with serve(4 * 32 - 1) as url:
        report = doctor(url, monkeypatch, capsys)
    assert re.search(r"FAIL +whole canvases +[1-9]\d* of 16 ", report), report
    assert "--max-num-batched-tokens" in report


def test_doctor_passes_a_step_that_holds_every_canvas(url, monkeypatch, capsys):
    report = doctor(url, monkeypatch, capsys)
    assert re.search(r"ok +whole canvases +0 of 16 .* 0\.000\d\n", report), report
    assert "--max-num-batched-tokens" not in report


@pytest.mark.parametrize("joint", [False, True])
async def test_each_answer_comes_from_its_own_slots_row(url, joint):
    [outcome] = await decide(Settings(upstream=url), {"joint": joint})
    assert outcome.backend == "gemma"
    assert len({answer.read for answer in outcome.answers}) == (1 if joint else 3)
    for number, (answer, labels) in enumerate(zip(outcome.answers, LABELS, strict=True), 1):
        tokens = answer.read.canvas.tokens
        assert len(tokens) == 16
        before = post(url, "/detokenize", {"tokens": tokens[: answer.slot]})["prompt"]
        assert re.search(rf"(^|\n){number}: ?$" if joint else "^$", before)
        # A Choice's options get their labels in an order of the gateway's own.
        matching = [
            position
            for position, row in enumerate(every_row(url, answer.read, tokens))
            if sorted(shares_by_word(row, labels)) == pytest.approx(sorted(answer.probabilities), abs=1e-4)
        ]
        assert matching == [answer.slot]


async def test_rows_are_not_shifted_against_the_canvas(url):
    [outcome] = await decide(Settings(upstream=url), JOINT)
    read = outcome.answers[0].read
    rows = every_row(url, read, read.canvas.tokens)
    for slot in read.canvas.slots:
        tokens = list(read.canvas.tokens)
        tokens[slot] += 1
        # A position's own token moves its row more than any neighbour's does.
        moves = [
            sum(abs(old[text] - new[text]) for text in (" A", " B", " C", " yes", " no"))
            for old, new in zip(rows, every_row(url, read, tokens), strict=True)
        ]
        assert moves.index(max(moves)) == slot


async def test_noise_follows_the_seed_and_samples_are_averaged(url):
    samplings = (Sampling(seed=1), Sampling(seed=1), Sampling(seed=2), Sampling(count=3, seed=1))
    first, again, other, averaged = await decide(
        Settings(upstream=url), *(JOINT | {"sampling": sampling} for sampling in samplings)
    )
    assert probabilities(again) == pytest.approx(probabilities(first), abs=1e-4)
    assert probabilities(other) != pytest.approx(probabilities(first), abs=0.01)
    for single, answer in zip(first.answers, averaged.answers, strict=True):
        assert len(set(answer.draws)) == 3
        assert answer.draws[0] == pytest.approx(single.probabilities, abs=1e-4)
        assert answer.probabilities == pytest.approx(
            [sum(row) / 3 for row in zip(*answer.draws, strict=True)]
        )


async def test_steps_and_a_thought_reach_the_model(url):
    one, three, thinking = await decide(
        Settings(upstream=url),
        JOINT | {"sampling": Sampling()},
        JOINT | {"sampling": Sampling(steps=3)},
        JOINT | {"sampling": Sampling(), "think": 8},
    )
    assert three.answers[0].read.canvas.tokens == one.answers[0].read.canvas.tokens
    assert probabilities(three) != pytest.approx(probabilities(one), abs=0.01)
    answer = thinking.answers[0]
    prompt = post(url, "/detokenize", {"tokens": flatten(answer.read.prompt)})["prompt"]
    assert answer.thought.tokens > 0
    assert prompt.endswith(f"<|channel>thought\n{answer.thought.text}<channel|>")


async def test_constrained_reads_give_the_same_probabilities_and_no_mass(url):
    asked = JOINT | {"sampling": Sampling()}
    [free] = await decide(Settings(upstream=url), asked)
    [constrained] = await decide(Settings(upstream=url, constrained=True), asked)
    assert probabilities(constrained) == pytest.approx(probabilities(free), abs=1e-4)
    assert [outcome.answers[0].label_mass is None for outcome in (free, constrained)] == [False, True]


async def test_the_chat_route_reads_a_canvas_and_its_refusals_are_understood(url):
    async with opened(url) as (engine, model):

        async def read(prompt):
            [reading] = await engine.run([Read(prompt, (300, 301), Canvas((200, 201, 106, 0), (1,)))], CALL)
            return reading.rows[0].scores

        bare_tail = model.chat_template.tail[: -len(model.canvas.chat_prefix)]
        by_ids = await read((model.chat_template.head, model.tokenizer.encode("Hello"), bare_tail))
        assert await read(Chat((), "Hello")) == pytest.approx(by_ids, abs=1e-4)
        with pytest.raises(PromptTooLongError):
            await read(Chat((), "q" * 5000))
        with pytest.raises(BackendError, match="--media"):
            await read(Chat((Media("image", "data:image/png;base64,AAAA"),), "Hello"))


def test_a_whole_gateway_answers_decisions_schemas_and_plain_chat(url):
    chat = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4}
    schema = {"type": "object", "properties": {"urgent": {"type": "boolean"}}, "required": ["urgent"]}
    constrained = chat | {
        "response_format": {"type": "json_schema", "json_schema": {"name": "ticket", "schema": schema}}
    }
    assert httpx.post(f"{url}/v1/chat/completions", json=constrained, trust_env=False).status_code == 400
    with served(upstream=url) as client:
        assert_answers_over_http(client, joint=True, samples=2, steps=2, think=4)
        reply = client.post("/v1/chat/completions", json=constrained | {"max_tokens": 64}).raise_for_status()
        assert json.loads(reply.json()["choices"][0]["message"]["content"])["urgent"] in (True, False)
        stream = client.post("/v1/raw/chat/completions", json=chat | {"stream": True}).raise_for_status()
        assert stream.text.rstrip().endswith("data: [DONE]")
