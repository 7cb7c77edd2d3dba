"""Audits by a teacher, with a cascade of two stand-ins for System One servers."""

import functools

import pytest

from gateway.api import teacher_audits
from gateway.records.reader import RecordedLabel, read_records
from tests.support.recording import KEYS, SHOP, Reviewer, feedback, metric, ok
from tests.support.requests import decide, refusal
from tests.support.serving import served, wait_until
from tests.support.system_one import failure
from tests.support.taught import QUESTIONS, taught_cascade


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with taught_cascade(tmp_path_factory.mktemp("taught")) as config_and_teacher:
        yield config_and_teacher


@pytest.fixture
def serve_taught(taught, location, monkeypatch):
    monkeypatch.setattr(teacher_audits, "RETRY_SECONDS", (0.05,))
    config, teacher = taught
    teacher.reset()
    return functools.partial(served, config=config, model="auto", records=location, audit_rate=1)


@pytest.fixture
def audited(taught, serve_taught):
    with serve_taught() as client:
        yield client, taught[1]


def ask(client, state):
    return decide(client, QUESTIONS, state, model="auto")


def report(client):
    [question] = [one for one in ok(client.get("/v1/quality"))["questions"] if one["model"] == "auto"]
    return question


def test_the_teacher_audits_in_the_background_and_takes_over_when_the_bound_breaks(audited, location):
    client, teacher = audited
    teacher.stalled = True
    reply = ask(client, "billing one")
    assert (reply["answers"]["team"]["x_answered_by"], reply["answers"]["team"]["x_audit"]) == ("fast", True)
    assert ok(client.get(f"/v1/records/{reply['x_decision_id']}"))["answers"]["team"]["stage"] == "fast"
    assert Reviewer(client).waiting == 0
    teacher.stalled = False
    wait_until(lambda: report(client)["audits"] == 1)
    assert [headers["x-priority"] for headers in teacher.headers] == ["low"]
    assert read_records(location).rows[0].labels == {"team": RecordedLabel(0, (), True, "teacher", "strong")}

    # The bound is on disagreement with the teacher, whatever people say.
    ok(feedback(client, reply, team="sales"))
    assert (report(client)["teacher"], report(client)["audit_errors"]) == ("strong", 0)
    assert (report(client)["mix_at_fit"]["billing"], report(client)["mix"]["billing"]) == (
        pytest.approx(0.5, abs=0.15),
        1,
    )
    assert report(client)["mix_shift"] == pytest.approx(report(client)["mix_at_fit"]["sales"], abs=1e-5)

    for number in range(12):
        ask(client, f"billing changed {number}")
    wait_until(lambda: ask(client, "billing changed")["answers"]["team"]["x_answered_by"] == "strong")
    assert report(client)["alarm"]
    assert ask(client, "billing changed")["answers"]["team"]["choice"] == "sales"


def test_a_teacher_that_is_busy_or_down_is_asked_again_and_a_refusal_costs_only_its_audit(audited, caplog):
    client, teacher = audited
    teacher.script = [failure(429), failure(500)]
    ask(client, "billing one")
    wait_until(lambda: metric(client, 'teacher_audits_total{result="done"}') == 1)
    teacher.always = failure(422)
    assert "x_decision_id" in ask(client, "billing two")
    wait_until(lambda: metric(client, 'teacher_audits_total{result="dropped"}') == 1)
    assert report(client)["audits"] == 1
    assert "the teacher's audits are failing" in caplog.text


def test_audits_that_wait_for_the_teacher_survive_a_restart_and_a_callers_delete(taught, serve_taught):
    with serve_taught(api_keys=KEYS) as client:
        taught[1].stalled = True
        replies = [
            decide(client, QUESTIONS, f"billing changed {n}", model="auto", headers=SHOP) for n in range(6)
        ]
        refusal(client.delete(f"/v1/records/{replies[0]['x_decision_id']}", headers=SHOP), 409)
        wait_until(lambda: taught[1].headers)
    taught[1].stalled = False
    with serve_taught() as client:
        wait_until(lambda: report(client)["audit_errors"] == 6)
        record = ok(client.get(f"/v1/records/{replies[0]['x_decision_id']}"))
    assert record["labelled_by"] == {"team": {"source": "teacher", "name": "strong"}}


def test_a_teacher_audits_states_that_are_not_stored(serve_taught):
    with serve_taught(records_state="none") as client:
        ask(client, "billing one")
        ask(client, "billing changed")
        wait_until(lambda: report(client)["audits"] == 2)
        assert report(client)["audit_errors"] == 1
