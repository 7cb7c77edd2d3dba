"""Retakes pictures in docs/: `python -m tests.e2e.playground.screenshot [playground] [label]`."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.e2e.playground.chromium import launch
from tests.e2e.playground.inbox import TEAMS, TRUTH, label_in_bulk, labelling
from tests.e2e.playground.reviewing import answer, takes_keys
from tests.support import ROOT
from tests.support.serving import gateway_process


def playground(browser):
    """On the embedded default model."""
    with gateway_process() as gateway:
        page = browser.new_page(viewport={"width": 1280, "height": 1160}, device_scale_factor=1.5)
        page.goto(gateway.url)
        page.keyboard.press("Control+Enter")
        page.wait_for_selector("[data-state=done]", timeout=130_000)
        page.screenshot(path=ROOT / "docs/playground.png", full_page=True)


def label(browser):
    with tempfile.TemporaryDirectory() as folder, labelling(Path(folder)) as gateway:
        label_in_bulk(gateway, 250, step=10)
        page = browser.new_page(viewport={"width": 1100, "height": 690})
        page.goto(f"{gateway.url}/review")
        takes_keys(page)
        while page.locator(".suggested .name").all_inner_texts() != [
            team := TRUTH[page.inner_text("#state")]
        ]:
            answer(page, str(TEAMS.index(team) + 1))
            takes_keys(page)
        page.wait_for_selector(".plot")
        page.screenshot(path=ROOT / "docs/label.png", full_page=True)


if __name__ == "__main__":
    pictures = {"playground": playground, "label": label}
    with sync_playwright() as playwright:
        for name in sys.argv[1:] or pictures:
            pictures[name](launch(playwright))
