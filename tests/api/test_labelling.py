"""`Gateway.label`"""

import contextlib
import csv
import itertools
import json
import sqlite3
from functools import partial

import pandas
import pytest

from gateway import Gateway, InvalidRequestError, Noul
from gateway.progress import Progress
from tests.support.labelled import run
from tests.support.requests import THREE

LATE = {"late": Noul("Is it late?")}


@pytest.fixture
def local(backend):
    with Gateway(upstream=backend.url) as opened:
        yield opened


def late(local, state):
    return local.decide(state, LATE).answers["late"].noul


def test_a_frame_gets_the_columns_that_batch_writes(local, backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pandas.DataFrame(
        {"text": [f"parcel {n}" for n in range(30)], "weight": range(30)}, index=["z", "a", "a"] * 10
    )
    untouched = frame.copy()
    labelled = local.label(frame, THREE, state="text")
    assert frame.equals(untouched) and labelled[["text", "weight"]].equals(frame)

    frame.to_csv("rows.csv", index=False)
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    assert (
        run(
            "batch",
            "rows.csv",
            "--questions",
            "q.json",
            "--state",
            "text",
            "--out",
            "out.csv",
            "--upstream",
            backend.url,
        )
        == 0
    )
    written = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    own = {"row", "line", "input.text", "input.weight", "unread", "version"}
    assert list(labelled.columns[2:]) == [name for name in written[0] if name not in own]
    assert list(labelled["answer.team"]) == [row["answer.team"] for row in written]
    assert list(labelled["answer.urgent"]) == [float(row["answer.urgent"]) for row in written]
    assert list(labelled["probabilities.mood"]) == [json.loads(row["probabilities.mood"]) for row in written]
    assert labelled["answer.urgent"].dtype == float


def test_a_bad_row_spoils_no_other(local, capsys):
    frame = pandas.DataFrame({"text": ["fine", None, " cat" * 5000, "good"], "blob": [object()] * 4})
    labelled = local.label(frame, LATE, state="TEXT")
    assert list(labelled["error_kind"].fillna("")) == ["", "input", "refused", ""]
    assert list(labelled["answer.late"].dropna()) == [late(local, "fine"), late(local, "good")]
    assert "Row 3 failed: max_tokens_exceeded" in capsys.readouterr().err
    assert "no JSON form" in local.label(frame, LATE, progress=False)["error"][0]
    assert capsys.readouterr().err == ""


def test_cells_reach_the_model_as_what_they_are(local):
    frame = pandas.DataFrame(
        {
            "n": [1, 2],
            "x": [0.5, float("nan")],
            "at": pandas.to_datetime(["2026-01-02", None]),
            7: pandas.array([3, None], "Int64"),
        }
    )
    states = [
        {"n": 1, "x": 0.5, "at": "2026-01-02T00:00:00", "7": 3},
        {"n": 2, "x": None, "at": None, "7": None},
    ]
    assert list(local.label(frame, LATE)["answer.late"]) == [late(local, state) for state in states]


def test_an_input_column_is_never_overwritten(local):
    rows = [{"model": "Corolla", "input.model": "x", "text": "a"}]
    for labelled in (
        local.label(rows, LATE, state="text"),
        local.label(pandas.DataFrame(rows), LATE, state="text").to_dict("records"),
    ):
        assert (labelled[0]["input.input.model"], labelled[0]["input.model"], labelled[0]["model"]) == (
            "Corolla",
            "x",
            "standin",
        )


def test_any_iterable_of_rows(local):
    expected = late(local, "a")
    assert local.label(iter(["a"]), LATE) == [
        {
            "input": "a",
            "answer.late": expected,
            "review.late": None,
            "model": "standin",
            "error": None,
            "error_kind": None,
        }
    ]
    assert local.label(pandas.Series(["a"], index=[9]), LATE)["answer.late"].to_dict() == {9: expected}
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        assert local.label(database.execute("SELECT 'a', 1"), LATE)[0]["answer.late"] == late(local, ["a", 1])
    assert local.label([], LATE) == []
    assert "answer.late" in local.label(pandas.DataFrame({"text": []}), LATE, state="text")


@pytest.mark.parametrize(
    ("rows", "questions", "state", "message"),
    [
        ([{"text": "a"}], LATE, "txet", "no column 'txet'. The columns are: 'text'"),
        (["a"], {"q": {"type": "choice"}}, None, "questions.q.choice.criteria"),
        ("text", LATE, None, "iterable of dicts or texts"),
        (pandas.DataFrame([[1, 2]], columns=["a", "a"]), LATE, None, "two columns"),
    ],
)
def test_a_mistake_that_no_row_can_pass_is_raised(local, rows, questions, state, message):
    with pytest.raises(InvalidRequestError, match=message):
        local.label(rows, questions, state=state)


def test_progress_is_shown(local, monkeypatch, capsys):
    # Each look at the clock finds it a minute later.
    monkeypatch.setattr(
        "gateway.api.labelling.Progress", partial(Progress, clock=itertools.count(0, 60).__next__)
    )
    local.label(["a", "b"], LATE)
    assert "Labelling: 1/2 rows" in capsys.readouterr().err


def test_evidence_has_a_column_only_when_it_is_asked_for(backend):
    state, questions = "It came late. It was soaked.", {"late": {"type": "noul", "instructions": "Late?"}}
    with Gateway(upstream=backend.url) as local:
        (explained,) = local.label([state], questions, explain=True, progress=False)
        (plain,) = local.label([state], questions, progress=False)
    assert {part["excerpt"] for part in explained["evidence.late"]["parts"]} <= {
        "It came late.",
        "It was soaked.",
    }
    assert explained["evidence.late"]["parts"]
    assert explained.keys() - plain.keys() == {"evidence.late"}
