"""The real vllm-router, with the fleet preset's flags, in front of two stand-ins."""

import contextlib
import itertools
import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.e2e.deploy.numbered import is_right, numbered_backend, request_for
from tests.e2e.deploy.programs import running, vllm_router
from tests.support.serving import client_of, free_port, served, wait_until

pytestmark = pytest.mark.live

CALLERS = 8


@pytest.fixture
def fleet(compose):
    """The replicas, and the router's URL."""
    flags = compose.services("compose.fleet.yaml")["router"]["command"]
    flags = [
        flag for flag in flags if not flag.startswith(("--host=", "--port=", "--worker-urls", "http://"))
    ]
    port = free_port()
    with (
        numbered_backend() as first,
        numbered_backend() as second,
        client_of(f"http://127.0.0.1:{port}") as router,
    ):

        def healthy():
            time.sleep(0.1)
            with contextlib.suppress(httpx.TransportError):
                return router.get("/health").status_code == 200

        command = [
            vllm_router(),
            *flags,
            "--host=127.0.0.1",
            f"--port={port}",
            "--worker-urls",
            first.url,
            second.url,
        ]
        command += ["--prometheus-host=127.0.0.1", f"--prometheus-port={free_port()}"]
        with running(command, healthy) as process:
            sockets = psutil.Process(process.pid).net_connections()
            assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
            yield (first, second), router.url


def replicas_by_ticket(replicas):
    seen = defaultdict(set)
    for index, replica in enumerate(replicas):
        for call in replica.reads:
            if ticket := re.search(r"ticket (\d+)", replica.decode(call.prompts[0])):
                seen[int(ticket[1])].add(index)
    return seen


@pytest.mark.parametrize("header", ["X-Session-ID", "X-Not-Hashed"])
def test_the_session_header_is_what_keeps_a_state_on_one_replica(fleet, header):
    replicas, url = fleet
    with served(upstream=url, one_prompt_per_call=True, session_header=header) as gateway:
        for serial in [*range(24)] * 3:
            response = gateway.post("/v1/systemone", json=request_for(serial))
            assert response.status_code == 200, response.text
            assert is_right(serial, response.json())
    seen = replicas_by_ticket(replicas)
    assert len(seen) == 24
    assert set.union(*seen.values()) == {0, 1}
    assert all(len(where) == 1 for where in seen.values()) == (header == "X-Session-ID")


# The router sends /v1/models and /tokenize to one replica, so it matters which dies.
@pytest.mark.parametrize("victim", [0, 1])
def test_a_replica_killed_under_load_causes_no_wrong_answer(fleet, victim):
    replicas, url = fleet
    serials, finished, replies = itertools.count(), threading.Event(), []

    def call():
        while not finished.is_set():
            serial = next(serials)
            response = gateway.post("/v1/systemone", json=request_for(serial))
            replies.append((serial, response))
            time.sleep(0.02 if response.status_code == 200 else 0.2)

    def answered_on_end(count):
        start = len(replies)
        wait_until(lambda: [reply.status_code for _, reply in replies[start:][-count:]] == [200] * count)

    with served(upstream=url) as gateway, ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call) for _ in range(CALLERS)]
        try:
            answered_on_end(50)
            # So that it dies with calls in flight.
            replicas[victim].fault = "stall"
            wait_until(lambda: replicas[victim].in_flight)
            replicas[victim].stop()
            answered_on_end(150)
            with served(upstream=url, ready=False) as latecomer:
                wait_until(lambda: latecomer.get("/ready").status_code == 200)
            replicas[victim].fault = None
            replicas[victim].calls.clear()
            replicas[victim].start()
            wait_until(lambda: len(replicas[victim].reads) > 20)
            answered_on_end(50)
        finally:
            finished.set()
        for caller in callers:
            caller.result()

    statuses = Counter(reply.status_code for _, reply in replies)
    print(f"replies by status: {dict(statuses)}")
    assert statuses.keys() <= {200, 502, 503}
    assert all(is_right(serial, reply.json()) for serial, reply in replies if reply.status_code == 200)
