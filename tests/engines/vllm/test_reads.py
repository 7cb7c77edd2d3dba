"""The calls that steps become, and the numbers that come back, over real HTTP."""

import asyncio
import base64

import orjson
import pytest

from gateway.core.errors import BackendError, BackendUnavailableError, InvalidRequestError, PromptTooLongError
from gateway.core.reads import Canvas, Chat, Media, Read, Write, flatten
from gateway.core.scoring import shares
from gateway.engines.base import Call
from tests.support.standin import MASK, expected, score
from tests.support.standin.connect import connected

STATE = tuple(range(300, 320))
MASKED = Canvas((200, MASK, 201, 11, MASK, 202, 0, 0), (1, 4))
NOISY = Canvas((200, 555, 201, 777, 106, 0), (1, 3))


def question(number, candidates=(400, 401), canvas=None, state=STATE):
    return Read((state, (500 + number,)), tuple(candidates), canvas)


def media(kind, data=b"content"):
    form = "image/png" if kind == "image" else "audio/wav"
    return Media(kind, f"data:{form};base64,{base64.b64encode(data).decode()}")


def assert_exact(reads, readings, prompt=None):
    assert len(readings) == len(reads)
    for read, reading in zip(reads, readings, strict=True):
        tokens = prompt or flatten(read.prompt)
        canvas, slots = (read.canvas.tokens, read.canvas.slots) if read.canvas else (None, (0,))
        assert reading.prompt_tokens == len(tokens)
        assert [{token: row.scores[token] for token in read.candidates} for row in reading.rows] == [
            {token: score(tokens, canvas, slot, token) for token in read.candidates} for slot in slots
        ]


@pytest.mark.parametrize(
    ("mode", "canvas"), [("ar", None), ("nemotron-ar", None), ("nemotron", MASKED), ("gemma", NOISY)]
)
async def test_a_round_is_one_call_and_each_slot_gets_its_own_row(mode, canvas):
    reads = [question(number, (400, 410 + number), canvas) for number in range(12)]
    async with connected(mode, canvas=8) as (backend, engine, _):
        readings = await engine.run(reads, Call())
        assert len(backend.calls) == 1
    assert_exact(reads, readings)
    assert all(reading.normalised for reading in readings)


async def test_reads_with_other_canvases_go_apart():
    other = NOISY._replace(tokens=(200, 556, 201, 778, 106, 0))
    reads = [question(number, canvas=canvas) for number, canvas in enumerate((NOISY, other, NOISY))]
    async with connected("gemma") as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        assert sorted(len(call.prompts) for call in backend.calls) == [1, 2]


@pytest.mark.parametrize(("cap", "calls"), [(128, 3), (256, 2), (1000, 2), (40, 8)])
@pytest.mark.parametrize(("mode", "canvas"), [("ar", None), ("nemotron", MASKED)])
async def test_candidates_past_the_cap_are_split_and_merged(mode, canvas, cap, calls):
    reads = [question(0, range(400, 700), canvas), question(1, canvas=canvas)]
    async with connected(mode, cap=cap, canvas=8) as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        assert len(backend.calls) == calls


async def test_more_prompts_than_a_list_may_hold():
    reads = [question(number) for number in range(1100)]
    async with connected() as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        assert len(backend.calls) == 2


async def test_one_prompt_a_call_is_never_a_list():
    reads = [question(number) for number in range(3)]
    async with connected("ar", {"one_prompt_per_call": True}) as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        assert sorted(call.body["prompt"] for call in backend.calls) == [
            flatten(read.prompt) for read in reads
        ]


async def test_more_steps_pin_everything_but_the_slots():
    reads = [question(0, canvas=NOISY._replace(steps=3))]
    async with connected("gemma") as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        arguments = backend.calls[0].body["vllm_xargs"]
    assert (arguments["diffusion_max_steps"], arguments["diffusion_pinned"]) == (3, [0, 2, 4, 5])


@pytest.mark.parametrize(
    ("mode", "settings", "options"),
    [
        ("ar", {}, {"logits": True}),
        ("speculative", {}, {"logits": True}),
        # Such logits could pass for logprobs, but for the best of them being so low.
        ("ar", {}, {"scorer": lambda *row: score(*row) - 90}),
        ("gemma", {"constrained": True}, {}),
        ("gemma", {"constrained": True}, {"cap": 3}),
    ],
)
async def test_unnormalised_scores_give_the_right_shares_and_no_mass(mode, settings, options):
    canvas = NOISY if mode == "gemma" else None
    read = question(0, range(400, 408), canvas)
    async with connected(mode, settings, **options) as (_, engine, model):
        [reading] = await engine.run([read], Call())
    wanted = expected(flatten(read.prompt), read.candidates, canvas and canvas.tokens, 1 if canvas else 0)
    assert shares(reading.rows[0], read.candidates)[0] == pytest.approx(wanted)
    assert not reading.normalised
    assert "unknown" in dict(model.findings)["label mass"]


async def test_mass_elsewhere_is_answered_and_shows():
    read = question(0)
    async with connected(mass_elsewhere=True) as (_, engine, _):
        [reading] = await engine.run([read], Call())
    probabilities, mass = shares(reading.rows[0], read.candidates)
    assert probabilities == pytest.approx(expected(flatten(read.prompt), read.candidates))
    assert reading.normalised
    assert mass < 1e-4
    assert reading.rows[0].top not in read.candidates


@pytest.mark.parametrize(
    ("mode", "settings", "options"),
    [
        ("speculative", {}, {}),
        ("old", {}, {"max_logprobs": 0}),
        ("ar", {"scores": "top-k"}, {"max_logprobs": 500}),
    ],
)
async def test_top_k_scores_are_exact(mode, settings, options):
    reads = [question(number, (400, 401, 410 + number)) for number in range(4)]
    async with connected(mode, settings, **options) as (backend, engine, _):
        assert_exact(reads, await engine.run(reads, Call()))
        assert not any("logprob_token_ids" in call.body for call in backend.calls)


async def test_only_candidates_below_the_top_k_cost_another_call():
    def scorer(prompt, canvas, position, token):
        return {400: -0.5, 401: -2.0, 402: -30.0}.get(token, -9.0)

    reads = [question(0), question(1, (400, 402)), question(2, (402, 401))]
    async with connected("speculative", scorer=scorer) as (backend, engine, _):
        readings = await engine.run(reads, Call())
        assert [(len(call.prompts), call.body.get("allowed_token_ids")) for call in backend.calls] == [
            (3, None),
            (2, [402]),
        ]
    assert readings[2].rows[0].scores == {401: -2.0, 402: -30.0}


@pytest.mark.parametrize(("mode", "canvas"), [("ar", None), ("speculative", None), ("gemma", NOISY)])
async def test_media_go_ahead_of_the_text_on_the_chat_route(mode, canvas):
    chat = Chat((media("audio"), media("image")), "Is it red?")
    reads = [Read(chat, (400, 401), canvas)]
    async with connected(mode) as (backend, engine, _):
        readings = await engine.run(reads, Call())
        body = backend.reads[0].body
        assert_exact(reads, readings, backend.chat_prompt(body))
    assert body["messages"][0]["content"] == [
        {"type": "audio_url", "audio_url": {"url": chat.media[0].data_url}},
        {"type": "image_url", "image_url": {"url": chat.media[1].data_url}},
        {"type": "text", "text": "Is it red?"},
    ]
    assert body["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.parametrize(("kind", "field"), [("image", "images"), ("audio", "audio")])
async def test_undecodable_media_are_the_callers_fault(kind, field):
    async with connected() as (_, engine, _):
        with pytest.raises(InvalidRequestError) as caught:
            await engine.run([Read(Chat((media(kind, b"corrupt"),), "?"), (400,))], Call())
    assert caught.value.location == (field,)


async def test_media_that_the_model_lacks_are_not_the_callers_fault():
    async with connected(media=("image",)) as (_, engine, _):
        with pytest.raises(BackendError, match="--media"):
            await engine.run([Read(Chat((media("audio"),), "?"), (400,))], Call())


@pytest.mark.parametrize(("mode", "canvas"), [("ar", None), ("gemma", NOISY)])
async def test_a_prompt_is_answered_whole_or_is_too_long(mode, canvas):
    room = len(canvas.tokens) if canvas else 1
    async with connected(mode, context=64) as (_, engine, _):
        [empty] = await engine.run([Read(Chat((), ""), (400,), canvas)], Call())

        def prompts(size):
            return Chat((), "q" * (size - empty.prompt_tokens)), ((300,) * size,)

        for prompt in prompts(64 - room):
            [reading] = await engine.run([Read(prompt, (400,), canvas)], Call())
            assert reading.prompt_tokens == 64 - room
        for prompt in (*prompts(65 - room), *prompts(63 + room), *prompts(100)):
            with pytest.raises(PromptTooLongError, match="takes 64 tokens"):
                await engine.run([Read(prompt, (400,), canvas)], Call())


@pytest.mark.parametrize("mode", ["ar", "gemma"])
@pytest.mark.parametrize("prompt", [(STATE,), Chat((media("image"),), "Look.")], ids=["ids", "chat"])
async def test_a_thought_ends_at_its_stop_token_or_its_budget(mode, prompt):
    read = question(0, canvas=NOISY if mode == "gemma" else None)
    async with connected(mode, thought="let me think") as (backend, engine, model):
        stop = (model.chat_template.end_of_turn,)
        whole, between, cut = await engine.run([Write(prompt, 9, stop), read, Write(prompt, 2, stop)], Call())
        thought = tuple(backend.encode("let me think"))
    assert (whole.written, cut.written) == (thought + stop, thought[:2])
    assert whole.seconds > 0
    assert_exact([read], [between])


async def test_on_the_chat_route_the_template_opens_a_thought_and_its_opener_is_not_part_of_it():
    async with connected("gemma", thought="<|channel>thought\nlet me") as (backend, engine, model):
        closer = model.chat_template.thinking.closing[0]
        [reading] = await engine.run([Write(Chat((), "Look."), 9, (closer,))], Call())
        assert backend.calls[0].body["chat_template_kwargs"] == {"enable_thinking": True}
    assert model.tokenizer.decode(reading.written) == "let me<channel|>"


async def test_the_call_travels_with_the_read():
    call = Call("salt", "session", "request", "00-trace", low_priority=True)
    settings = {"session_header": "X-Sticky", "upstream_api_key": "key"}
    async with connected("ar", settings, key="key") as (backend, engine, _):
        for each in (call, Call(), Call(salt="a/b", request_id="new\r\nline")):
            await engine.run([question(0)], each)
        full, bare, odd = backend.calls
    names = ("x-sticky", "x-request-id", "traceparent")
    assert [full.headers[name] for name in names] == ["session", "request", "00-trace"]
    assert (full.body["cache_salt"], full.body["priority"]) == ("salt", 1)
    assert not {*bare.headers, *bare.body, *odd.headers} & {*names, "cache_salt", "priority"}
    assert odd.body["cache_salt"].isalnum()


@pytest.mark.parametrize(
    ("setting", "block", "sent_ahead"),
    [("auto", 528, 1057), ("auto", 16, None), ("on", 16, 1089), ("off", 528, None), ("auto", 2048, None)],
)
async def test_a_shared_prefix_goes_first_on_hybrid_models_and_only_once(setting, block, sent_ahead):
    state = tuple(range(200, 1300))
    reads = [*(question(number, state=state) for number in range(3)), question(3, state=state[::-1])]
    async with connected("ar", {"warm_prefix": setting}, block_size=block) as (backend, engine, _):
        for _ in range(2):
            assert_exact(reads, await engine.run(reads, Call()))
        whole = [flatten(read.prompt) for read in reads]
        ahead = [[list(state[:sent_ahead])]] if sent_ahead else []
        assert [call.prompts for call in backend.calls] == [*ahead, whole, whole]


@pytest.mark.parametrize("fault", ["drop", "truncate"])
async def test_a_dropped_connection_is_tried_once_more(fault):
    reads = [question(0)]
    async with connected() as (backend, engine, _):
        backend.faults = [fault]
        assert_exact(reads, await engine.run(reads, Call()))
        backend.fault = fault
        with pytest.raises(BackendUnavailableError):
            await engine.run(reads, Call())
        assert len(backend.calls) == 4


@pytest.mark.parametrize(("mode", "canvas"), [("ar", None), ("nemotron", MASKED), ("gemma", NOISY)])
@pytest.mark.parametrize("route", ["ids", "chat"])
@pytest.mark.parametrize(
    "fault", ["500", "400", "garbage", "missing_candidate", "few_rows", "few_choices", "nan", "floor"]
)
async def test_a_bad_reply_is_a_fault_and_is_not_tried_again(mode, canvas, route, fault):
    # The sampled token is listed apart on the chat route, so the one that goes missing must not be it.
    def scorer(prompt, canvas, position, token):
        return -token / 100

    prompt = Chat((), "a secret") if route == "chat" else (STATE,)
    async with connected(mode, canvas=8, scorer=scorer) as (backend, engine, _):
        backend.fault = fault
        with pytest.raises(BackendError) as caught:
            await engine.run([Read(prompt, (400, 401), canvas)], Call())
        assert len(backend.calls) == 1
    assert "secret" not in caught.value.message
    assert "301" not in caught.value.message


async def test_nemotron_must_echo_the_fixed_tokens():
    async with connected("nemotron", canvas=8) as (backend, engine, _):
        backend.fault = "wrong_echo"
        with pytest.raises(BackendError, match="fixed tokens"):
            await engine.run([question(0, canvas=MASKED)], Call())


@pytest.mark.parametrize("count", [1, 5])
async def test_cancelling_ends_the_backends_work(count):
    async with connected("ar", {"one_prompt_per_call": True}) as (backend, engine, _):
        backend.fault = "stall"
        task = asyncio.create_task(engine.run([question(number) for number in range(count)], Call()))
        await asyncio.to_thread(backend.wait_for, lambda: backend.in_flight == count)
        task.cancel()
        await asyncio.to_thread(backend.wait_for, lambda: backend.cancelled == count)
        assert task.cancelled()


async def test_one_failure_ends_its_siblings():
    async with connected("ar", {"one_prompt_per_call": True}) as (backend, engine, _):
        backend.faults = ["stall", "stall", "500"]
        with pytest.raises(BackendError):
            await engine.run([question(number) for number in range(3)], Call())
        await asyncio.to_thread(backend.wait_for, lambda: backend.cancelled == 2)


async def test_chat_is_relayed_as_a_stream_with_the_backends_key():
    body = {"messages": [{"role": "user", "content": "Hello"}], "stream": True}
    async with connected("ar", {"upstream_api_key": "key"}, key="key") as (backend, engine, _):
        response = await engine.relay(orjson.dumps(body), Call())
        events = [line.removeprefix("data: ") async for line in response.aiter_lines() if line]
        await response.aclose()
        assert backend.calls[0].body == body
    assert events.pop() == "[DONE]"
    text = "".join(orjson.loads(event)["choices"][0]["delta"].get("content", "") for event in events)
    assert text == backend.options.thought


async def test_closing_a_relayed_stream_ends_it_at_the_backend():
    body = orjson.dumps({"messages": [{"role": "user", "content": "Hello"}], "stream": True})
    async with connected(thought="word " * 500) as (backend, engine, _):
        backend.delay = 0.1
        response = await engine.relay(body, Call())
        await response.aclose()
        await asyncio.to_thread(backend.wait_for, lambda: backend.cancelled == 1)
        backend.stop()
        with pytest.raises(BackendUnavailableError):
            await engine.relay(body, Call())
