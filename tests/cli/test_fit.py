"""`fit` and `inspect` as they are typed, on the real encoder."""

import csv
import json
import random
import sys
from pathlib import Path

import pytest

from gateway import Gateway
from gateway.learn.options import METHODS
from tests.support.labelled import row_reads, run, write_rows
from tests.support.profiles import report_in, watch_certifying
from tests.support.requests import answers, choice, noul, score
from tests.support.serving import served
from tests.support.topics import TEAMS, WORDS, topic_rows

ROWS = topic_rows(160)
MIXED = topic_rows(200, worded=0.6)
LOOSE = ("--max-error", "15%", "--confidence", "0.9")
USE = {"team": {"use": "team"}}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def fit(cache, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(rows, *flags, backend=None, status=0):
        """The profile's report, and all that was printed."""
        path = rows if isinstance(rows, str) else write_rows(tmp_path / "rows.jsonl", rows)
        where = (
            ["--upstream", backend.url, "--read", "name", "--prior", "0"]
            if backend
            else ["--backend", "none"]
        )
        assert run("fit", path, "--out", "profile", "--cache-dir", cache, *where, *flags) == status
        profile = report_in("profile") if status == 0 else None
        return profile, "".join(capsys.readouterr())

    return command


def write_table(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(
            [("text", "desk"), *((row["state"], row["labels"]["team"]) for row in rows)]
        )
    return path


def test_a_label_column_becomes_a_choice_that_batch_and_eval_ask_by_default(fit, capsys):
    profile, printed = fit(write_table("rows.csv", ROWS), "--state", "text", "--label", "desk", *LOOSE)
    (entry,) = profile.questions
    assert profile.identity is None
    assert (entry.id, [option.name for option in entry.options]) == ("desk", list(TEAMS))
    assert "can be automated: a top probability" in printed
    assert "ticket" not in Path("profile").read_text()

    new = topic_rows(40, seed=1)
    write_table("new.csv", new)

    def check(*where):
        assert run("eval", "new.csv", "--json", *where) == 0
        (found,) = json.loads(capsys.readouterr().out)["questions"]
        assert found["accuracy"] > 0.9 and found["automated"]["share"] > 0.7
        out = f"out-{len(where)}.jsonl"
        assert run("batch", "new.csv", "--out", out, *where) == 0
        with open(out) as file:
            given = [json.loads(line)["answers"]["desk"] for line in file]
        assert {answer["x_source"] for answer in given} == {"head"}
        capsys.readouterr()
        return [answer["choice"] for answer in given]

    with served(backend="none", profile=("profile",)) as client:
        assert check("--backend", "none", "--profile", "profile") == check("--url", client.url)


@pytest.mark.parametrize("method", METHODS)
def test_serving_gives_the_very_answers_that_were_certified(fit, knowing, monkeypatch, method):
    tests = watch_certifying(monkeypatch)
    profile, printed = fit(MIXED, *LOOSE, "--method", method, backend=knowing)
    (entry,) = profile.questions
    assert entry.certified
    assert (
        ("holds the text" in printed) == ("ticket 1" in Path("profile").read_text()) == (method == "examples")
    )

    labels = {row["state"]: row["labels"]["team"] for row in MIXED}
    with served(upstream=knowing.url, profile=("profile",)) as client:
        knowing.calls.clear()
        given = {state: answers(client, USE, state)["team"] for state in tests[0][1]}
    wrong = [answer["choice"] != labels[state] for state, answer in given.items() if not answer["x_review"]]
    assert (len(wrong), sum(wrong)) == (entry.evidence.trial.accepted, entry.evidence.trial.errors)

    sources = {"head-first": {"head", entry.policy.stages[-1].source}, "examples": {"model"}}.get(
        method, {method}
    )
    assert {answer["x_source"] for answer in given.values()} == sources
    prompts = row_reads(knowing)
    read = {state for state in given if any(state in prompt for prompt in prompts)}
    assert read == {state for state, answer in given.items() if answer["x_source"] != "head"}
    assert all((prompt.count("ticket ") > 1) == (method == "examples") for prompt in prompts)


def test_the_head_is_chosen_where_it_is_enough_and_the_model_where_it_knows_more(fit, knowing):
    assert fit(ROWS, backend=knowing)[0].questions[0].method == "head"
    (entry,) = fit(topic_rows(160, worded=0), backend=knowing)[0].questions
    assert entry.method == "model" and len(entry.policy.stages) == 1
    assert set(entry.evidence.methods) == set(METHODS) - {"examples"}


def test_the_model_reads_a_bounded_sample_and_the_cost_is_said_first(fit, knowing):
    knowing.calls.clear()
    rows = topic_rows(150, seed=2)
    _, printed = fit(rows, "--model-rows", "30", "--method", "head", "model", backend=knowing)
    prompts = row_reads(knowing)
    assert sum(any(row["state"] in prompt for prompt in prompts) for row in rows) == 30
    assert "at most 30 of the 150 rows" in printed
    assert len(prompts) <= int(printed.split(" reads.")[0].split()[-1])


def test_a_sample_too_small_to_certify_names_its_flag(fit, knowing):
    printed = fit(MIXED, "--max-error", "0.05", "--model-rows", "30", "--method", "model", backend=knowing)[1]
    assert "Nothing can be automated" in printed and "Raise --model-rows" in printed


def test_without_a_budget_every_row_is_learned_and_nothing_is_certified(fit):
    profile, printed = fit(ROWS)
    (entry,) = profile.questions
    assert not entry.certified and entry.evidence.fitting_rows == len(ROWS)
    assert "Pass --max-error" in printed


def test_the_rows_order_changes_nothing(fit):
    first, second = (fit(rows, *LOOSE)[0] for rows in (ROWS, random.Random(0).sample(ROWS, len(ROWS))))
    assert first.rows_sha256 == second.rows_sha256 != fit(ROWS[1:])[0].rows_sha256
    assert first.questions == second.questions
    assert first.created.endswith("Z")


def test_every_type_gets_a_head(fit):
    questions = {"money": noul("Is it about money?"), "rank": score("low", "middle", "high")}
    rows = [
        row | {"questions": questions, "labels": {"money": team == "billing", "rank": TEAMS.index(team)}}
        for row in ROWS
        for team in row["labels"].values()
    ]
    fit(rows)
    with served(backend="none", profile=("profile",)) as client:
        billing, support = (answers(client, questions, WORDS[team]) for team in ("billing", "support"))
        assert answers(client, {name: {"use": name} for name in questions}, WORDS["billing"]) == billing
    assert billing["money"]["noul"] > 0.8 > 0.2 > support["money"]["noul"]
    assert billing["rank"]["score"] < 0.5 < 1.5 < support["rank"]["score"]


def test_an_option_without_rows_is_warned_of_and_can_be_chosen(fit):
    team = choice(*TEAMS, instructions="Which team?")
    team["criteria"]["shipping"] = "Parcels, couriers and late deliveries"
    _, printed = fit([row | {"questions": {"team": team}} for row in ROWS])
    assert "shipping" in printed
    with served(backend="none", profile=("profile",)) as client:
        assert answers(client, USE, "The courier lost my parcel")["team"]["choice"] == "shipping"


def test_what_cannot_be_fitted_is_refused(fit, monkeypatch):
    assert "the only method is head" in fit(ROWS, "--method", "both", status=2)[1]
    assert "--encoder" in fit(ROWS, "--encoder", "/no/such/folder", status=2)[1]
    stray = write_table("rows.csv", [*ROWS, ROWS[0] | {"labels": {"team": "sales."}}])
    assert "'sales.'" in fit(stray, "--state", "text", "--label", "desk", status=2)[1]
    copies = [row | {"state": f"My card was charged twice, order {n}"} for n, row in enumerate(ROWS)]
    assert "near copies" in fit(copies, status=2)[1]
    assert "line 161" in fit([*ROWS, ROWS[0] | {"state": "a " * 140_000}], status=2)[1]
    monkeypatch.delitem(sys.modules, "gateway.learn.languages")
    monkeypatch.setitem(sys.modules, "py3langid.langid", None)
    assert "[learn]" in fit(ROWS, status=2)[1]


def test_the_method_model_needs_no_encoder(fit, knowing):
    profile, _ = fit(ROWS, "--method", "model", "--encoder", "/no/such/folder", backend=knowing)
    assert profile.encoder is None and profile.questions[0].method == "model"


def test_inspect_repeats_what_fit_said(fit, capsys):
    profile, printed = fit(ROWS, *LOOSE, "--keep-text")
    assert run("inspect", "profile") == 0
    facts, found = capsys.readouterr().out.split("\n\n")
    assert found in printed and "holds the text" in found
    assert profile.created in facts and profile.encoder.source in facts
    assert run("inspect", "profile", "--json") == 0
    described = capsys.readouterr().out
    assert json.loads(described)["questions"][0]["keeps_text"] and "ticket" not in described
    assert run("inspect", "rows.jsonl") == 2


def test_python_fits_the_same_profile_as_the_command(fit, tmp_path):
    command = fit(write_table("rows.csv", ROWS), "--state", "text", "--label", "desk", *LOOSE)[0]
    records = [{"text": row["state"], "desk": row["labels"]["team"]} for row in ROWS]
    with Gateway(backend="none") as gateway:
        summary = gateway.fit(
            records, state="text", label="desk", max_error=0.15, confidence=0.9, out="own", progress=False
        )
    assert report_in(tmp_path / "own").questions == summary.questions == command.questions
