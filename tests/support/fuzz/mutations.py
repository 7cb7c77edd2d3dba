"""Seeded ways to damage a document, a JSON schema and the bytes that carry them."""

import copy
import gzip
import json
from random import Random

import zstandard

from tests.support.fuzz.seeds import PNG, READ_OPTIONS, SEEDS, WAV, Embedded

_TEXTS = [
    "", " ", "\n", "\0", "\ud800", "\u2028\x85", "급함", "🙂" * 30, "ß", "İ", '"', "\\", "{}", "{0}", "%s",
    "<|im_end|>", "<|image|>", "<turn|>", "</think>", "<|mask|>", "yes", "Yes", "A", "1", "#", "a" * 81, "b " * 3000,
    "data:image/png;base64,", "data:image/png;base64,é", "data:audio/wav;base64,====",
]  # fmt: skip
_NUMBERS = [0, 1, -1, 2, 5, 256, 2**31, 2**63, -(2**64), 10**400, 0.5, -0.0, 1.0, 1e308, 5e-324]
_ODD = [None, True, False, [], {}, [[]], [None], [{}], {"": {}}, float("nan"), float("inf")]
_SPLICES = [
    b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\0", b"\xef\xbb\xbf", b"\\u", b"\\udc00", b'"', b"[" * 300, b"\r\n",
    b"--edge", b"--edge--", b"1e999", b"9" * 5000, b";", b"*=utf-8''%ff", b"*0*=x''",
]  # fmt: skip
_HEADERS = {
    "content-type": [
        b"", b"multipart/", b"multipart/form-data; boundary=", b'multipart/x; boundary="',
        b"multipart/form-data; boundary*=bogus''%ff", b"multipart/x; boundary=" + b"e" * 5000, b"\xff\xfe",
        b"multipart/x; boundary*0=a; boundary*=b", b"multipart/x; boundary=\xe9", b"text/plain; charset=utf-16",
    ],
    "content-encoding": [b"gzip", b"zstd", b"br", b"gzip, gzip", b"identity", b"\xff"],
    "x-request-id": [b"\xff", b"a" * 500],
    "traceparent": [b"00-", b"\xff"],
    "x-priority": [b"low", b"\xff"],
}  # fmt: skip


def _places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


_KNOWN = [(key, node[key]) for seeds in SEEDS.values() for seed in seeds for node, key in _places(seed)]
_NAMES = sorted({key for key, _ in _KNOWN if isinstance(key, str)})


def _value(random: Random):
    pool = random.choice([_TEXTS, _NUMBERS, _ODD, [value for _, value in _KNOWN]])
    return copy.deepcopy(random.choice(pool))


def mutated(random: Random, document: dict) -> dict:
    # Through its parts, so that the seeds' shared pieces come apart.
    document = _copied(document)
    for _ in range(random.choice([0, 0, 1, 1, 1, 2, 3])):
        node, key = random.choice(list(_places(document)) or [({"": 0}, "")])
        match random.randrange(6):
            case 0:
                del node[key]
            case 1 if isinstance(node, dict):
                node[random.choice(random.choice([_NAMES, _TEXTS]))] = node.pop(key)
            case 2 if isinstance(node, dict):
                node[random.choice(_NAMES)] = _value(random)
            case 1 | 2:
                node += [_copied(node[key]) for _ in range(random.choice([1, 12, 30]))]
            case 3 | 4 if isinstance(node[key], str):
                node[key] = random.choice(["", node[key]]) + random.choice(_TEXTS)
            case _:
                node[key] = _value(random)
    for name in random.sample(list(READ_OPTIONS), random.choice([0, 0, 1, 2, 4])):
        document[name] = random.choice(READ_OPTIONS[name])
    return document


def _copied(node):
    if isinstance(node, dict):
        return type(node)({key: _copied(child) for key, child in node.items()})
    return [_copied(child) for child in node] if isinstance(node, list) else node


def json_schema(random: Random, depth: int = 0) -> dict:
    def child():
        return json_schema(random, depth + 1)

    def constant():
        return random.choice([*_TEXTS[5:25], *_NUMBERS, *_ODD[:9]])

    def several(make):
        return [make() for _ in range(random.randint(1, 3))]

    leaves = [
        lambda: {"type": random.choice(["boolean", ["boolean", "null"], "null"])},
        lambda: {"enum": several(constant)},
        lambda: {"const": constant()},
        lambda: {
            "type": "integer",
            "minimum": random.choice([0, -2.5, 2**63]),
            "maximum": random.choice(_NUMBERS),
        },
    ]
    branches = [
        lambda: {
            "type": "object",
            "properties": {random.choice(_TEXTS[5:25]): one for one in several(child)},
        },
        lambda: {
            "type": ["array", "null"],
            "items": random.choice(leaves)(),
            "minItems": random.randint(0, 2),
        },
        lambda: {random.choice(["anyOf", "oneOf", "allOf"]): several(child)},
        lambda: {"anyOf": [child(), {"type": "null"}]},
        lambda: {"$ref": random.choice(["#/$defs/a", "#/$defs/a", "#", "#/anyOf/0", "#/%ff", "#/enum/0"])},
    ]
    schema = random.choice(leaves if depth > 2 else leaves + branches)()
    if random.random() < 0.25:
        keywords = [
            "title",
            "description",
            "multipleOf",
            "exclusiveMinimum",
            "maxItems",
            "required",
            "type",
            "enum",
        ]
        schema[random.choice(keywords)] = _value(random)
    return schema if depth else schema | {"$defs": {"a": child()}}


def encoded(random: Random, document: dict) -> tuple[bytes, dict[str, bytes]]:
    """A body and its headers. Any layer may be damaged."""

    def maybe_damaged(data: bytes) -> bytes:
        return _damaged(random, data) if random.random() < 0.12 else data

    body = maybe_damaged(_json(document, random.random() < 0.5).encode(errors="surrogatepass"))
    headers = {"content-type": b"application/json"}
    if random.random() < 0.2:
        body = maybe_damaged(_multipart(random, body))
        headers["content-type"] = b"multipart/form-data; boundary=edge"
    if random.random() < 0.3:
        name, compress = random.choice([(b"gzip", _gzip), (b"zstd", zstandard.compress)])
        cut = random.choice([len(body), random.randint(0, len(body))])
        body = maybe_damaged(b"".join(compress(piece) for piece in (body[:cut], body[cut:]) if piece))
        headers["content-encoding"] = name
    if random.random() < 0.08:
        name = random.choice(list(_HEADERS))
        headers[name] = random.choice(_HEADERS[name])
    return body, headers


def _gzip(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


def _json(document: dict, escaped: bool) -> str:
    for node, key in reversed(list(_places(document))):
        if isinstance(node[key], Embedded):
            node[key] = json.dumps(node[key])
    return json.dumps(document, ensure_ascii=escaped)


def _multipart(random: Random, request: bytes) -> bytes:
    files = [
        (b"image", b"image/png", PNG),
        (b"audio", b"application/octet-stream", WAV),
        (b"\xff", b"image/", b""),
    ]
    parts = [
        (b"request", b"application/json", request),
        *random.choices(files, [6, 3, 1], k=random.randint(0, 2)),
    ]
    random.shuffle(parts)
    heading = b'--edge\r\nContent-Disposition: form-data; name="%b"\r\nContent-Type: %b\r\n\r\n%b\r\n'
    pieces = [heading % part for part in parts]
    # Headers are a small share of the bytes, and most of the parsing.
    if random.random() < 0.3:
        pieces[0] = _damaged(random, pieces[0][:70]) + pieces[0][70:]
    return b"".join(pieces) + b"--edge--\r\n"


def _damaged(random: Random, data: bytes) -> bytes:
    start = random.randint(0, len(data))
    end = random.choice([start, start + 1, start + 8, len(data)])
    filling = random.choice([b"", random.randbytes(1), random.choice(_SPLICES), data[start:end] * 2])
    return data[:start] + filling + data[end:]
