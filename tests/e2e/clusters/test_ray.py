"""A real Ray with two nodes, and a real S3 server."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from tests.e2e.test_docs import blocks
from tests.support.clusters import batch_command, ray_cluster, ray_environment, s3_bucket
from tests.support.labelled import row_reads
from tests.support.labelling import write_table
from tests.support.requests import noul
from tests.support.serving import free_port, wait_until

pytestmark = pytest.mark.live

HEAD = ["--backend", "none", "--profile", "router.profile"]


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(1, 1) as started:
        yield started


def finished(command, environment, status):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def assert_same_answers(written, expected):
    inputs = written.rename_columns({"input.id": "id", "input.text": "text"})
    assert inputs.select(expected.column_names) == expected


def test_a_profile_reaches_workers_that_read_and_write_s3(cluster, expected):
    with s3_bucket("data") as bucket:
        fs.copy_files(
            str(Path("tickets").resolve()), "data/tickets", destination_filesystem=bucket.filesystem
        )
        command = batch_command(
            "s3://data/tickets", "--out", "s3://data/routed", *HEAD, "--ray", cluster.address
        )
        said = finished(command, cluster.environment | {"AWS_ENDPOINT_URL": bucket.endpoint}, 1)
        assert "s3://data/routed: 3,000 rows, 2,999 labelled, 1 failed." in said
        assert_same_answers(pq.read_table("data/routed", filesystem=bucket.filesystem), expected)


def test_a_worker_is_killed_and_then_the_driver(cluster, backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [f"ticket {number}" for number in range(8 * 256)]
    write_table(Path("rows.csv"), [{"text": text} for text in texts])
    Path("q.json").write_text(json.dumps({"late": noul()}))
    model = ["--upstream", backend.url, "--questions", "q.json", "--state", "text"]
    command = batch_command("rows.csv", "--out", "out", *model, "--ray", cluster.address)

    def parts():
        return {path: path.stat().st_mtime_ns for path in Path("out").glob("part-*")}

    backend.prompt_faults = {"ticket 300": "stall"}
    with subprocess.Popen(command, env=cluster.environment) as driver:
        try:
            wait_until(lambda: time.sleep(0.5) or row_reads(backend, "ticket 300"), 120)
            for worker in cluster.workers():
                worker.kill()
            backend.prompt_faults, backend.delay = {}, 0.2
            wait_until(lambda: any("-000000000257-" in path.name for path in parts()), 120)
        finally:
            driver.kill()
    wait_until(lambda: not cluster.workers())
    saved, backend.delay = parts(), 0
    assert len(saved) < 8

    backend.calls.clear()
    assert f"Resuming with {256 * len(saved):,} rows saved" in finished(command, cluster.environment, 0)
    assert len(row_reads(backend)) == 256 * (8 - len(saved)) and saved.items() < parts().items()
    written = pq.read_table("out")
    assert written["input.text"].to_pylist() == texts and not written["answer.late"].null_count


@pytest.mark.slow
def test_errors_of_workers_are_told_plainly(cluster, backend, expected):
    Path("q.json").write_text(json.dumps({"late": noul()}))
    command = batch_command("tickets", "--out", "out", "--ray", cluster.address, "--patience", 2)
    command += ["--upstream", backend.url, "--questions", "q.json"]
    assert "there is no column 'txet'" in finished([*command, "--state", "txet"], cluster.environment, 2)
    with ThreadPoolExecutor() as threads:
        said = threads.submit(finished, command, cluster.environment, 2)
        wait_until(lambda: time.sleep(0.5) or row_reads(backend), 120)
        backend.stop()
    assert "error: gave up on" in said.result()


def test_the_manuals_map_batches(cluster, expected):
    code = blocks("clusters.md", "python")[0].replace("/data/", f"{Path.cwd()}/")
    finished([sys.executable, "-c", code], cluster.environment | {"RAY_ADDRESS": cluster.address}, 0)
    assert pq.read_table("routed").sort_by("id") == expected


@pytest.mark.slow
def test_with_no_address_it_starts_ray(expected):
    with ray_environment() as environment:
        finished(batch_command("tickets", "--out", "routed", *HEAD, "--ray"), environment, 1)
        assert_same_answers(pq.read_table("routed"), expected)
        shutil.rmtree("routed")
        command = batch_command("tickets", "--out", "routed", *HEAD, "--ray", f"127.0.0.1:{free_port()}")
        assert "Ray can't be reached at" in finished(command, environment, 2)
