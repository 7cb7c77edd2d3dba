"""Peak memory of `systemone-gateway batch` by number of rows, against a server that answers at once.

python benchmarks/batch_memory.py 100000 1000000
python benchmarks/batch_memory.py --format parquet 100000 1000000
python benchmarks/batch_memory.py --padding 500000 50 200 800
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

QUESTIONS = {
    "damaged": {"type": "noul", "instructions": "Does the note report damage?"},
    "desk": {"type": "choice", "instructions": "Who takes it?", "criteria": {"carrier": None, "shop": None}},
}
ANSWERS = {
    "damaged": {"type": "noul", "noul": 0.9},
    "desk": {
        "type": "choice",
        "choice": "shop",
        "confidence": 0.4,
        "probabilities": {"carrier": 0.3, "shop": 0.7},
    },
}
# One body serves as the reply and as the listing of models.
BODY = json.dumps({"model": "instant", "answers": ANSWERS, "x_identity": {"model": "instant"}}).encode()
RESPONSE = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (
    len(BODY),
    BODY,
)
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class InstantServer(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
        self.received = b""

    def data_received(self, data):
        self.received += data
        head, complete, body = self.received.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if complete and len(body) >= (int(length[1]) if length else 0):
            self.received = b""
            self.transport.write(RESPONSE)


def serve() -> str:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(InstantServer, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def write_rows(path: Path, count: int, padding: int) -> None:
    note = "arrived soaked, for the second time." + "!" * padding
    if path.suffix == ".csv":
        with path.open("w") as file:
            file.write("id,note\n")
            file.writelines(f'{n:07},"Parcel {n} {note}"\n' for n in range(count))
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"id": range(count), "note": [f"Parcel {n} {note}" for n in range(count)]})
    # One row group without compression is the hardest to stream.
    pq.write_table(table, path, row_group_size=count, compression="none")


def is_in_order(out: Path, count: int) -> bool:
    if out.suffix == ".jsonl":
        with out.open("rb") as file:
            return all(
                json.loads(line)["row"] == n for n, line in zip(range(1, count + 1), file, strict=True)
            )
    import pyarrow.parquet as pq

    table = pq.read_table(out, columns=["input.id", "answer.desk"]).to_pydict()
    return table == {"input.id": list(range(count)), "answer.desk": ["shop"] * count}


def apart(function, *arguments):
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(count: int, padding: int, kind: str, url: str, folder: Path) -> str:
    rows, questions = folder / f"rows.{kind}", folder / "questions.json"
    out = folder / ("out.jsonl" if kind == "csv" else "out.parquet")
    questions.write_text(json.dumps(QUESTIONS))
    apart(write_rows, rows, count, padding)

    program = "import sys; from gateway.cli.main import main; sys.exit(main())"
    command = [
        sys.executable,
        "-c",
        program,
        "batch",
        rows,
        "--questions",
        questions,
        "--out",
        out,
        "--url",
        url,
    ]
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit("batch failed")
    if not apart(is_in_order, out, count):
        sys.exit("rows are out of order")

    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = (usage.ru_utime + usage.ru_stime) / count * 1000
    return f"| {count:,} | {mebibytes:.1f} MiB | {seconds:.0f} s | {cpu:.2f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--padding", type=int, default=0, help="characters to add to each row")
    parser.add_argument(
        "--format",
        choices=("csv", "parquet"),
        default="csv",
        help="csv writes JSON Lines, and parquet Parquet",
    )
    args = parser.parse_args()
    url = serve()
    print("| Rows | Peak resident memory | Time | CPU a row |\n|---|---|---|---|", flush=True)
    for count in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(count, args.padding, args.format, url, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
