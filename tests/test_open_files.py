"""More callers than the process may open files for."""

import contextlib
import resource
import sys

import psutil
import pytest

from tests.support.serving import gateway_process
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
