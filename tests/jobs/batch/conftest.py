import pytest

from tests.jobs.batch.scripted import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return Bench(tmp_path)
