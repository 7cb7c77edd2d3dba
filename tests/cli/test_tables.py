"""The commands that read labelled rows give the same results for a table in any format."""

import json

import pandas as pd
import pytest

from gateway import Gateway, GatewayError
from tests.support.labelled import run
from tests.support.topics import TEAMS, topic_rows

QUESTIONS = {"desk": {"type": "choice", "criteria": dict.fromkeys(TEAMS)}}
FILES = [["rows.csv"], ["rows.parquet"], ["rows.xlsx", "--sheet", "March"]]


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame([{"text": row["state"], "desk": row["labels"]["team"]} for row in topic_rows(60)])
    frame.to_csv("rows.csv", index=False)
    frame.to_parquet("rows.parquet")
    with pd.ExcelWriter("rows.xlsx") as workbook:
        frame[:3].to_excel(workbook, sheet_name="February", index=False)
        frame.to_excel(workbook, sheet_name="March", index=False)
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    return frame


def test_eval_and_calibrate(frame, knowing, tmp_path, capsys):
    flags = ["--questions", "q.json", "--upstream", knowing.url, "--cache-dir", "cache"]
    figures, fits = [], []
    for file in FILES:
        assert run("eval", *file, "--json", *flags) == 0
        (found,) = json.loads(capsys.readouterr().out)["questions"]
        figures.append([found[name] for name in ("rows", "accuracy", "log_loss")])
        assert run("calibrate", *file, "--out", "profile", *flags) == 0
        fits.append(json.loads((tmp_path / "profile").read_text())["questions"])
        capsys.readouterr()
    assert figures[0][:2] == [60, 55 / 60]
    assert figures == figures[:1] * 3
    assert fits == fits[:1] * 3
    assert run("eval", "rows.xlsx", *flags) == 2
    assert "--sheet: 'February', 'March'" in capsys.readouterr().err


def test_fit(frame, tmp_path):
    fits = []
    for file in FILES:
        assert (
            run(
                "fit",
                *file,
                "--label",
                "desk",
                "--out",
                "profile",
                "--backend",
                "none",
                "--cache-dir",
                "cache",
            )
            == 0
        )
        fits.append(json.loads((tmp_path / "profile").read_text())["questions"])
    assert fits == fits[:1] * 3


def test_fit_in_python_takes_a_sheet(frame):
    with Gateway(backend="none") as gateway:
        with pytest.raises(GatewayError, match="no sheet 'May'"):
            gateway.fit("rows.xlsx", sheet="May", label="desk", out="profile")
        with pytest.raises(GatewayError, match="for the path of a workbook"):
            gateway.fit(frame, sheet="March", label="desk", out="profile")
