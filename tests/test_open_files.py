"""More callers than the process may open files for."""

import contextlib
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.requests import post, refusal
from tests.support.serving import gateway_process, wait_until
from tests.support.standin import StandIn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limits")


@contextlib.contextmanager
def soft_limit(files):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture(scope="module")
def served():
    with StandIn() as backend, contextlib.ExitStack() as stack:
        with soft_limit(psutil.Process().num_fds() + 100):
            client = stack.enter_context(gateway_process("--upstream", backend.url))
        yield backend, client


def test_the_soft_limit_is_raised(served):
    soft, hard = psutil.Process(served[1].process.pid).rlimit(resource.RLIMIT_NOFILE)
    assert soft >= min(hard, 65_536)


def test_running_out_is_overload_and_no_fault_of_the_backend(served):
    backend, client = served
    process = psutil.Process(client.process.pid)
    limits = process.rlimit(resource.RLIMIT_NOFILE)
    backend.fault = "stall"
    with ThreadPoolExecutor(1) as pool:
        # It takes the one connection to the backend that may be idle.
        waiting = pool.submit(post, client, state="first")
        wait_until(lambda: backend.in_flight)
        assert client.get("/ready").status_code == 200
        process.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        refused = post(client, state="second")
        process.rlimit(resource.RLIMIT_NOFILE, limits)
        backend.fault = None
        assert waiting.result().status_code == 200
    assert "open files" in refusal(refused, 429)
    # Otherwise the callers who wait to try again would keep every file.
    assert refused.headers["connection"] == "close"
    assert "not ready" not in client.output()
