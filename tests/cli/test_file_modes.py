"""A file that is written over keeps its mode, and a new one that holds users' text is no more open than its source."""

import io
import json
import os
import sys
from pathlib import Path

import pytest

from gateway import Gateway
from gateway.data.output import write_output
from gateway.models.read_cache.store import open_store
from tests.support.labelled import run, write_rows
from tests.support.topics import TEAM, topic_rows

ROWS = topic_rows(24)
SOURCES = pytest.mark.parametrize(("source", "expected"), [(0o600, 0o600), (0o640, 0o600), (0o644, 0o644)])


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("q.json").write_text(json.dumps({"team": TEAM}))
    before = os.umask(0o022)
    yield write_rows(Path("rows.jsonl"), ROWS)
    os.umask(before)


def modes(pattern):
    return {path.name: path.stat().st_mode & 0o777 for path in Path().glob(pattern)}


def test_a_file_that_is_written_over_keeps_its_mode_and_a_new_one_may_be_private():
    write_output(Path("out.open"), "a")
    write_output(Path("out.private"), "a", private=True)
    assert modes("out*") == {"out.open": 0o644, "out.private": 0o600}
    for mode in (0o600, 0o640, 0o664):
        Path("out.open").chmod(mode)
        write_output(Path("out.open"), "b", private=mode == 0o640)
        assert (modes("out.open"), Path("out.open").read_text()) == ({"out.open": mode}, "b")


def test_it_keeps_its_group():
    group = 12345 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    Path("out").touch(0o640)
    os.chown("out", -1, group)
    write_output(Path("out"), "a")
    assert (Path("out").stat().st_gid, modes("out")) == (group, {"out": 0o640})


@SOURCES
def test_a_profile_with_text_and_the_reports(rows, knowing, source, expected):
    rows.chmod(source)
    assert (
        run("fit", rows, "--backend", "none", "--keep-text", "--out", "out.profile", "--report", "out.fit")
        == 0
    )
    assert run("eval", rows, "--upstream", knowing.url, "--report", "out.eval") == 0
    assert modes("out*") == dict.fromkeys(["out.profile", "out.fit", "out.eval"], expected)


def test_a_profile_without_text_is_for_any_server_but_a_refit_keeps_its_mode(rows):
    rows.chmod(0o600)
    assert run("fit", rows, "--backend", "none", "--out", "out") == 0
    assert modes("out*") == {"out": 0o644}
    Path("out").chmod(0o600)
    assert run("fit", rows, "--backend", "none", "--out", "out") == 0
    assert modes("out*") == {"out": 0o600, "out.1.bak": 0o600}


def test_text_that_came_from_no_file_is_private(rows, knowing, monkeypatch):
    with Gateway(backend="none") as gateway:
        gateway.fit(ROWS, out="out.profile", keep_text=True, progress=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows.read_bytes())))
    assert run("batch", "-", "--questions", "q.json", "--upstream", knowing.url, "--out", "out.csv") == 0
    assert modes("out*") == dict.fromkeys(["out.profile", "out.csv", "out.csv.resume"], 0o600)


@SOURCES
@pytest.mark.parametrize(("out", "files"), [("out.jsonl", 2), ("out.parquet", 3)])
def test_a_batchs_output_and_all_beside_it(rows, knowing, source, expected, out, files):
    rows.chmod(source)
    assert run("batch", rows, "--questions", "q.json", "--upstream", knowing.url, "--out", out) == 0
    assert list(modes("*out*").values()) == [expected] * files


@pytest.mark.parametrize(("out", "files"), [("out.jsonl", 2), ("out.xlsx", 3)])
def test_a_batch_into_a_private_file_keeps_all_private(rows, knowing, out, files):
    Path(out).touch(0o600)
    assert run("batch", rows, "--questions", "q.json", "--upstream", knowing.url, "--out", out) == 0
    assert list(modes("*out*").values()) == [0o600] * files


def test_the_cache_is_private_with_its_log():
    with open_store(Path("cache"), pytest.fail) as store:
        store.put({b"key": "a thought"})
        assert list(modes("cache/*").values()) == [0o600] * 3
