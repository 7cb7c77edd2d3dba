"""SmolLM2-135M with its trained weights: on vLLM, on vLLM with speculation, and on the embedded engine."""

import asyncio
import json
from typing import NamedTuple

import httpx
import pytest

from gateway.config.settings import Settings
from gateway.core.decision import Outcome, ScoringOverrides
from gateway.core.reads import Chat, Read, Reading
from tests.e2e.live.decisions import CALL, EXPLAINED_IN_WINDOWS, decide, probabilities
from tests.e2e.live.real_vllm import SMOLLM2, real_vllm
from tests.engines.contract import check_contract
from tests.support.standin.connect import opened

pytestmark = pytest.mark.live

VARIATIONS = (
    {"overrides": ScoringOverrides(method="name")},
    {"overrides": ScoringOverrides(method="label")},
    EXPLAINED_IN_WINDOWS,
)
THINKING = {"think": 6}
NGRAM = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 3, "prompt_lookup_min": 2}
FLAGS = ("--block-size", "32", "--kv-cache-memory-bytes", "256M")
QUESTION = "Is the sky blue?"


class Answers(NamedTuple):
    outcomes: list[Outcome]
    findings: dict[str, str]
    # The same prompt by ids and by chat, for two likely tokens and an unlikely one.
    routes: list[Reading]


async def answers_of(url: str, *more: dict) -> Answers:
    async with opened(url) as (engine, model):
        encode, chat_template = model.tokenizer.encode, model.chat_template
        candidates = encode("Yes") + encode("The") + encode(" zebra")[:1]
        prompts = ((chat_template.head, encode(QUESTION), chat_template.tail), Chat((), QUESTION))
        routes = await engine.run([Read(prompt, candidates) for prompt in prompts], CALL)
    return Answers(await decide(Settings(upstream=url), *VARIATIONS, *more), dict(model.findings), routes)


def assert_agree(ours: list[Outcome], theirs: list[Outcome]) -> None:
    gap = max(abs(a - b) for a, b in zip(probabilities(*ours), probabilities(*theirs), strict=True))
    print(f"The largest gap in probability is {gap:.1e}.")
    assert gap < 0.001


@pytest.fixture(scope="module")
def plain():
    with real_vllm(SMOLLM2, *FLAGS) as url:
        # Here, since a server of its own would take a minute to start.
        asyncio.run(check_contract(upstream=url))
        return asyncio.run(answers_of(url, THINKING))


@pytest.fixture(scope="module")
def speculative():
    with real_vllm("--release", "0.32.0", SMOLLM2, *FLAGS, "--speculative-config", json.dumps(NGRAM)) as url:
        body = {"prompt": [1, 2], "max_tokens": 1, "logprobs": 0, "logprob_token_ids": [49, 50]}
        by_ids = httpx.post(f"{url}/v1/completions", json=body, timeout=120, trust_env=False)
        return by_ids, asyncio.run(answers_of(url))


async def test_vllm_and_the_embedded_engine_agree(plain):
    embedded = await decide(Settings(model=SMOLLM2, device="cpu", dtype="float32"), *VARIATIONS, THINKING)
    assert [outcome.backend for outcome in (plain.outcomes[0], embedded[0])] == ["ar", "embedded"]
    assert_agree(plain.outcomes, embedded)
    evidence = plain.outcomes[2].answers[0].evidence
    assert evidence.window.windows > 1 and len(evidence.parts) > 1
    thoughts = [
        [answer.thought.text for answer in outcomes[-1].answers] for outcomes in (plain.outcomes, embedded)
    ]
    assert thoughts[0] == thoughts[1]
    assert all(thoughts[0])


def test_the_chat_route_scores_as_token_ids_do(plain):
    by_ids, by_chat = plain.routes
    assert by_chat.prompt_tokens == by_ids.prompt_tokens
    assert by_chat.rows[0].scores == pytest.approx(by_ids.rows[0].scores, abs=0.001)


def test_speculation_breaks_ids_and_gives_the_same_answers_by_top_k(plain, speculative):
    by_ids, answers = speculative
    assert by_ids.status_code == 500
    assert plain.findings["scores"].startswith("by logprob_token_ids")
    assert answers.findings["scores"].startswith("from the top 20")
    assert_agree(answers.outcomes, plain.outcomes[: len(VARIATIONS)])
    for reading in answers.routes:
        assert reading.rows[0].scores == pytest.approx(plain.routes[0].rows[0].scores, abs=0.001)
