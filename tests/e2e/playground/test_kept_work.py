"""Nothing that is typed into the playground is lost."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import (
    field,
    press,
    submit,
    type_json,
)

pytestmark = pytest.mark.live


def test_every_preset_is_answered_and_one_undo_gives_back_the_users_own(page):
    field(page, "State").fill("My own words.")
    states = set()
    for preset in page.locator("#presets button").all():
        preset.click()
        states.add(str(submit(page).request.post_data_json["state"]))
    assert len(states) >= 3
    press(page, "Undo")
    expect(field(page, "State")).to_have_value("My own words.")


def test_requests_outlive_a_reload_presets_and_other_tabs(page):
    def states(tab):
        tab.locator("#saved").focus()
        return [text.partition(" (")[0] for text in tab.locator("#saved option").all_inner_texts()[1:-1]]

    field(page, "State").fill("First.")
    field(page, "Option 2").fill("")
    page.reload()
    expect(field(page, "State")).to_have_value("First.")
    expect(field(page, "Option 2")).to_have_value("")
    press(page, "Moderation")
    field(page, "State").fill("Second.")

    other = page.context.new_page()
    other.goto(page.url)
    expect(field(other, "State")).to_have_value("Second.")
    field(other, "State").fill("In the other tab.")
    expect(page.locator("#saved")).to_contain_text("In the other tab.")
    field(page, "State").fill("In this tab.")
    type_json(page, '{"state": "unfinished')
    page.reload()
    expect(page.locator("#json")).to_have_value('{"state": "unfinished')
    page.close()
    assert states(other) == ["In this tab.", "In the other tab.", "First."]
    other.select_option("#saved", index=3)
    expect(field(other, "Option 1")).to_have_value("billing")

    other.on("dialog", lambda dialog: dialog.accept())
    other.select_option("#saved", "forget")
    assert other.evaluate("localStorage.length + sessionStorage.length") == 0


def test_damaged_or_full_storage_stops_nothing(page):
    field(page, "State").fill("Mine.")
    page.evaluate(
        """for (const key of Object.keys(sessionStorage)) sessionStorage[key] = '{"snapshot": "{}"}'"""
    )
    page.reload()
    expect(field(page, "Option 1")).to_have_value("billing")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('full') } }")
    field(page, "State").fill("Too much.")
    expect(page.get_by_role("alert")).to_contain_text("can't keep the request")
    submit(page)


def test_a_double_click_removes_one_item_and_undo_puts_it_back(page):
    def options():
        return page.locator(".option input").evaluate_all("all => all.map(one => one.value)")

    field(page, "Remove option 1").dblclick()
    assert options() == ["shipping", "technical"]
    field(page, "Remove question 1").dblclick()
    expect(page.locator(".question")).to_have_count(2)
    press(page, "Undo removal")
    page.keyboard.press("Control+z")
    assert options() == ["billing", "shipping", "technical"]
    press(page, "Redo")
    assert options() == ["shipping", "technical"]


def test_the_json_view_opens_on_an_unfinished_form_and_keeps_what_it_cannot_show(page):
    field(page, "Option 2").fill("billing")
    press(page, "Add an option")
    press(page, "JSON")
    assert page.input_value("#json").count('"billing"') == 2
    press(page, "Form")
    expect(field(page, "Option 4")).to_have_value("")

    field(page, "Type").first.select_option("noul")
    press(page, "JSON")
    page.fill("#json", page.input_value("#json").replace('"team"', '"renamed"'))
    press(page, "Form")
    field(page, "Type").first.select_option("choice")
    expect(field(page, "Id").first).to_have_value("renamed")
    expect(field(page, "Description of option 3")).to_have_value("Bugs and outages")
