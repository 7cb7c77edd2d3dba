"""The requests that limits.py sends."""

import base64
import zlib
from typing import NamedTuple

import orjson
import zstandard

MB = 1_000_000
SENTENCE = "The parcel came late, and the customer asks for a refund of the fee. "
NOUL = {"type": "noul", "instructions": "Is it urgent?"}
PNG = b"\x89PNG\r\n\x1a\n"


class Sent(NamedTuple):
    body: bytes
    path: str = "/v1/systemone"
    headers: dict[str, str] = {}  # noqa: RUF012
    chunked: bool = False


def text(size: int, unit: str = SENTENCE) -> str:
    return (unit * (size // len(unit) + 1))[:size]


def ask(state="a refund", questions=None, **fields) -> Sent:
    return Sent(orjson.dumps({"state": state, "questions": questions or {"q": NOUL}, **fields}))


def ordinary() -> Sent:
    return ask(questions={"q": NOUL, "c": choice(3)})


def nouls(count: int, variant: int = 0, needs=lambda index: []) -> dict:
    return {
        str(index): NOUL
        | {"instructions": f"Is it {variant}-{index}?", "depends_on": [*map(str, needs(index))]}
        for index in range(count)
    }


def chain(count: int, variant: int = 0) -> dict:
    return nouls(count, variant, lambda index: range(max(0, index - 1), index))


def choice(count: int, variant: int = 0, name: str = "", description=None) -> dict:
    return {"type": "choice", "criteria": {f"{name}{variant} {index}": description for index in range(count)}}


def chat(messages=None, **fields) -> Sent:
    messages = messages or [{"role": "user", "content": "a refund"}]
    return Sent(orjson.dumps({"messages": messages, **fields}), "/v1/chat/completions")


def constrained(schema: dict) -> Sent:
    return chat(structured_outputs={"json": schema})


def fields(count: int, schema: dict, **more) -> dict:
    return {"type": "object", "properties": {f"f{index}": schema for index in range(count)}, **more}


def doubling(levels: int, leaf: dict) -> dict:
    """References that expand to 2**levels leaves."""
    steps = {str(level): fields(2, {"$ref": f"#/$defs/{level + 1}"}) for level in range(levels)}
    return {"$ref": "#/$defs/0", "$defs": steps | {str(levels): leaf}}


def keys(count: int) -> dict:
    return dict.fromkeys(map(str, range(count)))


def image(size: int) -> str:
    return "data:image/png;base64," + base64.b64encode(PNG + bytes(size)).decode()


def bomb(encoding: str) -> Sent:
    packer = zlib.compressobj(6, wbits=31) if encoding == "gzip" else zstandard.ZstdCompressor().compressobj()
    body = b"".join([*(packer.compress(b" " * MB) for _ in range(1000)), packer.flush()])
    return Sent(body, headers={"Content-Encoding": encoding})


def multipart(data: bytes) -> Sent:
    heading = b'--edge\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
    body = heading % (b"request", ask().body) + heading % (b"image", PNG + data) + b"--edge--\r\n"
    return Sent(body, headers={"Content-Type": "multipart/form-data; boundary=edge"})


HOSTILE = {
    "An ordinary request": ordinary,
    "A 20 MB text state": lambda: ask(text(20 * MB)),
    "A 20 MB state of one letter": lambda: ask("a" * 20 * MB),
    "A 32 MB state with one emoji": lambda: ask(text(32 * MB) + "🙂"),
    "A 32 MB object state with one emoji": lambda: ask({"text": text(32 * MB) + "🙂"}),
    "A 100 MB body": lambda: ask(text(100 * MB)),
    "A 100 MB body, chunked": lambda: ask(text(100 * MB))._replace(chunked=True),
    "gzip that inflates to 1 GB": lambda: bomb("gzip"),
    "zstd that inflates to 1 GB": lambda: bomb("zstd"),
    "100,000 nested arrays": lambda: Sent(b'{"state":' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
    "15 million zeros": lambda: Sent(b'{"state":[' + b"0," * 15 * MB + b"0]}"),
    "120,000 tiny objects": lambda: ask([{"a": index} for index in range(120_000)]),
    "245,000 keys": lambda: ask({str(index): 0 for index in range(245_000)}),
    "7,000 integers of 4,000 digits": lambda: Sent(ask([0] * 7000).body.replace(b"0", b"9" * 4000)),
    "245,000 floats": lambda: ask([1.2345678901234567e-300] * 245_000),
    "245,000 invalid list items": lambda: ask(images=[0] * 245_000),
    "245,000 unknown keys": lambda: ask(questions={"q": NOUL | {"criteria": keys(245_000)}}),
    "245,000 invalid conditions": lambda: ask(questions={"q": NOUL | {"ask_if": keys(245_000)}}),
    "80,000 messages": lambda: chat([{"role": "user", "content": "a"}] * 80_000, guided_choice=["a", "b"]),
    "400 questions on a 100 KB state": lambda: ask(text(100_000), nouls(400)),
    "400 questions of 255 options, by name": lambda: ask(
        questions={str(n): choice(255, n) for n in range(400)}
    ),
    "400 questions of 255 options, by label": lambda: ask(
        questions={str(n): choice(255, n) for n in range(400)}, read="label"
    ),
    "400 questions of 26 options": lambda: ask(questions={str(n): choice(26, n) for n in range(400)}),
    "400 questions of 75 KB": lambda: ask(
        questions={str(n): NOUL | {"instructions": f"{n} {text(75_000)}"} for n in range(400)}
    ),
    "26 orders of 26 options of 700 bytes": lambda: ask(
        questions={"q": choice(26, 0, "", text(700))}, orders=26, read="label"
    ),
    "A 30 MB question id": lambda: ask(questions={"q" * 30 * MB: NOUL}),
    "255 names of 120 KB": lambda: ask(questions={"q": choice(255, 0, text(120_000))}),
    "An option of 15 million lines": lambda: ask(questions={"q": choice(2, 0, "", "\n" * 7_500_000 + "a")}),
    "A chain of 400 questions": lambda: ask(questions=chain(400)),
    "400 questions, each needing all before it": lambda: ask(questions=nouls(400, 0, range)),
    "A schema that doubles 30 times": lambda: constrained(doubling(30, {"const": 1})),
    "A schema that repeats a 1 MB constant": lambda: constrained(doubling(11, {"const": text(MB)})),
    "A schema that repeats a 1 MB description": lambda: constrained(
        fields(400, {"type": "boolean"}, description=text(MB))
    ),
    "A schema that repeats 255 wide ranges": lambda: constrained(
        doubling(
            11, {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 1000, "multipleOf": 1000}] * 255}
        )
    ),
    "A 20 MB image, 16 questions": lambda: ask(questions=nouls(16), images=[image(20 * MB)]),
    "A multipart file of near-boundaries": lambda: multipart(b"\r\n--edg" * 2_800_000),
    "A multipart file of false boundaries": lambda: multipart(b"\r\n--edgeX" * 2_200_000),
}

# The usual size, and a request of any size.
GROWING = {
    "State, characters": (10_000, lambda size, variant: ask(f"{variant} {text(size)}")),
    "State, JSON values": (400, lambda size, variant: ask([variant] * size)),
    "Questions": (40, lambda size, variant: ask(text(2000), nouls(size, variant))),
    "Options": (25, lambda size, variant: ask(questions={"q": choice(size, variant)})),
    "Schema fields": (
        40,
        lambda size, variant: constrained(fields(size, {"type": "boolean"}, description=f"v{variant}")),
    ),
    "Image, bytes": (MB, lambda size, variant: ask(str(variant), images=[image(size)])),
    "Chain, questions": (20, lambda size, variant: ask(questions=chain(size, variant))),
}
