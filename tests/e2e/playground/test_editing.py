"""While a request is edited, the playground stays where it is, and says only what is still true."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import PHONE, field, lines_of, press, problem_at, submit, type_json
from tests.support.requests import choice, noul, score

pytestmark = pytest.mark.live


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_a_change_of_structure_leaves_the_page_where_it_was(context, gateway, options):
    page = context(gateway, **options)
    type_json(page, {"state": "x", "questions": {f"q{at}": score("low", "high") for at in range(10)}})
    press(page, "Form")
    card = page.get_by_role("group", name="Question 5")
    for change in (
        lambda: press(card, "Add a level"),
        lambda: press(card, "Remove level 0"),
        lambda: field(card, "Type").select_option("choice"),
        lambda: press(card, "Remove question 5"),
        # Playwright would scroll to this button, though it sticks to the foot of the screen.
        lambda: page.locator("#put-back").dispatch_event("click"),
    ):
        card.evaluate("card => scrollBy(0, card.getBoundingClientRect().top - 60)")
        field(card, "Type").focus()
        before = page.evaluate("scrollY")
        change()
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate("scrollY") == pytest.approx(before, abs=2) and before > 500
        assert page.evaluate("document.activeElement !== document.body")


def test_an_empty_state_has_a_caution_beside_each_answer_in_both_views(page):
    field(page, "State").fill(" \u200b")
    submit(page)
    expect(page.locator(".answer .caution")).to_contain_text(["The state is empty"] * 3)
    expect(page.locator("#status")).to_have_text("Done, but the state is empty.")
    for state, cautions in (("", 1), ({"text": "", "tags": []}, 1), ({"count": 0}, 0)):
        type_json(page, {"state": state, "questions": {"a": noul()}})
        submit(page)
        assert page.locator(".answer .caution").count() == cautions
        press(page, "Form")
        assert page.locator(".state .hint").count() == cautions


def test_a_message_gives_the_fix_and_goes_once_it_is_made(page):
    def nothing_is_left():
        expect(page.locator(".problem, [aria-invalid]")).to_have_count(0)
        expect(page.locator("#answers")).to_have_text("Run the request again.")
        expect(page.locator("#status")).to_be_empty()

    page.get_by_label("Send as JSON").check()
    page.click("#run")
    assert problem_at(field(page, "State")) == "This is not JSON. Untick “Send as JSON” to send it as text."
    page.get_by_label("Send as JSON").uncheck()
    nothing_is_left()

    # The second of two equal names is marked, and the first is the one corrected.
    for first, second in (
        (field(page, "Option 1"), field(page, "Option 2")),
        (field(page, "Id").first, field(page, "Id").last),
    ):
        second.fill(first.input_value())
        page.click("#run")
        assert "has this name" in problem_at(second)
        first.fill("other")
        nothing_is_left()

    type_json(page, '{"state": "x",\n "questions": {"a": {"type": "noul", "instructions": "Is it?"},\n}}')
    page.click("#run")
    assert problem_at(page.locator("#json")).startswith("Line 2, column 63: remove this comma")
    page.keyboard.press("Delete")
    nothing_is_left()
    submit(page)

    type_json(page, {"state": "x", "questions": {"a": noul(), "b": noul(depends_on=["first"])}})
    press(page, "Form")
    submit(page, "failed")
    field(page, "Id").first.fill("first")
    nothing_is_left()


def test_arrow_keys_move_through_the_closed_list_of_my_requests(page):
    for state in ("First.", "Second.", "Third."):
        press(page, "Moderation")
        field(page, "State").fill(state)
    page.locator("#saved").focus()
    for key, state in zip(["Down"] * 3 + ["Up"], ["Third.", "Second.", "First.", "Second."], strict=True):
        page.keyboard.press(f"Arrow{key}")
        expect(field(page, "State")).to_have_value(state)
    field(page, "State").focus()
    expect(page.locator("#saved")).to_have_value("")


def test_on_a_phone_names_break_between_their_words(context, gateway):
    page = context(gateway, **PHONE)
    name = "balance_not_updated_after_cheque_or_cash_deposit"
    type_json(page, {"state": "x", "questions": {name: choice(name)}})
    submit(page)
    for selector in (".answer h3", ".verdict", ".name"):
        *broken, _ = lines_of(page.locator(selector))
        assert broken and all(line.endswith("_") for line in broken)


def test_the_api_page_follows_the_colour_scheme_and_leads_back(context, gateway):
    page = context(gateway, "/docs", color_scheme="dark")
    title = page.locator(".info .title")
    expect(page.locator(".swagger-ui").first).to_have_css("background-color", "rgb(28, 32, 34)")
    expect(title).to_have_css("color", "rgb(210, 214, 215)")
    page.emulate_media(color_scheme="light")
    expect(title).to_have_css("color", "rgb(59, 65, 81)")
    page.get_by_role("link", name="Playground").click()
    expect(page.locator("#run")).to_be_visible()
