"""The playground with several models, profiles and stages."""

import json

import pytest
from playwright.sync_api import expect

from tests.e2e.clients.steering import steered
from tests.e2e.playground.actions import (
    field,
    press,
    problem_at,
    submit,
    type_json,
)
from tests.support.configs import model_on, write_config
from tests.support.requests import choice, noul, score
from tests.support.serving import served, stack
from tests.support.standin import StandIn
from tests.support.system_one import hosted

pytestmark = pytest.mark.live


def test_the_page_notices_when_the_model_is_ready(context):
    with StandIn(mode="ar") as backend:
        backend.fault = "loading"
        with served(upstream=backend.url, ready=False) as gateway:
            page = context(gateway)
            expect(page.locator("#model-note")).to_have_text("The model is not ready.")
            submit(page, "waiting")
            backend.fault = None
            expect(page.locator("#answers")).to_contain_text("ready now")
            expect(page.locator("body")).not_to_contain_text("not ready")


def test_review_flags_come_with_a_profile(context):
    questions = {"sure": noul(), "unsure": {"type": "noul", "instructions": "Or is it?"}}
    with steered(questions, {"sure": [0.9999, 0.0001], "unsure": [0.6, 0.4]}) as gateway:
        page = context(gateway)
        type_json(page, {"state": "A ticket.", "questions": questions})
        submit(page)
    assert page.locator(".flag").all_inner_texts() == ["No review needed", "Needs review"]
    assert page.locator(".share").all_inner_texts() == [">99.9%", "<0.1%", "60.0%", "40.0%"]


def test_a_profiles_questions_are_presets_that_match_it_exactly(context):
    questions = {"team": choice("10", "9"), "size": score({"at most": 1}, "more"), "urgent": noul()}
    with steered(questions, {key: [0.9, 0.1] for key in questions}) as gateway:
        page = context(gateway)
        field(page, "State").fill("Mine.")
        press(page, "All questions")
        assert submit(page).request.post_data_json["state"] == "Mine."
        assert page.locator(".flag").all_inner_texts() == ["No review needed"] * 3
        assert page.locator(".name").all_inner_texts()[:2] == ["10", "9"]
        expect(page.locator(".stage").first).to_have_text("Answered by the language model.")

        type_json(page, {"state": "x", "questions": {"mine": {"use": "team"}}})
        submit(page)
        expect(page.locator(".verdict")).to_have_text("10")
        press(page, "Form")
        press(page, "Edit a copy")
        expect(page.locator(".hint")).to_have_count(0)
        field(page, "The question").fill("Which one? ")
        submit(page)
        expect(page.locator(".answer")).to_contain_text("differs a little from the profile's question “team”")


def test_a_model_is_chosen_and_each_answer_names_its_stage(context, tmp_path):
    with StandIn(mode="ar") as fast, StandIn(mode="ar") as strong:
        cascade = {"cascade": ["fast", "strong"], "escalate_below": 0.999}
        models = {"fast": model_on(fast), "strong": model_on(strong), "auto": cascade}
        with served(config=write_config(tmp_path / "gateway.yaml", models)) as gateway:
            page = context(gateway)
            expect(page.locator("#model option")).to_have_text(["fast (default)", "strong", "auto"])
            field(page, "Model").select_option("auto")
            press(page, "Moderation")
            page.reload()
            expect(field(page, "Model")).to_have_value("auto")
            assert submit(page).json()["model"] == "auto"
            expect(page.locator(".stage")).to_have_text(["Answered by the stage “strong”."] * 2)

            strong.fault = "500"
            answer = submit(page).json()["answers"]["kind"]
            card = page.get_by_role("article", name="kind")
            for text in ("Needs review", "Answered by the stage “fast”.", answer["x_review_reason"]):
                expect(card).to_contain_text(text)

            type_json(page, {"state": "x", "questions": {"a": noul()}, "model": "gone"})
            submit(page, "failed")
            assert "no such model" in problem_at(field(page, "Model"))
            field(page, "Model").select_option("")
            assert "model" not in json.loads(page.input_value("#json"))


def test_ignored_fields_and_a_low_mass_are_told(context):
    with stack() as (backend, gateway):
        backend.configure(scorer=lambda *_: -20.0)
        page = context(gateway)
        type_json(page, {"state": "x", "questions": {"a": noul(examples=["y"])}})
        assert submit(page).json()["answers"]["a"]["x_low_mass"]
    expect(page.locator("#answers .caution")).to_contain_text(
        ["had no effect on the answers: questions.a.examples", "this answer may mean little"]
    )


def test_a_model_with_no_prompts_to_show_answers(context):
    with hosted() as server, served(**server.as_model()) as gateway:
        page = context(gateway)
        submit(page)
    expect(page.locator(".best .share")).to_have_text(["90.0%"] * 3)
