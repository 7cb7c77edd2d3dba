"""Every row is in the output once, whatever happens on the way."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.labelled import row_reads
from tests.support.labelling import write_table
from tests.support.topics import head_profile, topic_texts

HEAD = ["--backend", "none", "--profile", "router.profile"]
SPANS = [(1, 256), (257, 300), (301, 556), (557, 700)]


@pytest.fixture(autouse=True)
def _files(cluster):
    texts = topic_texts(700)
    Path("router.profile").write_text(head_profile())
    for name, own in (("a", texts[:300]), ("b", texts[300:])):
        write_table(Path(f"in/{name}.csv"), [{"text": text} for text in own])


def stop_at(count):
    def before_part(done):
        if done == count:
            raise KeyboardInterrupt

    return before_part


def parts():
    return sorted(Path("out").glob("part-*"))


@pytest.mark.parametrize("saved", range(4))
def test_a_second_run_does_only_what_is_missing(batch, cluster, saved):
    batch(*HEAD, out="whole")
    cluster.before_part = stop_at(saved)
    assert "The same command resumes" in batch(*HEAD, status=130)
    assert not Path("out/_SUCCESS").exists()
    Path("out/.part-000000000557-000000000700.parquet.0123abcd").write_text("half a part")
    cluster.before_part, cluster.times = stop_at(None), 2
    assert "700 rows, 700 labelled, 0 failed" in batch(*HEAD)
    assert cluster.spans == SPANS[saved:] and pq.read_table("out") == pq.read_table("whole")
    assert pq.read_table("out")["row"].to_pylist() == list(range(1, 701))
    assert {path.name for path in Path("out").iterdir()} == {
        "_SUCCESS",
        "_batch.json",
        *(one.name for one in parts()),
    }
    assert "Every row has been asked already" in batch(*HEAD) and not cluster.spans


def test_a_part_that_is_lost_or_cut_short_is_done_again(batch, cluster):
    batch(*HEAD)
    whole, (first, second, third, _) = pq.read_table("out"), parts()
    first.unlink()
    second.write_bytes(second.read_bytes()[:-9])
    third.write_bytes(b"")
    batch(*HEAD)
    assert cluster.spans == SPANS[:3] and pq.read_table("out") == whole


def edit_manifest(**changes):
    path = Path("out/_batch.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: Path("router.profile").write_text(head_profile(200)), "set-up has changed (profile)"),
        (lambda: write_table(Path("in/c.csv"), [{"text": "one more"}]), "the input has changed"),
        (
            lambda: Path("in/b.csv").write_text(Path("in/b.csv").read_text().replace("9", "8")),
            "input has changed",
        ),
        (lambda: pq.write_table(pq.read_table(parts()[0]), parts()[0]), "another run, or has been edited"),
        (lambda: shutil.copy(parts()[0], "out/copy.parquet"), "copy.parquet, which this run didn't write"),
        (lambda: Path("out/_batch.json").unlink(), "it holds other files"),
        (lambda: Path("out/_batch.json").write_text("[]"), "damaged"),
        (lambda: edit_manifest(version=2), "Upgrade the gateway"),
    ],
)
def test_it_refuses_to_mix(batch, cluster, change, words):
    cluster.before_part = stop_at(1)
    batch(*HEAD, status=130)
    change()
    assert words in batch(*HEAD, status=2) and not cluster.spans and len(parts()) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: shutil.rmtree("out"), "out: a node can't see it"),
        (lambda: Path("in/a.csv").unlink(), "a.csv: a node can't see it"),
        (lambda: write_table(Path("in/a.csv"), [{"text": "other"}] * 300), "it changed during the run"),
    ],
)
def test_a_node_that_has_other_files_stops_the_run(batch, cluster, change, words):
    cluster.before_labelling = change
    assert words in batch(*HEAD, status=2) and not parts()


def test_a_part_that_goes_missing_meanwhile_is_no_success(batch, cluster):
    cluster.before_part = lambda done: done == 3 and parts()[0].unlink()
    assert "don't hold each row once" in batch(*HEAD, status=2) and not Path("out/_SUCCESS").exists()


def test_the_output_is_as_private_as_the_input(batch):
    Path("in/b.csv").chmod(0o600)
    batch(*HEAD)
    assert [part.stat().st_mode & 0o077 for part in parts()] == [0] * 4


@pytest.fixture
def model(backend):
    shutil.rmtree("in")
    Path("in").mkdir()
    Path("in/a.csv").write_text("id,text\n1,ticket one\n2\n3,ticket poison\n4,ticket four\n")
    return ["--upstream", backend.url, "--questions", "q.json", "--state", "text"]


def test_a_worker_with_another_identity_stops_the_run(batch, cluster, backend, model):
    cluster.before_labelling = lambda: backend.configure(model="another-model")
    assert "a worker would not answer as the others do" in batch(*model, status=2) and not parts()


def test_an_outage_stops_the_run_and_fails_no_row(batch, cluster, backend, model):
    cluster.before_labelling = backend.stop
    assert "gave up on" in batch(*model, "--patience", 1, status=2) and not parts()


def test_only_failed_rows_are_asked_again(batch, backend, model):
    batch(*model, out="whole", status=1)
    backend.prompt_faults["poison"] = "few_choices"
    assert "Add --retry-failed" in batch(*model, status=1)
    assert "4 rows, 2 labelled, 2 failed" in batch(*model, status=1)
    backend.prompt_faults.clear()
    backend.calls.clear()
    assert "4 rows, 3 labelled, 1 failed" in batch(*model, "--retry-failed", status=1)
    assert all("poison" in prompt for prompt in row_reads(backend)) and pq.read_table("out") == pq.read_table(
        "whole"
    )
