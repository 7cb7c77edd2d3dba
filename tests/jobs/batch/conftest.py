import pytest

from gateway.jobs.batch import pipeline
from tests.jobs.batch.scripted import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return Bench(tmp_path)
