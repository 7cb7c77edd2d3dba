"""Recordings that must not reach the model, and vLLM's refusals in the words that real servers used."""

import base64
import json

import pytest

from gateway.core.errors import BackendError, InvalidRequestError
from gateway.core.media_samples import silence
from gateway.core.reads import Chat, Media, Read
from gateway.engines.base import Call
from gateway.engines.http.client import Reply
from gateway.engines.vllm.errors import error_for
from tests.support.serving import stack
from tests.support.standin.connect import connected

LOST_SYNC = Media("audio", "data:audio/flac;base64," + base64.b64encode(b"fLaC lost sync").decode())


def about(recording):
    return [Read(Chat((recording,), text), (400,)) for text in ("Who?", "Why?")]


@pytest.mark.parametrize(
    ("options", "taken", "refused", "cause"),
    [
        ({}, silence(0.1), silence(0), "is empty, or lasts less than 0.1 s"),
        ({}, silence(1), LOST_SYNC, "can't be decoded: it is damaged"),
        ({"context": 200}, silence(15), silence(20), r"needs 2\d\d tokens, and the model takes 200"),
        ({"hears_seconds": 30}, silence(29.5), silence(31), "hears only the first 30 s"),
        ({"hears_seconds": 45}, silence(44.5), silence(100), "hears only the first 45 s"),
        ({"context": 8000}, silence(600), silence(601), "lasts 601.0 s, .* at most 600 s"),
    ],
    ids=["empty", "damaged", "past the context", "cut at 30", "cut at 45", "past vLLM's limit"],
)
async def test_only_a_whole_recording_reaches_the_model(options, taken, refused, cause):
    async with connected(audio_tokens_a_second=10, **{"context": 500} | options) as (backend, engine, _):
        with pytest.raises(InvalidRequestError, match=f"^audio: .*{cause}"):
            await engine.run(about(refused), Call())
        assert not backend.reads
        backend.calls.clear()
        for _ in range(2):
            assert len(await engine.run(about(taken), Call())) == 2
        assert [call.path for call in backend.calls].count("/tokenize") == 1


@pytest.mark.parametrize("shape", ["audio_url", "input_audio"])
def test_plain_chat_passes_on_no_empty_recording_either(shape):
    def chat(url):
        inner = {"url": url} if shape == "audio_url" else {"data": url.partition(",")[2], "format": "wav"}
        message = {"role": "user", "content": [{"type": shape, shape: inner}]}
        return client.post("/v1/raw/chat/completions", json={"messages": [message], "max_tokens": 1})

    with stack(options={"audio_tokens_a_second": 10, "context": 500}) as (backend, client):
        assert "is empty" in chat(silence(0).data_url).json()["error"]["message"]
        assert not backend.reads
        assert chat(silence(1).data_url).status_code == 200


async def test_a_model_whose_cuts_cannot_be_seen_says_how_to_have_vllm_refuse_them():
    async with connected(audio_tokens_a_second=188, hears_seconds=0.1) as (_, engine, _):
        with pytest.raises(BackendError, match="VLLM_MAX_AUDIO_DECODE_DURATION_S=30"):
            await engine.run(about(silence(5)), Call())


@pytest.mark.parametrize(
    ("status", "theirs", "ours"),
    [
        (
            400,
            "The decoder prompt contains a(n) audio item with 2500 embedding tokens, which exceeds the "
            "pre-allocated encoder cache size 2048. Please reduce the input size",
            (422, "audio: one file needs 2500 tokens, and the model's server has room for 2048."),
        ),
        (
            400,
            "The decoder prompt contains a(n) image item with length 9000, which exceeds the "
            "pre-allocated encoder cache size 8192.",
            (422, "images: one file needs 9000 tokens, and the model's server has room for 8192."),
        ),
        (
            400,
            "Audio exceeds maximum allowed duration of 600s (metadata reports 754.2s). Set VLLM_MAX",
            (422, "audio: a recording lasts 754.2 s, and the model's server takes at most 600 s."),
        ),
        (
            400,
            "Audio exceeds maximum allowed duration of 30s (decoded 480960 samples at 16000Hz).",
            (422, "audio: a recording lasts more than the 30 s"),
        ),
        (400, "At most 2 audio(s) may be provided", (422, "audio: the model's server takes at most 2 in")),
        (
            400,
            "Failed to load image: Image dimensions 20000x20000 (400000000 pixels) exceed the maximum of 999 pixels.",
            (422, "images: a picture of 20000x20000 pixels is over the limit of 999"),
        ),
        (400, "Failed to load image: image file is truncated", (422, "images: a picture can't be decoded")),
        (400, "Maximum file size exceeded: max_filesize_mb=25", (422, "too large for the model's server")),
        (400, "Input length (5033) exceeds model's maximum context length (4096).", (400, "at least 5033")),
        (500, "Please install vllm[audio] for audio support", (502, "Install vllm[audio] there")),
        (400, "Bad field: 'No audio here'", (502, "Its own log says why")),
    ],
)
def test_a_refusal_keeps_its_cause_and_its_numbers(status, theirs, ours):
    reply = Reply(status, json.dumps({"error": {"message": theirs}}).encode())
    error = error_for(reply, chat=True, context=4096)
    assert error.status == ours[0]
    assert ours[1] in error.message
