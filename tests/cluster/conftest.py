"""`batch --ray` with its tasks run in turn in this process. tests/e2e/clusters has Ray itself."""

import contextlib
import json
import pickle

import pytest

from gateway.cluster import tasks
from gateway.cluster.ray_data import Cluster
from tests.support.labelled import run
from tests.support.requests import THREE


def sent(value):
    return pickle.loads(pickle.dumps(value))


class OneProcess:
    room = 1

    def __init__(self):
        self.before_part = self.before_labelling = lambda *_: None
        # How often each part is done, as after a worker is lost.
        self.times = 1
        self.spans = []

    def ask_who_answers(self, assignment):
        answerer = tasks.who_answers(sent(assignment))
        return lambda: answerer

    def survey(self, files, survey):
        return (sent(sent(survey)(sent(file))) for file in files)

    def label(self, left, layout, assignment, out, retried):
        self.before_labelling()
        label = sent(tasks.PartLabeller(assignment, out, retried))
        for file in left:
            for item in tasks.cut_file(tasks.packed(file), sent(layout), out.part_rows):
                self.before_part(len(self.spans))
                self.spans.append(tasks.unpacked(item).span)
                yield [label(item) for _ in range(self.times)][0]["rows"]  # noqa: RUF015


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    session = OneProcess()
    monkeypatch.setattr(Cluster, "joined", lambda self: contextlib.nullcontext(session))
    return session


@pytest.fixture
def batch(cluster, capsys):
    def command(*flags, given="in", out="out", status=0):
        """Returns what it said."""
        cluster.spans.clear()
        capsys.readouterr()
        found = run("batch", given, "--out", out, *flags, "--ray")
        said = capsys.readouterr().err
        assert found == status, said
        return said

    return command
