"""What a user does on a page, and the checks that every page must pass."""

import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.labelled import run
from tests.support.requests import choice
from tests.support.serving import wait_until

PHONE = {"viewport": {"width": 320, "height": 640}}
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def tags(*names, **more):
    return choice(*names, instructions="Which apply?", **more) | {"type": "tags"}


def fit(*arguments):
    """On another thread, since Playwright occupies this one's event loop."""
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run, "fit", *arguments).result() == 0


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def type_json(page, request):
    press(page, "JSON")
    page.fill("#json", request if isinstance(request, str) else json.dumps(request, indent=1))


def submit(page, state="done"):
    """Returns the last response."""
    responses = []
    page.on("response", lambda response: responses.append(response))
    with page.expect_response("**/v1/systemone"):
        page.click("#run")
    expect(page.locator("#reply")).to_have_attribute("data-state", state)
    return [one for one in responses if one.url.endswith("/v1/systemone")][-1]


def problem_at(control):
    expect(control).to_have_attribute("aria-invalid", "true")
    return control.page.locator(f"#{control.get_attribute('aria-describedby').split()[0]}").inner_text()


def hold(page, pattern):
    """Keeps the page's calls from the gateway. Returns a function that waits for one, and gives its route."""
    held = []
    page.route(pattern, lambda route: held.append(route))

    def take():
        wait_until(lambda: page.evaluate("0") or held)
        return held.pop(0)

    return take


def lines_of(locator):
    """Its text, as the browser has broken it."""
    return locator.evaluate(
        """node => {
            const lines = new Map(), walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
            for (let text; (text = walker.nextNode()); ) {
                for (let at = 0; at < text.length; at++) {
                    const range = new Range();
                    range.setStart(text, at);
                    range.setEnd(text, at + 1);
                    const top = Math.round([...range.getClientRects()].at(-1).top);
                    lines.set(top, (lines.get(top) ?? "") + text.data[at]);
                }
            }
            return [...lines.values()];
        }"""
    )


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    controls = (
        ":is(a, button, select, textarea, summary, .as-json, .setting, input:not([type=checkbox])):visible"
    )
    small = page.locator(controls).evaluate_all(
        "all => all.filter(one => Math.min(one.offsetWidth, one.offsetHeight) < 44).map(one => one.outerHTML)"
    )
    assert not small


def _luminance(colour):
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def assert_legible(page, scheme):
    pairs = page.locator(
        "body :is(p, dt, dd, a, button, textarea, summary, th, td, kbd, mark, .sent, .kind, .share, .flag)"
    ).evaluate_all(
        """all => all.map(node => {
            let under = node;
            while (getComputedStyle(under).backgroundColor.startsWith("rgba")) under = under.parentNode;
            return [getComputedStyle(node).color, getComputedStyle(under).backgroundColor];
        })"""
    )
    for pair in pairs:
        darker, lighter = sorted(map(_luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    background = _luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (background < 0.1) == (scheme == "dark")
