"""Reviewers in browsers, before two workers that share a real PostgreSQL."""

import contextlib
import http.client
import itertools
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.e2e.clients.steering import steered
from tests.e2e.playground.reviewing import PROBABILITIES, QUESTIONS, answer, ask, labels_of, shows
from tests.support.postgres import running_postgres
from tests.support.serving import gateway_process, wait_until

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def fleet():
    with running_postgres() as postgres, steered(QUESTIONS, PROBABILITIES) as single:
        settings = single.gateway.settings
        flags = ["--upstream", settings.upstream, "--profile", *settings.profile, "--audit-rate", 0]
        with gateway_process(*flags, "--workers", 2, "--records", postgres.new_database()) as client:
            yield client


def connection_to_worker(gateway, number):
    """Whichever worker is first takes a connection, so this tries until the one that is wanted has."""
    port = urlsplit(gateway.url).port

    def workers():
        children = psutil.Process(gateway.process.pid).children()
        found = [one for one in children if any(it.laddr.port == port for it in one.net_connections())]
        return len(found) == 2 and sorted(found, key=lambda one: one.pid)

    both = wait_until(workers)

    def attempt():
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        connection.connect()
        ours = connection.sock.getsockname()
        [taker] = wait_until(
            lambda: [one for one in both if any(it.raddr == ours for it in one.net_connections())]
        )
        return connection if taker == both[number] else connection.close()

    return wait_until(attempt)


@pytest.fixture
def review(context, fleet):
    """Opens the queue in a browser of its own, whose calls go to the two workers in turn."""

    def open_queue():
        page, turns = context(fleet, "/review#quality"), itertools.cycle((0, 1))

        def forward(route):
            request = route.request
            with contextlib.closing(connection_to_worker(fleet, next(turns))) as connection:
                connection.request("POST", urlsplit(request.url).path, request.post_data, request.headers)
                reply = connection.getresponse()
                route.fulfill(status=reply.status, body=reply.read())

        page.route("**/v1/review/*", forward)
        page.get_by_role("link", name="Queue").click()
        return page

    return open_queue


def test_two_reviewers_label_nouls_and_scores_and_undo_on_either_worker(fleet, review):
    asked = [("a", "urgent"), ("b", "mood"), ("c", "urgent", "mood", "team"), ("d", "urgent")]
    ids = [ask(fleet, *item) for item in asked]
    one = review()
    shows(one, "a")
    other = review()
    shows(other, "b")
    expect(one.locator(".options button")).to_have_text(["Yyes40.0%", "NnoSuggested 60.0%"])
    expect(other.locator(".options button")).to_have_text(["1calmSuggested 60.0%", "2angry40.0%"])

    answer(one, "y")
    shows(one, "c")
    answer(other, "2")
    shows(other, "d")
    answer(one, "n", "1", "3")
    expect(one.locator("#item")).to_contain_text("Other reviewers have all")
    given = [{"urgent": True}, {"mood": 1}, {"urgent": False, "mood": 0, "team": "support"}, {}]
    assert [labels_of(fleet, each) for each in ids] == given

    answer(other, "u")
    shows(other, "b")
    assert [labels_of(fleet, each) for each in ids] == [given[0], {}, *given[2:]]
    # The undo has set `d` free.
    one.reload()
    shows(one, "d")
    answer(one, "n")
    answer(other, "1")
    expect(one.locator("#status")).to_have_text("Saved: no")
    expect(other.locator("#status")).to_have_text("Saved: calm")
    assert [labels_of(fleet, each) for each in ids] == [given[0], {"mood": 0}, given[2], {"urgent": False}]
    assert fleet.get("/v1/quality").json()["waiting"] == 0
