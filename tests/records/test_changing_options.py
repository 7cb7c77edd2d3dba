"""Options are added, renamed and merged, while callers go on with `use`. So are tags."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.recording import Reviewer, feedback, ok, quality
from tests.support.requests import answers, choice, decide, noul, refusal
from tests.support.serving import served
from tests.support.tagged import tagged_rows
from tests.support.topics import topic_rows

ASKED = {"desk": {"use": "team"}}
NONE = ["--backend", "none"]
LEGAL = ["lawsuit", "contract", "attorney", "court", "subpoena", "liability", "judge", "clause"]


def table(count, seed=0):
    return [{"text": row["state"], "team": row["labels"]["team"]} for row in topic_rows(count, seed)]


def legal(number):
    return (
        " ".join(LEGAL[(number * step + number // 8) % 8] for step in (1, 3, 5))
        + f" {LEGAL[number % 7]} matter"
    )


def fit(*arguments, out="profile", status=0):
    assert run("fit", *arguments, *NONE, "--max-error", 0.2, "--out", out) == status
    return (
        None
        if status
        else {one.id: [option.name for option in one.options] for one in report_in(out).questions}
    )


def evaluated(capsys, *arguments):
    capsys.readouterr()
    assert run("eval", *arguments, *NONE, "--json") == 0
    (question,) = json.loads(capsys.readouterr().out)["questions"]
    return question


FILE = ("rows.jsonl", "--label", "team")


@pytest.fixture
def serve(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)

    def start(rows, *flags):
        fit(write_rows(Path("rows.jsonl"), rows), *flags)
        return served(backend="none", profile="profile", records=location, audit_rate=1)

    return start


@pytest.fixture
def client(serve):
    with serve(table(120), "--label", "team") as running:
        yield running


def reload(client):
    asyncio.run(client.gateway.reload())
    # The records learn of the new profile by the time that this answers.
    ok(client.get("/v1/quality"))


def send(client, reply, label, **more):
    return client.post(
        "/v1/feedback", json={"decision_id": reply["x_decision_id"], "labels": {"desk": label}, **more}
    )


def test_a_new_option_is_an_error_in_an_audit_is_offered_to_others_and_teaches_the_next_fit(
    client, location, capsys
):
    reply = decide(client, ASKED, table(120)[0]["text"])
    assert reply["answers"]["desk"]["x_audit"] and '"new_options": true' in refusal(
        send(client, reply, "legal")
    )
    for number in range(30):
        decide(client, ASKED, legal(number))
    reviewer = Reviewer(client)
    assert reviewer.item["questions"][0]["new_options"] == []
    reviewer.act("label", decision_id=reviewer.id, labels={"team": " legal"}, new_options=True)
    assert (quality(client)["audits"], quality(client)["audit_errors"]) == (1, 1)
    assert ok(client.get(f"/v1/records/{reply['x_decision_id']}"))["labels"] == {"desk": "legal"}
    assert reviewer.item["questions"][0]["new_options"] == ["legal"]
    while reviewer.item:
        name = "Legal" if reviewer.waiting == 5 else "legal"
        reviewer.act("label", decision_id=reviewer.id, labels={"team": name}, new_options=True)

    wider = {"team": ["billing", "legal", "sales", "support"]}
    assert run("records", "export", "--records", location, "--out", "export.jsonl") == 0
    assert fit("export.jsonl", out="exported") == wider
    assert fit(*FILE, "--records", location) == wider
    assert "options that its question lacked: 'legal' (31)" in capsys.readouterr().err
    assert report_in("profile").questions[0].evidence.rows == 151
    reload(client)
    assert answers(client, ASKED, "attorney court lawsuit matter")["desk"]["choice"] == "legal"

    for source in (["--records", location], ["export.jsonl"]):
        found = evaluated(capsys, *source, "--profile", "profile", "--against", "profile.1.bak")
        assert found["comparison"]["accuracy"]["this"] > 0.9 and found["comparison"]["accuracy"]["other"] == 0
    assert evaluated(capsys, "--records", location, "--profile", "profile.1.bak")["accuracy"] == 0


@pytest.mark.parametrize(
    ("label", "stored"),
    [
        ("BILLING ", "billing"),
        ("<b>x</b>", "<b>x</b>"),
        (" ", None),
        ("a\0", None),
        ("x" * 201, None),
        (["legal"], None),
    ],
)
@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_new_name_is_checked(client, label, stored):
    response = send(client, decide(client, ASKED, "refund"), label, new_options=True)
    assert ok(response)["labels"] == {"desk": stored} if stored else "labels.desk" in refusal(response)


def test_a_merge_moves_the_labels_of_files_and_records_and_is_remembered(client, hinted, location, capsys):
    replies = [(decide(client, ASKED, row["text"]), row["team"]) for row in table(40, seed=1)]
    for reply, team in replies[1:]:
        ok(send(client, reply, team))
    merged = {"team": ["money", "support"]}
    assert (
        fit(*FILE, "--records", location, "--rename", "billing=money", "--rename", "team:Sales=money")
        == merged
    )
    assert "'billing' counts as 'money'" in capsys.readouterr().err
    assert report_in("profile").questions[0].evidence.rows == 159
    reload(client)

    # What callers wrote for the old names still works.
    reply = decide(client, ASKED, "invoice refund payment charge")
    with served(upstream=hinted.url, profile="profile") as beside_a_model:
        conditions = {name: noul(ask_if={"desk": [name]}) for name in ("billing", "support")}
        assert decide(beside_a_model, ASKED | conditions, "invoice refund payment")["x_skipped"] == [
            "support"
        ]
    assert ok(send(client, reply, "sales"))["labels"] == {"desk": "money"}
    old, team = replies[0]
    assert ok(send(client, old, "money"))["labels"] == {"desk": "money" if team == "support" else team}

    assert fit(*FILE) == merged == fit(*FILE, "--records", location, out="elsewhere")
    assert report_in("elsewhere").questions[0].evidence.rows == 161
    new = write_rows(Path("new.jsonl"), table(40, seed=2))
    alone = evaluated(capsys, new, "--profile", "profile")
    assert alone["accuracy"] > 0.9 and [option["name"] for option in alone["options"]] == merged["team"]
    for pair in (("profile", "profile.1.bak"), ("profile.1.bak", "profile")):
        found = evaluated(capsys, new, "--profile", pair[0], "--against", pair[1], "--report", "page.html")
        assert found["comparison"]["agreement"] > 0.9 and found["bound"] == 0.2

    assert fit(*FILE, "--rename", "money=finance") == {"team": ["finance", "support"]}
    assert fit(*FILE, "--rename", "sales=sales") == {"team": ["finance", "sales", "support"]}
    assert fit(*FILE, "--rename", "finance=billing") == {"team": ["billing", "sales", "support"]}


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_old_labels_fit_questions_that_were_written_with_the_new_names(client):
    question = {"type": "choice", "criteria": {"money": "Bills and quotes", "support": None}}
    Path("questions.json").write_text(json.dumps({"team": question}))
    flags = ["--questions", "questions.json", "--rename", "billing=money"]
    fit("rows.jsonl", *flags, status=2)
    assert fit("rows.jsonl", *flags, "--rename", "sales=money") == {"team": ["money", "support"]}
    assert report_in("profile").questions[0].options[0].description == "Bills and quotes"


@pytest.mark.parametrize(
    ("renames", "said"),
    [
        (
            ["bills=money"],
            "'bills', which no Choice or question of tags has. Their options are: 'billing', 'sales'",
        ),
        (["billing=sales", "sales=billing"], "which is itself renamed"),
        (["billing=all", "sales=all", "support=all"], "has one option"),
    ],
)
def test_a_bad_rename_writes_nothing(tmp_path, monkeypatch, capsys, renames, said):
    monkeypatch.chdir(tmp_path)
    write_rows(Path("rows.jsonl"), table(40))
    fit(*FILE, *(f"--rename={one}" for one in renames), status=2)
    assert said in capsys.readouterr().err and not Path("profile").exists()


def test_callers_own_questions_are_no_versions_of_one_another(hinted, tmp_path, capsys):
    with served(upstream=hinted.url, records=tmp_path / "records.db") as client:
        for number, row in enumerate(table(44)):
            ok(feedback(client, decide(client, {"q": choice("a", "bc"[number % 2])}, row["text"]), q="a"))
    found = fit("--records", tmp_path / "records.db", out=tmp_path / "profile")
    assert sorted(found.values()) == [["a", "b"], ["a", "c"]]


def test_tags_are_reviewed_audited_added_to_and_merged(serve, location):
    rows = [{"text": row["text"], "team": row["tags"]} for row in tagged_rows(240)]
    with serve(rows[:200], "--tags", "team") as client:
        replies = [decide(client, ASKED, row["text"]) for row in rows[200:]]
        assert "Send a list of some of" in refusal(send(client, replies[0], "billing"))
        reviewer, wrong = Reviewer(client), 0
        for number, (row, reply) in enumerate(zip(rows[200:], replies, strict=True)):
            assert (reviewer.item["questions"][0]["type"], reviewer.item["blind"]) == ("tags", True)
            label = row["team"] + ["legal"] * (number % 8 == 0)
            reviewer.act("label", decision_id=reviewer.id, labels={"team": label[::-1]}, new_options=True)
            record = ok(client.get(f"/v1/records/{reply['x_decision_id']}"))
            assert (record["labels"]["desk"], record["answers"]["desk"]["answer"]) == (
                label,
                reply["answers"]["desk"]["tags"],
            )
            wrong += "x_audit" in reply["answers"]["desk"] and label != reply["answers"]["desk"]["tags"]
        report = quality(client)
        assert report["volume"] == 40 and report["audit_errors"] == wrong > 0
        assert (
            report["mix"]["sales"]
            == sum("sales" in reply["answers"]["desk"]["tags"] for reply in replies) / 40
        )
    found = fit("rows.jsonl", "--tags", "team", "--records", location, "--rename", "sales=billing")
    assert found == {"team": ["billing", "legal", "support"]}
    assert report_in("profile").questions[0].evidence.rows == 240
