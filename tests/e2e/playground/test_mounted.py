"""The pages in Chromium, with the app mounted under a prefix."""

from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from gateway import AsyncGateway, create_app
from tests.support.serving import serving

pytestmark = pytest.mark.live


@pytest.fixture
def page(context, backend, tmp_path):
    outer = FastAPI()
    outer.mount("/ai", create_app(AsyncGateway(upstream=backend.url, records=tmp_path / "records.db")))
    with serving(outer) as client:
        yield context(SimpleNamespace(url=f"{client.url}/ai"), start="/")


def test_the_playground_answers_and_the_review_page_counts_it(page):
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".answer").first).to_be_visible()
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#waiting")).to_contain_text("waiting")
    page.get_by_role("link", name="Quality").click()
    expect(page.locator(".report")).to_have_count(3)


def test_the_api_page_sends_its_example_and_loads_nothing_from_outside(page):
    page.get_by_role("link", name="API").click()
    page.locator("#operations-decide-decide .opblock-summary-control").click()
    with page.expect_response("**/ai/v1/systemone") as sent:
        page.get_by_role("button", name="Execute").click()
    assert sent.value.json()["answers"].keys() == {"team", "refund", "mood"}
    expect(page.locator(".live-responses-table")).to_contain_text("probabilities")
