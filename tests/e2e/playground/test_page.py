"""The playground in headless Chromium."""

import json
import sys

import pytest
from playwright.sync_api import expect

from tests.e2e.clients.steering import steered
from tests.e2e.clients.tools import KEY, caller_of, run
from tests.support.serving import stack

pytestmark = pytest.mark.live

NOUL = {"type": "noul", "instructions": "Is it?"}
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
HOSTILE = 'it\'s "q" \\ \\n $(echo x) `echo y` ${z} $HOME !! {0} </script>\nJSON\n\x1b[0m \u2028 \u202e 한😀'
# What JSON.parse or an object literal would change: the order of keys, digits, and __proto__.
DELICATE = (
    '{"state": {"20": 12345678901234567890123, "3": 1.0, "note": %s}, "questions": {'
    '"2": {"type": "choice", "instructions": {"b": [true, null]}, "criteria": {"10": null, "9": {"2": 1, "1": 2}}}, '
    '"1": {"type": "score", "criteria": [5, "a\\r\\nb", {"x": 1e2}], "depends_on": ["2"]}, '
    '"__proto__": {"type": "noul", "criteria": {"false": "no"}}}, "orders": 2}'
).replace("%s", json.dumps(HOSTILE))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def type_json(page, request):
    press(page, "JSON")
    page.fill("#json", request if isinstance(request, str) else json.dumps(request, indent=1))


def submit(page, state="done"):
    """Returns the response."""
    with page.expect_response("**/v1/systemone") as exchange:
        page.click("#run")
    expect(page.locator("#reply")).to_have_attribute("data-state", state)
    return exchange.value


def problem_at(control):
    expect(control).to_have_attribute("aria-invalid", "true")
    return control.page.locator(f"#{control.get_attribute('aria-describedby').split()[0]}").inner_text()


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


def test_every_preset_is_answered_and_edits_can_be_had_back(page):
    field(page, "State").fill("My own words.")
    states = set()
    for preset in page.locator("#presets button").all():
        preset.click()
        states.add(str(submit(page).request.post_data_json["state"]))
    assert len(states) >= 3
    field(page, "State").fill("Newer words.")
    for words in ("My own words.", "Newer words."):
        press(page, "Back to my edits")
        expect(field(page, "State")).to_have_value(words)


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
    # The focus then rests on "Add a question".
    keys("Enter", "Enter", "Control+a")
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
        '{"state": "a",}': "Line 1, column 15: expected a key in double quotes.",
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
    assert "Line 1, column 1" in problem_at(field(page, "State"))
    expect(field(page, "State")).to_be_focused()
    field(page, "Option 2").fill("other")
    expect(page.locator("[aria-invalid]")).to_have_count(2)


def test_the_gateways_errors_stand_beside_their_fields(page):
    question = page.get_by_role("group", name="Question 2")
    # The gateway shortens so long an id in its error.
    field(question, "Id").fill("long" * 50)
    field(question, "Instructions").fill("")
    submit(page, "failed")
    assert "needs instructions" in problem_at(field(question, "Instructions"))

    field(question, "Instructions").fill("Is it?")
    field(page, "State").fill("Please help. " * 3000)
    submit(page, "failed")
    assert "max_tokens_exceeded" in problem_at(field(page, "State"))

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
    expect(page.locator("#answers")).to_contain_text("HTTP 502")
    assert page.locator(".answer").count() == 0
    page.route("**/v1/systemone", lambda route: route.fulfill(status=504, body="<h1>Proxy</h1>"))
    submit(page, "failed")
    expect(page.get_by_role("alert")).to_contain_text("HTTP 504")
    page.route("**/v1/systemone", lambda route: route.abort())
    page.click("#run")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")


def test_a_reply_to_an_edited_request_says_so(page):
    held = []
    page.route("**/v1/systemone", lambda route: held.append(route))
    with page.expect_request("**/v1/systemone"):
        page.click("#run")
    field(page, "State").fill("Changed meanwhile.")
    while not held:
        page.evaluate("0")
    held[0].continue_()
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


def test_review_flags_come_with_a_profile(context):
    questions = {"sure": NOUL, "unsure": {"type": "noul", "instructions": "Or is it?"}}
    with steered(questions, {"sure": [0.9999, 0.0001], "unsure": [0.6, 0.4]}) as gateway:
        page = context(gateway)
        type_json(page, {"state": "", "questions": questions})
        submit(page)
    assert page.locator(".flag").all_inner_texts() == ["No review needed", "Needs review"]
    assert page.locator(".share").all_inner_texts() == [">99.9%", "<0.1%", "60.0%", "40.0%"]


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
        assert page.context.storage_state() == {"cookies": [], "origins": []}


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
        page.fill("#key", KEY)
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
                output = run(*program, stdin=code, env=caller_of(gateway))
                assert exactly(output) == exactly(direct.raise_for_status().text), code


def test_with_no_clipboard_the_code_is_selected(page):
    page.evaluate("delete Navigator.prototype.clipboard")
    press(page, "curl")
    expect(page.locator("#snippet-status")).to_contain_text("Selected")
    selected = page.evaluate("getSelection().toString()")
    assert selected.startswith("curl ") and "Authorization" not in selected


def test_it_fits_a_phone(context, gateway):
    page = context(gateway, viewport={"width": 320, "height": 640})
    expect(page.locator("#run")).to_be_in_viewport(ratio=1)
    field(page, "Id").first.fill("w" * 90)
    field(page, "Option 1").fill("w" * 90)
    submit(page)
    expect(page.locator(".totals")).to_be_in_viewport()
    page.get_by_text("What the model saw").first.click()
    expect(page.locator(".prompt")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_in_both_schemes(context, gateway, scheme):
    def luminance(colour):
        channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
        linear = [one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page = context(gateway, color_scheme=scheme)
    submit(page)
    pairs = page.locator("body :is(p, dt, dd, a, button, textarea, summary, .kind, .share)").evaluate_all(
        """all => all.map(node => {
            let under = node;
            while (getComputedStyle(under).backgroundColor.startsWith("rgba")) under = under.parentNode;
            return [getComputedStyle(node).color, getComputedStyle(under).backgroundColor];
        })"""
    )
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    background = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (background < 0.1) == (scheme == "dark")
