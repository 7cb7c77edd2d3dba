"""What `fit` makes of traffic that repeats itself, with the real encoder.

    python -m benchmarks.repeats FOLDER [TRAFFIC ...]

FOLDER holds banking77_train.csv. Its 15 largest intents are used, and every figure is from fresh rows of the same mix.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks.learning import read
from gateway import Gateway

INTENTS, FRESH_MESSAGES = 15, 600
MESSAGE = "Why was I charged this extra amount on my account?"
TEMPLATE = "Why was I charged {} extra on my account this week?"


def with_fifth(text, right):
    """Adds one message, or one template, that has its first label so often."""

    def mix(rows, chance, is_fresh):
        labels = sorted({label for _, label in rows})[:2]
        added = [
            (text.format(chance.randrange(10**4)), labels[chance.random() >= right])
            for _ in range(len(rows) // 4)
        ]
        return rows + added

    return mix


TRAFFIC = {
    "clean": lambda rows, chance, is_fresh: rows,
    "ambiguous": with_fifth(MESSAGE, 0.55),
    "template": with_fifth(TEMPLATE, 0.55),
    "alike-98": with_fifth(MESSAGE, 0.98),
    "300": lambda rows, chance, is_fresh: rows if is_fresh else rows[:300],
    # Fitted to repeats, and then asked only new messages.
    "300x20": lambda rows, chance, is_fresh: rows if is_fresh else rows[:300] * 20,
}


def measure(rows, mix, seed, max_error):
    chance = random.Random(seed)
    rows = chance.sample(rows, len(rows))
    taught, fresh = mix(rows[FRESH_MESSAGES:], chance, False), mix(rows[:FRESH_MESSAGES], chance, True)
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        with Gateway(backend="none") as gateway:
            table = [{"text": text, "label": label} for text, label in taught]
            gateway.fit(table, state="text", label="label", max_error=max_error, out=profile, progress=False)
        with Gateway(backend="none", profile=profile) as gateway:
            answers = gateway.label([text for text, _ in fresh], progress=False)
    pairs = list(zip(answers, fresh, strict=True))
    wrong = [one["answer.label"] != label for one, (_, label) in pairs if one["review.label"] is False]
    added = [one["review.label"] is False for one in answers[FRESH_MESSAGES:]]
    return {
        "rows": len(taught),
        "automated": round(len(wrong) / len(fresh), 3),
        "automated_wrong": round(fmean(wrong), 3) if wrong else None,
        "repeated_message_automated": round(fmean(added), 3) if added else None,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("traffic", nargs="*", default=list(TRAFFIC), help=", ".join(TRAFFIC))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-error", type=float, default=0.05)
    args = parser.parse_args()
    rows = read(args.folder / "banking77_train.csv")
    largest = dict(Counter(label for _, label in rows).most_common(INTENTS))
    for name in args.traffic:
        for seed in range(1, args.seeds + 1):
            figures = measure([row for row in rows if row[1] in largest], TRAFFIC[name], seed, args.max_error)
            print(json.dumps({"traffic": name, "seed": seed, **figures}), flush=True)


if __name__ == "__main__":
    main()
