"""Heads, labels and output folders as a release stored them. Never edit a sample: `record_stored.py` adds them."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.e2e.released.record_stored import answers_of, batch_to_folder, labelling
from tests.support.labelled import run
from tests.support.profiles import report_in

SAMPLES = sorted(Path(__file__).parent.glob("*/stored"))


@pytest.fixture(params=SAMPLES, ids=lambda folder: folder.parent.name)
def then(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("then.json").read_text())


def about(value):
    """Another processor rounds otherwise."""
    if isinstance(value, dict):
        return {key: about(one) for key, one in value.items()}
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value


def test_each_head_gives_the_answers_that_it_gave(then):
    for name, rows in then["answers"].items():
        for now, row in zip(answers_of(name), rows, strict=True):
            assert {column: now[column] for column in row} == about(row), name


def test_an_output_folder_resumes(then):
    whole = pq.read_table("out")
    last = sorted(Path("out").glob("part-*"))[-1]
    last.unlink()
    Path("out/_SUCCESS").unlink()
    assert batch_to_folder("out") == [257]
    assert pq.read_schema(last) == whole.schema
    assert pq.read_table("out").to_pylist() == list(map(about, whole.to_pylist()))


@pytest.mark.live
def test_labelling_goes_on_with_the_same_reserved_rows(then):
    with contextlib.closing(sqlite3.connect("labels.db")) as records:
        records.executescript(Path("labels.sql").read_text(encoding="utf-8"))
    before, now = then["labelling"], labelling(40)
    assert (now["labels"], now["random_labels"]) == (before["labels"], before["random_labels"])
    # How many of them come depends on the refits.
    assert now["reserved"][:5] == before["reserved"][:5]
    assert run("fit", "--records", "labels.db") == 0
    evidence = report_in(Path("labels.profile")).questions[0].evidence
    assert evidence.certifying_rows + evidence.fitting_rows == before["labels"] + 40
