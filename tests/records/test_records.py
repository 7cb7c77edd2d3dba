"""Keeping, finding and erasing records, and feedback on them."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
import schemathesis
from sqlalchemy import func, select

from gateway.http.openapi import examples
from gateway.records import schema
from gateway.records.database import Database
from tests.support.configs import model_on, write_config
from tests.support.labelled import TEAM, run, ticket_rows, write_rows
from tests.support.recording import ANNA, BANK, KEYS, SHOP, Reviewer, feedback, ok, quality, unsure
from tests.support.requests import THREE, choice, decide, noul, refusal, score
from tests.support.serving import served

on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def record_of(client, reply, headers=None):
    return client.get(f"/v1/records/{reply['x_decision_id']}", headers=headers)


def rows_in(location, table):
    database = Database(location, read_only=True)
    with database.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(table))
    database.close()
    return count


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in folder.glob("records.db*"))


def test_records_are_off_unless_asked_for(shared):
    client = shared()[1]
    assert "x_decision_id" not in decide(client)
    for response in (client.get("/v1/records/x"), client.get("/v1/quality"), client.post("/v1/review/next")):
        assert "--records" in refusal(response, 404)
        assert response.json()["error"]["type"] == "records_off"


def test_a_record_has_what_was_asked_and_answered(serve):
    state = {"z": "ticket hint=billing/9 \0 é 🎉", "a": [2**70, 1.5, None, False]}
    questions = {
        "te\0am": TEAM,
        "why": score("calm", {"very": "angry"}, ask_if={"te\0am": ["billing"]}, depends_on=["te\0am"]),
        "never": noul(
            ask_if={"te\0am": ["sales"]}, depends_on=["te\0am"], criteria={"true": "So", "false": None}
        ),
    }
    with serve() as client:
        before = time.time()
        reply = decide(client, questions, state)
        response = record_of(client, reply)
        as_text = ok(record_of(client, decide(client, state='{"a": 1}', instructions="Be fair.")))
    record = ok(response)
    assert response.headers["cache-control"] == "no-store"
    assert json.dumps(record["state"]) == json.dumps(state)
    assert (as_text["state"], as_text["instructions"]) == ('{"a": 1}', "Be fair.")
    assert record["questions"] == questions
    assert (record["model"], record["profile"]) == (reply["model"], "team.profile (2026-01-02T03:04:05Z)")
    assert before - 0.001 <= datetime.fromisoformat(record["time"]).timestamp() <= time.time()
    assert list(record["answers"]) == ["te\0am", "why"]
    for name, answer in record["answers"].items():
        assert answer["probabilities"] == reply["answers"][name]["probabilities"]
    assert (record["answers"]["te\0am"]["answer"], record["answers"]["te\0am"]["review"]) == (
        "billing",
        False,
    )


@on_sqlite
def test_every_dialect_is_recorded(serve):
    bodies = {
        "/v1/systemone/noul": (examples.alone("refund"), {"noul": True}),
        "/v1/decisions": (examples.DECISIONS, {"0": False, "1": "shipping"}),
        "/v1/chat/completions": (examples.STRUCTURED, {"team": "billing"}),
    }
    with serve() as client:
        for path, (body, labels) in bodies.items():
            reply = ok(client.post(path, json=body))
            assert "charged twice" in str(ok(record_of(client, reply))["state"])
            assert ok(feedback(client, reply, **labels))["labels"] == labels
        assert '"x_decision_id":"dec_' in client.post(path, json=body | {"stream": True}).text


@on_sqlite
def test_replies_are_as_documented(serve):
    with serve(audit_rate=1) as client:
        reply = decide(client, THREE | {"team": TEAM}, {"text": "hint=billing/9"})
        item = client.post("/v1/review/next", json={})
        replies = {
            ("/v1/review/next", "POST"): item,
            ("/v1/feedback", "POST"): feedback(client, reply, team="sales", urgent=True, mood=1),
            ("/v1/quality", "GET"): client.get("/v1/quality"),
            ("/v1/records/{decision_id}", "GET"): record_of(client, reply),
            ("/v1/records/{decision_id}", "DELETE"): client.delete(f"/v1/records/{reply['x_decision_id']}"),
        }
        document = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    for (path, method), response in replies.items():
        ok(response)
        document[path][method].validate_response(response)


def test_concurrent_requests_each_get_their_own_record(serve):
    with serve() as client, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: decide(client, {f"q{n % 3}": noul()}, f"state {n}"), range(24)))
        assert [ok(record_of(client, one))["state"] for one in replies] == [f"state {n}" for n in range(24)]


def test_a_key_has_only_its_own_records_unless_it_is_a_reviewers(serve):
    with serve(api_keys=KEYS) as client:
        reply = unsure(client, headers=SHOP)
        path = f"/v1/records/{reply['x_decision_id']}"
        item = {"decision_id": reply["x_decision_id"]}
        stranger = Reviewer(client, BANK)
        attempts = [
            client.get(path, headers=BANK),
            client.delete(path, headers=BANK),
            feedback(client, reply, BANK, team="sales"),
            stranger.post("label", labels={"team": "sales"}, **item),
            stranger.post("skip", **item),
            stranger.post("undo", **item),
            client.get("/v1/records/dec_%00", headers=SHOP),
        ]
        assert len({refusal(response, 404) for response in attempts}) == 1
        assert (stranger.item, stranger.waiting, quality(client, BANK)["volume"]) == (None, 0, 0)
        assert [client.get(one).status_code for one in (path, "/v1/quality")] == [401, 401]
        assert quality(client, SHOP)["volume"] == quality(client, ANNA)["volume"] == 1
        assert Reviewer(client, ANNA).id == reply["x_decision_id"]
        ok(feedback(client, reply, ANNA, team="sales"))
        assert ok(client.get(path, headers=SHOP))["labels"] == {"team": "sales"}


def test_a_reviewers_key_may_have_a_rate_and_reviewer_is_still_a_valid_secret(backend):
    with served(
        upstream=backend.url, api_keys="a:reviewer,b:one:60:reviewer,c:two : reviewer,d:three:60"
    ) as client:
        keys = [
            client.gateway.keys.identify(b"Bearer " + key) for key in (b"reviewer", b"one", b"two", b"three")
        ]
    assert [(key.rate, key.reviewer) for key in keys] == [
        (None, False),
        (60, True),
        (None, True),
        (60, False),
    ]


def test_feedback_is_checked_whole_and_a_later_label_replaces_an_earlier(serve):
    with serve() as client:
        reply = decide(client)
        first = {"team": "billing", "urgent": False, "mood": 0}
        for _ in range(2):
            assert ok(feedback(client, reply, **first))["labels"] == first
        wrong = [
            (
                {"team": "legal"},
                "labels.team: this is not an answer to the question. Send one of: billing, sales",
            ),
            ({"team": ""}, "labels.team"),
            ({"team": "sales", "urgent": 1}, "true or false"),
            ({"mood": 3}, "from 0 to 2"),
            ({"mood": -1}, "from 0 to 2"),
            ({"mood": True}, "from 0 to 2"),
            ({"mood": 1.5}, "a label is"),
            ({"teem": "sales"}, "It has: team, urgent, mood."),
            ({}, "labels"),
        ]
        for labels, message in wrong:
            assert message in refusal(feedback(client, reply, **labels))
        misspelt = {"decision_id": reply["x_decision_id"], "labels": first, "complain": True}
        assert "complain: this key is not known" in refusal(client.post("/v1/feedback", json=misspelt))
        assert ok(record_of(client, reply))["labels"] == first
        later = feedback(client, reply, team=None, urgent="yes", mood="angry")
        assert ok(later)["labels"] == {"urgent": True, "mood": 2}


def test_erasing_takes_the_labels_the_queue_item_and_questions_that_nothing_else_has(
    serve, location, tmp_path
):
    questions = {"team": TEAM, "name": choice("Zacharias", "Other")}
    with serve() as client:
        first, second = (decide(client, questions, "Quentin hint=billing/1") for _ in range(2))
        ok(feedback(client, first, name="Other"))
        for reply, left in ((first, 1), (second, 0)):
            assert ok(client.delete(f"/v1/records/{reply['x_decision_id']}"))["deleted"] is True
            refusal(record_of(client, reply), 404)
            assert rows_in(location, schema.question_sets) == rows_in(location, schema.review_queue) == left
        assert rows_in(location, schema.labels) == 0
        assert b"Quentin" not in bytes_in(tmp_path) and b"Zacharias" not in bytes_in(tmp_path)
        assert list(ok(record_of(client, decide(client, questions)))["questions"]) == ["team", "name"]
        assert client.put("/v1/records/x").headers["allow"] == "DELETE, GET"


@on_sqlite
@pytest.mark.parametrize("state", ["full", "none"])
def test_without_states_no_text_of_one_is_stored(serve, location, tmp_path, state):
    with serve(records_state=state) as client:
        reply = decide(client, {"team": TEAM}, "Quentin hint=billing/1", instructions="Zacharias")
        kept = [b"Quentin" in bytes_in(tmp_path), b"Zacharias" in bytes_in(tmp_path)]
        assert kept == [state == "full"] * 2
        assert (Reviewer(client).item["state"] is None) == (state == "none")
        ok(feedback(client, reply, team="sales"))
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("records.db*")} == {0o600}


@on_sqlite
def test_commands_record_nothing(serve, hinted, location, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", ticket_rows(20))
    config = write_config(tmp_path / "gateway.yaml", {"one": model_on(hinted)}, records=location)
    assert run("eval", rows, "--config", config, "--no-cache") == 0
    assert run("calibrate", rows, "--config", config, "--no-cache", "--out", tmp_path / "new.json") == 0
    assert not os.path.exists(location)
    with serve() as client:
        assert run("eval", rows, "--url", client.url, "--no-cache") == 0
        assert rows_in(location, schema.decisions) == 0


def test_a_base_install_serves_without_the_extra_and_names_it(tmp_path):
    program = (
        "import sys; sys.modules['sqlalchemy'] = sys.modules['psycopg'] = None\n"
        "from gateway import AsyncGateway, create_app; from gateway.cli.main import main\n"
        "create_app(AsyncGateway(upstream='127.0.0.1:1'))\n"
        "print(main(['serve', '--upstream', '127.0.0.1:1', '--records', sys.argv[1]]))\n"
        "print(main(['records', 'export', '--records', sys.argv[1]]))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "r.db"], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "2"], done.stderr
    assert done.stderr.count("[records]") == 2
