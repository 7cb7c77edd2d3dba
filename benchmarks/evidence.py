"""Measures windows and explanations, by planting one deciding sentence in text that decides nothing.

    python benchmarks/evidence.py BOOLQ.jsonl [explain] [windows] [false-alarms] [backend flags]

BoolQ's passages are the long text. Prints JSON lines. Reads are cached, so a stopped measurement resumes.
"""

import argparse
import asyncio
import json
import random
import re
import sys
from itertools import product
from pathlib import Path
from statistics import mean

from planted import CASES, NEUTRAL

from gateway.api.gateway import AsyncGateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags, source_from
from gateway.models.read_cache.store import default_folder, open_store

WINDOW_SIZES = (128, 48)
# Of BoolQ's text: a little under what a window holds, and the state that sentences are planted in.
CHARACTERS_A_TOKEN, STATE_CHARACTERS = 3.125, 1600
THRESHOLDS = (0.1, 0.2, 0.5)
NOULS = {name: case for name, case in CASES.items() if case["question"]["type"] == "noul"}
NOUL_QUESTIONS = {name: case["question"] for name, case in NOULS.items()}


def report(**fields):
    print(json.dumps(fields), flush=True)


def filler(passages, characters):
    """Takes whole sentences from an iterator of passages."""
    sentences = []
    while sum(map(len, sentences)) < characters:
        sentences += re.split(r"(?<=[a-z]{2}\.) (?=[A-Z])", next(passages))
    while len(sentences) > 1 and sum(map(len, sentences[:-1])) >= characters:
        sentences.pop()
    return sentences


def plant(sentences, sentence, position):
    """The text, and where the sentence starts in it."""
    before = "".join(f"{one} " for one in sentences[:position])
    return before + " ".join([sentence, *sentences[position:]]), len(before)


async def explain(gateway, _):
    chance, found = random.Random(0), []
    cases = [(name, *one) for name, case in CASES.items() for one in case["sentences"].items()]
    for name, sentence, right in cases:
        state, start = plant(chance.sample(NEUTRAL, 9), sentence, len(found) % 10)
        reply = await gateway.decide(state, {name: CASES[name]["question"]}, explain=True, diagnostics=True)
        answer = reply.answers[name]
        first = answer.x_evidence.parts[0]
        found.append(
            {
                "right": (answer.noul >= 0.5 if answer.type == "noul" else answer.choice) == right,
                "first": (first.start, first.end) == (start, start + len(sentence)),
                "reads": reply.x_diagnostics.reads,
                "answer": answer.model_dump(exclude_none=True),
            }
        )
        report(run="explain", question=name, sentence=sentence, effect=first.effect, **found[-1])
    right = [one for one in found if one["right"]]
    report(run="explain", cases=len(found), right=len(right), first=sum(one["first"] for one in right))


def summary(counts, nouls):
    over = {f"over_{limit}": sum(p >= limit for p in nouls) for limit in THRESHOLDS}
    return {"windows": mean(counts), "cases": len(nouls), "mean": mean(nouls), **over}


async def false_alarms(gateway, passages):
    texts = [filler(passages, 16 * CHARACTERS_A_TOKEN * max(WINDOW_SIZES)) for _ in range(3)]
    # Each state is the start of the next, so its windows are read only once.
    for tokens, count in product(WINDOW_SIZES, (1, 2, 4, 8, 16)):
        found = []
        for sentences in texts:
            state = " ".join(filler(iter(sentences), count * CHARACTERS_A_TOKEN * tokens))
            reply = await gateway.decide(state, NOUL_QUESTIONS, window_tokens=tokens)
            found += [
                (one.x_evidence.window.count if one.x_evidence else 1, one.noul)
                for one in reply.nouls.values()
            ]
        report(run="false alarms", window_tokens=tokens, **summary(*zip(*found, strict=True)))


async def windows(gateway, passages):
    """Each sentence goes to another position, from the very start to the very end."""
    sentences, planted = filler(passages, STATE_CHARACTERS), list(product(range(4), NOULS))
    for tokens in WINDOW_SIZES:
        found, located = [], 0
        for step, (turn, name) in enumerate(planted):
            sentence = list(NOULS[name]["sentences"])[turn]
            state, start = plant(sentences, sentence, round(step * len(sentences) / (len(planted) - 1)))
            reply = await gateway.decide(state, {name: NOUL_QUESTIONS[name]}, window_tokens=tokens)
            window = reply.nouls[name].x_evidence.window
            found.append((window.count, reply.nouls[name].noul))
            located += window.start <= start and start + len(sentence) <= window.end
        report(run="planted", window_tokens=tokens, located=located, **summary(*zip(*found, strict=True)))


RUNS = {"explain": explain, "windows": windows, "false-alarms": false_alarms}


async def measure(args, store):
    rows = [json.loads(line) for line in args.boolq.read_text().splitlines()]
    async with AsyncGateway.from_source(
        source_from(args, serving=False, defaults={"timeout": 3600}), cache=store
    ) as gateway:
        for run in args.runs:
            await RUNS[run](gateway, iter(dict.fromkeys(row["state"]["passage"] for row in rows)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("boolq", type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--cache-dir", type=Path, default=default_folder())
    add_setting_flags(parser, IN_PROCESS_GROUPS)
    args = parser.parse_args()
    with open_store(args.cache_dir, lambda message: print(message, file=sys.stderr)) as store:
        asyncio.run(measure(args, store))


if __name__ == "__main__":
    main()
