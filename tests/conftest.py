import contextlib
import logging
import os

import pytest

from tests.support.serving import served, stack
from tests.support.standin import StandIn


def pytest_addoption(parser):
    parser.addoption(
        "--live", action="store_true", help="also run the tests that need a real vLLM and other programs"
    )
    parser.addoption(
        "--slow", action="store_true", help="as --live, and also the tests that CI has no time for"
    )


def _group_of(item):
    """Tests that share servers or installed programs run in one process."""
    path = item.nodeid.partition("::")[0]
    return path.rpartition("/")[0] if path.startswith("tests/e2e/") else path


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))
    # The longest group starts first, so that no process is left with it at the end.
    items.sort(key=lambda item: _group_of(item) != "tests/e2e/live")
    for marker in ("live", "slow"):
        if not config.getoption(marker):
            config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--live"):
        report.outcome = "failed"
        report.longrepr = f"With --live, a skipped test is a failure: {report.longrepr}"
    return report


def pytest_configure(config):
    config.option.live |= config.option.slow
    # A developer's own settings must not reach the gateways that tests start.
    for name in list(os.environ):
        if name == "API_KEY" or name.startswith(("SYSTEMONE_", "TYPESAFE_", "OPENAI_")):
            del os.environ[name]


@pytest.fixture(autouse=True)
def _log_level():
    """A command that runs in this process quietens the log, which later tests read."""
    yield
    logging.getLogger("gateway").setLevel(logging.NOTSET)


@pytest.fixture
def backend():
    with StandIn(mode="ar") as standin:
        yield standin


@pytest.fixture
def gateway(backend):
    """An httpx client of a gateway in front of `backend`."""
    with served(upstream=backend.url) as client:
        yield client


@pytest.fixture(scope="session")
def _stacks():
    with contextlib.ExitStack() as running:
        yield running, {}


@pytest.fixture
def shared(_stacks):
    """Like `stack`, but kept for the whole run. For tests that change nothing in the stand-in."""
    running, started = _stacks

    def get(mode="ar", **settings):
        key = (mode, *sorted(settings.items()))
        if key not in started:
            started[key] = running.enter_context(stack(mode, **settings))
        started[key][0].calls.clear()
        return started[key]

    return get
