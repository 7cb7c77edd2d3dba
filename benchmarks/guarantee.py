"""How often a certified bound is broken, in simulation, and how much is automated under it.

    python -m benchmarks.guarantee [--fits 1000] [--out FILE] [--option-bounds]

Each fit has its own seed. With --out, the fits' results are kept there, and a stopped run resumes.
"""

import argparse
import asyncio
import json
import os
from itertools import product
from pathlib import Path
from statistics import fmean

from gateway.policy.risks import Risk
from tests.support.simulation import COSTS, KINDS, Traffic, Truth, simulate

MAX_ERROR = 0.15
ROWS = 700
POPULATION, FRESH_ROWS = 60_000, 3000
# Each is stricter than the overall bound.
OPTION_RISKS = (Risk(0.1, "precision", 1, "b"), Risk(0.08, "recall", 0, "a"))
POLICIES = {"head": (), "cascade": tuple(COSTS)}


def is_broken(truth, risks):
    bounds = [MAX_ERROR, *(risk.bound for risk in risks)]
    return any(
        (share or 0) > bound for share, bound in zip([truth.error, *truth.option_risks], bounds, strict=False)
    )


async def measure(fits, out, risks):
    known = (
        {tuple(key): truth for key, truth in map(json.loads, out.read_text().splitlines())}
        if out.exists()
        else {}
    )
    populations = {kind: Traffic(kind, POPULATION) for kind in KINDS}
    for (kind, traffic), policy in product(populations.items(), POLICIES):
        for seed in range(fits):
            if (key := (kind, policy, seed, bool(risks))) not in known:
                known[key] = await simulate(
                    traffic,
                    seed,
                    POLICIES[policy],
                    ROWS * (2 if risks else 1),
                    FRESH_ROWS,
                    risks,
                    max_error=MAX_ERROR,
                )
                with out.open("a") as file:
                    print(json.dumps([key, known[key]]), file=file)
        truths = [Truth(*known[kind, policy, seed, bool(risks)]) for seed in range(fits)]
        errors, automated, costs, _ = zip(*truths, strict=True)
        certified = [error for error in errors if error is not None]
        figures = {
            "fits": fits,
            "certified": len(certified),
            "broken": sum(is_broken(truth, risks) for truth in truths),
            "mean_error": round(fmean(certified), 4) if certified else None,
            "automated": round(fmean(automated), 3),
            "cost": round(fmean(costs), 2),
        }
        print(json.dumps({"traffic": kind, "policy": policy, **figures}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path(os.devnull))
    parser.add_argument("--option-bounds", action="store_true", help="with twice the rows")
    args = parser.parse_args()
    asyncio.run(measure(args.fits, args.out, OPTION_RISKS if args.option_bounds else ()))


if __name__ == "__main__":
    main()
