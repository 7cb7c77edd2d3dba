"""Batch runs against a scripted System One server."""

import asyncio
import csv
import io
import json
import sys

import httpx
import pytest

from gateway.adaptive_concurrency import AdaptiveConcurrency
from gateway.data import FileError, ReadOptions
from gateway.jobs import runner
from gateway.jobs.batch.columns import AnswerColumns
from gateway.jobs.batch.run import open_batch
from gateway.jobs.retrying import OutageError, RetryPolicy, RunStoppedError
from tests.jobs.batch.scripted import DESK, QUESTIONS, answers


def expected(count=30):
    return [
        {"row": n, "line": n + 1, "input": {"id": f"{n:03}", "text": f"t{n}"}}
        | {"answers": answers(f"t{n}"), "model": "m", "version": 1}
        for n in range(1, count + 1)
    ]


async def test_rows_come_out_in_order_with_their_input_and_answers(bench):
    await bench.run()
    assert bench.records() == expected()


@pytest.mark.parametrize(
    ("columns", "state"),
    [([], {"id": "001", "text": "t1"}), (["ID"], "001"), (["TEXT,id"], {"TEXT": "t1", "id": "001"})],
)
async def test_the_state_is_the_row_or_the_columns_named(bench, columns, state):
    await bench.run(state=columns)
    assert bench.server.states[0] == state


async def test_a_wrong_column_fails_before_any_request(bench):
    with pytest.raises(FileError, match="no column 'body'"):
        await bench.run(state=["body"])
    assert list(bench.files()) == ["rows.csv"]


@pytest.mark.parametrize("status", [422, 500])
async def test_questions_that_no_row_can_pass_fail_at_once(bench, status):
    bench.server.intercept = lambda state: state == "Test" and httpx.Response(status, json={"detail": "why"})
    with pytest.raises(RunStoppedError, match=r"whatever the row: .*why"):
        await bench.run()
    assert (bench.server.states, list(bench.files())) == ([], ["rows.csv"])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
async def test_bad_rows_are_recorded_by_cause_and_can_be_redone(bench, suffix):
    bench.out = bench.out.with_suffix(suffix)
    bench.file.write_text('id,text\n1,"a\n""b"",c"\n2\n3,long\n4,crash\n5,fine\n')
    faults = {"long": httpx.Response(400, json={"detail": "too long"}), "crash": httpx.Response(502)}
    bench.server.intercept = faults.get

    def kinds():
        if suffix == ".csv":
            return [row["error_kind"] or None for row in bench.table()]
        return [record.get("error", {}).get("kind") for record in bench.records()]

    assert (await bench.run()).failed == {"input": 1, "refused": 1, "server": 1}
    assert kinds() == [None, "input", "refused", "server", None]

    faults.clear()
    bench.server.states.clear()
    assert (await bench.run()).failed == {"input": 1, "refused": 1, "server": 1}
    assert (await bench.run(retry_failed=True)).failed == {"input": 1}
    assert sorted(bench.server.states) == ["crash", "long"]
    assert kinds() == [None, "input", None, None, None]
    assert set(bench.files()) == {"rows.csv", bench.out.name, f"{bench.out.name}.resume"}


@pytest.mark.parametrize("status", [429, 500, 502, 503])
async def test_an_outage_fails_no_row(bench, status):
    down = iter(range(200))
    bench.server.intercept = lambda state: (
        len(bench.server.states) > 10 and next(down, None) is not None and httpx.Response(status)
    )
    await bench.run()
    assert bench.records() == expected()


@pytest.mark.parametrize(("status", "error"), [(502, OutageError), (400, RunStoppedError)])
async def test_a_server_that_stops_answering_stops_the_run_and_fails_no_row(bench, status, error):
    bench.server.intercept = lambda state: len(bench.server.states) > 10 and httpx.Response(status)
    with pytest.raises(error):
        await bench.run(concurrency=1, retry_policy=RetryPolicy(outage=0))
    bench.server.intercept = lambda state: None
    await bench.run()
    assert bench.records() == expected()


@pytest.mark.parametrize("change", [{"model": "other"}, {"identity": {"profile": "new"}}])
async def test_a_server_that_comes_back_different_adds_no_row(bench, change):
    bench.server.intercept = lambda state: vars(bench.server).update(change) if state == "t10" else None
    with pytest.raises(RunStoppedError, match="during the run"):
        await bench.run(concurrency=1)
    assert bench.records() == expected(len(bench.records()))
    assert 0 < len(bench.records()) <= 10


async def test_a_server_that_is_changed_and_put_back_adds_no_row_of_its_own(bench):
    """The first row is answered only afterwards, so nothing is written in between."""
    usual, checked, put_back = bench.server, asyncio.Event(), asyncio.Event()

    async def restarted_twice(request):
        state = json.loads(request.content or "{}").get("state")
        if state == "t1":
            await put_back.wait()
        elif state == "t15" and usual.identity["profile"] is None:
            usual.identity = {"profile": "other"}
            return httpx.Response(503)
        elif state == "t30":
            # The limit only keeps a run that never checks from hanging.
            await asyncio.wait_for(checked.wait(), 60)
            usual.identity = {"profile": None}
            put_back.set()
        response = await usual(request)
        if request.method == "GET" and usual.identity["profile"]:
            checked.set()
        return response

    bench.server = restarted_twice
    with pytest.raises(RunStoppedError, match="set-up has changed"):
        await bench.run()
    assert not bench.out.exists()


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
async def test_an_issue_trackers_export_comes_back_whole(bench, suffix):
    bench.out = bench.out.with_suffix(suffix)
    bench.file.write_bytes(b'Summary,Labels,Labels,Description\r\nNo login,bug,ui,"One\r\ntwo"\r\n')
    with pytest.raises(FileError, match="2 columns are called 'Labels'"):
        await bench.run(state=["Labels"])
    await bench.run(state=["Summary"])
    cells = {"Summary": "No login", "Labels (1)": "bug", "Labels (2)": "ui", "Description": "One\r\ntwo"}
    if suffix == ".csv":
        assert {name: bench.table()[0][f"input.{name}"] for name in cells} == cells
    else:
        assert bench.records()[0]["input"] == cells


@pytest.mark.parametrize(
    ("identity", "older", "cells"),
    [
        ({"backend": "cascade"}, False, ("fast", "Not sure.", "2")),
        ({"backend": "cascade"}, True, (None, None, "1")),
        ({"profile": "abc"}, False, (None, "Not sure.", "4")),
        ({"profile": "abc"}, True, (None, None, "1")),
        ({"profile": None}, False, (None, None, "1")),
    ],
)
async def test_a_csv_has_stages_and_reasons_unless_it_began_without(
    bench, monkeypatch, identity, older, cells
):
    late = {"type": "noul", "noul": 0.5, "x_answered_by": "fast", "x_review_reason": "Not sure."}
    bench.out, bench.server.identity = bench.out.with_suffix(".csv"), identity
    monkeypatch.setattr("tests.jobs.batch.scripted.answers", lambda state: {"late": late, "desk": DESK})
    with monkeypatch.context() as release:
        if older:
            release.setattr(
                "gateway.jobs.batch.run.AnswerColumns", lambda request, _: AnswerColumns(request, None)
            )
        await bench.run_until("t20")
    await bench.run()
    columns = ("answered_by.late", "review_reason.late", "version")
    assert [tuple(map(row.get, columns)) for row in bench.table()] == [cells] * 30


async def test_a_resumed_run_asks_only_for_the_missing_rows(bench):
    await bench.run_until("t20")
    saved = len(bench.records())
    await bench.run()
    assert 15 < saved < 20
    assert len(bench.server.states) == 30 - saved
    assert bench.records() == expected()


async def test_standard_input_resumes_too(bench, monkeypatch):
    def pipe(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    pipe(bench.file.read_bytes())
    await bench.run_until("t20", file="-")
    pipe(bench.file.read_bytes().replace(b"t30", b"t31"))
    with pytest.raises(FileError, match="the input has changed"):
        await bench.run(file="-")
    pipe(bench.file.read_bytes())
    await bench.run(file="-")
    assert "t1" not in bench.server.states
    assert bench.records() == expected()


def edit(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


CHANGES = {
    "the input has changed": lambda bench: edit(bench.file, b"t30", b"t31"),
    "other options": lambda bench: {"reading": ReadOptions(quotes=False)},
    "the questions have changed": lambda bench: {"questions": {"late": QUESTIONS["late"]}},
    "--state has changed": lambda bench: {"state": []},
    "from 'm' to 'other'": lambda bench: setattr(bench.server, "model", "other"),
    r"set-up has changed \(profile\)": lambda bench: bench.server.identity.update(profile="new"),
    "changed since batch wrote it": lambda bench: edit(bench.out, b'"t2"', b'"t9"'),
    "changed since": lambda bench: bench.out.write_bytes(bench.out.read_bytes() + b"mine\n") and None,
    "isn't known to be batch's own": lambda bench: bench.out.with_name("out.jsonl.resume").unlink(),
    "not its own": lambda bench: edit(bench.out.with_name("out.jsonl.resume"), b"{", b"mine"),
    "newer release": lambda bench: edit(bench.out.with_name("out.jsonl.resume"), b'n": 1', b'n": 2'),
}


@pytest.mark.parametrize("message", CHANGES)
async def test_a_resume_over_any_change_is_refused_and_touches_nothing(bench, message):
    await bench.run_until("t20")
    changes = CHANGES[message](bench) or {}
    before = bench.files()
    with pytest.raises(FileError, match=message):
        await bench.run(**changes)
    assert bench.files() == before


async def test_half_a_write_is_cut_off_but_a_stranger_in_its_place_is_not(bench):
    await bench.run_until("t3")
    first = bench.out.read_bytes()
    state = bench.out.with_name("out.jsonl.resume")
    start = json.loads(state.read_text())["done"]["size"]
    bench.out.write_bytes(first[:start] + b"mine")
    with pytest.raises(FileError, match="changed since"):
        await bench.run()
    bench.out.write_bytes(first[:-7])
    await bench.run()
    assert bench.records() == expected()


async def test_a_later_server_that_says_more_about_itself_can_resume(bench):
    await bench.run_until("t20")
    bench.server.identity["added"] = 1
    await bench.run()
    assert bench.records() == expected()


async def test_a_deleted_output_starts_again(bench):
    await bench.run_until("t20", state=["text"], questions={"late": QUESTIONS["late"]})
    bench.out.unlink()
    await bench.run()
    assert bench.records() == expected()


async def test_the_input_is_never_the_output(bench):
    before = bench.files()
    with pytest.raises(FileError, match="batch's own"):
        await bench.run(out=bench.file)
    assert bench.files() == before


async def test_two_runs_cannot_share_an_output(bench):
    with open_batch(bench.options()):
        with pytest.raises(FileError, match="another batch run"):
            await bench.run()
        assert bench.out.exists()


@pytest.mark.parametrize(
    ("which", "message"), [("file", "while it was being read"), ("out", "another program")]
)
async def test_a_file_that_changes_under_the_run_stops_it(bench, which, message):
    def append(state):
        if state == "t10":
            with getattr(bench, which).open("a") as file:
                file.write("31,more\n")

    bench.server.intercept = append
    with pytest.raises(FileError, match=message):
        await bench.run(concurrency=1)


async def test_no_cell_of_a_csv_is_a_formula(bench):
    risky = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =A1", "＝A1", "'=A1"]
    harmless = ["007", "-5", "-1.5e3", "a=b", "'tis", 'two\nlines, "quoted"']
    bench.file.write_text(
        "".join(json.dumps({"=text": text}) + "\n" for text in risky + harmless) + "=BAD()\n"
    )
    bench.out = bench.out.with_suffix(".csv")
    await bench.run(state=[])
    *rows, bad = bench.table()
    assert [row["input.=text"] for row in rows] == [f"'{text}" for text in risky] + harmless
    assert {(row["answer.desk"], row["confidence.desk"], row["review.late"]) for row in rows} == {
        ("'=shop", "0.5", "true")
    }
    assert bad["unread"] == "'=BAD()"


@pytest.mark.parametrize(("size", "ahead"), [(1, 1024 + 2), (2 << 20, 4)])
async def test_a_stuck_row_bounds_how_far_the_run_reads_ahead(size, ahead):
    started, written, release = [], [], asyncio.Event()

    async def answer(row):
        started.append(row)
        if row == 0:
            await release.wait()
        return row

    async def commit(records):
        written.extend(records)

    async def rows():
        for row in range(1100):
            yield row

    run = asyncio.create_task(runner.in_order(rows(), answer, commit, lambda: 2, lambda row: size))
    for _ in range(10_000):
        await asyncio.sleep(0)
    assert (len(started), written) == (ahead, [])
    release.set()
    await run
    assert written == list(range(1100))


@pytest.mark.parametrize("separator", [";", "\t", ","])
async def test_no_cell_is_a_formula_where_another_character_separates(bench, separator):
    texts = [
        "a;=1+1",
        "a\t=1+1",
        'a;"=1+1"',
        "a, b; @A1",
        "a\n=1+1",
        "a;\r\n +A1",
        "\t=A1",
        "a;-5",
        "a;b",
        "a,=1",
    ]
    bench.file.write_text("".join(json.dumps({"text": text, "x;=1": 1}) + "\n" for text in texts))
    bench.out = bench.out.with_suffix(".csv")
    await bench.run()
    with bench.out.open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.lstrip(' \t\r\n"').startswith(tuple("=+-@"))] == []
    written = [row["input.text"] for row in bench.table()]
    assert (written[0], [text.replace("'", "") for text in written]) == ("a;'=1+1", texts)


def test_the_pace_follows_the_server():
    concurrency = AdaptiveConcurrency(64)
    for _ in range(100):
        concurrency.answered(0.1)
    assert concurrency.limit == 64
    concurrency.held_back()
    assert concurrency.limit == 32
    for _ in range(100):
        concurrency.answered(60)
    assert concurrency.limit == 1


def test_after_a_full_server_it_comes_back_slowly():
    now = 0.0
    concurrency = AdaptiveConcurrency(64, lambda: now)

    def settled():
        for _ in range(5000):
            concurrency.answered(0.1)
        return concurrency.limit

    assert settled() == 64
    for _ in range(40):
        concurrency.leave_room()
        concurrency.held_back()
    assert (concurrency.limit, settled()) == (1, 32)
    now = 100.0
    assert settled() == 42
