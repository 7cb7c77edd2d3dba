import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.playground.chromium import launch
from tests.e2e.playground.reviewing import empty_the_queue, steered_records
from tests.support.serving import stack

# It only keeps a broken test from hanging.
_TIMEOUT_MILLISECONDS = 120_000


# Playwright occupies the thread's event loop, so it must be gone before another module's async tests run.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        # Its microphone is a tone, which any page may use.
        yield launch(playwright, "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")


@pytest.fixture(scope="module")
def gateway():
    with stack() as (backend, client):
        client.backend = backend
        yield client


@pytest.fixture
def context(browser):
    """Opens a gateway's page. A script error, a CSP violation or a request elsewhere fails the test."""
    faults, contexts = [], []

    def open_page(gateway, start="", **options):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        contexts[-1].set_default_timeout(_TIMEOUT_MILLISECONDS)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(f"{gateway.url}/") or faults.append(sent.url))
        page.goto(gateway.url + start)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(context, gateway):
    return context(gateway)


@pytest.fixture(scope="module")
def _recording(tmp_path_factory):
    with steered_records(tmp_path_factory.mktemp("review"), audit_rate=0) as client:
        yield client


@pytest.fixture
def records(_recording):
    """With an empty queue."""
    empty_the_queue(_recording)
    return _recording


@pytest.fixture
def review(context, records):
    """Opens the page as one more reviewer."""
    return lambda **options: context(records, "/review", **options)
