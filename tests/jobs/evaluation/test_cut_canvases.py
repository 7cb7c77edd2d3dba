"""`doctor`'s check that the backend reads a canvas whole when it is busy."""

import random
import re
from collections import Counter

import pytest

from gateway.cli.main import main
from gateway.core.errors import BackendError, ConfigurationError
from gateway.jobs.doctor.checks import check_whole_canvases
from tests.support import tiny_models
from tests.support.standin import StandIn
from tests.support.standin.connect import connected
from tests.support.standin.scores import score

FIX = "--max-num-batched-tokens"


def cutting(width):
    """A backend that spoils only the last row of one read: the eighth of the same, at this width."""
    reads = Counter()

    def scorer(prompt, canvas, position, token):
        if canvas and len(canvas) == width == position + 1:
            reads[prompt, canvas, token] += 1
            if reads[prompt, canvas, token] == 8:
                return score(prompt, canvas[:-1], 0, token)
        return score(prompt, canvas, position, token)

    return scorer


def doctor(capsys, *flags):
    main(["doctor", *map(str, flags)])
    return capsys.readouterr().out


@pytest.mark.parametrize(("mode", "width"), [("gemma", 16), ("gemma", 15), ("nemotron", 16)])
def test_one_cut_read_fails_the_check_and_the_fix_is_named(capsys, mode, width):
    with StandIn(mode, canvas=16, scorer=cutting(width)) as backend:
        report = doctor(capsys, "--upstream", backend.url)
    assert re.search(r"FAIL +whole canvases +1 of 128 ", report), report
    assert FIX in report


@pytest.mark.parametrize("mode", ["gemma", "nemotron"])
@pytest.mark.parametrize(
    "seen",
    [lambda canvas, _: canvas[:15], lambda canvas, at: canvas[: at + 1], lambda *_: ()],
    ids=["always cut", "causal", "only echoed"],
)
async def test_a_backend_that_never_reads_a_whole_seed_is_refused_at_the_start(mode, seen):
    def scorer(prompt, canvas, position, token):
        return score(prompt, canvas and seen(canvas, position), position, token)

    with pytest.raises(ConfigurationError, match=f"last token has no effect.*{FIX}"):
        async with connected(mode, canvas=16, scorer=scorer):
            pass


@pytest.mark.parametrize("mode", ["gemma", "nemotron"])
def test_the_noise_of_bfloat16_passes(capsys, mode):
    noise = random.Random(0)
    with StandIn(mode, canvas=16) as backend:
        backend.configure(scorer=lambda *row: score(*row) + noise.choice((-0.2, 0.2)))
        report = doctor(capsys, "--upstream", backend.url)
    assert re.search(r"ok +whole canvases +0 of 128 .* 0\.[23]", report), report
    assert FIX not in report


async def test_a_crowd_follows_a_long_uncached_prompt_that_fits_the_context():
    async with connected("gemma", canvas=16, context=300) as (backend, engine, model):
        assert (await check_whole_canvases(engine, model)).passed
    crowds = [call.body for call in backend.calls if isinstance(call.body["prompt"][0], list)]
    assert [list(map(len, body["prompt"])) for body in crowds] == [[284, *[2] * 64], [285, *[2] * 64]]
    assert crowds[0]["cache_salt"] != crowds[1]["cache_salt"]


async def test_a_cut_that_the_engine_notices_fails_the_check(monkeypatch):
    async with connected("nemotron") as (_, engine, model):
        run = engine.run

        async def failing_in_a_crowd(steps, call):
            if len(steps) > 1:
                raise BackendError("The backend did not keep the canvas's fixed tokens.")
            return await run(steps, call)

        monkeypatch.setattr(engine, "run", failing_in_a_crowd)
        check = await check_whole_canvases(engine, model)
    assert (check.passed, "fixed tokens" in check.detail, FIX in check.fix) == (False, True, True)


def test_it_runs_in_process_too_and_only_on_canvases(capsys, tmp_path):
    folder = tiny_models.nemotron(tmp_path)
    assert re.search(r"ok +whole canvases", doctor(capsys, "--model", folder))
    report = doctor(capsys, "--model", folder, "--backend", "nemotron-ar")
    assert "twelve at once" in report and "whole canvases" not in report
