"""The soak's check can fail, and a small soak passes it."""

import sys

import pytest

from tests.deploy.numbered import is_right, numbered_backend, request_for
from tests.deploy.programs import ROOT, run
from tests.serving import served


def test_an_answer_is_right_only_for_its_own_request():
    with numbered_backend() as backend, served(upstream=backend.url) as gateway:
        first, second = (gateway.post("/v1/systemone", json=request_for(serial)).json() for serial in (1, 2))
    assert is_right(1, first)
    assert not is_right(1, second)
    for question in first["answers"]:
        assert not is_right(1, {"answers": first["answers"] | {question: second["answers"][question]}})


@pytest.mark.live
def test_a_small_soak():
    flags = ("--requests", 600, "--callers", 32, "--faults", 2, "--deadline", 120)
    report = run(sys.executable, "-m", "benchmarks.soak", *flags, cwd=ROOT)
    assert "problems: none" in report
    assert "503: " in report
