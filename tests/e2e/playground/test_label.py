"""The review page in headless Chromium, against the `label` command."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import MARKUP, assert_legible, hold, press
from tests.e2e.playground.inbox import TEAMS, TRUTH, label_in_bulk, labelling
from tests.e2e.playground.reviewing import INTENTS, LABEL, answer, shows, takes_keys
from tests.support.labelling import Reviewer, write_table
from tests.support.serving import wait_until

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    with labelling(tmp_path_factory.mktemp("label")) as client:
        # Too few to be enough, so that finishing asks first.
        client.reviewer = label_in_bulk(client, 110)
        yield client


def key_for(page):
    takes_keys(page)
    return str(TEAMS.index(TRUTH[page.inner_text("#state")]) + 1)


def label_until(page, suggested):
    """It passes second looks, which add no row to the count."""
    takes_keys(page)
    while bool(page.locator(".suggested").count()) != suggested or page.locator("#question .caution").count():
        answer(page, key_for(page))
        takes_keys(page)


def counts(page, labels):
    expect(page.locator("#waiting")).to_contain_text(f"{labels} of 600 rows labelled")


def assert_no_sideways_scrolling(page):
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.parametrize(("width", "scheme"), [(1100, "light"), (360, "dark")])
def test_the_whole_path_by_keyboard(context, inbox, width, scheme):
    inbox.profile.unlink(missing_ok=True)
    page = context(inbox, "/review", viewport={"width": width, "height": 700}, color_scheme=scheme)
    label_until(page, suggested=False)
    expect(page.locator("#question")).to_contain_text("drawn at random to certify")
    expect(page.get_by_role("link", name="Quality")).to_have_count(0)
    row, before = page.inner_text("#state"), inbox.reviewer.progress()["labels"]
    expect(page.locator(".subject")).to_have_text(row)
    answer(page, "s")
    expect(page.locator("#progress")).to_contain_text("1 random row was skipped")
    answer(page, "u")
    shows(page, row)
    answer(page, key_for(page))
    counts(page, before + 1)
    expect(page.locator("#progress")).not_to_contain_text("skipped")

    label_until(page, suggested=True)
    row, before = page.inner_text("#state"), inbox.reviewer.progress()["labels"]
    answer(page, page.get_attribute(".suggested", "aria-keyshortcuts"))
    counts(page, before + 1)
    answer(page, "u")
    shows(page, row)
    counts(page, before)

    expect(page.get_by_role("img", name="of the rows could be automated")).to_be_visible()
    item, progress = (page.locator(part).bounding_box() for part in ("#item", "#progress"))
    along, size = ("x", "width") if width > 360 else ("y", "height")
    assert progress[along] >= item[along] + item[size]
    assert_no_sideways_scrolling(page)

    for key in ("Shift+Tab", "1", "s", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("stricter standard")
    for key in ("1", "u", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#state")).to_be_focused()
    shows(page, row)
    assert inbox.reviewer.progress()["labels"] == before

    for key in ("Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#go-on")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#result")).to_be_focused()
    expect(page.locator("#result")).not_to_have_attribute("data-state", "fitting")
    result = inbox.reviewer.progress()["result"]
    assert inbox.profile.exists() and result["commands"], result
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#result")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == result["commands"][0]

    page.reload()
    expect(page.locator("#result pre")).to_have_text(["\n".join(result["lines"]), *result["commands"]])
    assert_no_sideways_scrolling(page)
    assert_legible(page, scheme)


def test_the_labels_of_others_show_and_move_nothing(context, inbox):
    page = context(inbox, "/review", viewport={"width": 360, "height": 700})
    counts(page, inbox.reviewer.progress()["labels"])
    place = page.locator("#question").bounding_box()
    inbox.reviewer.label(12)
    counts(page, inbox.reviewer.progress()["labels"])
    assert page.locator("#question").bounding_box() == place
    expect(page.locator("#state")).to_be_focused()


def test_finishing_waits_for_a_label_on_its_way(context, inbox):
    page = context(inbox, "/review")
    take = hold(page, LABEL)
    answer(page, key_for(page))
    route = take()
    press(page, "Finish and write the profile")
    expect(page.locator("#finish")).to_have_text("Saving your labels…")
    expect(page.get_by_role("dialog")).to_have_count(0)
    route.continue_()
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.locator("#status")).to_contain_text("Saved")


def test_markup_stays_text_among_many_options_until_the_rows_run_out(context, tmp_path):
    table = write_table(tmp_path / "<b>rows.csv", [{"text": f"{MARKUP} {number}"} for number in range(40)])
    with labelling(tmp_path, table, INTENTS) as gateway:
        page = context(gateway, "/review")
        expect(page.locator("#queue-title")).to_contain_text("<b>rows.csv")
        expect(page.locator("#progress")).to_contain_text("The plot begins after")
        expect(page.locator("#state")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        other = Reviewer(gateway, lambda _: {"label": "card"})
        other.label(38)
        wait_until(lambda: other.post("next", session=other.reply["session"])["item"])
        answer(page, *"top", "Enter")
        expect(page.locator("#status")).to_have_text("Saved: top_up")
        expect(page.locator("#item")).to_contain_text("Looking for the next row")
        # It frees the last row, which then comes by itself.
        other.act("undo", other.seen[-1])
        expect(page.locator("#state")).to_contain_text(MARKUP)

        # With labels enough, finishing asks nothing.
        enough = gateway.get("/v1/review/progress").json() | {"is_enough": True}
        page.route("**/v1/review/progress", lambda route: route.fulfill(json=enough))
        with page.expect_response("**/v1/review/finish"):
            press(page, "Finish and write the profile")
