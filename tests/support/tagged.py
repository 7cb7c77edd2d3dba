"""Rows with any number of tags, each shown by its words, and rows whose label follows a rule on their fields."""

import datetime
import random

from tests.support.topics import FILLER, TEAMS, WORDS

TAGS = {"type": "tags", "instructions": "Which teams?", "criteria": dict.fromkeys(reversed(TEAMS))}
LIMITS = {"free": 200, "plus": 500, "gold": 800}


def tagged_rows(count, seed=0):
    chance, rows = random.Random(seed), []
    for _ in range(count):
        tags = sorted(chance.sample(TEAMS, chance.choices([0, 1, 2], [1, 10, 10])[0]))
        words = [
            *chance.sample(FILLER.split(), 4),
            *(one for tag in tags for one in chance.sample(WORDS[tag].split(), 3)),
        ]
        rows.append({"text": " ".join(chance.sample(words, len(words))), "tags": tags})
    return rows


def tags_in(text):
    return sorted(team for team in TEAMS if set(text.split()) & set(WORDS[team].split()))


def orders(count, seed=0, label=lambda row: "check" if row["amount"] > LIMITS[row["plan"]] else "approve"):
    """Each seed's come later than those of the seed before, and have higher ids."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        row = {
            "order_id": 10_000 * seed + number,
            "date": str(datetime.date(2030 + seed, 1, 1) + datetime.timedelta(60 * number // count)),
            "amount": chance.randrange(1000),
            "plan": chance.choice(list(LIMITS)),
            "note": " ".join(chance.sample(FILLER.split(), 5)),
        }
        rows.append(row | {"label": label(row)})
    return rows
