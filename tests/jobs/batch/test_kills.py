"""Real kills. The test runs this file as a program, where a fork makes each of the many runs cheap."""

import asyncio
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import httpx

from gateway.jobs.batch.run import BatchOptions, open_batch
from tests.jobs.batch.scripted import Silent
from tests.support import ROOT
from tests.support.system_one import client_to

QUESTIONS = {"late": {"type": "noul", "instructions": "Is it late?"}}


async def label(rows, out, retry, commit_seconds=60):
    async def respond(request):
        if request.method == "GET":
            return httpx.Response(404)
        state = str(json.loads(request.content)["state"])
        await asyncio.sleep(random.random() / 500)
        if "3" in state and not retry:
            return httpx.Response(400)
        answer = {"type": "noul", "noul": random.Random(state).random()}
        return httpx.Response(200, json={"model": "m", "answers": {"late": answer}})

    options = BatchOptions(
        str(rows), QUESTIONS, out, concurrency=4, retry_failed=retry, commit_seconds=commit_seconds
    )
    with open_batch(options) as batch:
        await batch.run(client_to(respond), Silent())
        batch.write_table(lambda message: None)


def die_at_step(step):
    """After each change to what is on disk: every write is followed by an fsync."""
    steps = itertools.count()

    def point():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    real_replace = os.replace

    def replace(source, target):
        real_replace(source, target)
        point()

    os.fsync, os.replace = lambda descriptor: point(), replace


def was_killed(rows, out, retry, *, after=None, step=None):
    child = os.fork()
    if not child:
        try:
            if step is not None:
                die_at_step(step)
            # A run that is killed at a given step must take the same steps each time.
            asyncio.run(label(rows, out, retry, 0.002 if step is None else 60))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if after is not None:
        time.sleep(after)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def content(out):
    """A workbook holds the time at which it was written."""
    return ZipFile(out).read("xl/worksheets/sheet1.xml") if out.suffix == ".xlsx" else out.read_bytes()


def prepare(folder, count, suffix):
    """An input, and its output from runs that nobody disturbed: before and after a retry."""
    rows, out = folder / f"{count}.csv", folder / f"clean{count}{suffix}"
    rows.write_text("id,text\n" + "".join(f'{n},"é\n{n}"\n' for n in range(count)), "utf-8")
    clean = {}
    for retry in (False, True):
        asyncio.run(label(rows, out, retry))
        clean[retry] = content(out)
    assert clean[False] != clean[True]
    return rows, clean


def main(folder):
    kills = Counter()
    rng = random.Random(7)
    # The page cache outlives a process, so the disk needn't be waited for.
    os.fsync = lambda descriptor: None
    for suffix in (".jsonl", ".csv"):
        rows, clean = prepare(folder, 150, suffix)
        out = folder / f"random{suffix}"
        for retry in (False, True):
            # The moments grow later, so that a machine of any speed is both interrupted and let finish.
            longest = 0.004
            while was_killed(rows, out, retry, after=rng.uniform(0, longest)):
                longest *= 1.25
                kills["at random"] += 1
            assert content(out) == clean[retry]

    for suffix in (".csv", ".xlsx"):
        rows, clean = prepare(folder, 4, suffix)
        for step in itertools.count():
            out = folder / f"step{step}{suffix}"
            killed = False
            for retry in (False, True):
                if was_killed(rows, out, retry, step=step):
                    killed = True
                    kills[suffix] += 1
                    asyncio.run(label(rows, out, retry))
                assert content(out) == clean[retry], step
            if not killed:
                break
    assert not list(folder.glob(".*.xlsx.draft"))
    print(json.dumps(kills))


def test_killed_at_any_moment_a_run_ends_with_the_same_bytes(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(
        [sys.executable, __file__, tmp_path], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    kills = json.loads(result.stdout)
    assert kills["at random"] >= 4
    assert kills[".xlsx"] > kills[".csv"] >= 20


if __name__ == "__main__":
    main(Path(sys.argv[1]))
