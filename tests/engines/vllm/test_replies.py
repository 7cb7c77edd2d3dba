"""Single replies, made by hand and served by respx."""

import copy

import aiohttp
import httpx
import orjson
import pytest
import respx

from gateway.config.settings import Settings
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    InvalidRequestError,
    OverloadedError,
    PromptTooLongError,
)
from gateway.core.reads import Chat, Read, Row, Write
from gateway.engines.base import Call
from gateway.engines.vllm.engine import VllmEngine
from tests.support.standin import Options
from tests.support.standin.api import Api
from tests.support.standin.rules import Refusal

READS = [Read(((1, 2), (3,)), (32, 33)), Read(((1, 2), (4,)), (33, 34))]
CHAT = [Read(Chat((), "a secret"), (32, 33))]
WRITE = [Write(((1, 2, 3, 4, 5, 6),), 3, (11, 13))]


def choice(index, scores):
    row = {"token_id:785": -0.4, **{f"token_id:{32 + at}": value for at, value in enumerate(scores)}}
    return {"index": index, "logprobs": {"tokens": ["token_id:785"], "top_logprobs": [row]}}


GOOD = {
    "model": "standin",
    "system_fingerprint": "print",
    "choices": [choice(1, (-5.0, -6.0, -7)), choice(0, (-1.3, -4.0, -9999.0))],
    "usage": {"prompt_tokens": 6},
}
ROW = ("choices", 0, "logprobs", "top_logprobs", 0)
GONE = object()


def changed(path, value):
    body = place = copy.deepcopy(GOOD)
    for key in path[:-1]:
        place = place[key]
    if value is GONE:
        del place[path[-1]]
    else:
        place[path[-1]] = value
    return body


def error(status, message):
    return httpx.Response(status, json={"error": {"message": message, "code": status}})


@pytest.fixture
async def ask():
    """Runs steps on an opened engine whose next calls get the given replies or exceptions, and no more."""
    api = Api(Options(fingerprint="print"))

    def complete(request):
        try:
            return httpx.Response(200, json=api.completions(orjson.loads(request.content), None))
        except Refusal as refusal:
            return httpx.Response(refusal.status, json=refusal.body)

    router = respx.Router(base_url="http://127.0.0.1:9", assert_all_called=False)
    router.get("/v1/models").respond(json=api.models())
    router.get().respond(404)
    router.post("/tokenize").mock(
        side_effect=lambda request: httpx.Response(200, json=api.tokenize(orjson.loads(request.content)))
    )
    inference = router.post().mock(side_effect=complete)
    engine = VllmEngine(Settings(upstream="http://127.0.0.1:9"), httpx.MockTransport(router.async_handler))
    await engine.open()

    async def run(steps, *replies):
        inference.side_effect = [
            httpx.Response(200, json=reply) if isinstance(reply, dict) else reply for reply in replies
        ]
        return await engine.run(steps, Call())

    yield run
    await engine.close()


async def test_choices_are_matched_by_index(ask):
    first, second = await ask(READS, GOOD)
    assert first.rows == (Row({32: -1.3, 33: -4.0}, 785),)
    assert second.rows == (Row({33: -6.0, 34: -7.0}, 785),)


async def test_a_positive_score_is_no_logprob(ask):
    first, second = await ask(READS, changed((*ROW, "token_id:33"), 2.5))
    assert (first.normalised, second.normalised) == (True, False)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("choices",), GONE),
        (("choices",), {"index": 0}),
        (("choices",), [*GOOD["choices"], choice(1, (-1, -1, -1))]),
        (("choices", 0), GONE),
        (("choices", 0), None),
        (("choices", 0, "index"), 0),
        (("choices", 0, "index"), 2),
        (("choices", 0, "index"), [1]),
        (("choices", 0, "logprobs"), None),
        (("choices", 0, "logprobs"), "content"),
        (("choices", 0, "logprobs", "tokens"), []),
        (("choices", 0, "logprobs", "tokens"), ["The"]),
        (("choices", 0, "logprobs", "tokens"), [785]),
        (ROW[:-1], []),
        (ROW[:-1], [{"token_id:33": -1, "token_id:34": -1}] * 2),
        (ROW, None),
        (ROW, ["token_id:33"]),
        (ROW, {"A": -1.0, "B": -2.0}),
        (ROW, {"token_id:785": -0.1, "token_id:33": -9999.0, "token_id:34": -9999.0}),
        *[((*ROW, "token_id:34"), value) for value in (GONE, None, "-1.0", True, [-1.0])],
        (("usage",), None),
        *[(("usage", "prompt_tokens"), value) for value in (GONE, 5, 7, "6")],
    ],
    ids=lambda value: "gone" if value is GONE else str(value)[-40:],
)
async def test_a_200_that_is_not_what_was_asked_is_a_fault(ask, path, value):
    with pytest.raises(BackendError):
        await ask(READS, changed(path, value))


@pytest.mark.parametrize("number", [b"NaN", b"Infinity", b"-Infinity", b"1e999"])
async def test_a_score_that_is_not_finite_is_a_fault(ask, number):
    with pytest.raises(BackendError):
        await ask(READS, httpx.Response(200, content=orjson.dumps(GOOD).replace(b"-1.3", number)))


@pytest.mark.parametrize("content", [b"", b"[]", b"null", b"{}", b"\xff"])
async def test_a_body_that_is_no_reply_is_a_fault(ask, content):
    with pytest.raises(BackendError):
        await ask(READS, httpx.Response(200, content=content))


async def test_an_endless_reply_is_not_read_to_its_end(ask):
    sent = 0

    async def spaces():
        nonlocal sent
        while sent < 64 << 20:
            sent += 65536
            yield b" " * 65536

    with pytest.raises(BackendError, match="larger"):
        await ask(READS, httpx.Response(200, content=spaces()))
    assert sent < 2 << 20


@pytest.mark.parametrize("field", ["model", "system_fingerprint"])
async def test_a_reply_from_another_server_is_not_used(ask, field):
    with pytest.raises(BackendUnavailableError):
        await ask(READS, changed((field,), "other"))


@pytest.mark.parametrize(
    ("steps", "status", "message", "kind"),
    [
        (READS, 404, "The model `m` does not exist.", BackendUnavailableError),
        (READS, 401, "", BackendUnavailableError),
        (READS, 502, "", BackendUnavailableError),
        (READS, 503, "The engine has faulted and cannot accept new requests.", BackendUnavailableError),
        (READS, 503, "The engine is currently busy and cannot accept new requests.", OverloadedError),
        (READS, 429, "", OverloadedError),
        (READS, 500, "", BackendError),
        (READS, 307, "", BackendError),
        (READS, 400, "Failed to load image", BackendError),
        # The gateway counted these tokens itself, so it is the server that has changed.
        (READS, 400, "This model's maximum context length is 2 tokens.", BackendUnavailableError),
        (READS, 400, "These are not yet supported with diffusion models.", BackendUnavailableError),
        (CHAT, 400, "This model's maximum context length is 4096 tokens.", PromptTooLongError),
        (
            CHAT,
            400,
            "The decoder prompt (length 5000) is longer than the maximum model length",
            PromptTooLongError,
        ),
        (CHAT, 400, "Input length (5000) exceeds model's maximum context length (4096).", PromptTooLongError),
        (CHAT, 400, "At most 1 image(s) may be provided in one prompt.", InvalidRequestError),
        (CHAT, 400, "Audio exceeds maximum allowed duration of 600s", InvalidRequestError),
        (CHAT, 500, "Failed to load image", BackendError),
        (CHAT, 400, "1 validation error: 'Failed to load image with diffusion models'", BackendError),
    ],
)
async def test_errors_go_to_whoever_can_fix_them_and_quote_nothing(ask, steps, status, message, kind):
    with pytest.raises(kind) as caught:
        # A full queue is tried once more, with one prompt.
        await ask(steps, *[error(status, f"{message} a secret")] * (2 if kind is OverloadedError else 1))
    assert "secret" not in caught.value.message


async def test_ids_that_fail_only_under_load_name_the_way_out(ask):
    with pytest.raises(BackendError, match="--scores top-k"):
        await ask(READS, error(500, "list index out of range"))


@pytest.mark.parametrize("drop", [httpx.ConnectError("reset"), aiohttp.ServerDisconnectedError(), OSError()])
async def test_one_retry_for_a_dropped_connection(ask, drop):
    assert len(await ask(READS, drop, GOOD)) == 2
    with pytest.raises(BackendUnavailableError):
        await ask(READS, drop, drop, GOOD)


async def test_no_retry_for_a_connection_that_timed_out(ask):
    with pytest.raises(BackendUnavailableError):
        await ask(READS, httpx.ConnectTimeout("slow"), GOOD)


@pytest.mark.parametrize(
    ("tokens", "reason", "written"),
    [
        ([7, 8, 9], "length", (7, 8, 9)),
        ([7, 13, 9], "length", (7, 13)),
        ([7, 2], "stop", (7, 11)),
        ([7], "abort", None),
        ([7, 8, 9, 10], "length", None),
        ([7, -1], "length", None),
        (["7"], "length", None),
        ([], "stop", None),
        (None, "stop", None),
    ],
)
async def test_written_tokens(ask, tokens, reason, written):
    reply = changed(("choices",), [{"index": 0, "token_ids": tokens, "finish_reason": reason}])
    if written is None:
        with pytest.raises(BackendError):
            await ask(WRITE, reply)
    else:
        assert (await ask(WRITE, reply))[0].written == written
