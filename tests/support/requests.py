"""Short ways to write requests and read replies."""

import base64
import struct
import zlib


def choice(*names, instructions="Which one?", **more):
    return {"type": "choice", "instructions": instructions, "criteria": dict.fromkeys(names), **more}


def noul(instructions="Is it so?", **more):
    return {"type": "noul", "instructions": instructions, **more}


def score(*levels, instructions="How much?", **more):
    return {"type": "score", "instructions": instructions, "criteria": list(levels), **more}


THREE = {
    "team": choice("billing", "sales", "support"),
    "urgent": noul(),
    "mood": score("calm", "ok", "angry"),
}


def post(client, questions=THREE, state="My card was charged twice.", *, headers=None, **fields):
    return client.post(
        "/v1/systemone", json={"state": state, "questions": questions, **fields}, headers=headers
    )


def decide(client, *args, **fields):
    response = post(client, *args, **fields)
    assert response.status_code == 200, response.text
    return response.json()


def answers(client, *args, **fields):
    return decide(client, *args, **fields)["answers"]


def refusal(response, status=422):
    """The message, once the body is shown to have both shapes that clients read."""
    assert response.status_code == status, response.text
    body = response.json()
    if isinstance(body["detail"], list):
        assert body["detail"][0]["loc"][0] == "body"
    else:
        assert body["detail"]["message"] == body["error"]["message"]
    assert response.headers["x-request-id"] == response.headers["x-typesafe-request-id"]
    return body["error"]["message"]


def prompts(backend):
    return [prompt for call in backend.reads for prompt in call.prompts]


def texts(backend):
    return [backend.decode(prompt) for prompt in prompts(backend)]


def _png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


PNG = (
    b"\x89PNG\r\n\x1a\n"
    + _png_chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    + _png_chunk(b"IDAT", zlib.compress(b"\0\0"))
    + _png_chunk(b"IEND", b"")
)
WAV = (
    b"RIFF"
    + struct.pack("<I4s4sIHHIIHH4sI", 38, b"WAVE", b"fmt ", 16, 1, 1, 8000, 16000, 2, 16, b"data", 2)
    + b"\0\0"
)
PNG_URL = "data:image/png;base64," + base64.b64encode(PNG).decode()
WAV_URL = "data:audio/wav;base64," + base64.b64encode(WAV).decode()
