"""What a head makes of a new ticket above a quoted notice about something else.

    python -m benchmarks.passages banking77_train.csv

It is fitted to plain tickets of the 15 largest intents. A notice is two other tickets of one intent.
"""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from gateway import Gateway
from tests.support.profiles import edited_copy

FITTED_ROWS, NEW_ROWS = 2000, 300


def describe(gateway: Gateway, rows: list[tuple[str, str]]) -> str:
    replies = gateway.decide_many([state for state, _ in rows], {"q": {"use": "label"}})
    answers = [json.loads(reply.model_dump_json())["answers"]["q"] for reply in replies]
    wrong = [
        one["choice"] != label for one, (_, label) in zip(answers, rows, strict=True) if not one["x_review"]
    ]
    return f"{len(wrong)} of {len(rows)} automated, {sum(wrong)} wrong"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    with parser.parse_args().file.open(newline="") as file:
        rows = list(csv.DictReader(file))
    largest = dict(Counter(row["label"] for row in rows).most_common(15))
    rows = [row | {"text": row["text"].strip()} for row in rows if row["label"] in largest]
    (chance := random.Random(0)).shuffle(rows)
    fitted, new = rows[:FITTED_ROWS], rows[FITTED_ROWS:]

    def above_notice(row: dict[str, str], about: str) -> tuple[str, str]:
        lines = chance.sample([other["text"] for other in new if other["label"] == about], 2)
        return "\n> ".join([row["text"] + "\n", *lines]), row["label"]

    asked = new[:NEW_ROWS]
    traffic = {
        "plain": [(row["text"], row["label"]) for row in asked],
        "with a greeting": [
            (f"Hello,\n\n{row['text']}\n\nBest regards,\nSam", row["label"]) for row in asked
        ],
        "above its own topic": [above_notice(row, row["label"]) for row in asked],
        "above another topic": [
            above_notice(row, chance.choice(sorted({*largest} - {row["label"]}))) for row in asked
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        checked = Path(folder, "checked")
        with Gateway(backend="none") as gateway:
            gateway.fit(fitted, out=checked, state="text", label="label", max_error=0.05, progress=False)
        whole = edited_copy(
            checked, Path(folder, "whole"), lambda one: one["head"].update(checks_passages=False)
        )
        for profile in (whole, checked):
            with Gateway(backend="none", profile=profile) as gateway:
                for name, own in traffic.items():
                    print(f"{Path(profile).name}, {name}: {describe(gateway, own)}", flush=True)


if __name__ == "__main__":
    main()
