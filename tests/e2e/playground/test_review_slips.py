"""No slip of a reviewer's labels an item unseen, or erases a label other than the one meant."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import PHONE, field, hold, lines_of, press
from tests.e2e.playground.reviewing import LABEL, answer, ask, end_leases, labels_of, shows
from tests.support.recording import Reviewer
from tests.support.requests import choice, decide

pytestmark = pytest.mark.live


def actions_of(page):
    """Fills with the calls that change something."""
    sent = []
    page.on("request", lambda one: "/v1/review/" in one.url and sent.append(one.url.rpartition("/")[2]))
    return sent


def test_a_name_that_is_typed_is_searched_and_none_of_its_letters_is_a_key(records, review):
    ids = [ask(records, state, "intent") for state in "abc"]
    page = review()
    shows(page, "a")
    answer(page, "1")
    shows(page, "b")
    sent = actions_of(page)
    for typed in ("usual", "topup"):
        page.locator("#state").focus()
        page.keyboard.type(typed)
        expect(field(page, "Search the options")).to_have_value(typed)
        if typed == "usual":
            field(page, "Search the options").fill("")
    expect(page.locator(".options .name")).to_have_text(["top_up"])

    # Typing on, while the answer is saved.
    take = hold(page, LABEL)
    page.keyboard.press("Enter")
    route = take()
    page.locator("#state").focus()
    page.keyboard.type("us")
    route.continue_()
    shows(page, "c")
    assert sent == ["label"]
    assert [labels_of(records, one) for one in ids] == [{"intent": "intent_40"}, {"intent": "top_up"}, {}]

    expect(page.locator(".actions kbd")).to_have_text(["Ctrl+Z", "→"])
    page.keyboard.press("Control+z")
    shows(page, "b")
    assert [labels_of(records, one) for one in ids] == [{"intent": "intent_40"}, {}, {}]


def test_a_name_that_begins_with_a_digit_is_searched_too(records, review):
    # A near miss of the profile's question, and so it needs review.
    plans = choice("401k", *(f"intent_{number}" for number in range(70)))
    decision_id = decide(records, {"intent": plans}, "a")["x_decision_id"]
    page = review()
    shows(page, "a")
    page.keyboard.type("401")
    page.keyboard.press("Enter")
    expect(page.locator("#item")).to_contain_text("Nothing to review")
    assert labels_of(records, decision_id) == {"intent": "401k"}


@pytest.fixture
def conflict(records, review):
    """The reviewer has labelled `a`, and answers `b`, which another has labelled meanwhile."""
    ids = [ask(records, state) for state in "abc"]
    page = review()
    shows(page, "a")
    answer(page, "1")
    shows(page, "b")
    end_leases(records)
    Reviewer(records).act("label", decision_id=ids[1], labels={"team": "sales"})
    end_leases(records)
    answer(page, "3")
    return page, lambda: [labels_of(records, one).get("team") for one in ids]


def test_undo_after_saving_over_a_label_gives_that_label_back(conflict):
    page, labels = conflict
    for told in ("labelled", "sales", "Your answer was: support"):
        expect(page.locator(".panel")).to_contain_text(told)
    page.keyboard.press("u")
    press(page, "Save my answer")
    shows(page, "c")
    assert labels() == ["billing", "support", None]
    page.keyboard.press("u")
    expect(page.locator("#status")).to_have_text("Undone. The label that you replaced is back.")
    assert labels() == ["billing", "sales", None]


def test_undo_after_an_answer_that_was_not_saved_erases_nothing(conflict):
    page, labels = conflict
    press(page, "Leave it to them")
    shows(page, "c")
    page.keyboard.press("u")
    expect(page.locator("#status")).to_contain_text("can't be undone")
    assert labels() == ["billing", "sales", None]
    answer(page, "u")
    shows(page, "a")
    assert labels() == [None, "sales", None]


def test_a_label_that_arrives_during_the_dialog_is_shown_before_it_is_overwritten(records, review):
    decision_id = ask(records, "a")
    page = review()
    shows(page, "a")
    end_leases(records)
    other = Reviewer(records)
    answer(page, "1")
    expect(page.locator(".panel")).to_contain_text("has not labelled it")
    other.label(team="sales")
    press(page, "Save my answer")
    expect(page.locator(".panel")).to_contain_text("team: sales")
    assert labels_of(records, decision_id) == {"team": "sales"}


def duplicate(page, url):
    """A window that a page opens gets a copy of its sessionStorage, as a duplicated tab does."""
    with page.expect_popup() as opened:
        page.evaluate("url => void open(url)", url)
    return opened.value


def test_a_duplicated_tab_has_its_own_item_and_its_own_undo(records, review):
    ids = [ask(records, state) for state in "abcd"]
    page = review()
    shows(page, "a")
    answer(page, "1")
    shows(page, "b")
    copy = duplicate(page, page.url)
    shows(copy, "c")
    expect(copy.locator("#undo")).to_have_attribute("aria-disabled", "true")
    answer(copy, "3")
    shows(copy, "d")

    # Duplicated while it is at the playground, only one of the two goes on with its item.
    page.get_by_role("link", name="Playground").click()
    third = duplicate(page, records.url + "/review")
    shows(third, "b")
    page.go_back()
    expect(page.locator("#item")).to_contain_text("Other reviewers have all")
    assert [labels_of(records, one).get("team") for one in ids] == ["billing", None, "support", None]


def test_a_new_tab_does_not_join_the_session_of_one_that_is_still_saving(records, review):
    for state in "abc":
        ask(records, state)
    page = review()
    shows(page, "a")
    take = hold(page, LABEL)
    answer(page, "1")
    route = take()
    shows(duplicate(page, page.url), "c")
    route.continue_()
    shows(page, "b")


def test_a_key_that_comes_twice_acts_once(records, review):
    ids = [ask(records, "a"), ask(records, "b"), ask(records, "c", "team", "mood")]
    page = review()
    page.clock.install(time=0)
    page.clock.pause_at(10**6)
    sent = actions_of(page)

    def twice(key, selector, text):
        page.clock.run_for(1000)
        answer(page, key)
        expect(page.locator(selector)).to_have_text(text)
        page.clock.run_for(150)
        page.keyboard.press(key)

    shows(page, "a")
    twice("1", "#state", "b")
    twice("2", "#state", "c")
    twice("u", "#state", "b")
    twice("s", "#state", "c")
    twice("1", ".answered b", "billing")
    page.clock.run_for(1000)
    shows(page, "c")
    assert [one for one in sent if one != "next"] == ["label", "label", "undo", "skip"]
    assert [labels_of(records, one) for one in ids] == [{"team": "billing"}, {}, {}]


def test_undo_during_a_slow_save_takes_back_that_label(records, review):
    ids = [ask(records, state) for state in "abc"]
    page = review()
    # From the start, since a call right after `hold` can slip past it.
    take = hold(page, LABEL)
    shows(page, "a")
    answer(page, "1")
    take().continue_()
    shows(page, "b")
    page.keyboard.press("2")
    route = take()
    page.keyboard.press("u")
    # Again, since nothing seems to happen.
    press(page, "Undo")
    expect(page.locator("#status")).to_contain_text("will be undone")
    route.continue_()
    expect(page.locator("#status")).to_have_text("Undone. Here it is again.")
    shows(page, "b")
    assert [labels_of(records, one) for one in ids] == [{"team": "billing"}, {}, {}]


def test_on_a_phone_names_break_between_their_words_and_no_key_is_asked_for(records, review):
    name = "balance_not_updated_after_cheque_or_cash_deposit"
    decide(records, {"team": choice("billing", "sales", name, instructions="Which team?")}, "a")
    page = review(**PHONE)
    shows(page, "a")
    *broken, last = lines_of(page.locator(".options .name").last)
    assert broken and all(line.endswith("_") for line in broken) and "".join([*broken, last]) == name
    expect(page.locator("#key")).to_be_hidden()
