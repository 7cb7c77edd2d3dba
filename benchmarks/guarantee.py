"""How often a certified bound is broken, in simulation, and how much is automated under it.

    python -m benchmarks.guarantee [--fits 1000] [--out FILE]

Each fit has its own seed. With --out, the fits' results are kept there, and a stopped run resumes.
"""

import argparse
import asyncio
import json
import os
from itertools import product
from pathlib import Path
from statistics import fmean

from tests.support.simulation import COSTS, KINDS, Traffic, simulate

MAX_ERROR = 0.15
ROWS = 700
POPULATION, FRESH_ROWS = 60_000, 3000
POLICIES = {"head": (), "cascade": tuple(COSTS)}


async def measure(fits, out):
    known = (
        {tuple(key): truth for key, truth in map(json.loads, out.read_text().splitlines())}
        if out.exists()
        else {}
    )
    populations = {kind: Traffic(kind, POPULATION) for kind in KINDS}
    for (kind, traffic), policy in product(populations.items(), POLICIES):
        for seed in range(fits):
            if (key := (kind, policy, seed)) not in known:
                known[key] = await simulate(
                    traffic, seed, POLICIES[policy], ROWS, FRESH_ROWS, max_error=MAX_ERROR
                )
                with out.open("a") as file:
                    print(json.dumps([key, known[key]]), file=file)
        errors, automated, costs = zip(*(known[kind, policy, seed] for seed in range(fits)), strict=True)
        certified = [error for error in errors if error is not None]
        figures = {
            "fits": fits,
            "certified": len(certified),
            "broken": sum(error > MAX_ERROR for error in certified),
            "mean_error": round(fmean(certified), 4) if certified else None,
            "automated": round(fmean(automated), 3),
            "cost": round(fmean(costs), 2),
        }
        print(json.dumps({"traffic": kind, "policy": policy, **figures}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path(os.devnull))
    args = parser.parse_args()
    asyncio.run(measure(args.fits, args.out))


if __name__ == "__main__":
    main()
