"""The playground in headless Chromium."""

import json
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.e2e.clients.tools import KEY, caller_of, run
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
from tests.support.requests import choice, score
from tests.support.serving import stack

pytestmark = pytest.mark.live

NOUL = {"type": "noul", "instructions": "Is it?"}
MANY = [f"option {number}" for number in range(77)]
HOSTILE = 'it\'s "q" \\ \\n $(echo x) `echo y` ${z} $HOME !! {0} </script>\nJSON\n\x1b[0m \u2028 \u202e 한😀'
# What JSON.parse or an object literal would change: the order of keys, digits, and __proto__.
DELICATE = (
    '{"state": {"20": 12345678901234567890123, "3": 1.0, "note": %s}, "questions": {'
    '"2": {"type": "choice", "instructions": {"b": [true, null]}, "criteria": {"10": null, "9": {"2": 1, "1": 2}}}, '
    '"1": {"type": "score", "criteria": [5, "a\\r\\nb", {"x": 1e2}], "depends_on": ["2"]}, '
    '"__proto__": {"type": "noul", "criteria": {"false": "no"}}}, "orders": 2}'
).replace("%s", json.dumps(HOSTILE))


def exactly(text):
    return json.loads(text, object_pairs_hook=list, parse_float=lambda digits: ("float", digits))


def test_bars_and_figures_are_the_replys(page):
    reply = submit(page).json()
    expect(page.locator("#model")).to_contain_text(reply["model"])
    team, refund, mood = reply["answers"].values()
    wanted = [
        *team["probabilities"].values(),
        refund["noul"],
        1 - refund["noul"],
        *mood["probabilities"].values(),
    ]
    assert page.locator(".share").all_inner_texts() == [f"{share:.1%}" for share in wanted]
    drawn = page.locator(".fill").evaluate_all(
        "all => all.map(one => one.offsetWidth / one.parentNode.offsetWidth)"
    )
    assert drawn == pytest.approx(wanted, abs=0.01)
    card = page.get_by_role("article", name="team")
    assert card.locator(".verdict").inner_text() == card.locator(".best .name").inner_text() == team["choice"]
    read = reply["x_diagnostics"]["questions"]["team"]
    assert card.locator("dd").all_inner_texts()[:2] == [
        f"{team['confidence']:.2f}",
        f"{read['label_mass']:.1%}",
    ]
    assert page.locator(".totals dd").all_inner_texts()[2] == str(reply["x_diagnostics"]["reads"])
    assert page.locator(".flag").count() == 0

    field(page, "State").fill("Something else.")
    expect(page.locator("#status")).to_contain_text("has changed")


def test_a_run_shows_at_the_button_and_can_be_cancelled(context, gateway):
    page = context(gateway, **PHONE)
    take = hold(page, "**/v1/systemone")
    for cancel in (lambda: press(page, "Cancel"), lambda: page.keyboard.press("Escape")):
        page.click("#run")
        route = take()
        expect(page.get_by_role("button", name="Running")).to_be_in_viewport(ratio=1)
        with page.expect_event("requestfailed"):
            cancel()
        route.abort()
        expect(page.locator("#status")).to_have_text("Cancelled.")
        expect(page.locator("#run")).to_be_focused()


def test_a_missing_comma_is_shown_and_can_be_typed(context, gateway):
    page = context(gateway, **PHONE)
    request = {"state": "long words " * 60, "questions": {"a": choice(*MANY)}}
    type_json(page, json.dumps(request, indent=1).replace('"option 50": null,', '"option 50": null'))
    page.locator("#json").evaluate("box => box.scrollTop = 0")
    page.click("#run")
    expect(page.locator(".problem")).to_be_in_viewport(ratio=1)
    # Of the lines at the top and the foot of the box, one is before the mistake and one after it.
    top, foot = page.locator("#json").evaluate(
        """box => [box.scrollTop, box.scrollTop + box.clientHeight].map(
            y => (box.scrollHeight - y) / parseFloat(getComputedStyle(box).lineHeight))"""
    )
    assert foot < page.input_value("#json").partition('"option 50"')[2].count("\n") < top
    page.keyboard.type(",")
    assert json.loads(page.input_value("#json")) == request


def test_likely_mistakes_are_remarked_and_still_run(page):
    expect(page.locator(".hint")).to_have_count(0)
    field(page, "State").fill("[urgent] {name} wrote")
    expect(page.locator(".hint")).to_have_count(0)
    for control, text, told in [
        (field(page, "State"), '{"a": 1}', "tick “Send as JSON”"),
        (field(page, "State"), '{"a": 1 "b": 2}', "has a mistake, and is sent as text. Line 1, column 8"),
        (field(page, "The question").first, " ", "the model sees only the options"),
        (field(page, "Option 2"), "billing ", "looks like another option"),
        (field(page, "Option 3"), "bill\u200bing", "looks like another option"),
        (field(page, "Id").nth(1), "team ", "looks like another id"),
    ]:
        control.fill(text)
        expect(control).to_have_accessible_description(re.compile(re.escape(told)))
    submit(page)
    card = page.locator(".answer").first
    assert card.locator(".name").all_inner_texts() == ["billing", "“billing␣”", "“bill<U+200B>ing”"]
    assert page.locator(".answer h3").all_inner_texts() == ["team", "“team␣”", "mood"]
    expect(card).to_contain_text("No question was written")


def test_refusals_are_in_the_forms_words_at_the_part_at_fault(page):
    long = "Please help. " * 3000
    for questions, label, told in [
        ({}, "Add a question", "Add at least one question."),
        ({"a": choice()}, "Add an option", "Add at least one option."),
        ({"a": score()}, "Add a level", "Add at least one level."),
        ({"a": score(*MANY[:27])}, "Add a level", "There can be at most 26 levels. Remove some."),
        ({"a": NOUL | {"instructions": long}}, "The question", "Its longest part is this question."),
        (
            {"a": choice(*MANY[:20]) | {"criteria": dict.fromkeys(MANY[:20]) | {"b": long}}},
            "Description of option 21",
            "is this option.",
        ),
        ({"a": NOUL | {"criteria": {"false": long}}}, "What no means", "is this description."),
        (
            {"a": NOUL | {"depends_on": ["gone"]}},
            "Also sent",
            "depends on “gone”, but no question has that id.",
        ),
    ]:
        type_json(page, {"state": "Short.", "questions": questions})
        press(page, "Form")
        submit(page, "failed")
        control = page.locator("[aria-invalid]")
        assert label in (control.get_attribute("aria-label") or control.inner_text())
        assert told in problem_at(control)
        expect(control).to_be_in_viewport()


def test_a_question_is_built_and_run_by_keyboard_alone(page):
    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("Tab never reached it")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    tab_to(field(page, "Remove question 1"))
    keys("Enter")
    tab_to(page.get_by_role("button", name="Add a question"))
    keys("Enter", "Control+a")
    page.keyboard.type("size")
    keys("Tab", "ArrowDown", "ArrowDown", "Tab", "Tab")
    for text in ("How big?", "small"):
        page.keyboard.type(text)
        keys("Tab")
    keys("Tab")
    page.keyboard.type("large")
    keys("Tab", "Tab", "Enter")
    page.keyboard.type("huge")
    with page.expect_request("**/v1/systemone") as sent:
        keys("Control+Enter")
    questions = sent.value.post_data_json["questions"]
    assert list(questions) == ["refund", "mood", "size"]
    assert questions["size"] == {
        "type": "score",
        "instructions": "How big?",
        "criteria": ["small", "large", "huge"],
    }
    expect(page.get_by_role("article", name="size")).to_be_visible()


def test_json_passes_through_the_form_unchanged(page):
    type_json(page, DELICATE)
    press(page, "Form")
    expect(page.locator(".others").last).to_contain_text('"orders": 2')
    sent = exactly(submit(page).request.post_data)
    assert sent == [*exactly(DELICATE), ("diagnostics", True), ("show_prompts", True)]
    assert page.locator(".answer h3").all_inner_texts() == ["2", "1", "__proto__"]
    assert page.locator(".answer").first.locator(".name").all_inner_texts() == ["10", "9"]
    press(page, "JSON")
    assert exactly(page.input_value("#json")) == exactly(DELICATE)


def test_bad_json_is_placed_and_never_sent(page):
    page.route("**/v1/systemone", lambda _: pytest.fail("it was sent"))
    for text, message in {
        '{"state": "a",\n "state": "b"}': 'Line 2, column 2: the key "state" is a duplicate.',
        '{"state": "a",}': "Line 1, column 14: remove this comma, since nothing follows it before the }.",
        '{"state": [1,\n]}': "Line 1, column 13: remove this comma, since nothing follows it before the ].",
        "{state: 1}": "Line 1, column 2: expected a key in double quotes.",
        '{"state": 007}': "Line 1, column 12: expected a comma or }.",
        '{"state": "a\\x"}': "Line 1, column 11: this string has a bad escape or a control character.",
        '{"state": "a': "Line 1, column 11: this string does not end on its line.",
        "{} x": "Line 1, column 4: expected the end.",
        "[" * 5000: "Line 1, column 202: this is nested too deeply.",
        "[]": 'Write an object with "state" and "questions".',
    }.items():
        type_json(page, text)
        page.click("#run")
        assert problem_at(page.locator("#json")) == message
    type_json(page, {"state": "", "questions": {"a": {"type": "score", "criteria": {"low": None}}}})
    press(page, "Form")
    assert (
        problem_at(page.locator("#json"))
        == "Line 6, questions.a.criteria: The form needs an array of levels here."
    )


def test_the_form_refuses_what_json_would_drop(page):
    field(page, "Option 2").fill("billing")
    field(page, "Id").nth(2).fill("team")
    page.get_by_label("Send as JSON").check()
    page.click("#run")
    assert "Another option" in problem_at(field(page, "Option 2"))
    assert "Another question" in problem_at(field(page, "Id").nth(2))
    assert "Untick “Send as JSON”" in problem_at(field(page, "State"))
    expect(field(page, "State")).to_be_focused()
    field(page, "Option 2").fill("other")
    expect(page.locator("[aria-invalid]")).to_have_count(2)


def test_the_gateways_errors_stand_beside_their_fields(page):
    question = page.get_by_role("group", name="Question 2")
    # The gateway shortens so long an id in its error.
    field(question, "Id").fill("long" * 50)
    field(question, "The question").fill("")
    submit(page, "failed")
    assert problem_at(field(question, "The question")) == "Write the question, or say what yes or no means."

    field(question, "The question").fill("Is it?")
    field(page, "State").fill("Please help. " * 3000)
    submit(page, "failed")
    assert re.fullmatch(
        r"The request is too long for the model, which takes [\d,]+ tokens and would need [\d,]+\. "
        r"Its longest part is the state\. Shorten it\.\nRead it in windows",
        problem_at(field(page, "State")),
    )

    type_json(
        page, {"state": "", "questions": {"score": {"type": "score", "criteria": ["low", None]}}, "orders": 0}
    )
    submit(page, "failed")
    places = {text.split(":")[0] for text in page.locator(".problem").all_inner_texts()}
    assert places == {"Line 8, questions.score.criteria.1", "Line 12, orders"}
    press(page, "Form")
    page.locator(".level textarea").last.fill("high")
    page.locator(".level").get_by_label("Send as JSON").uncheck()
    submit(page, "failed")
    assert "greater than or equal to 1" in problem_at(page.locator(".others"))


def test_a_failure_replaces_the_old_answers(page, gateway):
    submit(page)
    gateway.backend.fault = "garbage"
    try:
        submit(page, "failed")
    finally:
        gateway.backend.fault = None
    expect(page.locator("#answers")).to_contain_text("The model failed")
    assert page.locator(".answer").count() == 0
    page.route("**/v1/systemone", lambda route: route.fulfill(status=504, body="<h1>Proxy</h1>"))
    submit(page, "failed")
    expect(page.get_by_role("alert")).to_contain_text("HTTP 504")
    page.route("**/v1/systemone", lambda route: route.abort())
    page.click("#run")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")


def test_a_reply_to_an_edited_request_says_so(page):
    take = hold(page, "**/v1/systemone")
    page.click("#run")
    route = take()
    field(page, "State").fill("Changed meanwhile.")
    route.continue_()
    expect(page.locator("#reply")).to_have_attribute("data-state", "stale")
    expect(page.locator(".answer")).to_have_count(3)


def test_users_text_stays_text(page):
    choice = {"type": "choice", "instructions": MARKUP, "criteria": {MARKUP: MARKUP}}
    questions = {MARKUP: choice, "b": {"type": "score", "criteria": [MARKUP, "x"]}}
    type_json(page, {"state": MARKUP, "questions": questions, MARKUP: MARKUP})
    press(page, "Form")
    submit(page)
    for summary in page.locator("summary").all():
        summary.click()
    expect(page.locator(".prompt")).to_contain_text(MARKUP)
    expect(page.locator(".foot pre")).to_contain_text(MARKUP)
    assert (
        page.locator(".verdict").first.inner_text() == page.locator(".answer h3").first.inner_text() == MARKUP
    )
    type_json(page, {"state": "", "questions": {MARKUP: {**NOUL, "depends_on": [MARKUP + "!"]}}})
    submit(page, "failed")
    assert MARKUP in problem_at(page.locator("#json"))
    press(page, "curl")
    assert page.locator("main img, main b, dialog img, dialog b").count() == 0


def test_skipped_questions_long_lists_and_many_questions(page):
    questions = {
        "a": {"type": "choice", "criteria": dict.fromkeys(f"option {number}" for number in range(12))},
        **{
            name: {**NOUL, "ask_if": {"b": [answer]}}
            for name, answer in (("constructor", "yes"), ("valueOf", "no"))
        },
        "b": NOUL,
        **{f"more {number}": NOUL for number in range(61)},
    }
    type_json(page, {"state": "", "questions": questions})
    reply = submit(page).json()
    (skipped,) = reply["x_skipped"]
    expect(page.get_by_role("article", name=skipped)).to_contain_text("Not asked")
    names = page.locator(".answer").first.locator(".name:visible").all_inner_texts()
    shares = reply["answers"]["a"]["probabilities"]
    assert names == sorted(shares, key=shares.get, reverse=True)[:8]


def test_the_canvas_shows_each_slot(context):
    with stack("nemotron", joint=True) as (_, gateway):
        page = context(gateway)
        reads = submit(page).json()["x_diagnostics"]["questions"]
    card = page.get_by_role("article", name="refund")
    card.get_by_text("What the model saw").click()
    expect(card.locator(".slot small")).to_have_text(["team", "refund", "mood"])
    assert card.locator(".prompt").text_content() == reads["refund"]["prompt"]
    assert (
        card.locator(".own").evaluate("own => [...own.parentNode.children].indexOf(own)")
        == reads["refund"]["slot"]
    )
    repeats = int(card.locator(".repeats").inner_text().removeprefix("×"))
    assert card.locator(".canvas li").count() - 2 + repeats == len(reads["refund"]["canvas"])


def test_the_key_is_asked_for_and_never_kept(context):
    with stack(api_key=KEY) as (_, gateway):
        page = context(gateway)
        submit(page, "failed")
        assert "needs an API key" in problem_at(page.locator("#key"))
        page.fill("#key", "ключ")
        page.press("#key", "Enter")
        assert "ASCII" in problem_at(page.locator("#key"))
        page.fill("#key", f" {KEY} ")
        submit(page)
        field(page, "State").fill("Kept.")
        kept = json.dumps([page.context.storage_state(), page.evaluate("({...sessionStorage})"), page.url])
        assert "Kept." in kept and KEY not in kept


def test_copied_code_sends_the_same_request_without_holding_the_key(context):
    programs = {
        "curl": ["sh"],
        "Python": [sys.executable, "-"],
        "JavaScript": ["node", "--input-type=module"],
    }
    plain = json.dumps({"state": HOSTILE, "questions": {HOSTILE: NOUL}})
    prototype = json.dumps({"state": {"__proto__": "kept"}, "questions": {"a": NOUL}})
    with stack(api_key=KEY) as (_, gateway):
        page = context(gateway)
        # The code needs a key even if none was typed here.
        expect(page.locator("#model-note")).to_contain_text("Enter the API key")
        for request in (plain, prototype, DELICATE):
            # The stand-in's numbers are a hash of the prompt, so equal answers mean equal text.
            direct = gateway.post(
                "/v1/systemone", content=request, headers={"authorization": f"Bearer {KEY}"}
            )
            type_json(page, request)
            for language, program in programs.items():
                press(page, language)
                expect(page.locator("#snippet-status")).to_have_text("Copied.")
                code = page.evaluate("navigator.clipboard.readText()")
                page.keyboard.press("Escape")
                assert KEY not in code and not set(code) & set("\x1b\u2028\u202e")
                assert re.search("Set .*API_KEY", code) and (
                    language != "Python" or "pip install httpx" in code
                )
                output = run(*program, stdin=code, env=caller_of(gateway))
                assert exactly(output) == exactly(direct.raise_for_status().text), code


def test_with_no_clipboard_the_code_is_selected(page):
    page.evaluate("delete Navigator.prototype.clipboard")
    press(page, "curl")
    expect(page.locator("#snippet-status")).to_contain_text("Selected")
    selected = page.evaluate("getSelection().toString()")
    assert selected.startswith("curl ") and "Authorization" not in selected


def test_it_fits_a_phone(context, gateway):
    page = context(gateway, **PHONE)
    expect(page.locator("#run")).to_be_in_viewport(ratio=1)
    field(page, "Id").first.fill("w" * 90)
    field(page, "Option 1").fill("w" * 90)
    submit(page)
    expect(page.locator(".totals")).to_be_in_viewport()
    page.get_by_text("What the model saw").first.click()
    expect(page.locator(".prompt")).to_be_visible()
    assert_fits_a_phone(page)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_in_both_schemes(context, gateway, scheme):
    page = context(gateway, color_scheme=scheme)
    field(page, "The question").first.fill("")
    submit(page)
    assert_legible(page, scheme)


def test_print_is_light_and_leaves_no_option_folded(context, gateway):
    page = context(gateway, color_scheme="dark")
    type_json(page, {"state": "x", "questions": {"a": choice(*MANY)}})
    press(page, "Form")
    submit(page)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".name:visible")).to_have_count(len(MANY))
    expect(page.locator(".option input:visible")).to_have_count(len(MANY))
    expect(page.locator("button:visible")).to_have_count(0)
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(24, 33, 31)"
