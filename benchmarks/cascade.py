"""A head before a teacher: how many new rows never reach the teacher, and how often the answers differ from its own.

python -m benchmarks.cascade ROWS.csv --max-error 0.02                         a stand-in that knows the labels
python -m benchmarks.cascade ROWS.csv --questions Q.json --model NAME ...      the embedded engine

The file has the columns text and label. `fit` sees only the text.
"""

import argparse
import asyncio
import contextlib
import csv
import json
import random
import tempfile
import time
from pathlib import Path

from gateway import AsyncGateway
from gateway.cli.main import main as command
from gateway.config.sources import ConfigSource
from gateway.models.read_cache.store import Store, open_store
from tests.support.configs import write_config
from tests.support.system_one import hosted

WARM_UP = "Warm up."


def read_csv(path: Path) -> list[tuple[str, str]]:
    with open(path, newline="") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    random.Random(0).shuffle(rows)
    return rows


def read_requests(path: Path) -> list[tuple[str, str]]:
    rows = map(json.loads, path.read_text().splitlines())
    return [(row["state"], *row["labels"].values()) for row in rows]


async def answer_all(config: Path, store: Store | None, texts: list[str], questions: dict) -> dict:
    """By model: its answers, and their CPU seconds a row. One row at a time."""
    results = {}
    source = ConfigSource({}, str(config))
    async with AsyncGateway.from_source(source, cache=store) as gateway:
        for model in ("auto", "strong"):
            await gateway.decide(WARM_UP, questions, model="strong")
            # Marked for the second model when timed, or the engine would have the first's prompts cached.
            states = texts if store or model == "auto" else [f"- {text}" for text in texts]
            started = time.process_time()
            replies = [await gateway.decide(state, questions, model=model) for state in states]
            answers = [next(iter(reply.answers.values())) for reply in replies]
            results[model] = answers, (time.process_time() - started) / len(texts)
    return results


def measure(args: argparse.Namespace, folder: Path, running: contextlib.ExitStack) -> dict:
    rows = read_csv(args.rows)
    if args.new_rows:
        fitting, new = rows[: args.fit], read_requests(args.new_rows)
    else:
        fitting = rows[: args.fit or -args.new]
        new = rows[len(fitting) :][: args.new]
    known = dict([*fitting, *new, (WARM_UP, rows[0][1])])
    questions = {"q": {"type": "choice", "criteria": dict.fromkeys(sorted(set(known.values())))}}
    if args.questions:
        questions = json.loads(args.questions.read_text())
    if args.model:
        strong = {"model": args.model, "timeout": 3600}
    else:
        strong = running.enter_context(hosted(lambda state, *_: (known[state], 1.0))).as_model(cost=1)
    models = {"auto": {"cascade": ["strong"], "profile": "auto.profile", "timeout": 3600}, "strong": strong}
    config = write_config(folder / "gateway.yaml", models)
    (folder / "q.json").write_text(json.dumps(questions))
    (folder / "rows.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text, _ in fitting))
    flags = ["--questions", folder / "q.json", "--teacher", "strong", "--max-error", args.max_error]
    flags += ["--config", config, "--out", folder / "auto.profile", "--cache-dir", args.cache_dir or folder]
    if command(["fit", str(folder / "rows.jsonl"), *map(str, flags)]):
        raise SystemExit(2)

    texts = [text for text, _ in new]
    with open_store(args.cache_dir or folder, print) as store:
        found = asyncio.run(answer_all(config, store, texts, questions))
    pairs = list(zip(found["auto"][0], found["strong"][0], strict=True))
    result = {
        "fitted": len(fitting),
        "new": len(new),
        "by_head": sum(ours.x_answered_by == "head" for ours, _ in pairs),
        "differing": sum(ours.choice != theirs.choice for ours, theirs in pairs),
    }
    if args.timed:
        timed = asyncio.run(answer_all(config, None, texts[: args.timed], questions))
        result["timed_by_head"] = sum(one.x_answered_by == "head" for one in timed["auto"][0])
        result["cpu_seconds_a_row"] = {model: seconds for model, (_, seconds) in timed.items()}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=Path)
    parser.add_argument("--questions", type=Path, help="one Choice (default: of the file's labels)")
    parser.add_argument("--model", help="the teacher, on the embedded engine")
    parser.add_argument("--max-error", default="0.02")
    parser.add_argument("--fit", type=int, help="rows to fit on (default: all the others)")
    parser.add_argument("--new", type=int, default=1500, help="rows to set aside as new")
    parser.add_argument("--new-rows", type=Path, help="take the new rows from this file of labelled requests")
    parser.add_argument("--timed", type=int, default=0, help="new rows to answer again, with no cache")
    parser.add_argument("--cache-dir", type=Path, help="keeps the teacher's answers between runs")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        print(json.dumps(measure(parser.parse_args(), Path(folder), running)))


if __name__ == "__main__":
    main()
