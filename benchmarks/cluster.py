"""`batch --ray` on two nodes and an S3 server, all on loopback, beside `batch` on the same cores.

    python -m benchmarks.cluster FOLDER [--rows 1000000] [--profile FILE]

FOLDER is as for benchmarks.learning. The rows are forms of 1,500 Banking77 texts that the head did not learn, and
differ in spacing. No head remembers a text, so each is as much work as a new one.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.learning import CERTIFY, fit, rows_of
from tests.support.clusters import batch_command, ray_cluster, s3_bucket
from tests.support.serving import wait_until

FILES, SPACINGS = 8, 26


def write_input(texts, count, folder, filesystem=None):
    def text(number):
        form, at = divmod(number, len(texts))
        return " " * (form % SPACINGS) + texts[at] + " " * (form // SPACINGS)

    for file in range(FILES):
        numbers = range(file * count // FILES, (file + 1) * count // FILES)
        table = pa.table({"id": numbers, "text": list(map(text, numbers))})
        pq.write_table(table, f"{folder}/{file}.parquet", filesystem=filesystem)


def watched(command, environment=None, cluster=None):
    """Memory is in proportional shares, so that what processes share counts once."""
    started, peaks = time.perf_counter(), Counter()
    with subprocess.Popen(command, env=environment) as driver:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert driver.wait(5) == 0
                return {"seconds": round(time.perf_counter() - started, 1), **peaks}
            with contextlib.suppress(psutil.Error):
                mb = {
                    one: one.memory_full_info().pss >> 20 for one in (cluster.processes() if cluster else ())
                }
                own = psutil.Process(driver.pid).memory_full_info().pss >> 20
                worker = max((mb.get(one, 0) for one in (cluster.workers() if cluster else ())), default=0)
                peaks |= Counter(driver_mb=own, worker_mb=worker, all_mb=own + sum(mb.values()))


def compared(written, local):
    """Raises unless they have the same rows in the same order, with the same answers."""
    (name,) = (name for name in local.column_names if name.startswith("probabilities."))
    exact = [
        one for one in local.column_names if one != "line" and not one.startswith(("prob", "confidence"))
    ]
    assert written.select(exact) == local.select(exact)
    pairs = zip(written[name].flatten(), local[name].flatten(), strict=True)
    return {"largest_difference": max(pc.max(pc.abs(pc.subtract(*pair))).as_py() for pair in pairs)}


def with_kills(command, environment, cluster, parts, count):
    def saved():
        return sum(int(name[18:30]) - int(name[5:17]) + 1 for name in parts())

    def wait_for(share):
        wait_until(lambda: time.sleep(1) or saved() >= share * count, 3600)

    with subprocess.Popen(command, env=environment) as driver:
        wait_for(0.2)
        cluster.workers()[0].kill()
        wait_for(0.5)
        driver.kill()
    wait_until(lambda: not cluster.workers())
    before, rows = {name: one.mtime_ns for name, one in parts().items()}, saved()
    figures = watched(command, environment)
    rewritten = sum(one.mtime_ns != before[name] for name, one in parts().items() if name in before)
    return {"saved_at_kill": rows, "seconds_to_resume": figures["seconds"], "parts_rewritten": rewritten}


def report(run, count, figures):
    rate = {"rows_a_second": round(count / figures["seconds"])} if "seconds" in figures else {}
    print(json.dumps({"run": run, "rows": count, **figures, **rate}), flush=True)


def measure(texts, count, profile, folder):
    head = ["--backend", "none", "--profile", profile]
    write_input(texts, count, folder)
    report("local", count, watched(batch_command(folder / "*.parquet", "--out", folder / "out.pq", *head)))
    local = pq.read_table(folder / "out.pq")
    for run, rows in (("small", count // 10), ("whole", count), ("killed", count)):
        with ray_cluster(1, 1) as cluster, s3_bucket("data") as bucket:
            write_input(texts, rows, "data/in", bucket.filesystem)
            command = batch_command("s3://data/in", "--out", "s3://data/out", *head, "--ray", cluster.address)
            environment = cluster.environment | {"AWS_ENDPOINT_URL": bucket.endpoint}
            if run == "killed":
                figures = with_kills(command, environment, cluster, lambda: bucket.parts_in("data/out"), rows)
            else:
                figures = watched(command, environment, cluster)
            for name in ("in", "out"):
                figures[f"{name}_bytes"] = sum(one.size for one in bucket.parts_in(f"data/{name}").values())
            figures |= compared(pq.read_table("data/out", filesystem=bucket.filesystem), local[:rows])
        report(run, rows, figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--profile", type=Path, help="one that this has fitted before")
    args = parser.parse_args()
    rows, unseen = rows_of(args.folder, "banking77", 1)
    with tempfile.TemporaryDirectory() as name:
        if not args.profile:
            fit(rows, Path(name), *CERTIFY)
        measure([text for text, _ in unseen], args.rows, args.profile or Path(name, "profile"), Path(name))


if __name__ == "__main__":
    main()
