"""Audits, the alarm that they raise, and the report on quality."""

import json
import os

import pytest

from gateway.jobs.evaluation.metrics import wilson_interval
from tests.support.labelled import TEAM
from tests.support.recording import (
    ANNA,
    KEYS,
    SHOP,
    Reviewer,
    feedback,
    metric,
    ok,
    quality,
    review,
    sure,
    unsure,
)
from tests.support.requests import choice, decide, noul, refusal
from tests.support.serving import gateway_process, wait_until

# So many errors in a row break a bound of 5%.
BREACH = 11
BROKEN = 'guarantee_broken{model="",question="team"}'


def audited(client):
    report = quality(client)
    return report["audits"], report["audit_errors"]


def is_automated(client, **options):
    return sure(client, **options)["answers"]["team"]["x_review"] is False


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_the_audit_rate_is_the_share_that_is_drawn(serve):
    with serve(audit_rate=0.3) as client:
        drawn = sum("x_audit" in sure(client)["answers"]["team"] for _ in range(150))
        # Over five standard deviations either way.
        assert 15 <= drawn <= 75
        assert Reviewer(client).waiting == drawn


def test_the_alarm_holds_across_gateways_and_restarts_until_a_new_profile(
    serve, profile, tmp_path, quick_upkeep, caplog
):
    with serve(audit_rate=1) as one, serve(audit_rate=1) as other:
        for number in range(BREACH):
            assert quality(one)["alarm"] is None
            client = (one, other)[number % 2]
            ok(review(client, reply := sure(client), team="sales"))
        assert not is_automated(one)
        wait_until(lambda: not is_automated(other))
        assert [metric(client, BROKEN) for client in (one, other)] == [1, 1]
        # Correcting a label afterwards doesn't end it.
        ok(review(one, reply, team="billing"))
    logged = [record.fields for record in caplog.records if record.message == "guarantee broken"]
    assert [fields["question"] for fields in logged] == ["team", "team"]

    with serve(audit_rate=1) as client:
        answer = sure(client)["answers"]["team"]
        assert (answer["x_review"], "x_audit" in answer) == (True, False)
        assert answer["x_review_reason"] == quality(client)["alarm"]["reason"] == logged[0]["reason"]
        assert "11 errors in 11 automated answers, and the profile allows 5%" in answer["x_review_reason"]
        assert not is_automated(client, headers={"x-record": "off"})
        client.reload()
        assert not is_automated(client)
        refitted = profile | {"questions": [profile["questions"][0] | {"threshold": 0.95}]}
        (tmp_path / "team.profile").write_text(json.dumps(refitted))
        client.reload()
        assert is_automated(client)
        assert (quality(client)["alarm"], quality(client)["volume"], audited(client)) == (None, 1, (0, 0))
        wait_until(lambda: metric(client, BROKEN) == 0)


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_an_alarm_says_when_the_bad_run_began_and_what_to_run(serve, hinted, location, tmp_path):
    with serve(audit_rate=1, api_keys=KEYS) as client:
        for _ in range(20):
            ok(review(client, sure(client, headers=SHOP), ANNA, team="billing"))
        wrong = [sure(client, headers=SHOP) for _ in range(BREACH)]
        notices = [ok(review(client, reply, ANNA, team="sales"))["alarms"] for reply in wrong]
        began = ok(client.get(f"/v1/records/{wrong[0]['x_decision_id']}", headers=ANNA))["time"]
        alarm, as_a_caller_sees = quality(client, ANNA)["alarm"], quality(client, SHOP)["alarm"]
    assert (alarm["since"], alarm["audits"], alarm["errors"]) == (began, BREACH, BREACH)
    assert notices[-2:] == [[], [{"question": "team", "model": wrong[0]["model"], "reason": alarm["reason"]}]]
    assert alarm["next_steps"] == [
        f"systemone-gateway fit --records {location} --since {began} --max-error 0.05 "
        f"--upstream {hinted.url} --out {tmp_path / 'team.profile'}",
        f"kill -HUP {os.getpid()}",
    ]
    assert as_a_caller_sees == alarm | {"next_steps": []}


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_answers_with_no_record_are_counted_but_stay_out_of_the_mix(serve, tmp_path):
    with serve(audit_rate=1) as client:
        sure(client, "billing")
        for _ in range(3):
            reply = decide(client, {"team": TEAM}, "Quentin hint=sales/9", headers={"x-record": "off"})
            assert "x_decision_id" not in reply and "x_audit" not in reply["answers"]["team"]
        report = quality(client)
        assert not any(b"Quentin" in path.read_bytes() for path in tmp_path.glob("records.db*"))
    assert (report["volume"], report["unrecorded"], report["automated"]) == (4, 3, 4)
    assert report["mix"] == {"billing": 1, "sales": 0, "support": 0}


def test_only_random_draws_of_automated_answers_count(serve):
    with serve() as undrawn, serve(audit_rate=1, auditing_keys="*") as client:
        for _ in range(BREACH):
            ok(feedback(client, sure(undrawn), team="sales"))
            ok(feedback(client, unsure(client), team="sales"))
            ok(feedback(client, sure(client), complaint=True, team="sales"))
        assert (audited(client), quality(client)["alarm"]) == ((0, 0), None)
        # The answers that were complained of still wait for their audits.
        reviewer = Reviewer(client)
        assert (reviewer.waiting, reviewer.item["blind"]) == (BREACH, True)
        reviewer.label(team="billing")
        assert audited(client) == (1, 0)


def test_an_audit_counts_once_however_its_label_changes(serve):
    with serve(audit_rate=1) as client:
        reply = decide(client, {"team": TEAM, "again": TEAM}, "hint=billing/9")
        reviewer = Reviewer(client)
        for _ in range(BREACH):
            reviewer.label(team="sales", again="sales")
            assert audited(client) == (1, 1)
            reviewer.undo(reply["x_decision_id"])
        assert audited(client) == (0, 0)
        for label, counts in [("sales", (1, 1)), ("support", (1, 1)), ("billing", (1, 0))]:
            reviewer.act("label", decision_id=reply["x_decision_id"], labels={"team": label})
            assert audited(client) == counts
        ok(client.delete(f"/v1/records/{reply['x_decision_id']}"))
        assert (audited(client), quality(client)["alarm"]) == ((1, 0), None)


def test_quality_counts_each_question_however_it_is_named_and_listed(serve, quick_upkeep):
    reordered = {"renamed": choice("sales", "billing", "support", instructions=TEAM["instructions"])}
    with serve(audit_rate=1, auditing_keys="*") as client:
        assert (quality(client)["volume"], quality(client)["share_automated"]) == (0, None)
        replies = [sure(client, "support") for _ in range(4)]
        for _ in range(3):
            decide(client, reordered | {"other": noul("Is it raining?")}, "hint=billing/9")
        unsure(client, "sales")
        for reply, label in zip(replies, ["support", "support", "support", "sales"], strict=True):
            ok(feedback(client, reply, team=label))
        report = ok(client.get("/v1/quality?hours=2"))
        for hours in ("0", "8761", "1.5", "", "２", "1&hours=2"):
            assert "hours" in refusal(client.get(f"/v1/quality?hours={hours}"), 400)
        wait_until(lambda: metric(client, 'recent_audits{model="",question="team"}') == 4)
        # A refresh can count the queue before the last label, and the audits after it.
        wait_until(lambda: metric(client, "review_waiting") == 4)
    team, other = report["questions"]
    assert (report["hours"], report["waiting"], report["omitted"]) == (2, 4, 0)
    assert (team["id"], team["model"], team["max_error"]) == ("team", replies[0]["model"], 0.05)
    assert (team["volume"], team["automated"], team["share_automated"]) == (8, 7, 7 / 8)
    assert (team["audited_error"], team["audited_error_interval"]) == (0.25, list(wilson_interval(1, 4)))
    assert team["mix"] == {"billing": 3 / 8, "sales": 1 / 8, "support": 4 / 8}
    assert (other["id"], other["instructions"], other["volume"]) == ("other", "Is it raining?", 3)
    assert (other["automated"], other["max_error"], other["mix_shift"]) == (0, None, None)


@pytest.mark.live
def test_workers_share_the_file_the_alarm_and_its_gauge(hinted, profile, tmp_path):
    (path := tmp_path / "team.profile").write_text(json.dumps(profile))
    flags = ["--profile", path, "--records", tmp_path / "records.db", "--audit-rate", 1, "--workers", 2]
    # Each new connection may reach either worker.
    with gateway_process("--upstream", hinted.url, *flags, headers={"connection": "close"}) as client:
        for _ in range(BREACH):
            ok(review(client, sure(client), team="sales"))
        wait_until(lambda: client.output().count('"guarantee broken"') == 2)
        assert not any(is_automated(client) for _ in range(10))
        assert metric(client, BROKEN) == 1
        assert metric(client, 'records_total{result="stored"}') == BREACH + 10
