"""Whatever the files, the folder holds what one process writes."""

import bz2
import datetime
import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.labelled import row_reads, run


@pytest.fixture
def model(backend):
    return ["--upstream", backend.url, "--questions", "q.json"]


def write(files):
    for name, content in files.items():
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):
            pq.write_table(content, path, row_group_size=2)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def assert_as_one_process(given, model, status=0, differing=()):
    assert run("batch", given, "--out", "local.parquet", *model) == status
    own, local = pq.read_table("out").drop_columns(["file", *differing]), pq.read_table("local.parquet")
    assert own == local.drop_columns(list(differing))


CSV = 'id;text\r\n007;"ticket, with\r\ntwo lines"\r\n008;one;too many\r\n009;=1+1 déjà vu\r\n'
LINES = '{"id": 1, "text": "a"}\n{broken\n{"id": 2.5, "text": "b", "more": {"deep": [1]}}\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", CSV.encode("utf-16")),
        ("a.csv", CSV.encode("utf-8-sig")),
        ("a.jsonl", LINES),
        ("part-00000", LINES + '"only a text"\n'),
    ],
)
def test_a_text_file_with_a_bad_row(batch, model, name, content):
    write({name: content})
    assert "1 could not be read" in batch(*model, status=1)
    assert_as_one_process(f"in/{name}", model, 1)


def test_parts_of_parquet_are_one_table(batch, model, backend):
    day = pa.array([datetime.date(2024, 1, 31)] * 3)
    write(
        {
            "year=2024/part-10.parquet": pa.table(
                {"size": [2.5], "text": ["ticket c"], "raw": [b"\xff"], "day": day[:1]}
            ),
            "year=2024/part-9.parquet": pa.table(
                {"text": ["ticket a", "b", None], "size": [1, 2, 3], "raw": [b"x"] * 3, "day": day}
            ),
            "year=__HIVE_DEFAULT_PARTITION__/000000_0": pa.table(
                {"text": [None], "size": [4], "raw": [None], "day": day[:1]}
            ),
            "_SUCCESS": "",
            "dataset_info.json": "{}",
        }
    )
    assert "left out: 'dataset_info.json'" in batch(*model)
    assert '"size":1.0' in row_reads(backend, "ticket a")[0].replace(" ", "")
    assert_as_one_process("in", model, differing=["line"])
    assert pq.read_table("out").select(["file", "line"]).to_pylist()[3] == {
        "file": "year=2024/part-10.parquet",
        "line": 1,
    }


def test_shards_that_are_compressed_or_empty_or_lack_a_key(batch, model):
    lines = ['{"text": "a", "n": 1}\n', '{"n": 2.5, "text": "b"}\n', '{"text": "c", "new": true}\n']
    write({"1.jsonl.gz": gzip.compress(lines[0].encode()), "2.jsonl.bz2": bz2.compress(lines[1].encode())})
    write({"3.jsonl": "", "4.jsonl": lines[2], ".4.jsonl.crc": b"\0", "_temporary/5.jsonl": lines[2]})
    Path("whole.jsonl").write_text("".join(lines))
    batch(*model)
    assert_as_one_process("whole.jsonl", model, differing=["line"])


def test_a_pattern_chooses_and_one_file_may_be_named(batch, model):
    write(
        {
            "[a]-1.csv": "text\none\n",
            "[a]-2/x.csv": "text\ntwo\n",
            "[a]-3.csv": "text\n",
            "b.csv": "text\nthree\n",
        }
    )
    batch(*model, given="in/[a]-*")
    batch(*model, given="in/b.csv", out="in/out")
    assert [pq.read_table(out)["input.text"].to_pylist() for out in ("out", "in/out")] == [
        ["one", "two"],
        ["three"],
    ]


def test_long_rows_make_smaller_parts(batch, model, cluster, monkeypatch):
    monkeypatch.setattr("gateway.cluster.parts._PART_CHARACTERS", 100)
    write({"a.parquet": pa.table({"text": [f"{row} {'long ' * 30 * (row == 3)}" for row in range(7)]})})
    batch(*model)
    assert cluster.spans == [(1, 4), (5, 7)]
    assert_as_one_process("in", model)


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({}, [], "there is no Parquet, CSV or JSON Lines file"),
        ({"a.csv": "text\n"}, [], "in: it has no rows"),
        (
            {"a.csv": "text\na\n", "b.jsonl": '{"text": "b"}\n'},
            [],
            "b.jsonl: it is JSON, and a.csv is a table",
        ),
        (
            {"a.csv": "id,text\n1,a\n", "b.csv": "id,body\n2,b\n"},
            [],
            "b.csv: it differs from the parts before",
        ),
        ({"a.csv": "id,text\n1,a\n"}, ["--state", "txet"], "there is no column 'txet'"),
        ({"a.csv": "id,text\n1,\n", "b.csv": "id,text\n2,\n"}, ["--state", "text"], "nothing to read"),
        ({"a.csv.gz": gzip.compress(b"text\na\n" * 99)[:-12]}, [], "a.csv.gz: it can't be read"),
        ({"a.parquet": b"PAR1\x15 cut short"}, [], "a.parquet: it can't be read as Parquet"),
        ({"a.parquet": pa.table({"text": ["a"]}), "b.parquet": b""}, [], "b.parquet: it is empty"),
        ({"a.parquet": pa.table({"text": ["a"]}), "_delta_log/0.json": "{}"}, [], "Delta"),
        ({"a.csv": "text\na\n"}, ["--out", "in/out"], "would become a part of the input"),
        ({"a.csv": "text\na\n"}, ["--out", "q.json"], "with --ray the output is a folder"),
        ({"a.csv": "text\na\n"}, ["--out", "s3://key:s3/cret@bucket/out"], "no password"),
        ({"a.csv": "text\na\n"}, ["--out", "nope://bucket/out?key=s3/cret"], "no address of a store"),
        ({"a.csv": "text\na\n"}, ["--device", "cuda:1"], "with no number"),
    ],
)
def test_what_would_stop_a_run_does_so_before_any_output(batch, model, files, flags, words):
    write(files)
    said = batch(*model, *flags, status=2)
    assert words in said and "cret" not in said and not Path("out").exists()


def test_the_flags_of_a_cluster_need_ray(cluster, model, capsys):
    for given, flags in (("s3://bucket/in", []), ("in", ["--ray-workers", "2"])):
        assert run("batch", given, "--out", "out", *model, *flags) == 2
        assert "--ray" in capsys.readouterr().err


def test_workers_may_call_a_server(batch, gateway):
    write({"a.jsonl": json.dumps({"text": "a"})})
    model = ["--url", gateway.url, "--questions", "q.json"]
    batch(*model)
    assert_as_one_process("in/a.jsonl", model)
