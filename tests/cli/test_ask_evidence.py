"""How `ask` prints `x_evidence`."""

import io

import pytest
from rich.console import Console

from gateway.cli.ask import show
from gateway.jobs.replies import CheckedReply
from tests.support.cues import cued
from tests.support.requests import answers, choice, noul, score

PART = {"path": [], "excerpt": "text", "effect": 0.5}


def shown(found):
    console = Console(file=io.StringIO(), width=120)
    show(CheckedReply("m", found, (), {}, 0.1), console)
    return [line.strip() for line in console.file.getvalue().splitlines()]


def with_evidence(evidence):
    return shown({"a": {"noul": 0.75, "x_evidence": evidence}})


def test_the_window_and_the_parts_are_printed_with_their_places():
    state = {"log": [*["Nothing here."] * 30, "Hi 😀. A REFUND. And THANKS."]}
    questions = {
        "a": noul(),
        "b": choice("billing", "sales"),
        "c": score("low", "high"),
        "d": choice("x", "y"),
    }
    with cued(
        [("yes", 3, "REFUND"), ("yes", -1, "THANKS"), ("billing", 3, "REFUND"), ("high", 3, "REFUND")]
    ) as gateway:
        found = answers(gateway, questions, state=state, window_tokens=100, explain=True)
    lines, evidence = shown(found), found["a"]["x_evidence"]
    window, (up, down) = evidence["window"], evidence["parts"]
    assert lines[3:7] == [
        f'Rests most on window {window["count"]} of {window["count"]}: state["log"][{window["start"]}:31]',
        "What each part adds to the probability of yes:",
        f'+{up["effect"]:.1%}  A REFUND.  state["log"][30][6:15]',
        f'{down["effect"]:.1%}  And THANKS.  state["log"][30][16:27]',
    ]
    assert "What each part adds to the probability of billing:" in lines
    assert lines[lines.index("What each part adds to the score:") + 1].startswith("+0.45  A REFUND.")
    assert "No part's removal moves this answer." in lines


def test_a_servers_text_stays_text_and_short():
    part = PART | {"path": ["\x9b[red]"], "fields": ["a", "b"], "excerpt": "[bold]\x1b[2J\r\n:smile:"}
    lines = with_evidence({"parts": [part, *[PART | {"excerpt": "x" * 10_000}] * 1_000]})
    assert r'+50.0%  [bold]\x1b[2J\r\n:smile:  state["\x9b[red]"]["a", "b"]' in lines
    assert "To see the other 991, add --json." in lines and len(lines) < 50


@pytest.mark.parametrize(
    "evidence",
    [
        "text",
        [PART],
        {"parts": PART},
        {"parts": [None]},
        {"parts": [PART | {"effect": "0.5"}]},
        {"parts": [PART | {"effect": 10**400}]},
        {"parts": [PART | {"path": [{}]}]},
        {"window": {"index": 0}},
    ],
)
def test_another_shape_is_named_and_the_answer_still_printed(evidence):
    lines = with_evidence(evidence)
    assert lines[1].endswith("75.0%") and "unknown shape" in lines[3]
