"""`Labeller`, as an engine calls it. tests/e2e/clusters has Ray and Spark themselves."""

import contextlib
import datetime
import io
import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway import (
    ConfigurationError,
    Gateway,
    GatewayError,
    InvalidRequestError,
    Labeller,
    PromptTooLongError,
)
from gateway.api.worker import Worker
from gateway.data import FileError
from gateway.jobs.retrying import OutageError, RunStoppedError
from tests.support.labelled import row_reads, run
from tests.support.requests import THREE, noul
from tests.support.topics import head_profile, topic_texts

QUESTIONS = THREE | {
    "about": {"type": "tags", "instructions": "About?", "criteria": {"cards": None, "fees": None}}
}
LATE = {"late": noul("Is it late?")}
KINDS = {
    "table": lambda table: table,
    "record batch": lambda table: pa.record_batch(
        [one.combine_chunks() for one in table.columns], table.schema
    ),
    "frame": lambda table: table.to_pandas(),
    "frame of Arrow": lambda table: table.to_pandas(types_mapper=pandas.ArrowDtype),
    "arrays": lambda table: {name: table[name].to_numpy() for name in table.column_names},
    "lists": lambda table: table.to_pydict(),
}


def table_of(*texts):
    return pa.table({"id": pa.array(range(len(texts)), pa.int32()), "text": pa.array(texts, pa.string())})


def cells(batch, name):
    values = batch[name].to_pylist() if hasattr(batch, "schema") else list(batch[name])
    return [None if one is pandas.NA or one != one else one for one in values]


def types_in(batch):
    if hasattr(batch, "schema"):
        return list(batch.schema)[2:]
    return [(name, batch[name].dtype) for name in list(batch)[2:]]


@pytest.fixture
def labeller(backend):
    return Labeller(QUESTIONS, upstream=backend.url, state="text")


@pytest.mark.parametrize("kind", KINDS)
def test_it_adds_the_columns_of_parquet_output(labeller, backend, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    pq.write_table(table := table_of("a late parcel", None, "a broken card"), "rows.parquet")
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    flags = ["--questions", "q.json", "--state", "text", "--out", "out.parquet", "--upstream", backend.url]
    assert run("batch", "rows.parquet", *flags) == 1
    written = pq.read_table("out.parquet").drop_columns(
        ["row", "line", "input.id", "input.text", "unread", "version"]
    )

    labelled = labeller(given := KINDS[kind](table))
    assert (
        type(labelled) is type(given) and len(given.keys() if isinstance(given, dict) else given.columns) == 2
    )
    assert cells(labelled, "text") == table["text"].to_pylist()
    assert [
        one[0] if isinstance(one, tuple) else one.name for one in types_in(labelled)
    ] == written.column_names
    for name in written.column_names:
        assert cells(labelled, name) == written[name].to_pylist(), name
    assert cells(labelled, "error_kind") == [None, "input", None]
    if hasattr(labelled, "schema"):
        assert types_in(labelled) == list(written.schema)


@pytest.mark.parametrize("kind", KINDS)
def test_types_are_the_same_with_no_rows_and_with_only_failures(labeller, kind):
    empty, failed, usual = (
        labeller(KINDS[kind](table_of(*texts))) for texts in ([], [None, None], ["a", "b"])
    )
    assert types_in(empty) == types_in(failed) == types_in(usual)
    assert cells(failed, "answer.team") == [None, None] and not cells(empty, "error")


@pytest.mark.parametrize("kind", ["table", "frame", "frame of Arrow", "arrays"])
def test_the_model_sees_the_same_row_in_any_kind_of_batch(backend, kind):
    moment = pa.array([datetime.datetime(2024, 1, 31, 12, 30)], pa.timestamp("ns"))
    table = pa.table(
        {"at": moment, "raw": [b"ticket"], "sizes": [[1, 2]], "none": [float("nan")], "ok": [True]}
    )
    Labeller(LATE, upstream=backend.url)(KINDS[kind](table))
    shown = "".join(row_reads(backend)[0].split())
    assert '{"at":"2024-01-31T12:30:00","raw":"ticket","sizes":[1,2],"none":null,"ok":true}' in shown


def test_a_bad_row_fails_alone(backend):
    backend.configure(context=400)
    labeller = Labeller(LATE, upstream=backend.url, state="text")
    raw = pa.array([b"fine", b"\xff\xfe", b"word " * 2000, b"also fine"])
    for column in (raw, raw.view(pa.string())):
        labelled = labeller(pa.table({"text": column, "picture": [b"\xff"] * 4}))
        assert labelled["error_kind"].to_pylist() == [None, "input", "refused", None]
    labelled = labeller({"text": ["fine", "half \ud800", object(), b"\xff", "fine"]})
    assert list(labelled["error_kind"]) == [None, "input", "input", "input", None]
    assert numpy.isnan(labelled["answer.late"]).tolist() == [False, True, True, True, False]


def test_an_input_column_with_an_added_name_is_kept(backend):
    labeller = Labeller(LATE, upstream=backend.url, state="text")
    for kind in KINDS.values():
        labelled = labeller(kind(pa.table({"text": ["a"], "error": ["E42"]})))
        assert (cells(labelled, "input.error"), cells(labelled, "error")) == (["E42"], [None])
    assert list(labeller(pandas.DataFrame({"text": ["a", "b"]}, index=[7, 7])).index) == [7, 7]


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (["a"], "give an Arrow table"),
        ({"text": "a"}, "one value for each row"),
        ({"text": ["a"], "id": [1, 2]}, "one value for each row"),
        ({"body": ["a"]}, "there is no column 'text'"),
        (pa.table([["a"], ["b"]], ["text", "text"]), "two columns have one name"),
    ],
)
def test_what_is_no_batch_is_refused(labeller, batch, words):
    with pytest.raises(InvalidRequestError, match=words):
        labeller(batch)


def test_mistakes_in_its_arguments_are_raised(backend):
    for arguments, words in (
        ({"questions": LATE, "upstraem": backend.url}, "upstream"),
        ({"upstream": backend.url}, "Give `questions`"),
        ({"questions": LATE, "concurrency": 0}, "at least 1"),
        ({"backend": "none", "profile": "missing.profile"}, "missing.profile"),
    ):
        with pytest.raises(ConfigurationError, match=words):
            Labeller(**arguments)
    with pytest.raises(RunStoppedError, match="refuses these questions"):
        Labeller({"q": {"type": "choice"}}, upstream=backend.url)(table_of("a"))


def test_it_takes_a_requests_fields(backend):
    Labeller(LATE, upstream=backend.url, state="text", instructions="Answer as a clerk.")(
        table_of("ticket 1")
    )
    assert "Answer as a clerk." in row_reads(backend)[0]


def test_a_pickled_one_has_its_profile_and_loads_once(tmp_path, monkeypatch):
    (profile := tmp_path / "router.profile").write_text(head_profile())
    table, starts = table_of(*topic_texts(300)), []
    with Gateway(backend="none", profile=profile) as gateway:
        expected = gateway.label(table.to_pylist(), progress=False)
    monkeypatch.setattr("gateway.api.worker.Worker", lambda given: starts.append(given) or Worker(given))
    sent = pickle.dumps(Labeller(backend="none", profile=profile))
    profile.unlink()
    monkeypatch.setenv("SYSTEMONE_UPSTREAM", "not an address of the driver's")
    assert not starts
    with ThreadPoolExecutor(3) as threads:
        labellers = [pickle.loads(sent) for _ in range(3)]
        parts = threads.map(lambda one, at: one(table[at : at + 100]), labellers, (0, 100, 200))
    assert pa.concat_tables(parts).to_pylist() == expected and len(starts) == 1


@pytest.mark.parametrize("fault", ["dead", "loading", "drop", "garbage"])
def test_an_outage_fails_the_call_and_no_row(backend, fault):
    labeller = Labeller(LATE, upstream=backend.url, state="text", patience=1, progress=False)
    before = labeller(table := table_of(*"abcdef"))
    backend.fault = fault
    with pytest.raises(OutageError):
        labeller(table)
    backend.fault = None
    # As the engine would.
    for _ in range(30):
        with contextlib.suppress(OutageError):
            assert labeller(table) == before
            return
    pytest.fail("it never recovered")


def test_a_worker_that_starts_in_an_outage_waits(backend, monkeypatch):
    backend.stop()
    said = io.StringIO()
    monkeypatch.setattr(sys, "stderr", said)
    threading.Thread(target=lambda: backend.wait_for(said.getvalue) or backend.start()).start()
    assert Labeller(LATE, upstream=backend.url)(table_of("a"))["error"].null_count == 1
    assert "Waiting for the server" in said.getvalue()


def test_another_model_behind_the_address_fails_the_call(backend):
    labeller = Labeller(LATE, upstream=backend.url)
    labeller(table_of("a"))
    backend.stop()
    backend.start(model="another-model")
    with pytest.raises(RunStoppedError, match="has changed"):
        labeller(table_of("b"))


def test_many_workers_back_off_together_and_yield_to_live_traffic(backend):
    labellers = [Labeller(LATE, upstream=backend.url, state="text", progress=False) for _ in range(4)]
    for labeller in labellers:
        labeller(table_of())
    backend.calls.clear()
    backend.limit, backend.delay = 8, 0.02
    tables = [table_of(*(f"ticket {worker} {row}" for row in range(100))) for worker in range(4)]
    with ThreadPoolExecutor(4) as threads:
        labelled = pa.concat_tables(threads.map(Labeller.__call__, labellers, tables))
    assert labelled["error"].null_count == 400
    # With their 256 requests at once, nearly all would be turned away.
    assert 0 < backend.turned_away < 200
    assert {
        call.body.get("priority") for call in backend.reads if "ticket" in backend.decode(call.prompts[0])
    } == {1}


@pytest.mark.parametrize(("visible", "device"), [(None, "cpu"), ("", "cpu"), ("3", "auto")])
def test_it_takes_only_a_gpu_that_it_was_given(monkeypatch, visible, device):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert Labeller(LATE)._assignment.connect().registry.default.settings.device == device


def test_it_imports_no_engine(backend):
    program = f"""
import sys, gateway
gateway.Labeller({LATE}, upstream={backend.url!r})({{"text": ["a"]}})["answer.late"]
assert not {{"ray", "pyspark", "torch"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "error",
    [InvalidRequestError(("state",), "it is odd."), FileError("a.csv", "bad.", 3), PromptTooLongError(9, 8)],
)
def test_errors_come_back_whole_from_another_process(error):
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, GatewayError) and (type(copy), str(copy), vars(copy)) == (
        type(error),
        str(error),
        vars(error),
    )
