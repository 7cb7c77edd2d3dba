"""The playground and the API page on a gateway that has a profile's heads, and no language model."""

import csv

import pytest
from playwright.sync_api import expect

from tests.e2e.clients.tools import KEY
from tests.e2e.playground.actions import (
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    fit,
    press,
    problem_at,
    submit,
    type_json,
)
from tests.support.requests import noul, post, refusal
from tests.support.serving import served
from tests.support.topics import TEAMS, topic_rows

pytestmark = pytest.mark.live

ASKED = {"queue": {"use": "queue"}}


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """Learned from a CSV file, so its question has options and no instructions."""
    folder = tmp_path_factory.mktemp("heads")
    with (folder / "rows.csv").open("w", newline="") as file:
        rows = [(row["state"], row["labels"]["team"]) for row in topic_rows(120)]
        csv.writer(file).writerows([("text", "queue"), *rows])
    flags = ["--state", "text", "--label", "queue", "--backend", "none", "--max-error", "0.2"]
    fit(folder / "rows.csv", *flags, "--out", folder / "profile")
    return folder / "profile"


@pytest.fixture(scope="module")
def gateway(profile):
    with served(backend="none", profile=profile) as client:
        yield client


@pytest.fixture(scope="module")
def locked(profile):
    with served(backend="none", profile=profile, api_key=KEY) as client:
        yield client


def test_it_opens_on_the_profiles_question_as_fixed_and_offers_no_other(context, gateway):
    page = context(gateway, color_scheme="dark", **PHONE)
    card = page.locator(".question")
    expect(card.locator(".criteria li")).to_have_text(list(TEAMS))
    expect(card).to_contain_text("fixed as it was fitted")
    assert submit(page).request.post_data_json["questions"] == ASKED
    assert page.locator(".presets button:visible").all_inner_texts() == ["queue"]
    assert page.locator("#form button:visible").all_inner_texts() == ["×"]
    assert card.locator("textarea, select").count() == page.locator(".hint").count() == 0
    expect(page.locator("#undo")).to_have_attribute("aria-disabled", "true")
    expect(page.locator("#key")).to_be_hidden()
    assert_fits_a_phone(page)
    assert_legible(page, "dark")

    field(page, "Id").fill("mine")
    field(page, "Explain the answers").check()
    page.reload()
    assert submit(page).json()["answers"]["mine"]["x_evidence"]["parts"]


def test_its_question_spelled_out_gets_no_hint_that_would_break_it(page, gateway):
    questions = gateway.get("/v1/models").json()["models"][0]["x_profile"]["questions"]
    expect(page.locator(".fitted")).to_be_visible()
    type_json(page, {"state": "An invoice.", "questions": questions})
    press(page, "Form")
    submit(page)
    expect(page.locator(".hint")).to_have_count(0)


def test_another_question_is_told_which_there_are_and_is_not_what_the_page_opens_on(page, gateway):
    expect(page.locator(".fitted")).to_be_visible()
    type_json(page, {"state": "My own words.", "questions": {"a": noul()}})
    submit(page, "failed")
    assert "only its profile's “queue”" in problem_at(page.locator("#json"))
    assert 'The profiles have: queue, asked as {"use": "queue"}' in refusal(post(gateway, {"a": noul()}))

    page.reload()
    sent = submit(page).request.post_data_json
    assert (sent["state"], sent["questions"]) == ("My own words.", ASKED)
    press(page, "Undo")
    assert '"noul"' in page.input_value("#json")


def test_the_first_run_after_a_key_is_typed_works(context, locked):
    page = context(locked)
    page.fill("#key", KEY)
    assert submit(page).request.post_data_json["questions"] == ASKED


def execute_the_example(page):
    page.locator("#operations-decide-decide .opblock-summary-control").click()
    with page.expect_response("**/v1/systemone") as sent:
        press(page, "Execute")
    return sent.value.json()


def test_the_api_pages_examples_are_answered(context, gateway):
    assert execute_the_example(context(gateway, "/docs"))["answers"].keys() == {"queue"}
    paths = gateway.get("/openapi.json").json()["paths"]
    for path in ("/v1/systemone/batch", "/v1/systemone/choice"):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert '"x_source":"head"' in gateway.post(path, json=example).raise_for_status().text


def test_the_examples_name_the_profiles_questions_only_to_who_has_a_key(context, locked):
    assert '"use":"queue"' not in locked.get("/openapi.json").text
    page = context(locked, "/docs")
    press(page, "Authorize")
    page.locator(".modal-ux input").fill(KEY)
    with page.expect_response("**/openapi.json"):
        page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    assert execute_the_example(page)["answers"].keys() == {"queue"}
