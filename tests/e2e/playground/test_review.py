"""The review page in headless Chromium, against a gateway with records."""

import json

import pytest
from playwright.sync_api import expect

from gateway.records.queue import LEASE_SECONDS
from tests.e2e.clients.tools import KEY
from tests.e2e.playground.actions import (
    MARKUP,
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    hold,
    press,
    problem_at,
)
from tests.e2e.playground.reviewing import (
    INTENTS,
    LABEL,
    answer,
    ask,
    end_leases,
    labels_of,
    shows,
    steered_records,
)
from tests.support.labelled import hinted_backend
from tests.support.recording import recording, sure, team_profile, unsure

pytestmark = pytest.mark.live


def test_keys_label_skip_and_undo(records, review):
    first, second = ask(records, "First", "team", "urgent", "mood"), ask(records, "Second")
    page = review()
    shows(page, "First")
    expect(page.locator("#waiting")).to_have_text("2 waiting")
    expect(page.locator(".suggested")).to_have_accessible_name("sales Suggested 60.0%")
    answer(page, *"1u3")
    page.reload()
    # The first answer is still there. False and 0 are suggestions too.
    for suggestion, key in (("no", "n"), ("calm", "1")):
        expect(page.locator(".suggested .name")).to_have_text(suggestion)
        answer(page, key)
    shows(page, "Second")
    expect(page.locator("#status")).to_have_text("Saved: support, no, calm")
    assert labels_of(records, first) == {"team": "support", "urgent": False, "mood": 0}

    page.keyboard.press("u")
    shows(page, "First")
    assert labels_of(records, first) == {}
    page.keyboard.press("s")
    shows(page, "Second")
    # As a Hebrew layout sends the key.
    page.dispatch_event("#state", "keydown", {"key": "ד", "code": "KeyS"})
    shows(page, "First")
    answer(page, "2", "s")
    shows(page, "Second")
    assert [labels_of(records, one) for one in (first, second)] == [{"team": "sales"}, {}]


def test_a_double_click_or_a_held_key_labels_one_item(records, review):
    ids = [ask(records, state) for state in "abc"]
    page = review()
    shows(page, "a")
    page.get_by_role("button", name="billing").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        shows(page, "b")
    for _ in range(2):
        page.keyboard.down("2")
        shows(page, "c")
    assert [labels_of(records, one) for one in ids] == [{"team": "billing"}, {"team": "sales"}, {}]


def test_many_options_are_searched(records, review):
    ids = [ask(records, state, "intent") for state in "abc"]
    page = review()
    names = page.locator(".options .name")
    expect(names.first).to_have_text("intent_40")
    answer(page, "/")
    # Its letters and digits are no shortcuts.
    page.keyboard.type("sun 1")
    page.keyboard.press("Enter")
    expect(page.locator("#question")).to_contain_text("No option has these words.")
    for query, found in {
        "CAFE": INTENTS[-2:-1],
        "working card": ["card_not_working"],
        "card": ["card", "card_not_working"],
    }.items():
        field(page, "Search the options").fill(query)
        expect(names).to_have_text(found)
    page.keyboard.press("Enter")
    shows(page, "b")
    for key in ("/", "c", "a", "r", "d", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    shows(page, "c")
    page.keyboard.press("1")
    expect(page.locator("#item")).to_contain_text("Nothing to review")
    assert [labels_of(records, one)["intent"] for one in ids] == ["card", "card_not_working", "intent_40"]


def test_states_are_readable_and_stay_text(records, review):
    ask(records, {"20": 12345678901234567890123, "3": [MARKUP, {MARKUP: None}]}, "intent")
    ask(records, "Hello.\nשלום עולם!")
    page = review()
    expect(page.locator("#state dt")).to_have_text(["20", "3", MARKUP])
    expect(page.locator("#state p")).to_have_text(["12345678901234567890123", MARKUP, "(empty)"])
    assert page.locator("main img").count() == 0
    answer(page, "ArrowRight")
    shows(page, "Hello. שלום עולם!")
    hello, full_stop, shin, exclamation = page.locator("#state p").evaluate(
        """({firstChild: text}) => [0, 5, 7, text.length - 1].map(at => {
            const range = new Range();
            range.setStart(text, at);
            range.setEnd(text, at + 1);
            return range.getBoundingClientRect().x;
        })"""
    )
    assert hello < full_stop < exclamation < shin


def test_two_reviewers_get_different_items_and_new_ones_appear(records, review):
    ask(records, "a")
    one = review()
    shows(one, "a")
    other = review()
    expect(other.locator("#item")).to_contain_text("Other reviewers have all")
    ask(records, "b")
    other.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    shows(other, "b")
    one.reload()
    shows(one, "a")


def test_a_label_outlives_a_lost_call_a_lost_reply_and_a_closed_tab(records, review):
    ids = [ask(records, state) for state in "abc"]
    page = review()
    shows(page, "a")
    take = hold(page, LABEL)
    page.keyboard.press("1")
    take().abort()
    expect(page.get_by_role("alert")).to_contain_text("Your answer is kept, and not saved yet.")
    page.keyboard.press("3")
    route = take()
    route.fetch()
    route.fulfill(status=502, body="<h1>Proxy</h1>")
    page.evaluate("dispatchEvent(new Event('online'))")
    take().continue_()
    shows(page, "b")
    expect(page.get_by_role("alert")).to_have_count(0)

    page.keyboard.press("2")
    take().abort()
    later = page.context.new_page()
    page.close()
    later.goto(f"{records.url}/review")
    shows(later, "c")
    assert [labels_of(records, one) for one in ids] == [{"team": "billing"}, {"team": "sales"}, {}]
    assert not [key for key in later.evaluate("Object.keys(localStorage)") if "unsent" in key]


def test_a_label_outlives_its_lease(records, review):
    ids = [ask(records, state) for state in "abc"]
    slow = review()
    shows(slow, "a")
    end_leases(records)
    slow.keyboard.press("1")
    shows(slow, "b")

    end_leases(records)
    shows(review(), "b")
    slow.keyboard.press("3")
    for told in ("has this item now, and has not labelled it", "Your answer was: support"):
        expect(slow.locator("#item")).to_contain_text(told)
    press(slow, "Save my answer")
    shows(slow, "c")
    assert [labels_of(records, one) for one in ids[:2]] == [{"team": "billing"}, {"team": "support"}]

    records.delete(f"/v1/records/{ids[2]}").raise_for_status()
    slow.keyboard.press("1")
    expect(slow.locator("#status")).to_contain_text("Not saved: that item has been erased")


def test_a_lease_is_renewed_and_a_lost_one_never_swaps_the_item_unasked(records, review):
    ask(records, "a")
    waiting = ask(records, "b")
    page = review()
    page.clock.install()
    page.reload()
    shows(page, "a")
    end_leases(records)
    with page.expect_response("**/v1/review/next"):
        page.clock.fast_forward(LEASE_SECONDS * 1000 // 2)
    assert records.post("/v1/review/next", json={}).json()["item"]["state"] == "b"

    end_leases(records)
    assert records.post("/v1/review/next", json={}).json()["item"]["state"] == "a"
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#item")).to_contain_text("no longer yours")
    page.keyboard.press("1")
    press(page, "Continue")
    shows(page, "b")
    assert labels_of(records, waiting) == {}


def test_audits_are_blind_and_their_errors_show_as_an_alarm(context, tmp_path):
    with steered_records(tmp_path, audit_rate=1, records_state="none", api_key=KEY) as gateway:
        gateway.headers["authorization"] = f"Bearer {KEY}"
        first, *rest = [ask(gateway, f"secret {number}", "sure") for number in range(12)]
        page = context(gateway, "/review")
        assert "needs an API key" in problem_at(page.locator("#key"))
        page.fill("#key", KEY)
        page.press("#key", "Enter")
        expect(page.locator(".subject")).to_contain_text(first)
        expect(page.locator("#state")).to_contain_text("keeps no text")
        expect(page.locator(".options button")).to_have_text(["1keep", "2drop"])
        assert page.locator(".suggested").count() == 0
        answer(page, "1")
        for decision_id in rest:
            expect(page.locator(".subject")).to_contain_text(decision_id)
            answer(page, "2")
        expect(page.locator("#waiting")).to_have_text("0 waiting")
        assert KEY not in json.dumps(
            [page.context.storage_state(), page.evaluate("({...sessionStorage})"), page.url]
        )

        page.get_by_role("link", name="Quality").click()
        [told] = [one for one in gateway.get("/v1/quality").json()["questions"] if one["id"] == "sure"]
        card = page.locator(".report").first
        expect(card.locator(".account pre")).to_have_text(told["alarm"]["next_steps"])
        expect(card).to_contain_text("In the whole period, 11 of 12 audited answers were wrong.")


def test_quality_shows_how_the_mix_has_moved(context, tmp_path):
    with hinted_backend() as backend:
        profile = team_profile(backend)
        [question] = profile["questions"]
        question["evidence"] = {"mix": [0.25, 0.5, 0.25]}
        with recording(backend, profile, tmp_path) as gateway:
            for send in (sure, sure, sure, unsure):
                send(gateway, "billing")
            page = context(gateway, "/review#quality")
            expect(page.locator(".report dd")).to_have_text(["4", "75.0%", "–", "75.0%"])
            expect(page.locator(".report")).to_contain_text("No automated answer has been audited yet")
            expect(page.locator("tbody tr").first.locator("> *")).to_have_text(
                ["billing", "25.0%", "100.0%", "+75.0"]
            )
            # Looking at the quality holds no item.
            assert gateway.post("/v1/review/next", json={}).json()["item"]


def test_without_records_both_views_say_how_to_turn_them_on(page):
    for link, view in (("Review", "#queue-view"), ("Quality", "#quality-view")):
        page.get_by_role("link", name=link).click()
        expect(page.locator(view)).to_contain_text("--records records.db")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_views_fit_a_phone_and_are_legible(records, review, scheme):
    ask(records, {"text": "w" * 200}, "intent")
    page = review(color_scheme=scheme, **PHONE)
    for link, drawn in (("Queue", ".options"), ("Quality", ".report")):
        page.get_by_role("link", name=link).click()
        expect(page.locator(drawn).first).to_be_visible()
        assert_fits_a_phone(page)
        assert_legible(page, scheme)
