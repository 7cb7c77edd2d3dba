"""The `label` command, through its routes."""

import contextlib
import json
import shlex
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.jobs.evaluation.examples import NO_LABEL, Columns
from gateway.jobs.evaluation.recorded import labelled_of
from gateway.records.database import Database
from gateway.records.reader import read_records
from gateway.records.retention import Retention, erase_expired, set_retention
from gateway.records.times import DAY
from tests.support.encoders import two_layers
from tests.support.labelled import run
from tests.support.labelling import Reviewer, label_process, write_table
from tests.support.profiles import report_in
from tests.support.requests import choice, decide, noul
from tests.support.serving import served, wait_until
from tests.support.topics import TEAM, TEAMS, knowing_backend, topic_rows

ROWS = topic_rows(600)
TRUTH = {row["state"]: row["labels"]["team"] for row in ROWS}


@pytest.fixture(autouse=True)
def folder(tmp_path):
    write_table(tmp_path / "rows.csv", [{"id": at, "text": text} for at, text in enumerate(TRUTH)])
    return tmp_path


def flags(folder, *asked, backend=("--backend", "none")):
    asked = asked or ("--options", *TEAMS)
    common = [
        "--state",
        "text",
        "--encoder",
        two_layers(),
        "--max-error",
        "0.2",
        "--records",
        folder / "labels.db",
    ]
    return [folder / "rows.csv", *asked, *backend, *common]


def rightly(item):
    return {item["questions"][0]["id"]: TRUTH[item["state"]]}


def examples_in(folder):
    """As a fit gets them, by state."""
    found = labelled_of(read_records(str(folder / "labels.db")), Columns())
    return {one.request["state"]: one.labels for one in found.examples}


@pytest.mark.live
def test_from_nothing_to_a_profile_through_a_kill(folder, capsys, monkeypatch):
    with label_process(*flags(folder)) as client:
        assert f"{client.url}/review" in client.output()
        first = Reviewer(client, rightly)
        assert first.item["questions"][0]["suggestion"] in TEAMS
        first.label(40)
        assert client.post("/v1/review/finish", json={"now": True}).status_code == 422
        client.process.kill()

    with label_process(*flags(folder)) as client:
        people = [Reviewer(client, rightly) for _ in range(3)]
        assert people[0].progress()["labels"] == 40
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda one: one.label(60, 0.01), people))
        seen = [item for one in (first, *people) for item in one.seen]
        assert len({item["state"] for item in seen}) == 220
        blind = [item for item in seen if item["blind"]]
        assert 40 <= len(blind) <= 132 and {item["questions"][0]["suggestion"] for item in blind} == {None}
        record = client.get(f"/v1/records/{blind[0]['decision_id']}").json()
        assert set(record["answers"]["label"]["probabilities"].values()) == {1 / 3}
        (question,) = wait_until(lambda: (found := people[0].progress()["questions"])[0]["points"] and found)
        assert question["points"][-1]["accuracy"] > 0.8 and people[0].progress()["random_labels"] == len(
            blind
        )
        result = people[0].finish()

    evidence = report_in(folder / "labels.profile").questions[0].evidence
    assert (result["state"], evidence.certifying_rows, evidence.fitting_rows) == (
        "certified",
        len(blind),
        220 - len(blind),
    )
    monkeypatch.chdir(folder)
    assert run(*shlex.split(result["commands"][0])[1:]) == 0
    assert len((folder / "rows-labelled.csv").read_text().splitlines()) == 601

    # A copy knows nothing of skipped rows or earlier tests.
    capsys.readouterr()
    assert run("records", "export", "--records", "labels.db", "--out", "copy.jsonl") == 0
    assert "can't certify" in capsys.readouterr().err
    on_copy = ["--backend", "none", "--encoder", two_layers(), "--max-error", 0.2, "--out", "copy.profile"]
    assert run("fit", "copy.jsonl", *on_copy) == 0
    copied = report_in(folder / "copy.profile").questions[0]
    assert (copied.certified, copied.evidence.fitting_rows) == (False, 220)

    # The same fit is the same test, and another is held to more.
    for more, is_second in (([], False), (["--max-error", "0.25"], True)):
        assert run("fit", "--records", folder / "labels.db", *more) == 0
        said = capsys.readouterr().out
        assert (
            result["commands"][1] in said and ("This was test 2 on the same random rows" in said) == is_second
        )


@pytest.mark.live
def test_a_fit_keeps_the_confidence_that_label_was_given_unless_it_names_another(folder):
    with label_process(*flags(folder), "--confidence", "0.99") as client:
        Reviewer(client, rightly).label(40)
    for more, confidence in (([], 0.99), (["--confidence", "0.95"], 0.95)):
        assert run("fit", "--records", folder / "labels.db", *more) == 0
        assert report_in(folder / "labels.profile").confidence == confidence


@pytest.mark.live
def test_random_rows_with_no_label_are_kept_as_long_as_the_labels(folder, monkeypatch):
    with label_process(*flags(folder)) as client:
        reviewer = Reviewer(client, rightly)
        wait_until(lambda: reviewer.label(1) or reviewer.item["blind"])
        skipped = reviewer.item["state"]
        reviewer.act("skip")
        wait_until(lambda: reviewer.item["blind"] or reviewer.label(1))
    location, before, later = str(folder / "labels.db"), examples_in(folder), time.time() + 100 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    with contextlib.closing(Database(location)) as database:
        assert erase_expired(database, 60)
        assert examples_in(folder) == before and skipped in before
        kept = {row.request["state"] for row in read_records(location, labelled_only=False).rows}
        assert reviewer.item["state"] in kept
        set_retention(database, Retention(None, 99))
        assert erase_expired(database, 60) and not read_records(location, labelled_only=False).rows


@pytest.mark.live
def test_labels_in_the_file_teach_and_a_change_keeps_those_that_apply(folder):
    given = dict(list(TRUTH.items())[:100])
    write_table(folder / "rows.csv", [{"text": text, "label": given.get(text, "")} for text in TRUTH])
    with label_process(*flags(folder)) as client:
        reviewer = Reviewer(client, rightly)
        reviewer.label(30)
        while not reviewer.item["blind"]:
            reviewer.label(1)
        skipped = reviewer.item["state"]
        reviewer.act("skip")
        assert reviewer.progress()["skipped_random"] == 1 and reviewer.item["state"] != skipped
        before, random = examples_in(folder), {item["state"] for item in reviewer.seen if item["blind"]}
        assert {text for text, labels in before.items() if labels["label"].random} == random | {skipped}
        assert before[skipped]["label"].option == NO_LABEL and before.keys() >= given.keys()
        assert not any(item["state"] in given for item in reviewer.seen if not item["blind"])
        wait_until(lambda: reviewer.label(1) or reviewer.seen[-1]["state"] == skipped)
        before = examples_in(folder)

    write_table(folder / "rows.csv", [{"text": text} for text in TRUTH])
    (folder / "q.json").write_text(json.dumps({"team": choice("legal", "support", "billing")}))
    with label_process(*flags(folder, "--questions", folder / "q.json")) as client:
        assert (
            "The questions have changed" in client.output()
            and Reviewer(client, rightly).progress()["random_labels"] == 0
        )
    now = {text: labels["team"] for text, labels in examples_in(folder).items()}
    assert {text: label.names[label.option] for text, label in now.items()} == {
        text: TRUTH[text] for text in before if TRUTH[text] != "sales"
    }
    assert not any(label.random for label in now.values())


@pytest.mark.live
def test_a_mistake_that_teaches_gets_one_second_look_and_one_that_certifies_none(folder):
    wrong = {}

    def with_two_mistakes(item):
        if item["blind"] not in wrong:
            wrong[item["blind"]] = item["state"]
        return {"label": TEAMS[TEAMS.index(TRUTH[item["state"]]) - (item["state"] in wrong.values())]}

    with label_process(*flags(folder)) as client:
        reviewer = Reviewer(client, rightly)
        reviewer.label(20)
        reviewer.truth = with_two_mistakes
        reviewer.label(400, 0.005)
    again = [item for item in reviewer.seen if item["questions"][0]["reason"]]
    assert [(item["state"], item["questions"][0]["suggestion"]) for item in again] == [
        (wrong[False], TRUTH[wrong[False]])
    ]


@pytest.mark.live
def test_every_kind_of_question_and_options_that_are_added_on_the_way(folder):
    questions = {
        "team": choice("billing", "sales"),
        "money": noul("Is it about money?"),
        "level": {"type": "score", "criteria": ["low", "middle", "high"]},
        "topics": {"type": "tags", "criteria": dict.fromkeys(["billing", "sales"])},
    }
    (folder / "q.json").write_text(json.dumps(questions))

    def truth(item):
        team = TRUTH[item["state"]]
        labels = {"team": team, "money": team == "billing", "level": TEAMS.index(team), "topics": [team]}
        return {question["id"]: labels[question["id"]] for question in item["questions"]}

    with label_process(*flags(folder, "--questions", folder / "q.json")) as client:
        reviewer = Reviewer(client, truth)
        reviewer.label(260, 0.02)
        latest = [
            item for item in reviewer.seen[-40:] if not item["blind"] and not item["questions"][0]["reason"]
        ]
        assert (
            sum({one["id"]: one["suggestion"] for one in item["questions"]} == truth(item) for item in latest)
            > len(latest) / 2
        )
        assert all(question["points"] for question in reviewer.progress()["questions"])
        assert reviewer.finish()["state"] == "certified"
    fitted = {
        one.id: [option.name for option in one.options]
        for one in report_in(folder / "labels.profile").questions
    }
    assert fitted == {
        "team": [*TEAMS],
        "money": ["yes", "no"],
        "level": ["low", "middle", "high"],
        "topics": [*TEAMS],
    }


@pytest.mark.live
def test_a_language_model_makes_the_first_suggestions(folder):
    # Its rows have no telling words, so only the model knows.
    truth = {row["state"]: row["labels"]["team"] for row in topic_rows(200, worded=0)}
    write_table(folder / "rows.csv", [{"text": text} for text in truth])
    (folder / "q.json").write_text(json.dumps({"team": TEAM}))
    with (
        knowing_backend() as backend,
        label_process(
            *flags(folder, "--questions", folder / "q.json", backend=("--upstream", backend.url))
        ) as client,
    ):
        reviewer = Reviewer(client, lambda item: {"team": truth[item["state"]]})
        reviewer.label(25, 0.15)
        assert "x_decision_id" not in decide(client, {"team": TEAM})
    right = [
        item["questions"][0]["suggestion"] == truth[item["state"]]
        for item in reviewer.seen
        if not item["blind"]
    ]
    assert sum(right) > 0.65 * len(right)


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        (["--options", "a"], "two or more different names"),
        (["--options", "a", "A"], "two or more different names"),
        (["--options", *TEAMS, "--min-recall", "legal=0.9"], "names 'legal', which is no single option"),
        (["--options", *TEAMS, "--workers", "2"], "--workers doesn't go with label"),
        (["--options", *TEAMS, "--teacher", "strong"], "--teacher must name a model of --config"),
        (["--options", *TEAMS, "--label", "id"], "line 2: question 'label': the label '0' is not an answer"),
    ],
)
def test_what_cannot_work_is_refused_at_once(folder, capsys, asked, told):
    assert run("label", *flags(folder, *asked)) == 2
    assert told in capsys.readouterr().err


def test_a_servers_records_are_left_alone(folder, capsys, backend):
    with served(upstream=backend.url, records=str(folder / "labels.db")) as client:
        decide(client, {"q": noul()})
        assert client.get("/v1/review/progress").status_code == 404
    assert run("label", *flags(folder)) == 2
    assert "holds a server's decisions" in capsys.readouterr().err
    assert sqlite3.connect(folder / "labels.db").execute("SELECT count(*) FROM decisions").fetchone() == (1,)
