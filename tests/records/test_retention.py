"""Nothing is erased that the operator didn't ask to be."""

import contextlib
import sqlite3
import time
from pathlib import Path

import pytest

from gateway.records import retention, schema
from gateway.records.database import Database
from gateway.records.reader import read_records
from gateway.records.times import DAY, first_id_at
from tests.records.ages import made_at
from tests.records.test_records import rows_in
from tests.support.labelled import TEAM
from tests.support.recording import feedback, ok, sure, unsure
from tests.support.requests import THREE, decide
from tests.support.serving import wait_until


def kept(location):
    return {row.id for row in read_records(location, labelled_only=False).rows}


def aged(client, monkeypatch, days, label=None):
    with made_at(monkeypatch, time.time() - days * DAY):
        reply = sure(client)
    if label:
        ok(feedback(client, reply, team=label))
    return reply["x_decision_id"]


def test_old_records_go_with_a_line_in_the_log(serve, location, quick_upkeep, monkeypatch, caplog):
    monkeypatch.setattr(retention, "ERASED_AT_ONCE", 2)
    with serve(records_days=3) as client:
        young = {unsure(client)["x_decision_id"], aged(client, monkeypatch, 2.9)}
        with made_at(monkeypatch, time.time() - 3.1 * DAY):
            for _ in range(5):
                decide(client, THREE | {"team": TEAM}, "hint=sales/1")
        logged = lambda: [one.fields for one in caplog.records if one.message == "old records erased"]  # noqa: E731
        wait_until(lambda: sum(fields["erased"] for fields in logged()) == 5)
    assert (kept(location), logged()[0]["records_days"]) == (young, 3)
    assert rows_in(location, schema.question_sets) == rows_in(location, schema.review_queue) == 1


def test_the_database_keeps_its_limits_and_labels_have_their_own(serve, location, monkeypatch, request):
    with serve(records_days=10_000) as client:
        middling, old = aged(client, monkeypatch, 200), aged(client, monkeypatch, 400)
        labelled, older = aged(client, monkeypatch, 450, "sales"), aged(client, monkeypatch, 600, "sales")
    request.getfixturevalue("quick_upkeep")
    with serve(records_days=365):
        wait_until(lambda: old not in kept(location))
    with serve() as client:
        # Its going shows that a purge has run.
        aged(client, monkeypatch, 366)
        wait_until(lambda: kept(location) == {middling, labelled, older})
    with serve(labels_days=500):
        wait_until(lambda: kept(location) == {middling, labelled})


@pytest.mark.parametrize(("age", "days"), [(30, 90), (200, None)])
def test_an_upgrade_keeps_records_that_a_longer_limit_had_kept(tmp_path, age, days):
    path = tmp_path / "records.db"
    with contextlib.closing(sqlite3.connect(path)) as file:
        file.executescript(Path(__file__).with_name("records-v1.sql").read_text(encoding="utf-8"))
        file.execute("UPDATE decisions SET id = ? || substr(id, 17)", [first_id_at(time.time() - age * DAY)])
        file.commit()
    with contextlib.closing(Database(str(path))) as database:
        assert retention.set_retention(database, retention.Retention(None, None)) == (days, None)
