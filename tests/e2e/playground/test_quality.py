"""What the review page says of audits and alarms, whether people or a teacher settle them."""

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import PHONE, assert_fits_a_phone, assert_legible, fit
from tests.e2e.playground.reviewing import QUESTIONS, ask, steered_records
from tests.support.recording import ok, review
from tests.support.requests import decide
from tests.support.serving import served, wait_until
from tests.support.taught import QUESTIONS as TEAM
from tests.support.taught import taught_cascade

pytestmark = pytest.mark.live


def report_on(gateway, **wanted):
    questions = ok(gateway.get("/v1/quality"))["questions"]
    return next(one for one in questions if wanted.items() <= one.items())


def audit(gateway, label):
    ok(review(gateway, {"x_decision_id": ask(gateway, "A ticket.", "sure")}, sure=label))


def test_an_alarm_after_a_long_healthy_spell_has_one_account_and_shows_in_the_queue(context, tmp_path):
    with steered_records(tmp_path, audit_rate=1) as gateway:
        for _ in range(420):
            audit(gateway, "keep")
        page = context(gateway, "/review#quality", color_scheme="dark", **PHONE)
        card = page.get_by_role("article", name="sure")
        low, high = report_on(gateway, id="sure")["audited_error_interval"]
        expect(card).to_contain_text(f"between {low:.1%} and {high:.1%}")
        expect(card).to_contain_text("The limit is 5.0%. It is being kept.")

        while not (told := report_on(gateway, id="sure"))["alarm"]:
            audit(gateway, "drop")
        decide(gateway, {"sure": QUESTIONS["sure"]}, "Private.", headers={"x-record": "off"})
        # The whole period's audits alone would say that all is well.
        assert told["audited_error_interval"][1] <= told["max_error"]
        alarm = told["alarm"]
        page.reload()
        began = page.evaluate(
            "time => new Date(time).toLocaleString('en', {dateStyle: 'medium', timeStyle: 'short'})",
            alarm["since"],
        )
        for text in (
            f"A bad run began on {began}. Of its {alarm['audits']} audited answers, {alarm['errors']} were wrong",
            f"In the whole period, {told['audit_errors']} of {told['audits']}",
            f"--since {alarm['since']}",
            "1 answer has no record",
        ):
            expect(card).to_contain_text(text)
        expect(card).not_to_contain_text("kept")
        expect(card.locator("dd").nth(2)).to_have_text("100.0%")
        assert card.locator("pre").all_inner_texts() == alarm["next_steps"]
        assert_fits_a_phone(page)
        assert_legible(page, "dark")

        page.get_by_role("link", name="Queue").click()
        expect(page.locator("#alarms")).to_contain_text("Alarm for “sure”")
        expect(page.locator("#alarms")).to_contain_text(alarm["reason"])
        assert_fits_a_phone(page)
        page.get_by_role("link", name="What to do").click()
        expect(card).to_be_visible()


def test_a_warning_is_shown_and_no_bound_is_said_to_be_kept_beside_it(context, records):
    report = ok(records.get("/v1/quality"))
    report["warnings"] = ["Draws wait, and nothing settles them."]
    report["questions"][0] |= {"audits": 500, "audit_errors": 0, "audited_error_interval": [0, 0.01]}
    page = context(records)
    page.route("**/v1/quality*", lambda route: route.fulfill(json=report))
    page.goto(f"{records.url}/review#quality")
    expect(page.locator(".warning")).to_have_text(report["warnings"])
    expect(page.locator(".report").first).to_contain_text("kept in these audits, but see the warning above")


def test_a_teachers_audits_reach_quality_and_raise_the_alarm_with_nobody_in_the_queue(context, tmp_path):
    with (
        taught_cascade(tmp_path, fit) as (config, _),
        served(config=config, model="auto", records=tmp_path / "records.db", audit_rate=1) as gateway,
    ):
        for state in ("billing one", "sales two", "billing changed"):
            decide(gateway, TEAM, state, model="auto")
        wait_until(lambda: report_on(gateway, model="auto")["audits"] == 3)
        page = context(gateway, "/review#quality")
        card = page.locator(".report").first
        expect(card).to_contain_text("audited at random, 1 differed from the model “strong”.")
        expect(card.locator(".totals")).to_contain_text("Differ in audits33.3%")

        for number in range(15):
            decide(gateway, TEAM, f"billing changed {number}", model="auto")
        wait_until(lambda: report_on(gateway, model="auto")["alarm"])
        page.reload()
        expect(card.locator(".account")).to_contain_text("differed from the model “strong”")
        expect(card.locator("pre").first).to_contain_text("--teacher strong")
        page.get_by_role("link", name="Queue").click()
        expect(page.locator("#alarms")).to_contain_text("“team” on auto")
        expect(page.locator("#item")).to_contain_text("No answer is waiting for a person.")
