"""The schema's versions. records-v1.sql is what version 1 wrote, and must never be edited."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import Engine, event, inspect

from gateway.core.errors import ConfigurationError
from gateway.records import migrations
from gateway.records.database import Database
from gateway.records.reader import read_records
from tests.support.recording import Reviewer, feedback, ok, sure


def opened(location):
    """Its version, and each table's columns, keys and indexes."""
    with contextlib.closing(Database(location)) as database:
        database.prepare()
        with database.reading() as connection:
            found = inspect(connection)
            tables = {
                name: (
                    {
                        column["name"]: (str(column["type"]), column["nullable"])
                        for column in found.get_columns(name)
                    },
                    found.get_pk_constraint(name)["constrained_columns"],
                    found.get_foreign_keys(name),
                    {index["name"]: index["column_names"] for index in found.get_indexes(name)},
                )
                for name in found.get_table_names()
            }
            return migrations.stored_version(connection, ""), tables


def add_column(connection):
    connection.exec_driver_sql("ALTER TABLE decisions ADD COLUMN note TEXT")


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_records_of_version_1_open_whole(serve, location, tmp_path):
    with contextlib.closing(sqlite3.connect(location)) as file:
        file.executescript(Path(__file__).with_name("records-v1.sql").read_text(encoding="utf-8"))
    assert opened(location) == opened(str(tmp_path / "new.db"))
    rows = read_records(location, labelled_only=False).rows
    exported = rows[0].exported()
    assert exported["state"] == {"text": "hint=billing/9 é"}
    assert exported["labels"] == {"team": "sales", "urgent": True, "mood": 2}
    assert exported["record"]["random"] == {"team": True, "urgent": False, "mood": False}
    with serve(records_days=10**6) as client:
        record = ok(client.get(f"/v1/records/{rows[0].id}"))
        assert (record["answers"]["team"]["answer"], record["answers"]["team"]["audit"]) == ("billing", True)
        assert record["questions"]["mood"]["ask_if"] == {"team": ["billing"]}
        assert Reviewer(client).id == rows[-1].id
        corrected = feedback(client, {"x_decision_id": rows[0].id}, urgent=False, mood=None)
        assert ok(corrected)["labels"] == {"team": "sales", "urgent": False}
        # The sample's alarm is on this same profile, so the key of a guarantee must not change either.
        assert "11 errors in 11" in sure(client)["answers"]["team"]["x_review_reason"]


BACK_TO_2 = [
    "DROP INDEX ix_labels_new_options",
    "DROP TABLE labelling",
    *(
        f"ALTER TABLE {one.replace('.', ' DROP COLUMN ')}"
        for one in ("labels.tags", "labels.new_options", "alarms.bound", "fits.renamed")
    ),
]
BACK_TO_1 = [
    *BACK_TO_2,
    *(f"DROP TABLE {name}" for name in ("fits", "teacher_queue", "retention")),
    *(f"ALTER TABLE alarms DROP COLUMN {name}" for name in ("since", "audits", "errors")),
]


@pytest.mark.parametrize(("version", "statements"), [(1, BACK_TO_1), (2, BACK_TO_2)])
def test_an_upgrade_gives_the_tables_of_a_new_database(serve, location, version, statements):
    with serve() as client:
        ok(feedback(client, sure(client), team="sales"))
    new = opened(location)
    with contextlib.closing(Database(location)) as database, database.writing() as connection:
        for statement in (*statements, f"UPDATE schema_version SET version = {version}"):
            connection.exec_driver_sql(statement)
    # A reader migrates nothing.
    assert read_records(location).rows[0].exported()["labels"] == {"team": "sales"}
    assert opened(location) == new


def test_gateways_that_start_together_create_and_migrate_once(location, monkeypatch):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(opened, [location] * 4)
        assert others == [first] * 3
        monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, add_column])
        for version, tables in pool.map(opened, [location] * 4):
            assert (version, "note" in tables["decisions"][0]) == (first[0] + 1, True)
    monkeypatch.undo()
    for attempt in (opened, read_records):
        with pytest.raises(ConfigurationError, match="Upgrade the gateway"):
            attempt(location)


def test_the_switch_to_wal_waits_for_another_gateway_that_is_starting(tmp_path):
    opened(path := str(tmp_path / "records.db"))
    with contextlib.closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as other:
        other.execute("PRAGMA journal_mode = DELETE")
        other.execute("BEGIN IMMEDIATE")
        refusals = []

        def release(context):
            refusals.append(context.statement)
            other.rollback()

        event.listen(Engine, "handle_error", release)
        try:
            opened(path)
        finally:
            event.remove(Engine, "handle_error", release)
    assert refusals == ["PRAGMA journal_mode = WAL"]
    with contextlib.closing(sqlite3.connect(path)) as after:
        assert after.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_migration_that_fails_changes_nothing(location, monkeypatch):
    before = opened(location)
    with monkeypatch.context() as patch, pytest.raises(ConfigurationError, match="note"):
        patch.setattr(migrations, "STEPS", [*migrations.STEPS, add_column, add_column])
        opened(location)
    assert opened(location) == before
