"""`fit --report`, on the real encoder."""

import json
import re
from pathlib import Path

import pytest

from tests.jobs.evaluation.reports import Page
from tests.support.configs import write_config
from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.system_one import hosted
from tests.support.topics import label_of, topic_rows

ROWS = topic_rows(120, worded=0.75)
LOOSE = ("--max-error", "20%", "--confidence", "0.9")


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(rows, *flags):
        """The profile's question, and the page's text."""
        path = write_rows(Path("rows.jsonl"), rows)
        assert run("fit", path, "--out", "profile", "--report", "r.html", "--no-cache", *flags) == 0
        return report_in("profile").questions[0], Page(Path("r.html").read_text()).text

    return command


@pytest.fixture
def cascade(tmp_path):
    def knowing(state, question, outcomes):
        return label_of(int(re.search(r"\d+", state)[0])), 0.96

    with hosted(knowing) as strong:
        models = {
            "auto": {"cascade": ["fast", "strong"]},
            "fast": strong.as_model(),
            "strong": strong.as_model(),
        }
        yield write_config(tmp_path / "gateway.yaml", models)


def test_the_page_has_the_certified_threshold_and_the_rows_that_certified_it(fit):
    entry, page = fit([*ROWS, ROWS[0] | {"labels": {}}], "--backend", "none", *LOOSE)
    found = entry.evidence
    assert f"of the 60 rows set aside, with {found.trial.errors} of {found.trial.accepted} wrong" in page
    assert f"top probability of {entry.threshold:.6g}." in page and "at most 20%, with 90% confidence" in page
    assert f"accuracy{found.unseen.accuracy:.3f}" in page and "Rows with no label are left out: 1" in page
    quoted = re.findall(r"(ticket [^A-Z]+)Label (\w+) .*? line (\d+)", page)
    assert len(quoted) == round(60 * (1 - found.unseen.accuracy)) > 0
    for state, label, line in quoted:
        number = [row["state"] for row in ROWS].index(state)
        # In the page's text, what follows the last line number may begin with a digit.
        assert line.startswith(str(number + 1)) and ROWS[number]["labels"] == {"team": label}


def test_without_a_threshold_it_rests_on_cross_validation_and_advises_nothing(fit):
    entry, page = fit(ROWS[:40], "--backend", "none")
    assert f"accuracy{entry.evidence.out_of_fold.accuracy:.3f}" in page
    assert "Automate nothing yet." in page and "Pass --max-error" in page and "suggested" not in page


def test_a_cascade_has_each_stages_threshold_and_can_be_compared_with_its_profile(fit, cascade, capsys):
    entry, page = fit(ROWS, "--config", cascade, *LOOSE)
    used = [stage for stage in entry.evidence.stages if stage.answered]
    assert used and all(f"{stage.threshold:.6g} for {stage.name}" in page for stage in used)
    new = write_rows(Path("new.jsonl"), topic_rows(6, seed=1))
    capsys.readouterr()
    assert run("eval", new, "--config", cascade, "--against", "profile", "--json", "--no-cache") == 0
    assert json.loads(capsys.readouterr().out)["questions"][0]["comparison"]["automated"]["other"] > 0


def test_a_teachers_labels_are_not_called_the_truth(fit, cascade):
    _, page = fit(ROWS, "--config", cascade, "--teacher", "strong", *LOOSE)
    assert "Their disagreement with strong is certified" in page and "its own mistakes don't show" in page
    _, page = fit(ROWS[:30], "--config", cascade, "--teacher", "strong", "--max-error", "1%")
    assert "strong, will answer every row" in page and "is certified" not in page
