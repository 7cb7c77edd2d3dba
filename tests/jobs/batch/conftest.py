import pytest

from gateway.jobs import runner
from tests.jobs.batch.scripted import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return Bench(tmp_path)
