"""A profile knows the states that it was fitted to, and automates no others."""

import csv
import json
import random

import pytest

from gateway import Gateway
from tests.support.labelled import run
from tests.support.profiles import report_in
from tests.support.requests import answers
from tests.support.serving import served
from tests.support.topics import TEAMS, topic_rows

USE = {"label": {"use": "label"}}
FIT = ("--backend", "none", "--max-error", "0.15", "--confidence", "0.9")


def table(count, seed=0, **columns):
    """Each of `columns` is a function of the row's number and label."""
    return [
        {"text": row["state"], **{name: cell(at, label) for name, cell in columns.items()}, "label": label}
        for at, row in enumerate(topic_rows(count, seed))
        for label in row["labels"].values()
    ]


def channel(number, label):
    return random.Random(-number - 7).choice(["mail", "chat"])


def write_csv(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


NEW = table(30, 1, channel=channel)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-fields")
    rows = write_csv(folder / "rows.csv", table(160, channel=channel))
    assert run("fit", rows, "--out", folder / "profile", *FIT) == 0
    return folder / "profile"


@pytest.fixture(scope="module")
def client(profile):
    with served(backend="none", profile=profile) as running:
        yield running


def test_the_order_of_the_fields_changes_nothing(client):
    given = [answers(client, USE, {"text": row["text"], "channel": row["channel"]}) for row in NEW]
    assert given == [answers(client, USE, {"channel": row["channel"], "text": row["text"]}) for row in NEW]
    assert sum(not one["label"]["x_review"] for one in given) > 20


@pytest.mark.parametrize(
    ("state_of", "code", "told"),
    [
        (lambda text: {"text": text}, "fields", "lacks 'channel'"),
        (lambda text: {"text": text, "channel": " "}, "fields", "lacks 'channel'"),
        (lambda text: {"body": text, "channel": "mail"}, "fields", "lacks 'text'"),
        (lambda text: {"text": text, "channel": "mail", "note": "x"}, "fields", "has 'note'"),
        (lambda text: text, "fields", "a JSON object with 'text', 'channel'"),
        (lambda text: {"text": "", "channel": None}, "blank", "blank"),
    ],
)
def test_a_state_with_other_fields_is_never_automated(client, state_of, code, told):
    states = [state_of(row["text"]) for row in NEW[:10]]
    many = client.post("/v1/systemone/batch", json={"states": states, "questions": USE}).json()["results"]
    for answer in [*(one["answers"]["label"] for one in many), answers(client, USE, states[0])["label"]]:
        assert (answer["x_review"], answer["x_review_code"]) == (True, code) and told in answer[
            "x_review_reason"
        ]


def test_nor_is_it_by_batch_eval_or_python(profile, tmp_path, capsys):
    rows, flags = write_csv(tmp_path / "new.csv", NEW), ("--backend", "none", "--profile", profile)
    assert run("batch", rows, "--state", "text", "--out", tmp_path / "out.csv", *flags) == 0
    with open(tmp_path / "out.csv", newline="") as file:
        assert all("'channel'" in row["review_reason.label"] for row in csv.DictReader(file))
    capsys.readouterr()
    assert run("eval", rows, "--state", "text", "--json", *flags) == 0
    assert json.loads(capsys.readouterr().out)["questions"][0]["automated"]["rows"] == 0
    with Gateway(backend="none", profile=profile) as gateway:
        assert all(row["review.label"] for row in gateway.label(NEW, state="text", progress=False))


def test_a_blank_row_is_skipped_and_named_and_a_blank_state_never_automated(tmp_path, capsys):
    rows = write_csv(tmp_path / "rows.csv", [*table(160), {"text": " ", "label": "billing"}])
    assert run("fit", rows, "--out", tmp_path / "profile", *FIT) == 0
    assert "blank state are skipped: line 162" in "".join(capsys.readouterr())
    with Gateway(backend="none", profile=tmp_path / "profile") as gateway:
        for blank in ("", " ", "\u200b\n", {"text": None}):
            assert gateway.decide(blank, USE).answers["label"].x_review_code == "blank"
        text = NEW[0]["text"]
        assert gateway.decide({"text": text}, USE).answers == gateway.decide(text, USE).answers


@pytest.mark.parametrize(
    "leak",
    [
        lambda number, label: label.title(),
        lambda number, label: f"sent to desk {'xyz'[TEAMS.index(label)]}, case {number}",
        lambda number, label: "refund" if label == "billing" and number % 30 else "reply",
    ],
    ids=["its name", "a note", "an action"],
)
def test_a_column_that_gives_the_label_away_stops_the_fit_unless_it_is_named(leak, tmp_path, capsys):
    rows, out = (
        write_csv(tmp_path / "rows.csv", table(100, channel=channel, action=leak)),
        tmp_path / "profile",
    )
    assert run("fit", rows, "--out", out, *FIT) == 2 and not out.exists()
    said = capsys.readouterr().err
    assert "'action' all but gives away" in said and "--state text channel." in said
    assert run("fit", rows, "--state", "text", "action", "--out", out, *FIT) == 0
    assert report_in(out).state == ["text", "action"]


def test_eval_holds_a_profile_to_its_own_bound(profile, tmp_path, capsys):
    drifted = [
        row | {"label": "sales"} if row["label"] == "billing" else row
        for row in table(90, 1, channel=channel)
    ]
    assert (
        run("eval", write_csv(tmp_path / "new.csv", drifted), "--backend", "none", "--profile", profile) == 0
    )
    printed = "".join(capsys.readouterr())
    assert "its profile's bound is 15%" in printed and "Automate" not in printed
