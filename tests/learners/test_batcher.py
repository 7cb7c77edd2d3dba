"""The order in which the encoder's thread serves its callers."""

import asyncio
import threading

import numpy
import pytest

from gateway.core.errors import BackendError
from gateway.learners.encoders.batcher import Batcher


class GatedEncoder:
    """A window for each letter. Its first step waits, so that the other callers can queue."""

    def __init__(self):
        self.steps, self.entered, self.gate = [], threading.Event(), threading.Event()
        self.tokenizer = self.network = self
        self.step_tokens = 2

    def windows(self, texts):
        return [[[letter] for letter in text] for text in texts]

    def embed(self, windows):
        self.entered.set()
        self.gate.wait(60)
        self.steps.append("".join(letter for (letter,) in windows))
        if ["!"] in windows:
            raise RuntimeError("a caller's secret")
        return numpy.ones((len(windows), 2), numpy.float32)


async def queued(*jobs):
    encoder = GatedEncoder()
    batcher, tasks = Batcher(encoder), []
    for text, low_priority in jobs:
        tasks.append(asyncio.create_task(batcher.run([text], lambda _, text=text: text, low_priority)))
        await asyncio.to_thread(encoder.entered.wait, 60)
    return encoder, tasks


async def test_callers_share_steps_and_low_priority_waits():
    encoder, tasks = await queued(("a", False), ("z", True), ("b", False), ("c", False))
    encoder.gate.set()
    assert await asyncio.gather(*tasks) == ["a", "z", "b", "c"]
    assert encoder.steps == ["a", "bc", "z"]


async def test_jobs_of_about_one_size_finish_one_after_another():
    encoder, tasks = await queued(("a" * 8, False), ("b" * 6, False), ("c" * 6, False), ("d" * 4, False))
    encoder.gate.set()
    await asyncio.gather(*tasks)
    assert "".join(encoder.steps) == "a" * 8 + "b" * 6 + "c" * 6 + "d" * 4


async def test_a_long_job_and_short_ones_take_turns():
    encoder, tasks = await queued(("a" * 10, False), *((letter, False) for letter in "bcde"))
    encoder.gate.set()
    await asyncio.gather(*tasks)
    assert encoder.steps == ["aa", "bc", "aa", "de", "aa", "aa", "aa"]


async def test_the_work_of_a_caller_who_left_stops():
    encoder, (left, stays) = await queued(("aaaa", False), ("b", False))
    left.cancel()
    await asyncio.wait([left])
    encoder.gate.set()
    assert await stays == "b"
    assert encoder.steps == ["aa", "b"]


async def test_a_failure_quotes_no_state_and_later_callers_are_served():
    encoder, (failing, later) = await queued(("!", False), ("b", False))
    encoder.gate.set()
    with pytest.raises(BackendError, match=r"^The encoder failed \(RuntimeError\)\.$"):
        await failing
    assert await later == "b"
