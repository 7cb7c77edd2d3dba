"""A question of tags in the playground."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import (
    MARKUP,
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    press,
    problem_at,
    submit,
    tags,
    type_json,
)
from tests.support.cues import cued
from tests.support.requests import choice

pytestmark = pytest.mark.live

MANY = [f"wanted_{number}" for number in range(10)]


@pytest.fixture(scope="module")
def gateway():
    cues = [
        ("no", 2),
        ("yes", 5, "about money", "REFUND"),
        ("yes", 5, "about <img"),
        ("yes", 5, "about wanted"),
    ]
    with cued(cues) as client:
        yield client


def test_a_choice_becomes_tags_in_the_form_and_its_answer_is_shown(context, gateway):
    page = context(gateway, **PHONE)
    asked = choice("money", "praise", instructions="Which apply?")
    type_json(page, {"state": "Hello. I want a REFUND.", "questions": {"topics": asked}, "explain": True})
    press(page, "Form")
    field(page, "Type").select_option("Tags")
    press(page, "Add a tag")
    page.keyboard.type("money")
    page.click("#run")
    assert "Another tag has this name" in problem_at(field(page, "Tag 3"))
    field(page, "Tag 3").fill(MARKUP)
    response = submit(page)
    assert response.request.post_data_json["questions"] == {"topics": tags("money", "praise", MARKUP)}
    shares = response.json()["answers"]["topics"]["probabilities"]
    expect(page.locator(".verdict")).to_have_text(f"money, {MARKUP}")
    expect(page.locator(".bars li")).to_have_text([f"{name}{share:.1%}" for name, share in shares.items()])
    expect(page.locator(".best .name")).to_have_text(["money", MARKUP])
    expect(page.locator("mark.raises")).to_contain_text("REFUND")
    expect(page.locator(".evidence")).to_contain_text("raises the probability of this set of tags")
    page.get_by_text("What the model saw").click()
    expect(page.locator(".answer details")).to_contain_text("Prompt for the first tag")
    assert page.locator("main img").count() == 0
    assert_fits_a_phone(page)
    assert_legible(page, "light")


def test_tags_go_between_the_views_and_into_history_and_snippets(page):
    type_json(page, {"state": "Hello.", "questions": {"topics": tags("money")}})
    press(page, "Form")
    expect(page.locator(".hint")).to_have_count(0)
    type_json(page, {"state": "Hello.", "questions": {"topics": tags("money", "praise")}})
    press(page, "Form")
    press(page, "Remove tag 2")
    press(page, "Undo")
    page.reload()
    expect(field(page, "Tag 2")).to_have_value("praise")
    field(page, "Read a long state in windows").check()
    expect(page.locator(".question .setting option").first).to_have_text("The highest (default)")
    assert submit(page).json()["answers"]["topics"]["tags"] == []
    expect(page.locator(".verdict")).to_have_text("No tags")
    press(page, "Python")
    expect(page.locator("#snippet-code")).to_contain_text('"type": "tags"')
    press(page, "Close")

    for _ in range(2):
        press(page, "Remove tag 1")
    submit(page, "failed")
    assert problem_at(page.get_by_role("button", name="Add a tag")) == "Add at least one tag."


def test_no_tag_that_was_picked_is_folded_away(page):
    type_json(page, {"state": "Hello.", "questions": {"topics": tags("money", "praise", *MANY)}})
    submit(page)
    expect(page.locator(".best:visible")).to_have_count(len(MANY))
    expect(page.locator(".answer .more summary")).to_have_text("2 more")
