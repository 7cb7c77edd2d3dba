"""Explanations and windows in the playground."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import (
    MARKUP,
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    hold,
    press,
    problem_at,
    submit,
    type_json,
)
from tests.support.cues import cued
from tests.support.requests import choice, noul, score

pytestmark = pytest.mark.live

RAISES, LOWERS = f"Give me a 😀 REFUND {MARKUP}.", 'But "THANKS" anyway.'
TEXT = f"👨‍👩‍👧 Hello 𝒳.\r\n\r\n{RAISES}\r\nIt is Monday. {LOWERS} Bye."
FILLER = [f"Line {number} is 😀 here." for number in range(40)]
EXPLAIN, WINDOWS, TOKENS = "Explain the answers", "Read a long state in windows", "Tokens in a window"


@pytest.fixture(scope="module")
def gateway():
    cues = [("yes", 3, "REFUND"), ("yes", -1, "THANKS"), ("billing", 3, "REFUND")]
    with cued(cues) as client:
        yield client


def explain(page, state, **fields):
    """`state` is JSON text. Returns the answer's evidence."""
    rest = json.dumps({"questions": {"a": noul()}, "explain": True, **fields})
    type_json(page, f'{{"state": {state}, {rest[1:]}')
    return submit(page).json()["answers"]["a"]["x_evidence"]


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_parts_are_highlighted_in_a_text_with_their_signs_and_sizes(page):
    up, down = explain(page, json.dumps(TEXT))["parts"]
    assert texts(page, ".sent") == [TEXT]
    assert (texts(page, "mark.raises"), texts(page, "mark.lowers")) == ([RAISES], [LOWERS])
    labels = [f"▲ +{up['effect'] * 100:.1f} points", f"▼ \u2212{-down['effect'] * 100:.1f} points"]
    assert texts(page, ".jumps button") == labels
    drawn = page.locator("mark").evaluate_all(
        "all => all.map(one => [getComputedStyle(one, '::before').content, getComputedStyle(one).textDecorationStyle])"
    )
    assert drawn == [[f'"{labels[0]}"', "solid"], [f'"{labels[1]}"', "dashed"]]
    expect(page.locator(".note")).to_contain_text("not the model's reasons")
    assert page.locator("main img, main b").count() == 0

    explain(page, '"One. Two."')
    expect(page.locator(".evidence")).to_contain_text("No part's removal moves this answer.")
    assert page.locator(".sent").count() == 0


def test_a_state_of_one_sentence_has_its_deciding_words_highlighted(page):
    explain(page, json.dumps(text := "Hello 😀, I would like a REFUND for this, and THANKS for your help."))
    assert texts(page, ".sent") == [text]
    assert (texts(page, "mark.raises"), texts(page, "mark.lowers")) == (["REFUND"], ["THANKS"])


def test_parts_are_highlighted_in_json_as_it_was_written(page):
    inside = json.dumps(RAISES, ensure_ascii=False)[1:-1]
    state = (
        '{"20": 12345678901234567890123, "3": [1.0, {}], "__proto__": {"0": %s}, "THANKS": true}'
    ).replace("%s", json.dumps(f'"😀"\t\\ \u202e.\r\n{RAISES} Bye.'))
    explain(page, state)
    (shown,) = texts(page, ".sent")
    assert list(json.loads(shown).items()) == list(json.loads(state).items())
    assert (texts(page, "mark.raises"), texts(page, "mark.lowers")) == ([inside], ['"THANKS": true'])

    # Each says one thing twice, so its neighbours are highlighted together.
    explain(page, json.dumps(["a", "b", "REFUND", "REFUND", *"c" * 20]))
    assert texts(page, "mark") == ['"REFUND",\n  "REFUND"']
    explain(page, json.dumps({f"k{at}": "REFUND" if at in (2, 3) else at for at in range(24)}))
    assert texts(page, "mark") == ['"k2": "REFUND",\n  "k3": "REFUND"']
    explain(page, '"REFUND"')
    assert texts(page, "mark") == ["REFUND"]


def test_the_deciding_window_is_framed_around_its_parts(page):
    lines = [*FILLER[:30], RAISES, *FILLER[30:]]
    window = explain(page, json.dumps(text := " ".join(lines)), window_tokens=150)["window"]
    assert "".join(texts(page, ".window")) == text[window["start"] : window["end"]]
    assert texts(page, ".window mark") == [RAISES]
    expect(page.locator(".evidence")).to_contain_text(
        f"Read in {window['count']} windows. The answer rests most on window {window['index'] + 1}."
    )

    window = explain(page, json.dumps({"log": lines}), window_tokens=150, explain=False)["window"]
    assert json.loads(f"[{''.join(texts(page, '.window'))}]") == lines[window["start"] : window["end"]]
    assert page.locator("mark, .note").count() == 0


def test_highlights_belong_to_the_state_that_was_sent(page):
    field(page, "State").fill(sent := f"Hello. {RAISES}")
    field(page, EXPLAIN).check()
    take = hold(page, "**/v1/systemone")
    page.click("#run")
    route = take()
    field(page, "State").fill("Changed while it ran.")
    route.continue_()
    expect(page.locator("#reply")).to_have_attribute("data-state", "stale")
    field(page, "State").fill("And again.")
    team = page.get_by_role("article", name="team")
    expect(team).to_contain_text("▲ raises the probability of “billing”")
    assert (texts(team, ".sent"), texts(team, "mark")) == ([sent], [RAISES])
    press(page, "Moderation")
    expect(field(page, EXPLAIN)).to_be_checked()


def test_megabytes_are_folded_and_reached_by_keyboard(page, gateway):
    before = "a" + "😀" * 5_000 + " word" * 400_000
    state = before + RAISES + " and more" * 2_000
    # Reading so much would only test the stand-in, so a short state's evidence is moved along.
    request = {"state": f"{RAISES} Bye.", "questions": {"a": noul()}, "explain": True, "diagnostics": True}
    reply = gateway.post("/v1/systemone", json=request).json()
    reply["answers"]["a"]["x_evidence"]["parts"][0].update(start=len(before), end=len(before + RAISES))
    page.route("**/v1/systemone", lambda route: route.fulfill(json=reply))
    press(page, "JSON")
    # Hidden, which spares the browser laying the editor out.
    page.locator("#json").evaluate(
        "(box, text) => Object.assign(box, {hidden: true, value: text})",
        json.dumps(request | {"state": state}),
    )
    submit(page)
    assert texts(page, "mark") == [RAISES]
    (shown,) = texts(page, ".sent")
    assert len(shown) < 3_000 and set(shown) <= set(state)
    expect(page.locator("mark")).to_be_in_viewport()

    page.locator(".jumps button").press("Enter")
    expect(page.locator("mark")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert texts(page, ".sent")[0].endswith(state[len(before) :])
    assert page.evaluate("document.activeElement.parentNode.className") == "sent"
    press(page, "Show more of the state")
    assert texts(page, ".sent")[0].startswith(state[:15_000])


def test_the_form_and_the_json_keep_each_others_settings(page):
    def as_json():
        press(page, "JSON")
        request = json.loads(page.input_value("#json"))
        press(page, "Form")
        del request["state"]
        return request | {"questions": [one.get("combine") for one in request["questions"].values()]}

    combine = page.get_by_label("Of the windows' answers, take")
    expect(combine).to_have_count(0)
    field(page, EXPLAIN).check()
    field(page, WINDOWS).press("Space")
    expect(field(page, WINDOWS)).to_be_focused()
    field(page, TOKENS).fill("64")
    combine.nth(1).select_option("min")
    wanted = {"questions": [None, "min", None], "explain": True, "overflow": "windows", "window_tokens": 64}
    assert as_json() == wanted
    field(page, WINDOWS).uncheck()
    assert as_json() == {"questions": [None, "min", None], "explain": True}
    press(page, "Undo")
    page.reload()
    expect(combine.nth(1)).to_have_value("min")
    assert as_json() == wanted and page.locator(".others").count() == 0

    type_json(page, {"state": "", "questions": {"a": noul(combine="mean")}, "window_tokens": 32})
    press(page, "Form")
    expect(field(page, WINDOWS)).to_be_checked()
    expect(field(page, TOKENS)).to_have_value("32")
    assert as_json() == {"questions": ["mean"], "window_tokens": 32}
    field(page, TOKENS).fill("")
    assert as_json() == {"questions": ["mean"], "overflow": "windows"}

    odd = {"explain": "yes", "overflow": "error", "window_tokens": "32"}
    type_json(page, {"state": "", "questions": {"a": noul(combine="constructor")}, **odd})
    press(page, "Form")
    assert [text.split(": ", 1)[1] for text in texts(page, ".others")] == [
        '{"combine": "constructor"}',
        json.dumps(odd),
    ]
    assert as_json() == {"questions": ["constructor"], **odd}


@pytest.mark.parametrize("view", ["Form", "JSON"])
def test_a_state_that_is_too_long_is_offered_windows(page, view):
    type_json(page, {"state": "Please help. " * 2000, "questions": {"a": noul()}})
    press(page, view)
    submit(page, "failed")
    press(page, "Read it in windows")
    expect(page.locator(".evidence")).to_contain_text(re.compile(r"Read in \d+ windows"))
    expect(page.locator(".problem")).to_have_count(0)
    expect(page.locator("#status")).to_have_text("Done.")
    press(page, "Form")
    expect(field(page, WINDOWS)).to_be_checked()


def test_what_windows_cannot_solve_is_refused_at_its_cause(page):
    type_json(page, {"state": "Please help. " * 3000, "questions": {"a": noul()}, "overflow": "windows"})
    press(page, "Form")
    for typed, told in {"1k": "a whole number", "3": "16", "99999": "smaller", "4095": "Lower it."}.items():
        field(page, TOKENS).fill(typed)
        submit(page, "failed")
        assert told in problem_at(field(page, TOKENS))
    field(page, TOKENS).fill("")
    field(page, "The question").fill("Is it so? " * 2000)
    submit(page, "failed")
    assert "even in windows" in problem_at(field(page, "The question"))
    assert page.locator(".problem button").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_evidence_is_legible_and_fits_a_phone(context, gateway, scheme):
    page = context(gateway, color_scheme=scheme, **PHONE)
    questions = {"a": noul(), "b": choice("billing", "w" * 70), "c": score("billing", "other")}
    state = " ".join([*FILLER * 4, RAISES, LOWERS])
    explain(page, json.dumps(state), questions=questions, window_tokens=400)
    press(page, "Form")
    expect(page.locator(".answer").last.locator(".jumps button").first).to_have_text(
        re.compile(r"^▼ .0\.\d\d$")
    )
    assert_fits_a_phone(page)
    assert_legible(page, scheme)
