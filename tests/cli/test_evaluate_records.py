"""--records, on what a real server recorded and people then labelled."""

import json
from pathlib import Path

import pytest

from tests.jobs.evaluation.reports import Page
from tests.support.labelled import TEAM, hinted_backend, run, ticket_rows, write_rows
from tests.support.profiles import report_in
from tests.support.recording import recording, team_profile
from tests.support.requests import score
from tests.support.serving import served
from tests.support.topics import topic_rows

ROWS = ticket_rows(12)
QUESTIONS = {"team": TEAM, "mood": score("calm", "cross", "livid")}


@pytest.fixture(scope="module")
def hinted():
    with hinted_backend() as backend:
        yield backend


def label(client, row, **fields):
    body = {"model": "jev-latest", "state": row["state"], "questions": row["questions"], **fields}
    decision = client.post("/v1/systemone", json=body).json()["x_decision_id"]
    if row["labels"]:
        client.post(
            "/v1/feedback", json={"decision_id": decision, "labels": row["labels"]}
        ).raise_for_status()


@pytest.fixture(scope="module")
def records(hinted, tmp_path_factory):
    """Four rows were drawn at random and four complained of. The other four have no label."""
    folder, profile = tmp_path_factory.mktemp("records"), team_profile(hinted)
    for rate, rows in ((1, ROWS[:4]), (0, ROWS[4:])):
        with recording(hinted, profile, folder, audit_rate=rate, auditing_keys="*") as client:
            for row in rows:
                labels = row["labels"] | {"mood": 2} if row in ROWS[:8] else None
                label(client, row | {"questions": QUESTIONS, "labels": labels})
    return folder / "records.db"


@pytest.fixture
def evaluate(hinted, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*flags, status=0):
        """The summary or, after an error, its message."""
        capsys.readouterr()
        assert run("eval", "--json", "--upstream", hinted.url, "--cache-dir", "cache", *flags) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return command


def figures(summary):
    return [(one["id"], one["rows"], one["random"]["rows"], one["log_loss"]) for one in summary["questions"]]


def test_records_give_the_figures_of_their_labels_and_say_which_were_not_random(evaluate, records):
    team, _ = evaluate("--records", records, "--report", "r.html")["questions"]
    (in_a_file,) = evaluate(write_rows(Path("rows.jsonl"), ROWS[:8]))["questions"]
    assert (team["rows"], team["random"]["rows"], team["log_loss"]) == (8, 4, in_a_file["log_loss"])
    page = Page(Path("r.html").read_text()).text
    assert "Not drawn at random: 4 of the 8" in page and "record dec_" in page
    newest, _ = evaluate("--records", records, "--limit", 3, "--since", "1h")["questions"]
    assert (newest["rows"], newest["random"]["rows"]) == (3, 0)


def test_an_exported_file_keeps_the_mark_and_counts_once_beside_its_records(evaluate, records):
    direct = figures(evaluate("--records", records))
    assert [(rows, random) for _, rows, random, _ in direct] == [(8, 4), (8, 0)]
    assert run("records", "export", "--records", records, "--out", "export.jsonl") == 0
    assert figures(evaluate("export.jsonl")) == direct
    assert figures(evaluate("export.jsonl", "--records", records)) == direct


def test_a_files_rows_join_the_records_as_random_ones(evaluate, records):
    rows = [{"state": "s", "questions": QUESTIONS, "labels": {"team": "sales", "mood": 3}}] * 2
    team, mood = evaluate(write_rows(Path("rows.jsonl"), rows), "--records", records, "--first-level", 1)[
        "questions"
    ]
    assert (team["rows"], team["random"]["rows"]) == (10, 6)
    assert [(one["name"], one["rows"]) for one in mood["options"] if one["rows"]] == [("3: livid", 10)]


def test_a_comparison_takes_the_records_that_have_no_label_too(evaluate, records, gateway):
    team, _ = evaluate("--records", records, "--against", gateway.url)["questions"]
    found = team["comparison"]
    assert (found["rows"], found["accuracy"]["rows"], found["not_random"], team["unlabelled"]) == (
        12,
        8,
        4,
        4,
    )
    assert found["changed"] and all(one["record"].startswith("dec_") for one in found["changed"])


def test_mistakes_are_named_and_the_records_are_never_written(evaluate, records):
    for flags, message in (
        ([], "Name a FILE"),
        (["--records", ""], "--records is empty"),
        (["--records", "missing.db"], "missing.db"),
        (["--records", records, "--since", "2999-01-01"], "no labelled record to use in that period"),
        (["--records", records, "--label", "team"], "--label describes a FILE"),
        (["--records", records, "--report", records], "an input of this run"),
        (["rows.jsonl", "--since", "1d"], "needs --records"),
    ):
        assert message in evaluate(*flags, status=2)
    assert not Path("missing.db").exists()


def test_fit_learns_from_every_label_and_certifies_on_the_random_ones_alone(tmp_path, hinted, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with served(upstream=hinted.url, records="records.db", audit_rate=0) as client:
        for number, row in enumerate(topic_rows(41)):
            label(client, row, **({"orders": 2} if number == 0 else {}))

    def fit(*sources):
        flags = [
            "--backend",
            "none",
            "--max-error",
            "0.3",
            "--out",
            "profile",
            "--report",
            "r.html",
            "--no-cache",
        ]
        assert run("fit", *sources, "--records", "records.db", *flags) == 0
        return report_in("profile").questions[0], Page(Path("r.html").read_text()).text

    entry, page = fit()
    assert (entry.evidence.rows, entry.threshold) == (40, None)
    assert "Not drawn at random" in page and "a profile doesn't cover" in page
    entry, page = fit(write_rows(Path("rows.jsonl"), topic_rows(24, seed=1)))
    assert entry.evidence.rows == 64 and entry.threshold is not None
    assert entry.evidence.certifying_rows <= 24 and "Not drawn at random" not in page
