"""Bodies as they arrive: encodings, damage and size."""

import gzip
import json
import socket
import tracemalloc

import pytest
import zstandard

from gateway.http.body.inflate import inflate
from tests.support.requests import THREE, answers, refusal
from tests.support.serving import stack

BODY = json.dumps({"state": "é", "questions": THREE}, ensure_ascii=False).encode()
ROUTES = {"/v1/systemone": 422, "/v1/systemone/noul": 422, "/v1/decisions": 400, "/v1/chat/completions": 400,
          "/v1/raw/chat/completions": 400}  # fmt: skip


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (b"\xef\xbb\xbf" + BODY, {}),
        (BODY, {"content-type": "application/x-www-form-urlencoded"}),
        (gzip.compress(BODY), {"content-encoding": "gzip"}),
        (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), {"content-encoding": "X-Gzip"}),
        (zstandard.compress(BODY), {"content-encoding": "zstd"}),
        (zstandard.compress(BODY[:9]) + zstandard.compress(BODY[9:]), {"content-encoding": "zstd"}),
        (zstandard.compress(BODY + b" " * 200_000), {"content-encoding": "zstd"}),
    ],
    ids=range(7),
)
def test_bodies_that_mean_the_same(shared, content, headers):
    _, client = shared()
    response = client.post("/v1/systemone", content=content, headers=headers)
    assert response.json()["answers"] == answers(client, state="é")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"[]", "JSON object"),
        (b'{"state": ', "invalid JSON"),
        (b'{"state": NaN}', "NaN"),
        (b'{"state": [1e400]}', "state.0"),
        (b'{"state": "\xff"}', "UTF-8"),
        (b'{"state": "\\ud800"}', "surrogate"),
        (b'{"state": "\\udc00x"}', "surrogate"),
        (BODY.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(BODY, mtime=0), "Content-Encoding"),
        (b"[" * 100_000 + b"]" * 100_000, "64 levels"),
        (b'{"state": ' + b"[" * 64 + b"]" * 64 + b"}", "64 levels"),
        (b'{"questions": {"twice": {}, "twice": {}}}', "'twice'"),
    ],
    ids=range(13),
)
def test_unreadable_bodies_name_the_cause(shared, route, content, cause):
    assert cause in refusal(shared()[1].post(route, content=content), ROUTES[route])


def test_the_deepest_state_allowed(shared):
    assert answers(shared()[1], state=json.loads("[" * 63 + "]" * 63))


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_damaged_streams(shared, encoding, compress):
    for content in (BODY, compress(BODY)[:-3], compress(BODY) + b"junk"):
        response = shared()[1].post("/v1/systemone", content=content, headers={"content-encoding": encoding})
        assert encoding in refusal(response)


@pytest.mark.parametrize("encoding", ["br", "gzip, gzip"])
def test_unknown_encodings(shared, encoding):
    response = shared()[1].post("/v1/systemone", content=BODY, headers={"content-encoding": encoding})
    assert "gzip or zstd" in refusal(response, 415)


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_a_bomb_is_never_held(shared, encoding, compress):
    bomb = compress(bytes(4_000_000)) * 250
    tracemalloc.start()
    assert inflate(bomb, encoding, 1_000_000) is None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    response = shared()[1].post("/v1/systemone", content=bomb, headers={"content-encoding": encoding})
    assert "33554432" in refusal(response, 413)


def test_limits_on_size_and_time():
    def raw(head):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            connection.sendall(b"POST /v1/systemone HTTP/1.1\r\nhost: x\r\n" + head)
            return connection.recv(12)

    with stack(max_body_bytes=2000, max_json_values=50, upload_timeout=0.5) as (_, client):
        assert raw(b"content-length: 100000000\r\n\r\n") == b"HTTP/1.1 413"
        assert raw(b"content-length: 10\r\n\r\n{") == b"HTTP/1.1 408"
        assert "2000" in refusal(client.post("/v1/systemone", content=iter([b" " * 1500] * 2)), 413)
        many = client.post("/v1/systemone", json={"state": [0] * 60, "questions": THREE})
        assert "50 JSON values" in refusal(many, 413)
        assert answers(client, state='",[{' * 100)


def test_unknown_routes_and_methods(shared):
    _, client = shared()
    assert "/v1/systemone" in refusal(client.post("/v1/v1/systemone", json={}), 404)
    wrong_method = client.get("/v1/systemone")
    assert "POST" in refusal(wrong_method, 405) and wrong_method.headers["allow"] == "POST"
