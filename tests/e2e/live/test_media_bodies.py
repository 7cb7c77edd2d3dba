"""Our chat bodies, for more kinds of server than can be started here, go through vLLM's own request classes."""

import asyncio
import base64
import io
import json
import subprocess
import wave
from pathlib import Path

import pytest

from gateway.core.reads import Canvas, Chat, Media, Read, Write
from tests.e2e.live.decisions import CALL
from tests.e2e.live.real_vllm import SCRIPT
from tests.support.standin.connect import connected

pytestmark = pytest.mark.live

# One white pixel.
IMAGE = Media("image", "data:image/gif;base64,R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")
CANVAS = Canvas((200, 201, 106, 0), (1,), steps=2)


def recording() -> Media:
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(320))
    return Media("audio", f"data:audio/wav;base64,{base64.b64encode(data.getvalue()).decode()}")


async def bodies(chat: Chat) -> list[dict]:
    sent = []
    for mode, step in [
        ("ar", Read(chat, (400, 401))),
        ("ar", Write(chat, 8, (11, 13))),
        ("gemma", Read(chat, (400, 401), CANVAS)),
        ("speculative", Read(chat, (400,))),
    ]:
        async with connected(mode) as (backend, engine, _):
            await engine.run([step], CALL)
            sent += [call.body for call in backend.reads]
    return sent


@pytest.mark.parametrize("release", ["0.32.0", "0.36.0"])
def test_vllm_knows_every_field_and_finds_the_media(release, tmp_path):
    chat = Chat((recording(), IMAGE), "Is it white?")
    path = tmp_path / "bodies.json"
    path.write_text(json.dumps(asyncio.run(bodies(chat))))
    parser = Path(__file__).with_name("parse_with_vllm.py")
    subprocess.run([SCRIPT, "--release", release, "--python", parser, path], check=True, timeout=600)

    by_ids, thought, canvas, top_k, forced = understood = json.loads(path.read_text())
    parts = [["audio_url", chat.media[0].data_url], ["image_url", IMAGE.data_url], ["text", chat.text]]
    for each in understood:
        assert (each["unknown"], each["parts"], each["sizes"]) == ([], parts, [[1, 1]])
    assert by_ids["ids"] == canvas["ids"] == [400, 401]
    assert thought["stop"] == [11, 13]
    assert canvas["canvas"] == list(CANVAS.tokens)
    assert (top_k["ids"], top_k["allowed"], forced["allowed"]) == (None, None, [400])
