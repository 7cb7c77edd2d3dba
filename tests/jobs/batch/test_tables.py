"""Parquet and xlsx as outputs."""

import csv
import datetime as dt
import errno
import json
import shutil
import sys
import zipfile
from pathlib import Path

import httpx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway.core.errors import ConfigurationError
from gateway.data import FileError, ReadOptions, open_rows
from gateway.jobs.batch.tables import xlsx
from tests.data.test_parquet import every_type
from tests.data.test_workbooks import book, tickets
from tests.jobs.batch.scripted import DESK, answers

# What a release wrote, which every later one must resume. Never edit a sample: add one.
SAMPLES = Path(__file__).parent / "samples"


def cells(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".csv":
        return list(csv.DictReader(path.read_text("utf-8").splitlines(keepends=True)))
    names, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(names, row, strict=True)) for row in rows]


def refuse(*states):
    return lambda state: httpx.Response(400, json={"detail": "too long"}) if state in states else None


def reply_with(**extensions):
    def reply(state):
        extended = {key: answer | extensions for key, answer in answers(state).items()}
        return httpx.Response(200, json={"model": "m", "answers": extended})

    return reply


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".csv"])
async def test_any_input_gives_the_same_answers_in_any_output(bench, tmp_path, suffix):
    rows = [{"id": "007", "text": "late"}, {"id": "8", "text": "lost"}]
    (tmp_path / "in.csv").write_text("id,text\n007,late\n8,lost\n")
    (tmp_path / "in.json").write_text(json.dumps(rows))
    (tmp_path / "in.xlsx").write_bytes(book(rows=[["id", "text"], *(list(row.values()) for row in rows)]))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    for source in sorted(tmp_path.glob("in.*")):
        out = tmp_path / f"from-{source.name}{suffix}"
        await bench.run(file=str(source), out=out)
        for row, found in zip(rows, cells(out), strict=True):
            assert (found["input.id"], found["input.text"]) == (row["id"], row["text"])
            assert float(found["answer.late"]) == pytest.approx(
                answers(row["text"])["late"]["noul"], abs=1e-15
            )


async def test_parquet_keeps_its_types_and_gives_the_answers_theirs(bench):
    photo = pa.array([b"\x89PNG", None])
    pq.write_table(
        pa.concat_tables([every_type().append_column("photo", photo)] * 3), bench.file, row_group_size=4
    )
    bench.out = bench.out.with_suffix(".parquet")
    await bench.run()
    given, written = pq.read_table(bench.file), pq.read_table(bench.out)
    for name in given.column_names:
        if name != "nan":
            assert written[f"input.{name}"].combine_chunks().equals(given[name].combine_chunks()), name
    assert written["input.nan"].is_nan().to_pylist() == [True, None] * 3
    *_, good, bad = written.drop_columns([f"input.{name}" for name in given.column_names]).to_pylist()
    assert good == {
        "row": 5, "line": 5, "answer.late": answers("007\r\n")["late"]["noul"], "review.late": True,
        "answer.desk": "=shop", "confidence.desk": 0.5, "probabilities.desk": DESK["probabilities"],
        "review.desk": None, "model": "m", "unread": None, "error": None, "error_kind": None, "version": 1,
    }  # fmt: skip
    assert (bad["error"], bad["error_kind"], bad["probabilities.desk"]) == ("'text' is null.", "input", None)
    assert written.schema.field("review.desk").type == pa.bool_()


async def test_json_keeps_its_types_where_a_column_has_one(bench):
    first = {"text": "a", "n": 2**60, "x": 1, "mixed": 1, "long": 2**60, "huge": 2**70, "deep": {"a": [1]}}
    # So long that the rows after it are in another row group.
    first["padding"] = padding = "x" * (9 << 20)
    second = {"text": "b", "n": None, "x": 0.5, "mixed": "two", "long": 0.5, "ok": True}
    bench.file.write_text(f"{json.dumps(first)}\n{{broken\n{json.dumps(second)}\n")
    bench.out = bench.out.with_suffix(".parquet")
    await bench.run(reading=ReadOptions(format="jsonl"))
    found = pq.read_table(bench.out).to_pydict()
    assert {name[6:]: values[::2] for name, values in found.items() if name.startswith("input.")} == {
        "text": ["a", "b"], "n": [2**60, None], "x": [1.0, 0.5], "mixed": ["1", "two"], "long": [str(2**60), "0.5"],
        "huge": [str(2**70), None], "deep": ['{"a":[1]}', None], "ok": [None, True], "padding": [padding, None],
    }  # fmt: skip
    assert pq.ParquetFile(bench.out).num_row_groups == 2
    assert found["unread"] == [None, "{broken", None]


async def test_no_cell_of_a_workbook_is_a_formula_and_text_comes_back_whole(bench):
    texts = [
        "=1+1",
        "{=A1}",
        "+1",
        "@SUM(A1)",
        "#N/A",
        "007",
        "http://a.example",
        "<r><t>a</t></r>",
        " a\r\nb ",
    ]
    texts += ["\0\x1b\uffff", "_x0041_", "😀" * 16_383]
    bench.file.write_text(json.dumps([{"=name": 1, "text": text} for text in texts]))
    bench.out = bench.out.with_suffix(".xlsx")
    await bench.run()
    xml = zipfile.ZipFile(bench.out).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml
    assert b"hyperlink" not in xml
    with open_rows(bench.out) as file:
        assert [(row.as_typed["input.text"], row.data["answer.desk"]) for row in file] == [
            (t, "=shop") for t in texts
        ]


@pytest.mark.parametrize("from_1904", [False, True])
async def test_a_sheets_numbers_and_dates_stay_so_and_look_the_same(bench, from_1904):
    bench.file.write_bytes(book(tickets, rows=[], date_1904=from_1904))
    bench.out = bench.out.with_suffix(".xlsx")
    await bench.run()
    first, second, _ = cells(bench.out)
    assert (first["input.id"], first["input.day"], second["input.id"]) == (7, dt.datetime(2024, 1, 31), "007")
    with open_rows(bench.file) as given, open_rows(bench.out) as written:
        for before, after in zip(given, written, strict=True):
            assert {name: after.data[f"input.{name}"] for name in before.data} == before.data


async def test_parquets_values_are_numbers_in_a_workbook_where_nothing_is_lost(bench):
    pq.write_table(
        every_type().append_column("cost", pa.array(["1.50", None]).cast(pa.decimal128(5, 2))), bench.file
    )
    bench.out = bench.out.with_suffix(".xlsx")
    await bench.run()
    first, _ = cells(bench.out)
    expected = {
        "day": dt.datetime(2024, 1, 31), "moment": dt.datetime(2024, 1, 31, 12, 0, 0, 500_000), "cost": 1.5,
        "flag": True, "id": str(2**64 - 1), "utc": "2024-01-31T12:00:00+00:00", "clock": "09:30:00.000000001",
        "pair": "[1,null]", "wait": "-PT90.5S", "nan": None,
    }  # fmt: skip
    assert {name: first[f"input.{name}"] for name in expected} == expected


async def test_what_a_workbook_cannot_hold_is_refused_before_any_request(bench, monkeypatch):
    bench.out = bench.out.with_suffix(".xlsx")
    bench.server.intercept = pytest.fail
    many = {"q": {"type": "choice", "criteria": {f"{n:0200}": None for n in range(200)}}}
    with pytest.raises(FileError, match="the probabilities of 'q' could be over"):
        await bench.run(questions=many)
    for limit, value, message in [
        ("MAX_ROWS", 30, "29 rows, and there are 30"),
        ("MAX_COLUMNS", 14, "needs 15"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(FileError, match=message):
            patch.setattr(xlsx, limit, value)
            await bench.run()
    bench.file.write_text(f"id,text\n1,a\n2,{'😀' * 16_384}\n", "utf-8")
    with pytest.raises(FileError, match=r"line 3: input\.text would be over the 32,767 characters"):
        await bench.run()
    assert list(bench.files()) == ["rows.csv"]


async def test_an_answer_that_outgrows_its_cell_is_marked_and_said(bench):
    bench.file.write_text("text\nlate\n")
    bench.out = bench.out.with_suffix(".xlsx")
    bench.server.intercept = reply_with(x_evidence={"parts": [{"excerpt": "😀" * 20_000}]})
    await bench.run(fields={"explain": True})
    assert cells(bench.out)[0]["evidence.late"].endswith("😀 [cut: too long for a cell]")
    assert "too long for a cell]: 2." in bench.said[-1]
    assert bench.files()["out.xlsx.answers"].decode().count("😀") == 40_000


@pytest.mark.parametrize(("suffix", "version"), [(".parquet", 1), (".xlsx", 1), (".csv", 3)])
async def test_evidence_has_columns_only_in_a_run_that_asks(bench, suffix, version):
    evidence = {"window": {"index": 1, "count": 2}}
    bench.server.identity = {"backend": "cascade"}
    bench.out = bench.out.with_suffix(suffix)
    await bench.run_until("t5", fields={"window_tokens": 64})
    with pytest.raises(FileError, match="--window-tokens or --explain has changed"):
        await bench.run()
    bench.server.intercept = reply_with(x_evidence=evidence, x_answered_by="fast")
    await bench.run(fields={"window_tokens": 64})
    last = cells(bench.out)[-1]
    assert (json.loads(last["evidence.desk"]), last["answered_by.desk"]) == (evidence, "fast")
    assert int(last["version"]) == version
    await bench.run(out=(plain := bench.out.with_stem("plain")))
    assert "evidence.desk" not in cells(plain)[0]


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
async def test_a_run_resumes_and_retries_and_deleting_the_output_starts_again(bench, suffix):
    await bench.run(out=(clean := bench.out.with_name(f"clean{suffix}")))
    bench.out = bench.out.with_suffix(suffix)
    await bench.run_until("t20")
    assert not bench.out.exists()
    with pytest.raises(FileError, match=rf"out\{suffix}\.answers: can't resume: --state has changed"):
        await bench.run(state=["id"])
    bench.server.intercept = refuse("t25")
    assert (await bench.run()).failed == {"refused": 1}
    assert "t5" not in bench.server.states
    assert cells(bench.out)[24]["error"] == "too long"

    bench.server.intercept, bench.server.states, before = refuse(), [], bench.out.stat()
    await bench.run()
    assert (bench.server.states, bench.out.stat().st_ino) == ([], before.st_ino)
    await bench.run(retry_failed=True)
    assert (bench.server.states, cells(bench.out)) == (["t25"], cells(clean))
    assert {name for name in bench.files() if "out" in name} == {
        f"out{suffix}{end}" for end in ("", ".answers", ".resume")
    }

    with pytest.raises(FileError, match=rf"out\{suffix}: can't resume"):
        await bench.run(state=["id"])
    bench.out.unlink()
    await bench.run(state=["id"])
    assert len(bench.server.states) == 31


async def test_a_table_that_is_not_as_batch_left_it_is_never_replaced(bench):
    bench.out = bench.out.with_suffix(".xlsx")
    bench.out.write_bytes(b"mine")
    with pytest.raises(FileError, match="isn't known to be batch's own"):
        await bench.run()
    bench.out.unlink()
    bench.server.intercept = refuse("t3")
    await bench.run()
    ours = bench.out.read_bytes()
    bench.out.write_bytes(b"edited")
    with pytest.raises(FileError, match="changed since batch wrote it"):
        await bench.run(retry_failed=True)

    bench.out.write_bytes(ours)
    bench.server.intercept = lambda state: bench.out.write_bytes(b"saved meanwhile") and None
    with pytest.raises(FileError, match="another program wrote it during the run"):
        await bench.run(retry_failed=True)
    assert bench.out.rename(bench.out.with_stem("mine")).read_bytes() == b"saved meanwhile"
    bench.server.intercept, bench.server.states = refuse(), []
    await bench.run()
    assert (bench.server.states, cells(bench.out)[2]["error"]) == ([], None)


@pytest.mark.parametrize(
    ("suffix", "step"),
    [(".parquet", "pyarrow.parquet.ParquetWriter.write_table"), (".xlsx", "zipfile.ZipFile.write")],
)
async def test_a_full_disk_at_the_end_loses_no_answer(bench, monkeypatch, suffix, step):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    bench.out = bench.out.with_suffix(suffix)
    with monkeypatch.context() as patch, pytest.raises(FileError, match="No space left"):
        patch.setattr(step, full)
        await bench.run()
    assert len(bench.files()) == 3
    await bench.run()
    assert len(bench.server.states) == len(cells(bench.out)) == 30


async def test_a_missing_extra_or_an_output_inside_the_input_stops_the_run_at_once(bench, monkeypatch):
    with pytest.raises(FileError, match="a part of the input"):
        await bench.run(file=str(bench.out.parent))
    monkeypatch.delattr("gateway.jobs.batch.tables.xlsx")
    monkeypatch.delitem(sys.modules, "gateway.jobs.batch.tables.xlsx")
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(ConfigurationError, match=r"pip install 'systemone-gateway\[tables\]'"):
        await bench.run(out=bench.out.with_suffix(".xlsx"))
    assert list(bench.files()) == ["rows.csv"]


@pytest.mark.parametrize(
    ("source", "name", "fields"),
    [
        ("rows.xlsx", "1.parquet", {}),
        ("rows.parquet", "1.xlsx", {}),
        ("rows.parquet", "3.csv", {"explain": True}),
    ],
)
async def test_a_released_output_can_be_retried_and_keeps_its_columns(bench, tmp_path, source, name, fields):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    bench.server.intercept = reply_with(x_evidence={"parts": []})
    done = await bench.run(file=str(tmp_path / source), out=tmp_path / name, fields=fields, retry_failed=True)
    (first, failed), (again, retried) = cells(SAMPLES / name), cells(tmp_path / name)
    assert (bench.server.states, done.failed) == (["lost"], {})
    assert list(again.items()) == list(first.items())
    assert (first["input.id"], failed["error_kind"], retried["model"]) == ("007", "refused", "m")
