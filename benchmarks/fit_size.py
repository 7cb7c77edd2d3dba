"""CPU time and peak memory of `systemone-gateway fit --backend none` by number of rows.

python benchmarks/fit_size.py 10000 100000
python benchmarks/fit_size.py --options 255 10000

Each row joins the start, the middle and the end of three example tickets with one label, so nearly all differ.
With more options than the examples have, each label is divided at random. The accuracy then means nothing.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples" / "tickets.csv"


def write_rows(path: Path, count: int, options: int) -> None:
    tickets = defaultdict(list)
    with EXAMPLES.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            tickets[row["label"]].append(row["text"].split())
    labels, chance = sorted(tickets), random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for _ in range(count):
            option = chance.randrange(options)
            label = labels[option % len(labels)]
            thirds = (
                words[len(words) * third // 3 : len(words) * (third + 1) // 3]
                for third, words in enumerate(chance.sample(tickets[label], 3))
            )
            writer.writerow([" ".join(word for third in thirds for word in third), f"{label} {option}"])


def measure(count: int, options: int, encoder: str | None, folder: Path) -> str:
    write_rows(folder / "rows.csv", count, options)
    command = [
        sys.executable,
        "-m",
        "gateway",
        "fit",
        str(folder / "rows.csv"),
        "--out",
        str(folder / "profile"),
    ]
    command += ["--state", "text", "--max-error", "0.05", "--backend", "none", "--no-cache"]
    command += ["--encoder", encoder] if encoder else []
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("fit failed")
    seconds = usage.ru_utime + usage.ru_stime
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"| {count:,} | {seconds:.0f} s | {seconds / count * 1000:.2f} ms | {mebibytes:,.0f} MiB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--options", type=int, default=5)
    parser.add_argument("--encoder", help="as for fit")
    args = parser.parse_args()
    print("| Rows | CPU time | CPU a row | Peak resident memory |\n|---|---|---|---|", flush=True)
    for count in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(count, args.options, args.encoder, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
