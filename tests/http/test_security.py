"""Keys, and what must never leak."""

import socket

import pytest

from gateway.api import keys
from gateway.api.keys import Keyring
from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError, OverloadedError
from tests.support.requests import decide, post, refusal
from tests.support.serving import stack


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def test_a_key_is_checked_before_the_body_is_read(shared):
    _, client = shared(api_key="secret")
    for headers in ({}, bearer("wrong"), bearer("secre"), {"authorization": "secret"}):
        response = post(client, headers=headers)
        assert refusal(response, 401) and response.json()["detail"]["error_type"] == "authentication_error"
    assert client.get("/v1/models").status_code == 401
    assert {client.get(path).status_code for path in ("/health", "/ready", "/metrics", "/")} == {200}
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(b"POST /v1/systemone HTTP/1.1\r\nhost: x\r\ncontent-length: 999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_keys_share_nothing():
    with stack(api_keys="ann:one, bob:two:2", result_cache=100) as (backend, client):
        for key in ("one", "one", "two", "two"):
            decide(client, headers=bearer(key))
        ann, bob = backend.reads
        assert ann.body["cache_salt"] != bob.body["cache_salt"]
        assert ann.headers["x-session-id"] != bob.headers["x-session-id"]
        assert "authorization" not in ann.headers

        limited = post(client, headers=bearer("two"))
        assert "rate limit" in refusal(limited, 429) and 1 <= int(limited.headers["retry-after"]) <= 30
        assert post(client, headers=bearer("one")).status_code == 200


def test_a_rate_limit_refills(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(keys, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    caller = Keyring(Settings(api_key="k", rate_limit=2)).identify(b"Bearer k")
    caller.spend()
    caller.spend()
    clock[0] = 20
    with pytest.raises(OverloadedError) as raised:
        caller.spend()
    assert raised.value.retry_after == pytest.approx(10)
    clock[0] = 30.1
    caller.spend()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "keys"
    path.write_bytes("ann:one \r\n\r\n# a comment\r\nbob : two : 60".encode(encoding))
    ring = Keyring(Settings(api_keys_file=str(path)))
    assert [(caller.name, caller.rate) for caller in map(ring.identify, (b"Bearer one", b"bearer two"))] == [
        ("ann", None),
        ("bob", 60),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none", "no key"),
        ("a:SECRET\nSECRET2", "line 2"),
        ("a:SECRET:fast", "line 1"),
        ("a:SECRET\nb:SECRET", "repeats"),
    ],
)
def test_a_bad_key_file_never_opens_the_gateway(tmp_path, text, cause):
    path = tmp_path / "keys"
    path.write_text(text)
    with pytest.raises(ConfigurationError, match=cause) as raised:
        Keyring(Settings(api_keys_file=str(path)))
    assert "SECRET" not in raised.value.message


def test_a_bug_shows_the_caller_nothing(gateway, monkeypatch, caplog):
    async def broken(decision, *_, **__):
        raise KeyError(decision.state)

    monkeypatch.setattr(gateway.served, "answer", broken)
    response = post(gateway, state="PRIVATE")
    assert refusal(response, 500)
    logged = repr([vars(record) for record in caplog.records if record.name == "gateway"])
    assert "KeyError at test_security.py" in logged
    assert "PRIVATE" not in response.text + logged
