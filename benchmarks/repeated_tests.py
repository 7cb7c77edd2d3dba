"""How often a bound is broken when `label`'s reserved rows are tested by refit after refit, in simulation.

    python -m benchmarks.repeated_tests [--runs 200]

Whoever labels adds rows of both kinds and fits again, six times in all. They keep the first fit that passes or, if they
are greedy, the one that automates most. With `each`, every test has the whole 5%, which is what `label` does not do.
"""

import argparse
import asyncio
import json
from statistics import fmean

import numpy

from gateway.learn.repeated_tests import share_for
from tests.support.impatient import labelled_actively
from tests.support.simulation import Traffic

MAX_ERROR, FRESH_ROWS = 0.12, 3000
RANDOM_LABELS = range(150, 351, 40)
SHARES = {"shared": share_for, "each": lambda earlier: 1.0}


async def measure(runs):
    traffic, truths = Traffic("clean", 60_000), {}
    for seed in range(runs):
        datasets = list(map(labelled_actively(traffic, numpy.random.default_rng(seed), 100), RANDOM_LABELS))
        for name, share in SHARES.items():
            fits = [
                await traffic.fit(dataset, max_error=MAX_ERROR, share_of_chance=share(earlier))
                for earlier, dataset in enumerate(datasets)
            ]
            passed = [fit for fit in fits if fit.policy.is_certified] or fits[:1]
            for keeps, fit in (
                ("first", passed[0]),
                ("greedy", max(passed, key=lambda fit: fit.evidence.automated)),
            ):
                truth = traffic.truth(fit, numpy.random.default_rng([seed, 1]), FRESH_ROWS)
                truths.setdefault((name, keeps), []).append(truth)
    for (name, keeps), own in truths.items():
        broken, automated = (
            sum((one.error or 0) > MAX_ERROR for one in own),
            fmean(one.automated for one in own),
        )
        print(
            json.dumps(
                {
                    "chance": name,
                    "keeps": keeps,
                    "runs": runs,
                    "broken": broken,
                    "automated": round(automated, 3),
                }
            )
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    asyncio.run(measure(parser.parse_args().runs))
