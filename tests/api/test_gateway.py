"""The Python API."""

import asyncio
import datetime
import gc
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import gateway as package
from gateway import AsyncGateway, Choice, Gateway, Noul, Score
from tests.support import ROOT
from tests.support.configs import model_on, write_config
from tests.support.requests import THREE, answers, decide
from tests.support.serving import free_port, wait_until
from tests.support.standin import StandIn

STATE = "My card was charged twice."
OBJECTS = {
    "team": Choice("Which one?", ["billing", "sales", "support"]),
    "urgent": Noul("Is it so?"),
    "mood": Score("How much?", ["calm", "ok", "angry"]),
}


@pytest.fixture
def local(backend):
    with Gateway(upstream=backend.url) as opened:
        yield opened


@pytest.mark.parametrize("questions", [THREE, OBJECTS], ids=["dicts", "objects"])
def test_a_reply_is_the_servers(local, gateway, questions):
    reply, over_http = local.decide(STATE, questions), decide(gateway)
    assert reply.model_dump(exclude_none=True) == over_http
    assert (
        reply.answers["urgent"].noul == reply.nouls["urgent"].noul == over_http["answers"]["urgent"]["noul"]
    )
    assert (list(reply.choices), list(reply.scores)) == (["team"], ["mood"])


def test_questions_may_depend_on_each_other(local):
    either = {name: Noul("Then?", ask_if={"urgent": [name]}) for name in ("yes", "no")}
    reply = local.decide(STATE, {"urgent": Noul("Is it so?"), **either})
    assert reply.x_skipped == ["no" if reply.answers["urgent"].noul > 0.5 else "yes"]


def test_a_state_may_hold_what_python_has(local, gateway):
    state = {"day": datetime.date(2026, 1, 2), "count": numpy.int64(3), "id": 10**30, 7: (1, 2)}
    plain = {"day": "2026-01-02", "count": 3, "id": 10**30, "7": [1, 2]}
    assert (
        local.decide(state, THREE).answers["urgent"].noul == answers(gateway, state=plain)["urgent"]["noul"]
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"state": None}, package.InvalidRequestError, "state"),
        ({"state": {"x": float("nan")}}, package.InvalidRequestError, "NaN"),
        ({"state": object()}, package.InvalidRequestError, "no JSON form"),
        ({"state": {1: "a", "1": "b"}}, package.InvalidRequestError, "twice"),
        ({"questions": {"q": Choice("?", ["a", "a"])}}, package.InvalidRequestError, "twice"),
        ({"questions": {"q": Choice("?", "ab")}}, package.InvalidRequestError, "questions.q.choice.criteria"),
        ({"thnik": 4}, package.InvalidRequestError, "thnik"),
        ({"state": " cat" * 5000}, package.PromptTooLongError, "4096"),
        ({"model": "other"}, package.UnknownModelError, "standin"),
    ],
    ids=range(9),
)
def test_mistakes_raise_typed_errors(local, arguments, error, message):
    with pytest.raises(error, match=message):
        local.decide(**{"state": STATE, "questions": THREE} | arguments)


def test_so_do_a_backends_faults(backend):
    with Gateway(upstream=backend.url, timeout=0.5) as local:
        for fault, error in (("500", package.BackendError), ("stall", package.DeadlineExceededError)):
            backend.fault = fault
            with pytest.raises(error):
                local.decide(STATE, THREE)
    backend.fault = None
    with (
        pytest.raises(package.ConfigurationError, match="--backend is gemma"),
        Gateway(upstream=backend.url, backend="gemma"),
    ):
        pass
    with pytest.raises(package.BackendUnavailableError, match="can't be reached"):
        Gateway(upstream=f"127.0.0.1:{free_port()}").decide(STATE, THREE)


def test_a_config_opens_only_the_models_that_are_asked(backend, tmp_path):
    with StandIn("nemotron") as other:
        config = write_config(tmp_path / "gateway.yaml", {"a": model_on(backend), "b": model_on(other)})
        with Gateway(config=config) as local:
            assert (local.decide(STATE, THREE).model, other.calls) == ("a", [])
            assert local.decide(STATE, THREE, model="b").model == "b"
            assert [card.name for card in local.models()] == ["a", "b", "jev-latest"]


async def test_both_kinds_work_inside_a_running_loop(backend):
    with Gateway(upstream=backend.url) as blocking:
        expected = [blocking.decide(str(number), THREE) for number in range(8)]
        assert blocking.label(["0"], THREE)[0]["answer.urgent"] == expected[0].answers["urgent"].noul
    async with AsyncGateway(upstream=backend.url) as local:
        assert await asyncio.gather(*(local.decide(str(number), THREE) for number in range(8))) == expected


def test_threads_share_one_and_it_leaves_none_behind(backend):
    def own_threads():
        return sum(thread.name == "gateway" for thread in threading.enumerate())

    gc.collect()
    before = own_threads()
    with Gateway(upstream=backend.url) as local, ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(local.decide, map(str, range(20)), [THREE] * 20))
        assert replies == [local.decide(str(number), THREE) for number in range(20)]
    del local
    wait_until(lambda: own_threads() <= before)


def python(code):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", code], cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_and_using_it_change_nothing_in_the_process(backend):
    code = f"""
import json, logging, os, signal, sys, threading

def state():
    return [sorted(os.environ), logging.root.handlers[:], logging.getLogger("gateway").level, signal.getsignal(15)]

os.environ.pop("TOKENIZERS_PARALLELISM", None)
before, modules = state(), set(sys.modules)
import gateway
loaded = set(sys.modules) - modules
assert {{name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names}} == {{"gateway"}}
from gateway import *
assert threading.active_count() == 1 and not {{"torch", "pandas"}} & set(sys.modules)
# It is never closed, and the process must still end without a word.
left_open = Gateway(upstream="{backend.url}")
left_open.decide("s", {{"q": Noul("So?")}})
print(json.dumps(state() == before))
"""
    assert json.loads(python(code))


def test_the_exported_names_are_typed(tmp_path):
    (program := tmp_path / "program.py").write_text(
        "from gateway import Gateway, Noul\n"
        "with Gateway(upstream='x') as g:\n"
        "    wrong: str = g.decide('s', {'a': Noul('?'), 'b': {'type': 'noul'}}).nouls['a'].noul\n"
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", program], cwd=ROOT, capture_output=True, text=True
    )
    assert 'has type "float", variable has type "str"' in checked.stdout and "Found 1 error" in checked.stdout


def test_fit_takes_a_window_size(local, tmp_path):
    rows = [{"text": f"ticket {number}", "label": "ab"[number % 2]} for number in range(40)]
    with pytest.raises(package.ConfigurationError, match="window_tokens must be"):
        local.fit(rows, state="text", label="label", out=tmp_path / "profile", window_tokens=1)


@pytest.mark.parametrize("set_up", ["", "logging.basicConfig(format='mine: %(message)s')"])
def test_a_warning_is_whole_unless_the_program_has_its_own_logging(backend, set_up):
    backend.configure(mass_elsewhere=True)
    script = f"import gateway, logging\n{set_up}\nwith gateway.Gateway(upstream={backend.url!r}): pass"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    [line] = done.stderr.splitlines()
    assert line == "mine: low label mass" if set_up else line.endswith("run `systemone-gateway doctor`.")
