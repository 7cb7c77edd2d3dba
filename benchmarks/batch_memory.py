"""Peak memory of `systemone-gateway batch` by number of rows, against a server that answers at once.

python benchmarks/batch_memory.py 100000 1000000
python benchmarks/batch_memory.py --padding 500000 50 200 800
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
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


def measure(count: int, padding: int, url: str, folder: Path) -> str:
    rows, questions, out = folder / "rows.csv", folder / "questions.json", folder / "out.jsonl"
    questions.write_text(json.dumps(QUESTIONS))
    with rows.open("w") as file:
        file.write("id,note\n")
        note = "arrived soaked, for the second time." + "!" * padding
        file.writelines(f'{n:07},"Parcel {n} {note}"\n' for n in range(count))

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
    with out.open("rb") as file:
        if not all(json.loads(line)["row"] == n for n, line in zip(range(1, count + 1), file, strict=True)):
            sys.exit("rows are out of order")

    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = (usage.ru_utime + usage.ru_stime) / count * 1000
    return f"| {count:,} | {mebibytes:.1f} MiB | {seconds:.0f} s | {cpu:.2f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--padding", type=int, default=0, help="characters to add to each row")
    args = parser.parse_args()
    url = serve()
    print("| Rows | Peak resident memory | Time | CPU a row |\n|---|---|---|---|", flush=True)
    for count in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(count, args.padding, url, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
