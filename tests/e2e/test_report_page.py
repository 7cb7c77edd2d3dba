"""The report in Chromium: nothing is off the screen, cut off, or lost in print."""

import pytest
from playwright.sync_api import sync_playwright

from tests.e2e.playground.chromium import launch
from tests.jobs.evaluation.reports import Run, row

pytestmark = pytest.mark.live

_CLIPPED = """() => [...document.body.querySelectorAll("*")]
    .filter(one => one.checkVisibility())
    .filter(one => one.getBoundingClientRect().right > innerWidth || one.getBoundingClientRect().left < 0)
    .map(one => one.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


def report(options):
    names = [f"balance_not_updated_after_cheque_or_cash_deposit_{number}" for number in range(options)]
    state = {"subject": "שלום, world", "x" * 80: "y" * 300, "body": "word " * 200 + "the end"}
    rows = [
        row(
            n % options,
            n % 7 % options,
            1 - 10 ** -(1 + n % 11),
            state,
            x_review=n % 2 == 0,
            x_source="ab"[n % 2],
        )
        for n in range(160)
    ]
    return Run(rows, names).html


@pytest.mark.parametrize("options", [3, 8, 77])
def test_everything_fits_a_phone_a_desktop_and_paper(browser, options):
    page = browser.new_page()
    page.set_content(report(options))
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for width, media in ((390, "screen"), (1280, "screen"), (670, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(_CLIPPED) == []


def test_a_long_text_opens_and_is_printed_whole_on_white(browser):
    page = browser.new_page(color_scheme="dark")
    page.set_content(report(3))
    whole, paper = page.get_by_text("the end").first, "getComputedStyle(document.body).backgroundColor"
    assert page.get_by_text("שלום").first.evaluate("one => getComputedStyle(one).direction") == "rtl"
    assert not whole.is_visible() and page.evaluate(paper) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert whole.evaluate("one => one.checkVisibility()") and page.evaluate(paper) == "rgb(255, 255, 255)"
    page.emulate_media(media="screen")
    page.get_by_text("All 1,007 characters").first.click()
    assert whole.is_visible()
