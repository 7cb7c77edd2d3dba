"""vLLM's own /v1/systemone: taken for a tiny NemotronForDecision, and passed over for a tiny Qwen3."""

import json
import statistics

import httpx
import pytest

from tests.e2e.live.real_vllm import TINY, real_vllm
from tests.support import tiny_models
from tests.support.configs import model_on, write_config
from tests.support.labelled import run, write_rows
from tests.support.recording import feedback, ok
from tests.support.requests import THREE, answers, choice, decide, noul, post, refusal
from tests.support.serving import served

pytestmark = pytest.mark.live

FLAGS = (*TINY, "--served-model-name", "m", "--max-model-len", "2048")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    # Neither the folder nor the served name says what the model is.
    with real_vllm(tiny_models.nemotron_for_decision(tmp_path_factory.mktemp("tiny")), *FLAGS) as url:
        yield url


def directly(url, state, questions):
    body = {"state": state, "questions": questions}
    return ok(httpx.post(f"{url}/v1/systemone", json=body, timeout=120, trust_env=False))["answers"]


@pytest.mark.slow
def test_a_chat_model_that_has_the_route_is_still_read_with_our_prompts(tmp_path):
    with real_vllm(tiny_models.qwen3(tmp_path), *FLAGS) as url:
        theirs = directly(url, "Hello", {"q": noul()})["q"]
        with served(upstream=url) as client:
            assert decide(client, diagnostics=True)["x_diagnostics"]["backend"] == "ar"
        with served(upstream=url, backend="systemone") as client:
            ours = answers(client, {"q": noul()}, "Hello")["q"]
            assert "max_tokens_exceeded" in refusal(post(client, state="q" * 3000), 400)
    # Random weights give almost nothing to yes and no.
    assert theirs["confidence"] < 0.01
    assert (ours["noul"], ours["x_low_mass"], ours["x_review"]) == (pytest.approx(theirs["noul"]), True, True)


@pytest.mark.parametrize("state", ["I was charged twice.", {"text": "I was charged twice.", "items": [1, 2]}])
def test_with_no_flag_it_answers_as_its_own_route_does(url, state):
    with served(upstream=url) as client:
        ours = answers(client, THREE, state)
    theirs = directly(url, state, THREE)
    assert ours["urgent"]["noul"] == pytest.approx(theirs["urgent"]["noul"], abs=1e-5)
    for key in ("team", "mood"):
        assert ours[key]["probabilities"] == pytest.approx(theirs[key]["probabilities"], abs=1e-5)


def test_its_limits_are_the_callers_to_fix(url):
    with served(upstream=url) as client:
        assert "at most 30 options" in refusal(post(client, {"q": choice(*map(str, range(31)))}))
        assert "max_tokens_exceeded" in refusal(post(client, state="q" * 1500), 400)
        long = "It is a ticket. " * 200
        assert (
            0 < answers(client, {"q": noul()}, long, overflow="windows", window_tokens=100)["q"]["noul"] < 1
        )


def test_a_cascade_is_fitted_on_it_and_its_decisions_are_recorded(url, backend, tmp_path):
    question = {"team": choice("billing", "sales")}
    states = [
        f"{number * 7919 % 10007} ticket {'abcdefg'[number % 7] * (number % 5)}" for number in range(60)
    ]
    # Random weights know nothing, so the labels follow what they say.
    leanings = [directly(url, state, question)["team"]["probabilities"]["billing"] for state in states]
    labels = ["billing" if one > statistics.median(leanings) else "sales" for one in leanings]
    rows = [
        {"state": one, "questions": question, "labels": {"team": label}}
        for one, label in zip(states, labels, strict=True)
    ]
    models = {"tuned": {"upstream": url}, "other": model_on(backend), "both": {"cascade": ["tuned", "other"]}}
    config, profile = (
        write_config(tmp_path / "config.yaml", models, default_model="both"),
        tmp_path / "profile",
    )
    fitting = ["--method", "model", "--max-error", 0.3, "--cache-dir", tmp_path, "--out", profile]
    assert run("fit", write_rows(tmp_path / "rows.jsonl", rows), "--config", config, *fitting) == 0

    models["both"]["profile"] = str(profile)
    write_config(config, models, default_model="both", records=str(tmp_path / "records.db"))
    with served(config=config) as client:
        replies = [decide(client, question, state) for state in states[:10]]
        automated = [
            (one["answers"]["team"], label)
            for one, label in zip(replies, labels, strict=False)
            if one["answers"]["team"]["x_review"] is False
        ]
        assert automated
        assert all((one["choice"], one["x_answered_by"]) == (label, "tuned") for one, label in automated)
        ok(feedback(client, replies[0], team="sales"))
        record = ok(client.get(f"/v1/records/{replies[0]['x_decision_id']}"))
    assert states[0] in json.dumps(record)
