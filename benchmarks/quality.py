"""Measures answer quality on a folder of labelled JSON Lines files, through `eval` and `calibrate`.

    python benchmarks/quality.py FOLDER [RUN[:SET,SET][:ROWS] ...] [backend flags]

ROWS is a count from row 100 on, or `all`. Prints one JSON line for each run and set.
The model is loaded once and reads are cached, so a stopped measurement resumes.
"""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from gateway.api.gateway import AsyncGateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags, source_from
from gateway.core.reads import flatten
from gateway.data import open_rows
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.asking import ExampleAsker
from gateway.jobs.evaluation.examples import Columns, Labelled, read_examples
from gateway.jobs.evaluation.groups import group_answers
from gateway.jobs.retrying import RetryingClient
from gateway.learn.dataset import find_datasets
from gateway.learn.lineup import lineup_for
from gateway.learn.options import ALL_ROWS, FitOptions
from gateway.learn.run import fit_profile
from gateway.models.engines import build_engine
from gateway.models.read_cache.engine import CachedEngine
from gateway.models.read_cache.store import default_folder, open_store
from gateway.models.scoring_search import Search
from gateway.progress import Progress

# The rows before these chose the prompts.
FIRST_ROW = 100
ROWS = 150
CONCURRENCY = 8
FIELDS = {
    "default": {},
    "baseline": {"read": "label", "layout": "state_first", "variants": False, "prior": 0},
    "prior-0": {"prior": 0},
    "prior-0.5": {"prior": 0.5},
    "prior-1": {"prior": 1},
    "no-variants": {"variants": False},
    "name": {"read": "name"},
    "label": {"read": "label"},
    "orders-2": {"orders": 2},
    "state-first": {"layout": "state_first"},
    "options-first": {"layout": "options_first"},
}
SEARCHES = {"calibrate": Search(), "calibrate-name": Search(methods=["name"])}
MAX_ERRORS = (0.05, 0.1, 0.2, 0.3)


class Meter:
    """An engine that counts the tokens left to compute when every prefix seen before is cached."""

    def __init__(self, engine):
        self.open, self.check, self.close, self._run = engine.open, engine.check, engine.close, engine.run
        self.forget()

    def forget(self):
        self._tree, self.tokens = {}, 0

    async def run(self, steps, call):
        for step in steps:
            node = self._tree
            for token in flatten(step.prompt):
                self.tokens += token not in node
                node = node.setdefault(token, {})
        return await self._run(steps, call)


async def evaluate(gateway, examples, fields, progress):
    meter = gateway.registry.default.supervisor.engine
    meter.forget()
    runner = ExampleAsker(RetryingClient(gateway))
    # The first row also pays for the prefix that all share.
    results = await runner.ask_all(examples[:1], fields, 1, progress.advance)
    first = meter.tokens
    results += await runner.ask_all(examples[1:], fields, CONCURRENCY, progress.advance)
    (group,) = group_answers(Labelled("", examples), results)
    predictions = [seen.prediction for seen in group.observations]
    return {
        "rows": len(predictions),
        "accuracy": metrics.accuracy(predictions),
        "interval": metrics.wilson_interval(sum(one.right for one in predictions), len(predictions)),
        "log_loss": metrics.log_loss(predictions),
        "calibration_error": metrics.calibration_error(predictions),
        "input_tokens": sum(seen.reply.tokens for seen in group.observations) / len(predictions),
        "new_tokens": (meter.tokens - first) / (len(examples) - 1),
    }


async def fit(served, examples, search):
    datasets, _ = find_datasets(Labelled("", examples))
    figures = {}
    for max_error in MAX_ERRORS:
        options = FitOptions(max_error, methods=["model"], model_rows=ALL_ROWS, search=search)
        profile, _ = await fit_profile(datasets, (), lineup_for(served, None, options, in_windows=False))
        figures[max_error] = profile.questions[0].model_dump(include={"policy", "evidence"})
    return figures


async def measure(args, store):
    sets = {}
    for path in sorted(args.folder.glob("*.jsonl")):
        with open_rows(path) as rows:
            sets[path.stem] = read_examples(rows, Columns()).examples
    source = source_from(args, serving=False, defaults={"timeout": 3600})
    async with AsyncGateway.from_source(
        source, lambda own: Meter(CachedEngine(build_engine(own), store, own))
    ) as gateway:
        for text in args.runs:
            run, names, count = [*text.split(":"), "", ""][:3]
            for name in names.split(",") if names else sets:
                examples = sets[name] if count == "all" else sets[name][FIRST_ROW:][: int(count or ROWS)]
                with Progress(f"{run} {name}", len(examples)) as progress:
                    if run in SEARCHES:
                        figures = await fit(gateway.registry.default, examples, SEARCHES[run])
                    else:
                        figures = await evaluate(gateway, examples, FIELDS[run], progress)
                print(json.dumps({"run": run, "set": name, **figures}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "runs", nargs="*", default=["default", "baseline"], help=", ".join([*FIELDS, *SEARCHES])
    )
    parser.add_argument("--cache-dir", type=Path, default=default_folder())
    add_setting_flags(parser, IN_PROCESS_GROUPS)
    args = parser.parse_args()
    with open_store(args.cache_dir, lambda message: print(message, file=sys.stderr)) as store:
        asyncio.run(measure(args, store))


if __name__ == "__main__":
    main()
