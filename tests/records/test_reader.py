"""Records as rows, and `records export`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from gateway.records.reader import RecordedLabel, read_records
from gateway.records.times import parse_since
from tests.support.labelled import TEAM, run
from tests.support.needles import haystack
from tests.support.recording import feedback, ok, sure, unsure
from tests.support.requests import THREE, decide, noul


def test_a_label_is_random_only_if_its_row_was_drawn_and_it_is_no_complaint(serve, location):
    with serve() as undrawn, serve(audit_rate=1, auditing_keys="*") as client:
        replies = [unsure(undrawn), sure(undrawn), unsure(client), sure(client), sure(client)]
        for reply in replies:
            ok(feedback(client, reply, complaint=reply is replies[-1], team="sales"))
        unlabelled = sure(client)
    found = read_records(location, page_size=2)
    assert [row.id for row in found.rows] == [reply["x_decision_id"] for reply in replies]
    marks = [False, False, True, True, False]
    assert [row.labels for row in found.rows] == [
        {"team": RecordedLabel(2, (), mark, "caller", "")} for mark in marks
    ]
    assert [note.partition(".")[0] for note in found.notes] == ["Random draws that still wait for a label: 2"]

    [last] = read_records(location, labelled_only=False, limit=1).rows
    assert (last.id, last.labels) == (unlabelled["x_decision_id"], {})
    assert last.request == {"state": "ticket hint=billing/9", "questions": {"team": TEAM}}
    assert list(last.answers["team"].probabilities) == list(
        unlabelled["answers"]["team"]["probabilities"].values()
    )
    assert read_records(location, since=found.rows[3].time).rows == found.rows[3:]
    assert read_records(location, model=last.model).rows == found.rows
    assert read_records(location, model="another").rows == []


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_an_export_is_a_labelled_file_that_asks_the_same_again(serve, hinted, location, tmp_path, capsys):
    out = tmp_path / "rows.jsonl"
    labels = {"team": "sales", "urgent": False, "mood": 0}
    fields = {"instructions": "Be fair.", "orders": 2}
    levels = [{"label": "low", "description": "Little"}, {"label": "high"}]
    described = {"input": "Hi", "questions": [{"type": "score", "instructions": "How?", "levels": levels}]}
    with serve() as client, serve(records_state="none") as stateless:
        reply = decide(client, THREE, {"id": 2**70, "text": "Hé\u2028llo"}, **fields)
        ok(feedback(client, reply, **labels))
        ok(feedback(client, sure(stateless), team="sales"))
        ok(feedback(client, ok(client.post("/v1/decisions", json=described)), **{"0": 1}))
        assert run("records", "export", "--records", location, "--out", out) == 0
        row = json.loads(out.read_text())
        assert out.stat().st_mode & 0o777 == 0o600
        request = {name: value for name, value in row.items() if name not in ("labels", "record")}
        assert ok(client.post("/v1/systemone", json=request))["answers"] == reply["answers"]
    said = capsys.readouterr().err
    assert (
        "no state (--records-state none) are left out: 1" in said
        and "OpenAI routes can ask are left out: 1" in said
    )
    assert (row["labels"], row["record"]["random"]) == (labels, dict.fromkeys(labels, False))
    assert run("records", "export", "--records", location) == 0
    assert capsys.readouterr().out == out.read_text()
    assert run("eval", out, "--upstream", hinted.url, "--no-cache") == 0
    for arguments, message in [
        ([location, "--out", location], "it is an input"),
        ([location, "--since", "2999-01-01"], "no labelled record"),
        ([tmp_path / "typo.db"], "No such file"),
        ([out], "not a database"),
    ]:
        assert run("records", "export", "--records", *arguments) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "typo.db").exists()


def test_an_export_keeps_the_windows_and_not_the_wish_for_an_explanation(serve, location, capsys):
    questions = {"q": noul(combine="min")}
    with serve() as client:
        reply = decide(client, questions, haystack(20), window_tokens=64, explain=True)
        ok(feedback(client, reply, q=True))
    assert run("records", "export", "--records", location) == 0
    row = json.loads(capsys.readouterr().out)
    assert (row["window_tokens"], row["questions"]["q"]["combine"], "explain" in row) == (64, "min", False)


def test_since_is_a_date_a_time_or_an_age():
    assert (
        parse_since("2026-12-01")
        == parse_since("2026-12-01T01:00+01:00")
        == datetime(2026, 12, 1, tzinfo=UTC)
    )
    before, week_ago, after = datetime.now(UTC), parse_since("7d"), datetime.now(UTC)
    assert before <= week_ago + timedelta(days=7) <= after
    with pytest.raises(ValueError, match="7d"):
        parse_since("last week")
