"""Whose answer stands, and whether a person must look."""

import random
from dataclasses import replace

import pytest

from gateway.core.decision import Estimate
from gateway.policy import doubts
from gateway.policy.policy import HEAD, Policy, Stage
from gateway.policy.routing import Circumstances, route

CASCADE = Policy((Stage(HEAD, 0.9, 0.9), Stage("fast", 0.8, 0.8), Stage("strong", 0.7, 0.7)))
TAUGHT = Policy((Stage(HEAD, 0.9, 0.9), Stage("strong", 0.0, 0.0, is_teacher=True)))
SURE, UNSURE = Estimate((0.95, 0.05), None, ""), Estimate((0.6, 0.4), None, "")
FOREIGN = SURE._replace(doubt=doubts.UNFAMILIAR)


def routed(policy, would_say, **circumstances):
    """The stages that are asked, and why the answer needs review, if it does."""
    said, answers = dict(zip((stage.model for stage in policy.stages), would_say, strict=True)), {}
    while (verdict := route(policy, answers, Circumstances(**circumstances))).stage.model not in answers:
        answers[verdict.stage.model] = said[verdict.stage.model]
    assert verdict.automated == (verdict.doubt is None)
    return list(answers), verdict.doubt and verdict.doubt.code


@pytest.mark.parametrize(
    ("would_say", "circumstances", "asked", "code"),
    [
        ((SURE, SURE, SURE), {}, [HEAD], None),
        ((UNSURE, SURE, SURE), {}, [HEAD, "fast"], None),
        ((FOREIGN, UNSURE, SURE), {}, [HEAD, "fast", "strong"], None),
        ((UNSURE, UNSURE, UNSURE), {}, [HEAD, "fast", "strong"], "unsure"),
        ((SURE, SURE, SURE), {"doubt": doubts.BLANK}, [HEAD], "blank"),
        ((SURE, SURE, SURE), {"withheld": True}, [HEAD], "ambiguous"),
        ((SURE, SURE, SURE), {"alarm": "Too many errors."}, ["strong"], "alarm"),
        ((UNSURE, SURE, SURE), {"failed": {"fast": ""}}, [HEAD, "strong"], "stage_failed"),
        ((SURE, SURE, SURE), {"down": {"strong": ""}}, [HEAD], "stage_failed"),
    ],
)
def test_a_cascade(would_say, circumstances, asked, code):
    assert routed(CASCADE, would_say, **circumstances) == (asked, code)


def test_one_stage_may_be_missing_if_the_bound_was_certified_without_it():
    policy, would_say = replace(CASCADE, holds_without=("fast", "strong")), (SURE, SURE, SURE)
    assert routed(policy, would_say, down={"fast": ""})[1] is None
    assert routed(policy, would_say, down={"fast": "", "strong": ""})[1] == "stage_failed"


@pytest.mark.parametrize("circumstances", [{"alarm": "Too many errors."}, {"withheld": True}])
def test_a_teacher_takes_over_what_its_head_may_not_answer(circumstances):
    assert routed(TAUGHT, (SURE, UNSURE), **circumstances) == (["strong"], None)


def test_no_answer_is_automated_below_its_threshold_or_against_a_doubt():
    chance, automated = random.Random(0), 0
    for _ in range(2000):
        cuts = [(chance.choice((None, 0.5, 0.9)), chance.choice((None, 0.5, 0.9))) for _ in range(3)]
        policy = Policy(tuple(Stage(name, *cut) for name, cut in zip("abc", cuts, strict=True)))
        would_say = chance.choices((SURE, UNSURE, FOREIGN), k=3)
        doubt = chance.choice((None, None, doubts.BLANK))
        asked, code = routed(policy, would_say, doubt=doubt)
        if code is None:
            automated += 1
            answer, threshold = would_say[len(asked) - 1], cuts[len(asked) - 1][1]
            assert not (doubt or answer.doubt) and max(answer.probabilities) >= threshold
    assert automated > 200
