"""`label`, with a file's public labels standing in for the person, through the routes.

    python -m benchmarks.active FOLDER banking77 moderation million [--seeds 5]

FOLDER is as for benchmarks.learning. Each run is measured on rows that were not in the file.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path
from statistics import fmean

import numpy
import psutil

from benchmarks.learning import rows_of
from gateway import Gateway
from tests.support.labelling import Reviewer, label_process, write_table

LABELS, MAX_ERROR, RARE = 1000, 0.1, "hate"
# People take seconds. This is enough for a refit every ten or twenty labels.
PAUSE = 0.1


def start(folder, texts, options, *flags):
    file = write_table(folder / "rows.csv", [{"id": at, "text": text} for at, text in enumerate(texts)])
    common = [
        "--state",
        "text",
        "--backend",
        "none",
        "--max-error",
        MAX_ERROR,
        "--records",
        folder / "labels.db",
    ]
    return label_process(file, "--options", *options, *common, *flags)


def tested(profile, unseen):
    with Gateway(backend="none", profile=profile) as gateway:
        (found,) = gateway.evaluate(
            [{"text": text, "label": label} for text, label in unseen], progress=False
        ).questions
    return {"accuracy": found.accuracy, "automated": found.automated.share, "error": found.automated.error}


def labelled(client, rows):
    truth = dict(rows)
    reviewer = Reviewer(client, lambda item: {"label": truth[item["state"]]})
    reviewer.label(LABELS, PAUSE)
    progress, waits = reviewer.progress(), numpy.array(reviewer.waits) * 1000
    figures = {name: progress[name] for name in ("labels", "random_labels", "advice")}
    figures |= {"wait_ms": numpy.quantile(waits, [0.5, 0.99, 1]).round().tolist()}
    return reviewer, figures | {"estimate": progress["questions"][0]["points"][-1]}


def banking77(rows, unseen, folder):
    with start(folder, [text for text, _ in rows], sorted({label for _, label in rows})) as client:
        reviewer, figures = labelled(client, rows)
        figures["state"] = reviewer.finish()["state"]
    figures["chosen"] = tested(folder / "labels.profile", unseen)
    question = {"label": {"type": "choice", "criteria": dict.fromkeys(sorted({label for _, label in rows}))}}
    with Gateway(backend="none") as gateway:
        some = [{"text": text, "label": label} for text, label in rows[:LABELS]]
        gateway.fit(
            some, question, state="text", max_error=MAX_ERROR, out=folder / "random.profile", progress=False
        )
    return figures | {"at_random": tested(folder / "random.profile", unseen)}


def moderation(rows, unseen, folder):
    truth, flags = dict(rows), ["--min-recall", f"{RARE}=0.9"]
    with start(folder, list(truth), sorted(set(truth.values())), *flags) as client:
        reviewer, figures = labelled(client, rows)
        figures["bounds"] = reviewer.progress()["questions"][0]["bounds"]
    chosen = {item["state"] for item in reviewer.seen if not item["blind"]}
    return figures | {
        "rare_in_file": fmean(label == RARE for label in truth.values()),
        "rare_in_chosen": fmean(truth[text] == RARE for text in chosen),
    }


def million(rows, unseen, folder):
    texts = (f"{rows[at % len(rows)][0]} ({at})" for at in range(1_000_000))
    starting, started = start(folder, texts, sorted({label for _, label in rows})), time.perf_counter()
    with starting as client:
        reviewer = Reviewer(client, lambda item: {"label": item["questions"][0]["options"][0]["name"]})
        assert reviewer.item
        figures, process, most = (
            {"first_item_seconds": time.perf_counter() - started},
            psutil.Process(client.process.pid),
            0,
        )
        for _ in range(400):
            reviewer.label(1, 0.1)
            most = max(most, process.memory_info().rss)
    return figures | {"mb": most / 1e6, "longest_wait_ms": max(reviewer.waits) * 1000}


RUNS = {
    "banking77": (banking77, "banking77"),
    "moderation": (moderation, "moderation"),
    "million": (million, "banking77"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="+", choices=RUNS)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    for run in args.runs:
        measure, name = RUNS[run]
        for seed in range(1, 2 if run == "million" else args.seeds + 1):
            rows, unseen = rows_of(args.folder, name, seed)
            random.Random(seed).shuffle(rows)
            with tempfile.TemporaryDirectory() as folder:
                print(
                    json.dumps({"run": run, "seed": seed, **measure(rows, unseen, Path(folder))}), flush=True
                )


if __name__ == "__main__":
    main()
