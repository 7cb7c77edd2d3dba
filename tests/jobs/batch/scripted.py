"""A scripted System One server, and a folder to run batches in."""

import asyncio
import csv
import json
import random
from contextlib import suppress

import httpx

from gateway.jobs.batch.run import BatchOptions, open_batch
from gateway.jobs.retrying import RetryPolicy
from tests.support.system_one import client_to

QUESTIONS = {
    "late": {"type": "noul", "instructions": "Is it late?"},
    "desk": {"type": "choice", "criteria": {"=shop": None, "carrier": None}},
}
DESK = {
    "type": "choice",
    "choice": "=shop",
    "confidence": 0.5,
    "probabilities": {"=shop": 0.75, "carrier": 0.25},
}
HURRIED = RetryPolicy(outage=60, first_pause=0.0001, longest_pause=0.0001)


def answers(state):
    """They depend on the state, so answers beside the wrong row would show."""
    return {
        "late": {"type": "noul", "noul": random.Random(str(state)).random(), "x_review": True},
        "desk": DESK,
    }


class Server:
    def __init__(self):
        self.model = "m"
        self.identity = {"profile": None}
        self.states = []
        self.intercept = lambda state: None

    async def __call__(self, request):
        if request.method == "GET":
            return httpx.Response(200, json={"x_identity": self.identity})
        assert request.headers["x-priority"] == "low"
        state = json.loads(request.content)["state"]
        if not str(state).startswith("Test"):
            self.states.append(state)
        # Replies come back out of order.
        for _ in range(random.Random(str(state)).randrange(20)):
            await asyncio.sleep(0)
        reply = {"model": self.model, "answers": answers(state) | {"up": {"type": "noul", "noul": 1}}}
        return self.intercept(state) or httpx.Response(200, json=reply)


class Silent:
    def __getattr__(self, name):
        return lambda *arguments: None


class Cut(Exception):
    pass


class Bench:
    def __init__(self, folder):
        self.server = Server()
        self.said = []
        self.file = folder / "rows.csv"
        self.out = folder / "out.jsonl"
        self.file.write_text("id,text\n" + "".join(f"{n:03},t{n}\n" for n in range(1, 31)))

    def options(self, **changes):
        usual = {"file": str(self.file), "questions": QUESTIONS, "out": self.out, "state": ["text"]}
        return BatchOptions(**usual | {"retry_policy": HURRIED, "commit_seconds": 0} | changes)

    async def run(self, **changes):
        with open_batch(self.options(**changes)) as batch:
            await batch.run(client_to(self.server), Silent())
            batch.write_table(self.said.append)
            return batch.journal.done

    async def run_until(self, last, **changes):
        def cut(state):
            if state == last:
                raise Cut

        self.server.intercept = cut
        with suppress(Cut):
            await self.run(concurrency=1, **changes)
        self.server.intercept = lambda state: None
        self.server.states.clear()

    def records(self):
        return [json.loads(line) for line in self.out.read_bytes().splitlines()]

    def table(self):
        with self.out.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.parent.iterdir()}
