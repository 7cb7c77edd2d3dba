"""What a refit from the records keeps: the question's id, and its alarm."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.recording import Reviewer, ok, quality
from tests.support.requests import answers, choice, post
from tests.support.serving import served
from tests.support.topics import TEAMS, label_of, topic_rows

ASKED = {"desk": {"use": "team"}}
ROWS = topic_rows(100)


def fit(*sources, status=0):
    assert run("fit", *sources, "--backend", "none", "--max-error", "0.2", "--out", "profile") == status


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit(write_rows(Path("rows.jsonl"), ROWS))
    with served(backend="none", profile="profile", records="records.db", audit_rate=1) as running:
        running.reload = lambda: asyncio.run(running.gateway.reload())
        yield running


def audit(client, rows, shift=0):
    """With a shift, the reviewer disagrees with each answer."""
    for row in rows:
        answers(client, ASKED, row["state"])
    reviewer = Reviewer(client)
    while reviewer.item:
        (asked,), number = reviewer.item["questions"], int(reviewer.item["state"].split()[1].rstrip(":"))
        assert asked["id"] == quality(client)["id"] == "team"
        reviewer.label(team=TEAMS[TEAMS.index(label_of(number)) - shift])


def reason(client):
    return answers(client, ASKED, ROWS[0]["state"])["desk"].get("x_review_code")


def test_a_question_keeps_its_id_whatever_callers_call_it(client):
    audit(client, topic_rows(50, seed=1))
    fit("--records", "records.db")
    client.reload()
    assert [question.id for question in report_in("profile").questions] == ["team"]
    assert list(ok(post(client, ASKED, "refund"))["answers"]) == ["desk"]


def test_a_file_and_records_with_different_questions_of_one_name_write_nothing(client, capsys):
    audit(client, topic_rows(25, seed=1))
    wider, before = (
        {"team": choice(*TEAMS, "legal", instructions="Who should take it?")},
        Path("profile").read_text(),
    )
    fit(
        write_rows(Path("wider.jsonl"), [row | {"questions": wider} for row in ROWS]),
        "--records",
        "records.db",
        status=2,
    )
    assert "different questions called 'team'" in capsys.readouterr().err
    assert Path("profile").read_text() == before and len(json.loads(before)["questions"]) == 1


def test_an_alarm_stays_until_a_profile_is_certified_on_newer_rows(client):
    audit(client, topic_rows(30, seed=1), shift=1)
    assert reason(client) == "alarm"
    for rows in (ROWS, ROWS[5:], ROWS + topic_rows(10, seed=2)):
        fit(write_rows(Path("rows.jsonl"), rows))
        client.reload()
        assert reason(client) == "alarm" and quality(client)["alarm"]
    fit(write_rows(Path("rows.jsonl"), topic_rows(100, seed=3)))
    client.reload()
    assert reason(client) != "alarm" and quality(client)["alarm"] is None
