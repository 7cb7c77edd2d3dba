"""Bounds for one option, tags and fields, each fitted with no language model and measured on rows that `fit` never saw.

    python -m benchmarks.decisions FOLDER [--splits 3] [RUN ...]

FOLDER holds moderation_train.csv, banking_tags_train.csv and clothing_train.csv. A quarter of each is held out.
"""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path
from statistics import fmean
from time import perf_counter

from gateway import Gateway

PROTECTED = {"max_error": 0.05, "min_recall": {"hate": 0.9}, "min_precision": {"neither": 0.9}}
RUNS = {
    "moderation": ("moderation", {"max_error": 0.1}),
    "moderation-bounds": ("moderation", PROTECTED),
    "tags": ("banking_tags", {"tags": "tags"}),
    "tags-certified": ("banking_tags", {"tags": "tags", "max_error": 0.2}),
    "clothing": ("clothing", {}),
    "clothing-certified": ("clothing", {"max_error": 0.05}),
    "rule": ("clothing", {"max_error": 0.05}),
}
LIMITS = {"free": 100, "plus": 250, "gold": 400, "staff": 700}
RULE_ROWS = 1200


def ruled(reviews, chance):
    """Made-up orders whose label follows their amount and plan, each beside a real review that says nothing of it."""
    orders = (
        (row["review"], round(chance.uniform(1, 900), 2), chance.choice(list(LIMITS))) for row in reviews
    )
    return [
        {
            "note": note,
            "amount": amount,
            "plan": plan,
            "label": "check" if amount > LIMITS[plan] else "approve",
        }
        for note, amount, plan in orders
    ]


def measure(folder, run, split):
    name, options = RUNS[run]
    with (folder / f"{name}_train.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    (chance := random.Random(split)).shuffle(rows)
    rows, count = (ruled(rows, chance), RULE_ROWS) if run == "rule" else (rows, len(rows) * 3 // 4)
    with tempfile.TemporaryDirectory() as temporary:
        profile, started = Path(temporary, "profile"), perf_counter()
        with Gateway(backend="none") as gateway:
            gateway.fit(rows[:count], out=profile, progress=False, **options)
        seconds = perf_counter() - started
        with Gateway(backend="none", profile=profile) as gateway:
            (found,) = gateway.evaluate(rows[count:], progress=False).questions
    figures = {"accuracy": found.accuracy, "automated": found.automated.share, "error": found.automated.error}
    if name == "moderation":
        hate, neither = (
            next(one["automation"] for one in found.options if one["name"] == own)
            for own in ("hate", "neither")
        )
        figures["hate_recall"] = 1 - hate["missed"] / hate["rows"]
        figures["neither_automated_right"] = [neither["answered"], neither["right"]]
    if name == "banking_tags":
        figures["micro_f1"] = found.micro_f1
    if run.startswith("clothing"):
        figures["rating_rule"] = fmean(
            (int(row["rating"]) >= 4) == (row["label"] == "1") for row in rows[count:]
        )
    return {"run": run, "split": split, "fit_seconds": round(seconds), **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"default: {' '.join(RUNS)}")
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    for run in args.runs or RUNS:
        for split in range(args.splits):
            print(json.dumps(measure(args.folder, run, split)), flush=True)


if __name__ == "__main__":
    main()
