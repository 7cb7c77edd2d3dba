"""Callers that are slow to read a large reply, or never do."""

import contextlib
import json
import socket
import sys

import psutil
import pytest

from tests.support.requests import decide, noul, post, refusal
from tests.support.serving import gateway_process, stack, wait_until

# The reply repeats each id, and 10 MB is more than the sockets' own buffers take.
LARGE = {f"{number} {'q' * 1_000_000}": noul() for number in range(10)}


@contextlib.contextmanager
def unread(client):
    """Yields the connection once its reply has begun."""
    body = json.dumps({"state": "s", "questions": LARGE}).encode()
    with socket.create_connection((client.base_url.host, client.base_url.port), 120) as connection:
        connection.sendall(b"POST /v1/systemone HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        assert connection.recv(12) == b"HTTP/1.1 200"
        yield connection


def test_a_large_reply_arrives_whole():
    with stack() as (_, client):
        assert decide(client, LARGE)["answers"].keys() == LARGE.keys()


def test_unread_replies_count_against_the_limit():
    with stack(max_pending_bytes=20_000_000, upload_timeout=600) as (_, client):
        with unread(client):
            assert "too many bytes" in refusal(post(client, LARGE), 429)
            assert post(client).status_code == 200
        wait_until(lambda: post(client, LARGE).status_code == 200)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a connection whose peer doesn't read")
def test_a_caller_that_never_reads_is_dropped(backend):
    with (
        gateway_process("--upstream", backend.url, "--upload-timeout", 3) as client,
        unread(client) as caller,
    ):
        server = psutil.Process(client.process.pid)
        wait_until(lambda: caller.getsockname() not in [one.raddr for one in server.net_connections()])
        wait_until(lambda: '"status":499' in client.output())
