"""Retakes docs/playground.png on the embedded default model: `python -m tests.e2e.playground.screenshot`."""

from playwright.sync_api import sync_playwright

from tests.e2e.playground.chromium import launch
from tests.support import ROOT
from tests.support.serving import gateway_process

if __name__ == "__main__":
    with gateway_process() as gateway, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1280, "height": 1160}, device_scale_factor=1.5)
        page.goto(gateway.url)
        page.keyboard.press("Control+Enter")
        page.wait_for_selector("[data-state=done]", timeout=130_000)
        page.screenshot(path=ROOT / "docs/playground.png", full_page=True)
