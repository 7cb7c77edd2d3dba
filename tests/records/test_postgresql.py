"""PostgreSQL as people deploy it: behind a pooler, on several hosts, and under other programs' URLs."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from gateway.records.database import Database
from gateway.records.reader import read_records
from tests.support.postgres import PASSWORD
from tests.support.recording import Reviewer, feedback, ok, quality, sure
from tests.support.serving import free_port

pytestmark = [pytest.mark.live, pytest.mark.parametrize("location", ["postgresql"], indirect=True)]


def test_behind_pgbouncer_in_transaction_mode(serve, postgres, location):
    with postgres.pooled(location) as url:
        with serve(records=url, audit_rate=1) as client, ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: ok(feedback(client, sure(client), team="billing")), range(200)))
            reviewer = Reviewer(client)
            for _ in range(10):
                reviewer.label(team="billing")
            assert (quality(client)["volume"], quality(client)["audits"]) == (200, 10)
        assert len(read_records(url).rows) == 200
        # Two transactions at once have both of the pool's connections.
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for neighbour in (one, other):
                assert neighbour.execute("SHOW statement_timeout").fetchone() == ("0",)
                assert neighbour.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)


def test_a_transaction_has_a_time_limit(location):
    with contextlib.closing(Database(location)) as database, database.writing() as connection:
        assert connection.exec_driver_sql("SHOW statement_timeout").scalar() == "30s"


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2", "postgresql+asyncpg"])
def test_urls_with_a_driver_and_several_hosts(serve, location, scheme):
    url = location.replace("postgresql", scheme, 1).replace("@", f"@127.0.0.1:{free_port()},")
    with serve(records=f"{url}?target_session_attrs=read-write") as client:
        decision = sure(client)["x_decision_id"]
    found = read_records(url, labelled_only=False)
    assert ([row.id for row in found.rows], PASSWORD in found.name) == ([decision], False)
