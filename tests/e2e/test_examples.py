"""Each example, run as its user would run it."""

import runpy
import sys

import pytest

from tests.e2e.clients.steering import steered
from tests.e2e.clients.tools import KEY, caller_of, run
from tests.support import ROOT
from tests.support.serving import stack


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
