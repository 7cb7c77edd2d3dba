"""The llama.cpp engine against its stand-in: scores, text, faults, slots and salts."""

import asyncio

import pytest
from fastapi.responses import Response

from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    OverloadedError,
    PromptTooLongError,
)
from gateway.core.reads import Read, Write
from gateway.core.scoring import FLOOR
from gateway.engines.base import Call
from gateway.engines.llamacpp.reader import TOP
from tests.engines.contract import encode, opened
from tests.engines.llamacpp.standin import END_OF_TURN, SIZE, TOKENIZER, error, logprobs, piece
from tests.support.serving import wait_until

PROMPT = (300, 301, 302)
RANKED = list(logprobs(PROMPT))
WHOLE = [token for token in RANKED if isinstance(piece(token), str)]
PARTIAL = [token for token in RANKED if not isinstance(piece(token), str)]
READ = Read((PROMPT,), (WHOLE[0], WHOLE[-1]))


@pytest.fixture
async def engine(server):
    async with opened(upstream=server.url) as (engine, _):
        server.calls.clear()
        yield engine


@pytest.mark.parametrize(
    ("candidates", "lists"),
    [
        (WHOLE[:200], [TOP]),
        ([*WHOLE[:3], WHOLE[-1]], [TOP]),
        (WHOLE[-2:], [TOP, 1]),
        (WHOLE[-3:], [TOP, 2 * TOP, 1]),
        (WHOLE[-200:], [TOP, SIZE]),
        (PARTIAL[:2], [TOP]),
        (PARTIAL[-2:], [TOP, SIZE]),
    ],
)
async def test_every_candidate_gets_its_exact_score_in_few_calls(server, engine, candidates, lists):
    [reading] = await engine.run([Read((PROMPT,), tuple(candidates))], Call())
    assert reading.rows[0].scores == {token: logprobs(PROMPT)[token] for token in candidates}
    assert reading.rows[0].top == RANKED[0]
    assert [body["n_probs"] for body in server.bodies()] == lists


@pytest.mark.parametrize("prefix", ["", " "])
async def test_text_gains_no_space_and_no_added_token(server, prefix):
    server.prefix = prefix
    async with opened(upstream=server.url) as (_, model):
        for text in ("yes", " yes", "\n\nA", "<think></think> <|im_end|><think>", "\U0010ffff"):
            tokens = await encode(model, text)
            assert model.tokenizer.decode(tokens) == text
            assert min(tokens) >= 128
        assert await encode(model, "yes") == (TOKENIZER.token_to_id("yes"),)
        with pytest.raises(RuntimeError, match="planning threads"):
            model.tokenizer.encode("This would block the event loop.")


async def test_only_a_very_long_word_is_tokenized_in_parts(server):
    async with opened(upstream=server.url) as (_, model):
        for text, longest in (
            ("a" * 5000, 2048),
            ("\n/" * 2500, 2048),
            (" " * 5000, 2048),
            ("yes " * 1250, 5000),
        ):
            server.calls.clear()
            assert model.tokenizer.decode(await encode(model, text)) == text
            assert max(len(body["content"]) for body in server.bodies("/tokenize")) == longest


def in_row(**changes):
    def spoil(reply):
        [row] = reply["completion_probabilities"]
        row |= {name: change(row[name]) for name, change in changes.items()}
        return reply

    return spoil


def in_list(change):
    return in_row(top_logprobs=lambda top: [one | {"logprob": change(one["logprob"])} for one in top])


FAULTS = {
    "garbage": (lambda _: Response(b"<html>\xff"), BackendError),
    "a list": (lambda reply: [reply], BackendError),
    "no row": (lambda reply: reply | {"completion_probabilities": []}, BackendError),
    "two rows": (
        lambda reply: reply | {"completion_probabilities": reply["completion_probabilities"] * 2},
        BackendError,
    ),
    "cut prompt": (lambda reply: reply | {"truncated": True}, BackendError),
    "other prompt": (lambda reply: reply | {"tokens_evaluated": 2}, BackendError),
    "bias ignored": (in_row(id=lambda _: RANKED[0]), BackendError),
    "bias counted": (in_row(logprob=lambda _: 0.0), BackendError),
    "nan": (in_row(logprob=lambda _: None), BackendError),
    "a boolean": (in_list(lambda _: False), BackendError),
    "short list": (in_row(top_logprobs=lambda top: top[:20]), BackendError),
    "repeated token": (in_row(top_logprobs=lambda top: [top[0], *top[:-1]]), BackendError),
    "unknown token": (in_row(top_logprobs=lambda top: [top[0] | {"id": SIZE}, *top[1:]]), BackendError),
    "unsorted": (in_row(top_logprobs=lambda top: top[::-1]), BackendError),
    "logits": (in_list(lambda score: score + 800), BackendError),
    "too much mass": (in_list(lambda score: score + 1), BackendError),
    "too little mass": (in_list(lambda score: score - 1), BackendError),
    "500": (lambda _: error(500, "Failed to parse input at pos 0: secret"), BackendError),
    "400": (lambda _: error(400, "secret"), BackendError),
    "full": (lambda _: error(500, "Context size has been exceeded."), OverloadedError),
    "loading": (lambda _: error(503, "Loading model"), BackendUnavailableError),
    "new key": (lambda _: error(401, "Invalid API Key"), BackendUnavailableError),
    "new vocabulary": (lambda _: error(400, "Prompt contains invalid tokens"), BackendUnavailableError),
}


async def test_a_bad_reply_is_never_a_reading_and_is_never_quoted(server, engine):
    for name, (spoil, expected) in FAULTS.items():
        server.spoil["/completion"] = spoil
        with pytest.raises(expected) as raised:
            await engine.run([READ], Call())
            pytest.fail(f"{name} went unnoticed")
        assert "secret" not in raised.value.message
    server.spoil.clear()
    assert await engine.run([READ], Call())


async def test_a_probability_of_zero_is_the_floor(server, engine):
    server.spoil["/completion"] = in_row(logprob=lambda _: -3.4028234663852886e38)
    [reading] = await engine.run([READ], Call())
    assert reading.rows[0].scores[WHOLE[-1]] == FLOOR


@pytest.mark.parametrize("reply", [{}, {"tokens": [SIZE]}, {"tokens": ["1"]}])
async def test_bad_tokens_are_the_backends_fault(server, reply):
    async with opened(upstream=server.url) as (_, model):
        server.spoil["/tokenize"] = lambda _: reply
        with pytest.raises(BackendError):
            await encode(model, "yes")


async def test_one_text_that_a_proxy_refuses_is_no_outage(server):
    async with opened(upstream=server.url) as (_, model):
        server.spoil["/tokenize"] = lambda reply: error(403, "") if len(reply["tokens"]) > 1 else reply
        with pytest.raises(BackendError, match="takes others"):
            await encode(model, "a blocked text")
        server.loading = True
        with pytest.raises(BackendUnavailableError):
            await encode(model, "a blocked text")


async def test_a_thought_ends_at_any_end_token_and_is_never_cut_in_silence(server, engine):
    write = Write((PROMPT,), 5, (END_OF_TURN,))
    server.thought = [300, TOKENIZER.token_to_id("<eos>")]
    assert (await engine.run([write], Call()))[0].written == (300, END_OF_TURN)
    for tokens in ([300], [300] * 6, []):
        server.spoil["/completion"] = lambda reply, tokens=tokens: reply | {"tokens": tokens}
        with pytest.raises(BackendError):
            await engine.run([write], Call())


async def test_the_longest_prompt_that_is_taken_can_be_read(server, engine):
    longest = (300,) * (server.context - 2)
    assert await engine.run([READ._replace(prompt=(longest,))], Call())
    with pytest.raises(PromptTooLongError):
        await engine.run([READ._replace(prompt=(longest, (300,)))], Call())


@pytest.mark.parametrize(
    "change",
    [{"marker": "second"}, {"path": "/models/other.gguf"}, {"weight_bytes": 562_500}, {"context": 2}],
)
async def test_a_restart_is_noticed_before_any_reading_is_given(server, engine, change):
    vars(server).update(change)
    with pytest.raises(BackendUnavailableError, match="changed"):
        await engine.run([READ], Call())
    with pytest.raises(BackendUnavailableError, match="changed"):
        await engine.check()


async def test_a_read_that_spans_a_restart_fails_even_once_the_new_model_is_probed(server, engine):
    server.stalled.add("/completion")
    reading = asyncio.ensure_future(engine.run([READ], Call()))
    await asyncio.to_thread(wait_until, lambda: server.in_flight)
    server.marker = "second"
    reopening = asyncio.ensure_future(engine.open())
    await asyncio.to_thread(wait_until, lambda: server.in_flight == 2)
    server.stalled.clear()
    await reopening
    with pytest.raises(BackendUnavailableError, match="changed"):
        await reading


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"reports_biased_scores": True}, {}, "a bias changes"),
        ({"spoil": {"/completion": in_row(id=lambda _: 300)}}, {}, "no grammar"),
        ({"spoil": {"/apply-template": lambda _: error(500, "Roles must")}}, {}, "template refuses.*Roles"),
        ({"props": {"role": "router"}}, {}, "router mode"),
        ({"key": "right"}, {"upstream_api_key": "wrong"}, "SYSTEMONE_UPSTREAM_API_KEY"),
        ({}, {"model": "other"}, "serves tiny, and not other"),
        ({}, {"media": "image"}, "does not support images"),
        ({}, {"backend": "ar"}, "leads to llama-server. Use --backend llamacpp"),
    ],
)
async def test_what_cannot_work_is_refused_with_its_fix(server, change, settings, message):
    vars(server).update(change)
    with pytest.raises(ConfigurationError, match=message):
        async with opened(upstream=server.url, **settings):
            pass


async def test_adapters_are_named_and_held_at_the_scales_that_were_found(server):
    server.adapters, server.key = [("C:\\models\\tone.gguf", 0.5), ("/off.gguf", 0.0)], "right"
    async with opened(upstream=server.url, model="small", upstream_api_key="right") as (engine, model):
        await engine.run([READ], Call())
    assert (model.name, model.adapter) == ("small", "tone.gguf at 0.5")
    assert server.bodies()[-1]["lora"] == [{"id": 0, "scale": 0.5}, {"id": 1, "scale": 0.0}]


async def test_like_prompts_are_read_one_after_another(server, engine):
    prompts = [(400, 302), (300, 301), (400, 301), (300, 302)]
    await engine.run([Read((prompt,), (WHOLE[0],)) for prompt in prompts], Call())
    assert [tuple(body["prompt"]) for body in server.bodies()] == sorted(prompts)
    assert server.peak == 1


async def crowd(server, engine, calls, size, at_once):
    """One read for each call, all waiting before any ends. Returns the order in which they reached the server."""
    server.stalled.add("/completion")
    work = [
        asyncio.ensure_future(engine.run([Read(((300 + index,) * size,), (WHOLE[0],))], call))
        for index, call in enumerate(calls)
    ]
    await asyncio.to_thread(wait_until, lambda: server.in_flight >= at_once)
    await engine.check()
    work.pop().cancel()
    server.stalled.clear()
    await asyncio.gather(*work)
    assert server.peak == at_once
    return [body["prompt"][0] - 300 for body in server.bodies()]


async def overflow_once(server, engine):
    """The caller doesn't notice."""
    failures = [error(500, "Context size has been exceeded.")]
    server.spoil["/completion"] = lambda reply: failures.pop() if failures else reply
    await engine.run([Read((PROMPT,), (WHOLE[0],))], Call())
    assert not failures
    server.calls.clear()


async def test_slots_with_a_context_each_are_all_used(server, engine):
    assert sorted(await crowd(server, engine, [Call()] * 7, 2000, 4)) == list(range(6))


@pytest.mark.parametrize(("size", "at_once"), [(10, 4), (1000, 2)])
async def test_no_more_is_sent_than_the_slots_and_their_shared_context_hold(server, engine, size, at_once):
    await overflow_once(server, engine)
    assert sorted(await crowd(server, engine, [Call()] * 7, size, at_once)) == list(range(6))


async def test_low_priority_waits_for_the_rest(server, engine):
    await overflow_once(server, engine)
    calls = [Call(low_priority=low) for low in (True, True, False, True, False, False)]
    assert await crowd(server, engine, calls, 2000, 1) == [0, 2, 4, 1, 3]


async def cache_use(server, engine, salt):
    await engine.run([Read((PROMPT,), (WHOLE[0],))], Call(salt, "session"))
    return server.bodies()[-1].get("id_slot"), server.bodies()[-1].get("cache_prompt")


ANY_SLOT, EMPTIED, KEPT = (None, None), (0, False), (0, None)


async def test_a_second_salt_ends_the_sharing_of_cached_prompts(server, engine):
    uses = [await cache_use(server, engine, salt) for salt in ("a", "a", "", "", "a", "a")]
    assert uses == [ANY_SLOT, ANY_SLOT, EMPTIED, KEPT, EMPTIED, KEPT]
    server.calls.clear()
    await crowd(server, engine, [Call("a", "session")] * 3, 10, 1)


async def test_a_slot_that_may_hold_anothers_prompt_is_emptied(server):
    async with opened(upstream=server.url, api_keys="one:first-key,two:second-key") as (engine, _):
        assert [await cache_use(server, engine, "a") for _ in range(2)] == [EMPTIED, KEPT]
        await (await engine.relay(b'{"cache_prompt": true}', Call("b", "session"))).aclose()
        assert server.bodies("/v1/chat/completions") == [{"cache_prompt": False}]
        assert await cache_use(server, engine, "a") == EMPTIED
        server.spoil["/completion"] = lambda _: error(500, "")
        with pytest.raises(BackendError):
            await cache_use(server, engine, "b")
        server.spoil.clear()
        assert await cache_use(server, engine, "b") == EMPTIED


async def test_with_several_workers_no_slot_is_trusted(server):
    async with opened(upstream=server.url, api_keys="one:first-key,two:second-key", workers=2) as (engine, _):
        assert [await cache_use(server, engine, "a") for _ in range(2)] == [EMPTIED, EMPTIED]
