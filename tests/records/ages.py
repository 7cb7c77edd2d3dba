import contextlib
import os

from gateway.records.times import first_id_at


@contextlib.contextmanager
def made_at(monkeypatch, seconds):
    """Decisions get the ids of that time, and so its age."""
    with monkeypatch.context() as clock:
        clock.setattr("gateway.api.recording.new_id", lambda: first_id_at(seconds) + os.urandom(10).hex())
        yield
