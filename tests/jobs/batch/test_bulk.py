"""Rows that heads answer in bulk get what each would get alone."""

import json

import pytest

from gateway import Gateway
from gateway.api.gateway import AsyncGateway
from gateway.jobs.batch import asking
from gateway.jobs.batch.journal import Journal
from tests.support.encoders import two_layers
from tests.support.labelled import run, write_rows
from tests.support.topics import TEAM, TEAMS, knowing_backend, topic_rows

STATES = [row["state"] for row in topic_rows(60, seed=1, worded=0.7)]
ODD = [
    "",
    "Lorem ipsum dolor",
    f"{STATES[0]}\n\n> {STATES[1]}\n\n> {STATES[2]}",
    "crash error " * 300,
    "é 🙂 " + STATES[3],
    {"body": STATES[4], "number": 10**30},
    ["refund", None],
    5,
    None,
    "a " * 140_000,
    json.loads("[" * 150 + "]" * 150),
]
ROWS = [{"text": state} for state in [*STATES[:30], *ODD, *STATES[30:]]]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    out = tmp_path_factory.mktemp("bulk") / "profile"
    rows = [{"text": row["state"], "team": row["labels"]["team"]} for row in topic_rows(300)]
    with Gateway(backend="none", encoder=two_layers()) as gateway:
        gateway.fit(
            [row | {"topics": row["team"]} for row in rows], state="text", label="team", tags="topics", out=out,
            learners=["tokens", "ngrams"], max_error=0.15, min_precision={"team:sales": 0.7}, progress=False,
        )  # fmt: skip
    return out


@pytest.fixture
def alone(monkeypatch):
    """The bodies that were sent one by one."""
    bodies, decide = [], AsyncGateway.decide_json

    def watched(self, body, *rest):
        bodies.append(json.loads(body))
        return decide(self, body, *rest)

    monkeypatch.setattr(AsyncGateway, "decide_json", watched)
    monkeypatch.setattr(asking, "_CHUNK_ROWS", 16)
    return bodies


def without_bulk(monkeypatch):
    async def declined(*_):
        return None

    monkeypatch.setattr(AsyncGateway, "decide_in_bulk", declined)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_the_output_is_byte_for_byte_that_of_one_request_a_row(profile, tmp_path, monkeypatch, alone, suffix):
    rows = write_rows(tmp_path / "rows.jsonl", ROWS)
    rows.write_text(rows.read_text() + "{broken\n" + json.dumps(ROWS[0]) + "\n")
    # Listed in another order than the profile's.
    team = {"type": "choice", "criteria": dict.fromkeys(TEAMS[::-1])}
    (tmp_path / "questions.json").write_text(json.dumps({"team": team, "topics": {"use": "topics"}}))
    flags = [
        "--backend",
        "none",
        "--profile",
        profile,
        "--questions",
        tmp_path / "questions.json",
        "--state",
        "text",
    ]
    assert run("batch", rows, *flags, "--out", tmp_path / f"bulk.{suffix}") == 1
    assert len([body for body in alone if body["state"] != "Test"]) == 2
    without_bulk(monkeypatch)
    assert run("batch", rows, *flags, "--out", tmp_path / f"alone.{suffix}") == 1
    assert (tmp_path / f"bulk.{suffix}").read_bytes() == (tmp_path / f"alone.{suffix}").read_bytes()


def test_a_run_that_is_stopped_resumes_to_the_same_bytes(profile, tmp_path, monkeypatch, alone):
    flags = [write_rows(tmp_path / "rows.jsonl", ROWS), "--backend", "none", "--profile", profile, "--out"]
    assert run("batch", *flags, tmp_path / "whole.jsonl") == 1
    append = Journal.append

    def append_a_few(self, records, header):
        append(self, records[:7], header)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Journal, "append", append_a_few)
        assert run("batch", *flags, tmp_path / "parts.jsonl") == 130
    for more in ([], ["--retry-failed"]):
        assert run("batch", *flags, tmp_path / "parts.jsonl", *more) == 1
        assert (tmp_path / "parts.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()


def test_a_rows_answer_does_not_depend_on_its_neighbours(profile, alone):
    with Gateway(backend="none", profile=profile) as gateway:
        together = gateway.label(ROWS, progress=False)
        assert len(alone) < 10
        assert gateway.label(ROWS[::-1], progress=False) == together[::-1]
        assert [gateway.label([row], progress=False)[0] for row in ROWS[:5]] == together[:5]


def test_only_the_rows_that_a_head_passes_on_go_one_by_one(tmp_path, monkeypatch, alone):
    with knowing_backend() as backend:
        with Gateway(upstream=backend.url, encoder=two_layers()) as gateway:
            rows = topic_rows(200, worded=0.8)
            gateway.fit(
                rows, methods=["head-first"], max_error=0.15, out=tmp_path / "profile", progress=False
            )
        with Gateway(upstream=backend.url, profile=tmp_path / "profile") as gateway:
            sources = [gateway.decide(state, {"team": TEAM}).answers["team"].x_source for state in STATES]
            alone.clear()
            labelled = gateway.label(STATES, progress=False)
            passed_on = {state for state, source in zip(STATES, sources, strict=True) if source != "head"}
            assert {body["state"] for body in alone} - {"Test"} == passed_on and 0 < len(passed_on) < 50
            without_bulk(monkeypatch)
            assert gateway.label(STATES, progress=False) == labelled
