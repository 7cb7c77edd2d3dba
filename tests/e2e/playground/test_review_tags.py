"""Reviewing a question of tags, and answering with an option or a tag that the question lacks."""

import pytest
from playwright.sync_api import expect

from gateway.records.schema import labels
from tests.e2e.clients.steering import steered
from tests.e2e.playground.actions import (
    MARKUP,
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    hold,
    press,
    problem_at,
    tags,
)
from tests.e2e.playground.reviewing import (
    LABEL,
    PROBABILITIES,
    QUESTIONS,
    answer,
    empty_the_queue,
    execute,
    labels_of,
    shows,
    takes_keys,
)
from tests.support.requests import decide

pytestmark = pytest.mark.live

MANY = [*(f"topic_{number}" for number in range(252)), "card_lost", "card", MARKUP]
ASKED = QUESTIONS | {
    "topics": tags("bug", "refund", "praise"),
    "rare": tags("legal", "press"),
    "many": tags(*MANY),
    "years": tags(*map(str, range(2010, 2022))),
    "certain": tags("always", "never"),
}
# A tag's are its odds. Only the last question is over the threshold.
ODDS = PROBABILITIES | {
    "topics": [1.5, 3, 0.25],
    "rare": [0.5, 0.5],
    "many": [3 if name == "topic_40" else 1 / (9 + at) for at, name in enumerate(MANY)],
    "years": [0.5] * 12,
    "certain": [99, 0.01],
}


@pytest.fixture(scope="module")
def _recording(tmp_path_factory):
    database = tmp_path_factory.mktemp("tags") / "records.db"
    with steered(ASKED, ODDS, records=str(database), audit_rate=0) as client:
        client.database = database
        yield client


@pytest.fixture
def records(_recording):
    """No other test's new names are offered."""
    empty_the_queue(_recording)
    execute(_recording, f"delete from {labels.name}")
    return _recording


def ask(gateway, state, *ids):
    return decide(gateway, {key: ASKED[key] for key in ids}, state)["x_decision_id"]


def has_ticked(page, *names):
    expect(page.get_by_role("checkbox", checked=True).locator(".name")).to_have_text(list(names))


def enter(page, text):
    takes_keys(page)
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def flags_of(page):
    """Fills with each label's `new_options`."""
    sent = []
    page.context.on(
        "request",
        lambda one: one.url.endswith("/review/label") and sent.append(one.post_data_json.get("new_options")),
    )
    return sent


def test_tags_start_as_suggested_and_are_ticked_by_keys_or_the_mouse(records, review):
    ids = [ask(records, state, "topics") for state in "abcd"]
    page = review()
    flags = flags_of(page)
    shows(page, "a")
    has_ticked(page, "bug", "refund")
    expect(page.get_by_role("checkbox").first).to_have_accessible_name("bug Suggested 60.0%")
    answer(page, "1", "3", "Enter")
    shows(page, "b")
    expect(page.locator("#status")).to_have_text("Saved: refund + praise")
    answer(page, "Tab", "ArrowDown", "Space", "ArrowDown", "Enter")
    shows(page, "c")
    page.get_by_role("checkbox", name="praise").dblclick()
    expect(page.locator("#tally")).to_have_text("3 ticked: bug, refund, praise")
    press(page, "Save")
    shows(page, "d")
    assert [labels_of(records, one)["topics"] for one in ids[:3]] == [
        ["refund", "praise"],
        ["bug"],
        ["bug", "refund", "praise"],
    ]
    assert flags == [None] * 3


def test_the_empty_set_is_saved_only_once_it_is_ticked(records, review):
    first, second = ask(records, "a", "rare"), ask(records, "b", "topics")
    page = review()
    shows(page, "a")
    expect(page.locator(".suggested .name")).to_have_text("None of these")
    answer(page, "Enter", "Enter")
    expect(page.locator("#tally")).to_have_text("Tick a tag, or “None of these”.")
    assert labels_of(records, first) == {}
    answer(page, "0", "2")
    has_ticked(page, "press")
    answer(page, "0", "Enter")
    shows(page, "b")
    expect(page.locator("#status")).to_have_text("Saved: no tags")
    answer(page, "1", "2", "Enter")
    expect(page.locator("#tally")).to_contain_text("Tick a tag")
    assert [labels_of(records, one) for one in (first, second)] == [{"rare": []}, {}]


def test_many_tags_are_searched_one_after_another(records, review):
    first, second = ask(records, "a", "many"), ask(records, "b", "years")
    page = review()
    shows(page, "a")
    expect(page.get_by_role("checkbox")).to_have_count(256)
    expect(page.locator("#save")).to_be_in_viewport(ratio=1)
    for typed in ("topic 251", "bold"):
        enter(page, typed)
    page.keyboard.type("topic 40")
    expect(page.locator("#question")).to_contain_text("Enter unticks the first.")
    answer(page, "Enter", "2", *"card", "ArrowDown", "ArrowDown", "Enter")
    enter(page, "crad")
    answer(page, "Enter")
    expect(page.locator("#question")).to_contain_text("No tag has these words.")
    answer(page, "Escape")
    has_ticked(page, "topic_0", "topic_251", "card_lost", MARKUP)
    assert page.locator("main img").count() == 0
    answer(page, "/", "Enter")
    shows(page, "b")
    assert labels_of(records, first) == {"many": ["topic_0", "topic_251", "card_lost", MARKUP]}

    enter(page, "2020")
    has_ticked(page, "2020")
    answer(page, "0", "Enter")
    expect(page.locator("#item")).to_contain_text("Nothing to review")
    assert labels_of(records, second) == {"years": []}


def test_undo_skip_and_a_reload_among_several_questions(records, review):
    first, second = ask(records, "a", "team", "topics", "rare"), ask(records, "b", "topics")
    page = review()
    shows(page, "a")
    answer(page, "1", "3", "0")
    page.reload()
    has_ticked(page, "None of these")
    answer(page, "u")
    has_ticked(page, "bug", "refund", "praise")
    answer(page, "Enter")
    expect(page.locator(".answered b")).to_have_text(["billing", "bug + refund + praise"])
    answer(page, "u")
    has_ticked(page, "bug", "refund")
    # Ticks that were not saved are no answer.
    answer(page, "1", "Enter", "1", "s")
    shows(page, "b")
    assert labels_of(records, first) == {"team": "billing", "topics": ["refund"]}

    # Undo takes back the tick, and only then the label before it.
    answer(page, "3", "u")
    has_ticked(page, "bug", "refund")
    assert labels_of(records, first)
    answer(page, "u")
    shows(page, "a")
    assert [labels_of(records, one) for one in (first, second)] == [{}, {}]


def test_a_key_that_comes_twice_neither_ticks_nor_saves_the_next_question(records, review):
    ids = [ask(records, "a", "team", "topics"), ask(records, "b", "topics")]
    page = review()
    page.clock.install(time=0)
    page.clock.pause_at(10**6)
    for key, selector, text in (("1", ".answered b", "billing"), ("Enter", "#state", "b")):
        page.clock.run_for(1000)
        answer(page, key)
        expect(page.locator(selector)).to_have_text(text)
        page.keyboard.press(key)
    page.clock.run_for(1000)
    shows(page, "b")
    assert [labels_of(records, one) for one in ids] == [{"team": "billing", "topics": ["bug", "refund"]}, {}]


def test_a_blind_item_has_nothing_ticked(context, tmp_path):
    asked = {"certain": ASKED["certain"]}
    with steered(asked, ODDS, records=str(tmp_path / "records.db"), audit_rate=1) as gateway:
        decision_id = ask(gateway, "a", "certain")
        page = context(gateway, "/review")
        shows(page, "a")
        expect(page.get_by_role("checkbox", checked=False)).to_have_text(
            ["1always", "2never", "0None of these"]
        )
        answer(page, "Enter", "2", "Enter")
        expect(page.locator("#item")).to_contain_text("Nothing to review")
        assert labels_of(gateway, decision_id) == {"certain": ["never"]}


def test_a_new_option_is_named_once_and_then_offered(records, review):
    ids = [ask(records, state, "team") for state in "abcd"]
    page = review()
    flags = flags_of(page)
    shows(page, "a")
    answer(page, "+")
    name = field(page, "Name of the new option")
    expect(name).to_have_value("")
    for bad, told in ((" ", "Write its name"), ("x" * 201, "at most 200"), ("a\u200bb", "can't be seen")):
        name.fill(bad)
        answer(page, "Enter")
        assert told in problem_at(name)
    name.fill("bill")
    expect(page.locator(".naming")).to_contain_text("Similar: billing")
    answer(page, "Escape", "+")
    enter(page, f" users 1  {MARKUP}")
    shows(page, "b")
    new = f"users 1 {MARKUP}"
    expect(page.locator(".options button").last).to_have_accessible_name(f"{new} New")
    assert page.locator("main img").count() == 0
    answer(page, "4")
    shows(page, "c")
    answer(page, "+")
    enter(page, "SALES ")
    shows(page, "d")
    assert [labels_of(records, one)["team"] for one in ids[:3]] == [new, new, "sales"]
    assert flags == [True, True, None]


def test_a_typo_in_the_search_makes_no_option_unless_it_is_added(records, review):
    decision_id = ask(records, "a", "intent", "urgent")
    page = review()
    enter(page, "chargeback")
    answer(page, "Enter", "Enter")
    expect(page.locator("#question")).to_contain_text("No option has these words.")
    expect(page.locator(".answered")).to_have_count(0)
    answer(page, "ArrowDown", "Enter")
    expect(field(page, "Name of the new option")).to_have_value("chargeback")
    answer(page, "Enter")
    expect(page.locator(".answered b")).to_have_text("chargeback (new)")
    expect(page.locator("#add")).to_have_count(0)
    answer(page, "y")
    expect(page.locator("#item")).to_contain_text("Nothing to review")
    assert labels_of(records, decision_id) == {"intent": "chargeback", "urgent": True}


def test_a_new_tag_outlives_a_reload_a_lost_call_and_a_closed_tab(records, review):
    ids = [ask(records, state, "topics") for state in "abc"]
    page = review()
    flags = flags_of(page)
    for typed in ("outage", "Outage", "BUG"):
        answer(page, "+")
        enter(page, typed)
    take = hold(page, LABEL)
    page.reload()
    has_ticked(page, "bug", "refund", "outage")
    answer(page, "Enter")
    take().abort()
    later = page.context.new_page()
    page.close()
    later.goto(f"{records.url}/review")
    shows(later, "b")
    expect(later.get_by_role("checkbox", name="outage New")).not_to_be_checked()
    assert set(flags) == {True}
    answer(later, "4", "4", "Enter")
    shows(later, "c")
    assert flags[-1] is None
    assert [labels_of(records, one)["topics"] for one in ids[:2]] == [
        ["bug", "refund", "outage"],
        ["bug", "refund"],
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_tags_fit_a_phone_and_are_legible(records, review, scheme):
    decision_id = ask(records, "a", "many")
    page = review(color_scheme=scheme, **PHONE)
    shows(page, "a")
    assert page.evaluate("document.documentElement.scrollHeight") < 2 * PHONE["viewport"]["height"]
    press(page, "Add a new tag")
    field(page, "Name of the new tag").fill("w" * 200)
    press(page, "Save")
    assert "before you save" in problem_at(field(page, "Name of the new tag"))
    assert_fits_a_phone(page)
    press(page, "Add it")
    expect(page.locator("#tally")).to_contain_text("w (new)")
    assert_fits_a_phone(page)
    assert_legible(page, scheme)
    press(page, "Save")
    expect(page.locator("#item")).to_contain_text("Nothing to review")
    assert labels_of(records, decision_id) == {"many": ["topic_40", "w" * 200]}
