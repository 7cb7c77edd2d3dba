"""Decisions are answered whatever becomes of the database, and an id is never given for a lost record."""

import asyncio
import contextlib
import functools
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from gateway import AsyncGateway, create_app
from gateway.core.errors import ConfigurationError
from gateway.records import writer
from gateway.records.database import Database
from gateway.records.reader import read_records
from tests.support.labelled import TEAM
from tests.support.postgres import PASSWORD
from tests.support.recording import feedback, metric, ok, quality, sure
from tests.support.requests import decide, noul, refusal
from tests.support.serving import gateway_process, wait_until

on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize(
    "location", [pytest.param("postgresql", marks=pytest.mark.live)], indirect=True
)


def is_recorded(client):
    return "x_decision_id" in sure(client)


def assert_answered_without_records(client, caplog, reason):
    for _ in range(3):
        reply = sure(client)
        assert "x_decision_id" not in reply
        assert (reply["answers"]["team"]["x_review"], "x_audit" in reply["answers"]["team"]) == (False, False)
    assert metric(client, 'records_total{result="lost"}') >= 3
    [line] = [record for record in caplog.records if record.message == "decisions are not being recorded"]
    assert reason in line.fields["reason"]


@pytest.fixture
def impatient(monkeypatch):
    """Call it once the outage has begun."""

    @contextlib.contextmanager
    def during():
        with monkeypatch.context() as patch:
            patch.setattr(writer, "WAIT_SECONDS", 0.05)
            patch.setattr("gateway.api.records.QUERY_SECONDS", 0.05)
            yield

    return during


def test_every_id_that_was_given_survives_a_sigkill(backend, location):
    received = {}

    def ask(client, caller):
        with contextlib.suppress(httpx.TransportError):
            for number in range(10**6):
                state = f"{caller}-{number}"
                received[decide(client, {"q": noul()}, state).get("x_decision_id")] = state

    with (
        gateway_process("--upstream", backend.url, "--records", location) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        callers = [pool.submit(ask, client, caller) for caller in range(8)]
        try:
            wait_until(lambda: len(received) >= 80)
        finally:
            client.process.kill()
        for caller in callers:
            caller.result()
    received.pop(None, None)
    stored = {row.id: row.request["state"] for row in read_records(location, labelled_only=False).rows}
    assert received.items() <= stored.items()


@on_sqlite
def test_replies_wait_for_the_commit_and_share_one(serve, monkeypatch):
    groups, gate, insert = [], threading.Event(), writer.insert
    writing, write = [], writer.Writer.write

    def held(inserter, records, stored_sets):
        groups.append(len(records))
        gate.wait(60)
        insert(inserter, records, stored_sets)

    async def watched(self, record):
        # This runs once the write has gone as far as it can without the thread.
        asyncio.get_running_loop().call_soon(writing.append, record)
        return await write(self, record)

    monkeypatch.setattr(writer, "insert", held)
    monkeypatch.setattr(writer.Writer, "write", watched)
    with serve() as client, ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(sure, client)]
        wait_until(lambda: groups)
        replies += [pool.submit(sure, client) for _ in range(5)]
        wait_until(lambda: len(writing) == 6)
        assert not any(reply.done() for reply in replies)
        gate.set()
        assert len({reply.result()["x_decision_id"] for reply in replies}) == 6
    assert groups == [1, 5]


@on_sqlite
def test_a_locked_file(serve, location, impatient, caplog):
    with serve(audit_rate=1) as client, contextlib.closing(sqlite3.connect(location)) as other:
        reply = sure(client)
        other.execute("BEGIN IMMEDIATE")
        with impatient():
            assert_answered_without_records(client, caplog, "it took over")
            response = feedback(client, reply, team="sales")
        assert "The gateway's log says why" in refusal(response, 503) and response.headers["retry-after"]
        other.rollback()
        wait_until(lambda: is_recorded(client))


@pytest.fixture
def full(monkeypatch):
    """While it is set, a SQLite file can't grow."""
    full, connect = threading.Event(), sqlite3.connect

    class Limited(sqlite3.Connection):
        def execute(self, *statement):
            # The limit is never taken below the pages in use.
            super().execute(f"PRAGMA max_page_count = {1 if full.is_set() else 10**9}")
            return super().execute(*statement)

    monkeypatch.setattr(sqlite3, "connect", functools.partial(connect, factory=Limited))
    return full


@on_sqlite
def test_automation_stops_while_no_audit_can_be_stored_and_comes_back_by_itself(
    serve, full, quick_upkeep, caplog
):
    with serve(audit_rate=1, records_grace=0) as client:
        assert ok(client.get("/health"))["records"] == "ok"
        full.set()
        wait_until(
            lambda: "x_decision_id" not in decide(client, {"team": TEAM}, "hint=billing/9" + " x" * 3000)
        )
        for headers in ({}, {"x-record": "off"}):
            answer = decide(client, {"team": TEAM}, "hint=billing/9" + " x" * 3000, headers=headers)[
                "answers"
            ]["team"]
            assert (answer["x_review"], answer["x_review_code"]) == (True, "alarm")
        assert ok(client.get("/health")) == {"status": "ok", "records": "suspended"}
        assert ok(client.get("/v1/quality"))["warnings"] == [answer["x_review_reason"]]
        wait_until(lambda: metric(client, "automation_suspended") == 1)
        assert "automation suspended" in caplog.text
        full.clear()
        wait_until(lambda: ok(client.get("/health"))["records"] == "ok")
        assert sure(client)["answers"]["team"]["x_review"] is False


@on_sqlite
def test_sqlite_syncs_each_commit_to_the_disk(location):
    with contextlib.closing(Database(location)) as database, database.writing() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


@on_sqlite
def test_a_full_file(serve, full, quick_upkeep, caplog):
    with serve(audit_rate=1) as client:
        reply = sure(client)
        full.set()
        wait_until(lambda: not is_recorded(client))
        assert_answered_without_records(client, caplog, "database or disk is full")
        wait_until(lambda: metric(client, "records_down") == 1)
        assert ok(client.get("/health"))["records"] == "failing"
        ok(client.get(f"/v1/records/{reply['x_decision_id']}"))
        full.clear()
        wait_until(lambda: is_recorded(client))
        wait_until(lambda: metric(client, "records_down") == 0)


@on_postgres
def test_a_server_that_stops_and_comes_back(serve, postgres, caplog):
    with serve(audit_rate=1) as client:
        reply = sure(client)
        with postgres.stopped():
            assert_answered_without_records(client, caplog, "connection")
            refusal(client.get("/v1/quality"), 503)
            ok(client.get("/ready"))
        wait_until(lambda: is_recorded(client))
        ok(feedback(client, reply, team="sales"))
        assert quality(client)["volume"] - quality(client)["unrecorded"] == 2
    assert PASSWORD not in str([record.__dict__ for record in caplog.records])


@on_postgres
def test_a_server_that_stalls(serve, postgres, impatient, caplog):
    with serve(audit_rate=1) as client:
        sure(client)
        with postgres.frozen(), impatient():
            assert_answered_without_records(client, caplog, "it took over")
            refusal(client.get("/v1/quality"), 503)
        wait_until(lambda: is_recorded(client))


@on_postgres
def test_a_gateway_that_starts_in_an_outage_automates_nothing_until_it_has_read_the_alarms(
    serve, postgres, quick_upkeep
):
    with contextlib.ExitStack() as running:
        with postgres.stopped():
            client = running.enter_context(serve())
            answer = sure(client)["answers"]["team"]
            assert (answer["choice"], answer["x_review"]) == ("billing", True)
            assert "can't be read yet" in answer["x_review_reason"]
        wait_until(lambda: sure(client)["answers"]["team"]["x_review"] is False)
        assert "x_decision_id" in decide(client, {"team": TEAM})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/records.db", "No such file or directory"),
        (".", "is a folder"),
        ("notes.txt", "file is not a database"),
        ("other.db", "another program's database"),
        (":memory:", "takes a SQLite file"),
        ("mysql://user:hunter2@127.0.0.1/db", "takes a SQLite file"),
        ("postgresql://user:hunter2@127.0.0.1:port/db", "takes a SQLite file"),
        ("postgresql:/user:hunter2@127.0.0.1/db", "takes a SQLite file"),
        ("postgresql://user:hunter2@127.0.0.1:1,127.0.0.1:port/db", "takes a SQLite file"),
        ("postgresql://user:a@hunter2@127.0.0.1/db", "%40"),
    ],
)
def test_a_mistake_in_the_setting_stops_the_start_and_changes_no_file(
    backend, tmp_path, monkeypatch, name, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with contextlib.closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE theirs (a)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ConfigurationError, match=message) as caught:
        create_app(AsyncGateway(upstream=backend.url, records=name))
    assert "hunter2" not in str(caught.value)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
