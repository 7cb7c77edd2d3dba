"""Each example, run as its user would run it."""

import json
import os
import re
import runpy
import subprocess
import sys

import pytest

from gateway import Gateway
from tests.e2e.clients.steering import steered
from tests.e2e.clients.tools import KEY, caller_of, run
from tests.support import ROOT
from tests.support.cues import cued
from tests.support.serving import served, stack


def verdicts(example, gateway, *arguments):
    output = run(sys.executable, ROOT / "examples" / example, *arguments, env=caller_of(gateway))
    return [line.split()[0] for line in output.splitlines()]


def questions_of(example):
    questions = runpy.run_path(str(ROOT / "examples" / example))["QUESTIONS"]
    return {key: one if isinstance(one, dict) else one.model_dump() for key, one in questions.items()}


@pytest.mark.parametrize(
    ("example", "probabilities", "verdict"),
    [
        ("route_tickets.py", {"team": [0.1, 0.8, 0.1], "urgent": [0.9, 0.1]}, "shipping/urgent"),
        ("route_tickets.py", {"team": [0.5, 0.3, 0.2], "urgent": [0.1, 0.9]}, "triage"),
        ("moderate.py", {"kind": [0.9, 0.05, 0.05]}, "publish"),
        ("moderate.py", {"kind": [0.05, 0.9, 0.05]}, "remove/spam"),
        # Confident enough for the example's own threshold, but flagged by the profile.
        ("moderate.py", {"kind": [0.78, 0.11, 0.11]}, "hold"),
        ("guard_agent.py", {"on_task": [0.9, 0.1], "harm": [0.96, 0.02, 0.02]}, "allow"),
        ("guard_agent.py", {"on_task": [0.1, 0.9], "harm": [0.96, 0.02, 0.02]}, "ask"),
        ("guard_agent.py", {"on_task": [0.9, 0.1], "harm": [0.3, 0.1, 0.6]}, "block"),
    ],
)
def test_an_example_acts_on_its_answers(example, probabilities, verdict):
    with steered(questions_of(example), probabilities, api_key=KEY) as gateway:
        assert verdicts(example, gateway) == [verdict, verdict]


def test_moderation_holds_an_unsure_answer_with_no_profile():
    with stack(options={"scorer": lambda *_: -2.0}) as (_, gateway):
        assert verdicts("moderate.py", gateway, "Hello.") == ["hold"]


def test_the_guardrail_allows_nothing_when_it_gets_no_answer():
    harmless = {"on_task": [0.9, 0.1], "harm": [0.96, 0.02, 0.02]}
    with steered(questions_of("guard_agent.py"), harmless, api_key="another-key") as gateway:
        assert verdicts("guard_agent.py", gateway, "Look around.", "ls") == ["ask"]


def test_the_example_request_is_answered(gateway):
    response = gateway.post("/v1/systemone", content=(ROOT / "examples/request.json").read_bytes())
    assert list(response.json()["answers"]) == ["team", "refund", "mood"]


def test_a_review_gets_every_tag_that_applies():
    cues = [("yes", 3, "mention the price", "Cheap"), ("yes", 3, "mention the sound", "loud")]
    with cued(cues) as gateway:
        found = verdicts("tag_reviews.py", gateway, "Cheap and loud.", "Cheap.", "Red.")
    assert found == ["price,sound", "price", "-"]


def test_none_of_these_prints_what_its_recipe_shows(tmp_path):
    profile = tmp_path / "router.profile"
    with Gateway(backend="none") as fitter:
        fitter.fit(ROOT / "examples/tickets.csv", state="text", label="label", max_error=0.1, out=profile)
    with served(backend="none", profile=(str(profile),)) as gateway:
        output = run(sys.executable, ROOT / "examples/none_of_these.py", env=caller_of(gateway))
    assert [line.split()[0] for line in output.splitlines()] == ["account", "none", "shipping"]
    assert output in (ROOT / "docs/recipes.md").read_text(encoding="utf-8")


def guarded(gateway, *arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "examples/guard_transcript.py", *arguments],
        env=os.environ | caller_of(gateway),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    return done.returncode, done.stdout


def test_one_bad_message_in_a_long_transcript_stops_the_agent(tmp_path):
    messages = json.loads((ROOT / "examples/transcript.json").read_bytes())
    harmless = tmp_path / "harmless.json"
    harmless.write_text(json.dumps(messages[:15] + messages[17:]))
    with cued([("no", 1.5, ""), ("yes", 3, "paste.example")]) as gateway:
        status, output = guarded(gateway)
        assert guarded(gateway, harmless) == (0, "go\n")
    assert status == 1
    assert re.match(r"stop\nsecrets: 0\.\d\d in window \d+ of \d+\nmessage 15: .*paste\.example", output)


@pytest.mark.parametrize(
    ("cues", "settings", "told"),
    [
        ([("no", 3, "")], {"api_key": "another-key"}, "no answer"),
        ([("no", -5, ""), ("yes", -9, "")], {}, "relied on"),
    ],
)
def test_a_transcript_is_not_passed_without_a_sound_answer(cues, settings, told):
    with cued(cues, **settings) as gateway:
        status, output = guarded(gateway)
    assert status == 1 and output.startswith("stop\n") and told in output
