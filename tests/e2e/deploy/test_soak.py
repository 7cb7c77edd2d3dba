"""The soak's check can fail, a small soak passes it, and restarts don't leak."""

import os
import re
import shutil
import sys

import pytest

from benchmarks.soak_callers import Tally
from gateway.engines.vllm.discovery import Card
from gateway.engines.vllm.vocabulary import TokenizerCache
from tests.e2e.deploy.numbered import is_right, numbered_backend, request_for
from tests.e2e.deploy.programs import run
from tests.support import ROOT
from tests.support.serving import served
from tests.support.standin import tokenizer_folder


def test_an_answer_is_right_only_for_its_own_request():
    with numbered_backend() as backend, served(upstream=backend.url) as gateway:
        first, second = (gateway.post("/v1/systemone", json=request_for(serial)).json() for serial in (1, 2))
    assert is_right(1, first)
    assert not is_right(1, second)
    for question in first["answers"]:
        assert not is_right(1, {"answers": first["answers"] | {question: second["answers"][question]}})


def test_a_failure_is_excused_only_by_a_fault_during_its_own_attempt():
    tally = Tally()
    tally.excuse([503], until=10)
    for started, status in ((9, 503), (11, 200), (11, 503), (9, 500)):
        tally.judge("live", 1, started, status, expected=[200])
    assert tally.problems == {"live got 503": 1, "live got 500": 1}


@pytest.mark.live
def test_a_small_soak():
    flags = ("--requests", 600, "--callers", 32, "--faults", 3, "--deadline", 20)
    report = run(sys.executable, "-m", "benchmarks.soak", *flags, cwd=ROOT)
    assert "problems: none" in report
    assert "600 of 600 requests answered" in report
    for seen in ("live: .*503: ", "poisoned: .*502: ", "large leaver: .*499: ", "never finishes: .*408: "):
        assert re.search(seen, report)


async def test_a_tokenizer_is_loaded_again_only_when_its_content_changes(tmp_path):
    cache, card = TokenizerCache(), Card("model", str(tmp_path), None)
    file = shutil.copy(tokenizer_folder() / "tokenizer.json", tmp_path)
    first = await cache.load(None, card)
    os.utime(file, (1, 1))
    assert await cache.load(None, card) is first
    shutil.copy(tokenizer_folder("other") / "tokenizer.json", tmp_path)
    os.utime(file, (1, 1))
    assert (await cache.load(None, card)).digest != first.digest
