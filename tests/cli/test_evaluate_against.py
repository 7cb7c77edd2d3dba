"""`eval --against` and `--fail-under` as they are typed."""

import json
from pathlib import Path

import pytest

from tests.jobs.evaluation.reports import Page
from tests.support.labelled import TEAM, hinted_backend, run, ticket_rows, write_rows
from tests.support.requests import answers
from tests.support.serving import served

ROWS = ticket_rows(12)


@pytest.fixture(scope="module")
def hinted():
    with hinted_backend() as backend:
        yield backend


@pytest.fixture
def evaluate(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*flags, rows=ROWS, status=0):
        """The summary or, after an error, its message."""
        path = rows if isinstance(rows, str) else write_rows(tmp_path / "rows.jsonl", rows)
        assert run("eval", path, "--json", "--cache-dir", "cache", *flags) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return command


@pytest.fixture
def config(tmp_path, hinted, backend):
    models = {"new": {"upstream": hinted.url}, "old": {"upstream": backend.url}}
    (tmp_path / "config.yaml").write_text(json.dumps({"models": models}))
    return tmp_path / "config.yaml"


def test_the_other_may_be_a_url_or_a_name_here_or_on_a_server(evaluate, config, hinted, gateway):
    with served(config=str(config)) as both:
        new, old = (
            [answers(both, {"team": TEAM}, row["state"], model=name)["team"]["choice"] for row in ROWS]
            for name in ("new", "old")
        )
        changed = {
            line: pair for line, pair in enumerate(zip(new, old, strict=True), 1) if len(set(pair)) > 1
        }
        right = [
            sum(one == row["labels"]["team"] for one, row in zip(side, ROWS, strict=True))
            for side in (new, old)
        ]
        assert changed and right[0] > right[1]
        for flags in (
            ["--upstream", hinted.url, "--against", gateway.url],
            ["--config", config, "--against", "old"],
            ["--url", both.url, "--against", "old"],
            ["--url", both.url, "--model", "new", "--against", gateway.url],
        ):
            found = evaluate(*flags)["questions"][0]["comparison"]
            listed = {
                one["line"]: (one["this"]["answer"], one["other"]["answer"]) for one in found["changed"]
            }
            assert listed == changed
            assert found["accuracy"]["difference"] == (right[0] - right[1]) / 12
        assert "serves new, old" in evaluate("--url", both.url, "--against", "odl", status=2)
        assert "same model" in evaluate("--url", both.url, "--against", "new")["notes"][0]


def test_a_profile_takes_the_place_of_the_models_own(evaluate, hinted, gateway, capsys):
    fitted = write_rows(Path("fitted.jsonl"), ticket_rows(60, seed=1))
    flags = ["--upstream", hinted.url, "--read", "name", "--prior", "0", "--max-error", "0.3", "--no-cache"]
    assert run("calibrate", fitted, "--out", "profile", *flags) == 0
    capsys.readouterr()
    (alone,) = evaluate("--upstream", hinted.url, "--profile", "profile")["questions"]
    (question,) = evaluate("--upstream", hinted.url, "--against", "profile")["questions"]
    found = question["comparison"]
    assert question["automated"] is None and found["accuracy"]["other"] == alone["accuracy"]
    assert found["automated"]["other"] == alone["automated"]["share"] > found["automated"]["this"] == 0
    assert "needs its language model" in evaluate("--url", gateway.url, "--against", "profile", status=2)


def test_rows_without_labels_give_agreement_and_the_changes(evaluate, config, capsys):
    Path("rows.csv").write_text("text\n" + "".join(row["state"] + "\n" for row in ROWS))
    Path("questions.json").write_text(json.dumps({"team": TEAM}))
    flags = ["--config", config, "--against", "old", "--questions", "questions.json"]
    labelled = evaluate(*flags)["questions"][0]["comparison"]
    (question,) = evaluate(*flags, rows="rows.csv")["questions"]
    found = question["comparison"]
    assert (question["rows"], question["unlabelled"], found["accuracy"]) == (0, 12, None)
    assert found["agreement"] == labelled["agreement"] < 1

    assert run("eval", "rows.csv", "--report", "r.html", "--cache-dir", "cache", *flags) == 0
    printed, page, first = capsys.readouterr().out, Page(Path("r.html").read_text()).text, found["changed"][0]
    assert "nothing says which of them is right" in printed and "nothing says which" in page
    assert f"line {first['line']}: {first['this']['answer']}, where the other says" in printed
    assert ROWS[first["line"] - 2]["state"] in page and "The model sees 'text'" in page

    assert "agreement=SHARE" in evaluate(*flags, "--fail-under", "0.5", rows="rows.csv", status=2)
    assert not evaluate(*flags, "--fail-under", "agreement=1", rows="rows.csv", status=3)["gate"]["passed"]


def test_each_server_gets_only_its_own_key(evaluate, backend, hinted, monkeypatch):
    with served(upstream=backend.url, api_key="secret") as locked:
        flags = ["--upstream", hinted.url, "--against", locked.url]
        monkeypatch.setenv("API_KEY", "secret")
        assert "another key in AGAINST_API_KEY" in evaluate(*flags, status=2)
        monkeypatch.setenv("AGAINST_API_KEY", "secret")
        assert evaluate(*flags)["against"]["failures"] == []


def test_the_gate_has_its_own_status_and_failed_rows_count_against_it(evaluate, hinted):
    easy = [row for row in ROWS if int(row["state"][-1]) > 5][:3]
    rows, where = [*easy, easy[0] | {"state": "long " * 9000}], ["--upstream", hinted.url]
    assert evaluate(*where, "--fail-under", "1", rows=easy)["gate"]["passed"]
    assert evaluate(*where, "--fail-under", "75%", rows=rows, status=1)["gate"]["passed"]
    summary = evaluate(*where, "--fail-under", "0.8", "--report", "r.html", rows=rows, status=3)
    assert (summary["questions"][0]["accuracy"], summary["gate"]["checks"][0]["value"]) == (1, 0.75)
    assert "Failed: accuracy of team is 0.7500" in Page(Path("r.html").read_text()).text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--against", "missing.profile"], "is no file, URL or model"),
        (["--against", "rows.jsonl"], "rows.jsonl"),
        (["--against", ""], "is no file, URL or model"),
        (["--fail-under", "agreement=0.9"], "needs --against"),
        (["--fail-under", "0.9", "--fail-under", "accuracy=0.1"], "twice"),
    ],
)
def test_a_mistake_in_the_flags_costs_no_read(evaluate, backend, flags, message):
    assert message in evaluate("--upstream", backend.url, *flags, status=2)
    assert not backend.calls
