"""`systemone-gateway batch` as it is typed, through a real gateway."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from gateway.cli.main import main
from tests.support.serving import served

QUESTIONS = """
late:
  type: noul
  instructions: Is it late?
refund:
  type: choice
  criteria: {yes: , no: }
heat:
  type: score
  criteria: [calm, cross, livid]
"""


@pytest.fixture
def batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.yaml").write_text(QUESTIONS)
    (tmp_path / "rows.csv").write_text("id,note\n" + "".join(f"{n:03},parcel {n}\n" for n in range(20)))
    return lambda *flags: main(["batch", "rows.csv", "--questions", "q.yaml", *flags])


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_in_process_and_over_http_give_what_the_server_answers(batch, backend, gateway, tmp_path):
    assert batch("--state", "NOTE", "--out", "near.jsonl", "--upstream", backend.url) == 0
    assert batch("--state", "NOTE", "--out", "far.jsonl", "--url", gateway.url) == 0
    near = records(tmp_path / "near.jsonl")
    assert near == records(tmp_path / "far.jsonl")
    question = {"type": "choice", "criteria": {"yes": None, "no": None}}
    direct = gateway.post("/v1/systemone", json={"state": "parcel 7", "questions": {"q": question}}).json()
    assert near[7]["answers"]["refund"] == direct["answers"]["q"]
    assert near[7]["input"] == {"id": "007", "note": "parcel 7"}


def test_bad_rows_give_a_summary_and_status_1(batch, gateway, tmp_path, capsys):
    content = f"Tickets\r\n\r\nid;\x1b[2Jnote\r\n1;café\r\n2\r\n3;{'long ' * 20_000}\r\n"
    (tmp_path / "rows.csv").write_bytes(content.encode("cp1252"))
    assert batch("--out", "out.csv", "--url", gateway.url) == 1
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        assert [row["error_kind"] for row in csv.DictReader(file)] == ["", "input", "refused"]
    printed = capsys.readouterr().err
    assert "Row 3 (line 6) failed: max_tokens_exceeded" in printed
    assert "out.csv: 3 rows, 1 labelled, 2 failed." in printed
    assert "\x1b" not in printed


def test_a_wrong_question_is_one_message_and_no_output(batch, gateway, tmp_path, capsys):
    (tmp_path / "q.yaml").write_text(QUESTIONS.replace("noul", "yesno"))
    assert batch("--out", "out.jsonl", "--url", gateway.url) == 2
    assert "whatever the row: questions.late" in capsys.readouterr().err
    assert not (tmp_path / "out.jsonl").exists()


def test_the_same_model_set_up_otherwise_is_refused(batch, backend, gateway, capsys):
    assert batch("--out", "out.jsonl", "--url", gateway.url) == 0
    with served(upstream=backend.url, family="smollm2") as other:
        assert batch("--out", "out.jsonl", "--url", other.url) == 2
    assert "can't resume: the server's set-up has changed (family" in capsys.readouterr().err


def test_a_restart_of_the_backend_fails_no_row(batch, backend, gateway, tmp_path, monkeypatch):
    printed = io.StringIO()
    monkeypatch.setattr("sys.stderr", printed)
    backend.calls.clear()
    backend.delay = 0.02
    with ThreadPoolExecutor(1) as pool:
        status = pool.submit(batch, "--out", "out.jsonl", "--url", gateway.url, "--concurrency", "1")
        backend.wait_for(lambda: len(backend.reads) >= 5)
        backend.stop()
        backend.wait_for(lambda: "Waiting for the server" in printed.getvalue())
        backend.start()
        assert status.result() == 0
    assert [record["row"] for record in records(tmp_path / "out.jsonl")] == list(range(1, 21))


@pytest.mark.parametrize("where", ["--upstream", "--url"])
def test_a_prompt_that_the_backend_always_fails_is_one_failed_row(batch, backend, gateway, tmp_path, where):
    backend.prompt_faults = {"parcel 13": "504"}
    assert batch("--out", "out.jsonl", where, backend.url if where == "--upstream" else gateway.url) == 1
    kinds = [record.get("error", {}).get("kind") for record in records(tmp_path / "out.jsonl")]
    assert kinds == ["server" if row == 13 else None for row in range(20)]


def test_a_backend_that_fails_every_prompt_fails_no_row(batch, backend, gateway, tmp_path, capsys):
    with ThreadPoolExecutor(1) as pool:
        backend.calls.clear()
        backend.delay = 0.02
        status = pool.submit(batch, "--out", "out.jsonl", "--url", gateway.url, "--patience", "1")
        backend.wait_for(lambda: len(backend.reads) >= 2)
        backend.fault = "504"
        assert status.result() == 2
    assert "gave up on" in capsys.readouterr().err
    assert all("answers" in record for path in tmp_path.glob("out.jsonl") for record in records(path))


def test_a_run_resumes_with_the_prompts_that_it_began_with(batch, backend, gateway, tmp_path, capsys):
    assert batch("--out", "old.jsonl", "--upstream", backend.url, "--prompt-version", "1") == 0
    assert batch("--out", "old.jsonl", "--upstream", backend.url) == 0
    assert batch("--out", "old.jsonl", "--url", gateway.url) == 2
    assert "--prompt-version 1" in capsys.readouterr().err


def test_fields_that_the_server_ignores_are_named_once(tmp_path, monkeypatch, capsys, shared):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.yaml").write_text("q: {type: noul, instructions: Is it so, examples: [a]}")
    (tmp_path / "two.csv").write_text("note\na\nb\n")
    assert (
        main(["batch", "two.csv", "--questions", "q.yaml", "--out", "o.csv", "--url", shared()[1].url]) == 0
    )
    assert capsys.readouterr().err.count("no effect: questions.q.examples.") == 1


def test_windows_and_evidence_are_asked_for_by_flags(batch, gateway, tmp_path):
    (tmp_path / "rows.csv").write_text(
        "note\nIt came late. It was soaked.\n" + "It is a parcel. " * 12 + "\n"
    )
    flags = ["--state", "note", "--window-tokens", "32", "--explain", "--url", gateway.url]
    assert batch("--out", "out.jsonl", *flags) == batch("--out", "out.parquet", *flags) == 0
    evidence = [record["answers"]["late"]["x_evidence"] for record in records(tmp_path / "out.jsonl")]
    assert evidence[0]["parts"]
    assert evidence[1]["window"]["count"] > 1
    assert list(map(json.loads, pq.read_table("out.parquet")["evidence.late"].to_pylist())) == evidence
