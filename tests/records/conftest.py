import functools

import pytest

from tests.support.labelled import hinted_backend
from tests.support.postgres import running_postgres
from tests.support.recording import recording, team_profile


@pytest.fixture(scope="package")
def hinted():
    with hinted_backend() as backend:
        yield backend


@pytest.fixture(scope="package")
def profile(hinted):
    return team_profile(hinted)


@pytest.fixture(scope="package")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.live)])
def location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "records.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def serve(hinted, profile, tmp_path, location):
    """Starts a gateway on this test's records."""
    return functools.partial(recording, hinted, profile, tmp_path, records=location)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """On a loaded machine a healthy database can take longer than a reply waits."""
    monkeypatch.setattr("gateway.records.writer.WAIT_SECONDS", 60)


@pytest.fixture
def quick_upkeep(monkeypatch):
    for name in ("POLL_SECONDS", "GAUGE_SECONDS", "RETENTION_SECONDS"):
        monkeypatch.setattr(f"gateway.api.record_upkeep.{name}", 0.02)
