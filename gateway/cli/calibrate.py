"""systemone-gateway calibrate"""

import argparse
import asyncio
from collections.abc import Sequence

from gateway.cli.fitting import add_fitting_flags, check_flags, datasets_of, fitting_gateway, search_of
from gateway.cli.labelled import cache_of, read_labelled, say, show
from gateway.core.decision import ScoringConfig
from gateway.core.errors import ConfigurationError, shorten
from gateway.learn.dataset import Dataset
from gateway.learn.procedure import calibrate, fewest_rows_to_certify
from gateway.learn.report import describe
from gateway.learn.run import evidence, profile_question, provenance, read_samples, write_profile
from gateway.learn.search import candidates
from gateway.learn.selection import Sample
from gateway.learn.threshold import Budget
from gateway.models.read_cache.store import Store
from gateway.policy.format import Profile, ProfileIdentity, oldest_version
from gateway.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fitting_flags(parser, max_error=0.05)


def run(args: argparse.Namespace) -> int:
    check_flags(args, "calibrate")
    budget = Budget(args.max_error, 1 - args.confidence)
    enough = f"This error budget takes at least {fewest_rows_to_certify(budget):,} rows of one question."
    datasets = datasets_of(read_labelled(args), args.window_tokens, enough)
    with cache_of(args) as store:
        identity, readings = asyncio.run(_read(args, datasets, store))

    questions, lines = [], []
    for dataset, (scorings, samples) in zip(datasets, readings, strict=True):
        say(f"Fitting {shorten(dataset.id)}.")
        calibration = calibrate(samples, scorings, budget, ordered=dataset.question.kind == "score")
        questions.append(profile_question(dataset, calibration.fit, evidence(calibration)))
        lines += [*describe(dataset, calibration, budget), ""]
    profile = Profile(
        format_version=oldest_version(1, identity, questions=questions),
        **provenance(datasets),
        identity=identity,
        max_error=args.max_error,
        confidence=args.confidence,
        questions=questions,
    )
    show([*lines, *write_profile(args.out, profile)])
    return 0


async def _read(
    args: argparse.Namespace, datasets: Sequence[Dataset], store: Store | None
) -> tuple[ProfileIdentity, list[tuple[list[ScoringConfig], list[Sample]]]]:
    readings = []
    async with fitting_gateway(args, store) as gateway:
        runtime = gateway.registry.default
        if not runtime.has_model:
            raise ConfigurationError("calibrate needs a language model. With --backend none, run fit.")
        if runtime.settings.cascade:
            raise ConfigurationError(f"calibrate takes one model. For the cascade {runtime.name}, run fit.")
        identity = ProfileIdentity.within(runtime.identity)
        for dataset in datasets:
            scorings = candidates(dataset.question, runtime, search_of(args))
            with Progress(f"Reading {shorten(dataset.id, 40)}", len(dataset.cases)) as progress:
                samples = await read_samples(runtime, dataset, scorings, args.concurrency, progress.advance)
            readings.append((scorings, samples))
    return identity, readings
