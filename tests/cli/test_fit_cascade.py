"""`fit` for cascades and from a teacher, on the real encoder."""

import asyncio
import json

import pytest

from gateway import AsyncGateway, ConfigurationError, Gateway
from gateway.core.decision import Decision, Item
from gateway.engines.base import Call
from tests.support import ROOT
from tests.support.configs import model_on, write_config
from tests.support.labelled import run, write_rows
from tests.support.profiles import edited_copy, report_in
from tests.support.requests import noul
from tests.support.system_one import failure, hosted
from tests.support.topics import TEAM, TEAMS, knowing_backend, label_of, topic_rows

ROWS = topic_rows(400, worded=0.6)
NEW = topic_rows(120, seed=1, worded=0.6)
LOOSE = ("--max-error", "10%", "--confidence", "0.9")
USE = {"team": {"use": "team"}}


def number_of(state):
    return int(state.split("ticket ")[1].partition(":")[0])


def half_sure(state, question, outcomes):
    number = number_of(state)
    return (
        (label_of(number), 0.97)
        if number % 3 == 0
        else (TEAMS[TEAMS.index(label_of(number)) - 1 + number % 5 // 4], 0.5)
    )


def knowing(state, question, outcomes):
    return (label_of(number_of(state)), 1.0) if outcomes[0] in TEAMS else (outcomes[0], 0.9)


def config_of(folder, fast, strong, **auto):
    models = {
        "fast": fast.as_model(cost=1),
        "strong": strong.as_model(cost=10),
        "auto": {"cascade": ["fast", "strong"], **auto},
    }
    return write_config(folder / "gateway.yaml", models)


@pytest.fixture(scope="module")
def _servers():
    with hosted(half_sure, "small") as fast, hosted(knowing, "large") as strong:
        yield fast, strong


@pytest.fixture
def servers(_servers):
    for server in _servers:
        server.reset()
    return _servers


@pytest.fixture(scope="module")
def fitted(_servers, tmp_path_factory):
    """The config file, which already names the profile that is then written."""
    folder = tmp_path_factory.mktemp("fitted")
    config = config_of(folder, *_servers, profile="auto.profile")
    rows, out = write_rows(folder / "rows.jsonl", ROWS), folder / "auto.profile"
    assert run("fit", rows, "--config", config, "--model", "auto", "--out", out, "--no-cache", *LOOSE) == 0
    return config


@pytest.fixture(scope="module")
def taught(_servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    config = config_of(folder, *_servers, profile="auto.profile")
    (folder / "rows.csv").write_text("text\n" + "".join(row["state"] + "\n" for row in ROWS))
    (folder / "q.json").write_text(json.dumps({"team": TEAM}))
    flags = ["--questions", folder / "q.json", "--teacher", "strong", "--out", folder / "auto.profile"]
    assert run("fit", folder / "rows.csv", "--config", config, "--no-cache", *flags, *LOOSE) == 0
    return config


def answers_of(gateway, rows=NEW, **fields):
    return [gateway.decide(row["state"], USE, model="auto", **fields).answers["team"] for row in rows]


def wrong_among(answers):
    return sum(
        one.choice != row["labels"]["team"] for one, row in zip(answers, NEW, strict=True) if not one.x_review
    )


def test_each_stage_takes_what_it_can_under_one_bound(fitted, servers, capsys):
    with Gateway(config=fitted) as gateway:
        answers = answers_of(gateway)
    assert {one.x_answered_by for one in answers} == {"head", "fast", "strong"}
    assert not any(one.x_review for one in answers)
    assert wrong_among(answers) <= 0.1 * len(NEW)
    assert len(servers[1].requests) == sum(one.x_answered_by == "strong" for one in answers) < len(NEW) / 3
    for stage in report_in(fitted.parent / "auto.profile").questions[0].evidence.stages:
        served = sum(one.x_answered_by == stage.name for one in answers) / len(answers)
        assert served == pytest.approx(stage.answered, abs=0.12)
    assert run("inspect", fitted.parent / "auto.profile") == 0
    printed = capsys.readouterr().out
    assert "against 10 for strong alone" in printed and "an error of at most 10%" in printed


@pytest.mark.parametrize("certified", [True, False])
def test_with_an_earlier_stage_down_only_what_was_certified_is_automated(
    fitted, servers, tmp_path, certified
):
    assert "fast" in report_in(fitted.parent / "auto.profile").questions[0].policy.holds_without
    edited_copy(
        fitted.parent / "auto.profile",
        tmp_path / "auto.profile",
        lambda question: question["policy"].update(holds_without=["fast"] * certified),
    )
    with Gateway(config=config_of(tmp_path, *servers, profile="auto.profile")) as gateway:
        gateway.models()
        servers[0].always = failure(500)
        answers = answers_of(gateway, NEW[:30])
    assert {one.x_answered_by for one in answers} == {"head", "strong"}
    # The bound is on all the stages' answers together, so once it is known to be down, the head's are flagged too.
    assert {one.x_review for one in answers[20:]} == {not certified}


def test_with_the_last_stage_down_doubtful_answers_are_flagged(fitted, servers):
    with Gateway(config=fitted) as gateway:
        gateway.models()
        servers[1].always = failure(500)
        flagged = [one for one in answers_of(gateway, NEW[:60]) if one.x_review]
    assert flagged[0].x_answered_by == "fast" and "strong could not answer" in flagged[0].x_review_reason
    assert all(one.x_review_code == "stage_failed" and "strong" in one.x_review_reason for one in flagged)


def test_requests_that_the_fit_does_not_cover_are_flagged(fitted, servers):
    with Gateway(config=fitted) as gateway:
        assert all(one.x_review for one in answers_of(gateway, NEW[:5], instructions="Be brief."))
        asked = {"team": TEAM | {"instructions": "Which team? "}, "other": noul("Does it rhyme?")}
        found = gateway.decide(NEW[1]["state"], asked, model="auto").answers
    assert (found["team"].x_review, found["team"].x_near_miss) == (True, "team")
    assert found["other"].x_review is None


def test_a_profile_is_refused_for_other_stages(fitted, servers, tmp_path):
    profile = str(fitted.parent / "auto.profile")
    fast, strong = servers
    swapped = config_of(tmp_path, strong, fast, profile=profile)
    with (
        pytest.raises(ConfigurationError, match="model small, but fast has large"),
        Gateway(config=swapped) as gateway,
    ):
        gateway.decide("ticket 1:", USE, model="auto")
    with pytest.raises(ConfigurationError, match="a cascade of fast, strong"):
        Gateway(config=config_of(tmp_path, fast, strong, profile=profile, cascade=["strong"]))
    with pytest.raises(ConfigurationError, match="a cascade of fast, strong"):
        Gateway(**strong.as_model(profile=profile))
    with pytest.raises(ConfigurationError, match="fitted to one model"):
        Gateway(config=config_of(tmp_path, fast, strong, profile=str(ROOT / "tests/policy/profile-v1.json")))


def test_a_teacher_labels_the_rows_and_then_gets_only_the_hard_ones(taught, servers, capsys):
    with Gateway(config=taught) as gateway:
        answers = answers_of(gateway)
    assert not any(one.x_review for one in answers)
    assert wrong_among(answers) <= 0.1 * len(NEW)
    assert 0 < len(servers[1].requests) < len(NEW) / 3
    assert report_in(taught.parent / "auto.profile").teacher.name == "strong"
    assert run("inspect", taught.parent / "auto.profile") == 0
    printed = capsys.readouterr().out
    assert "a disagreement of at most 10%" in printed and "Accuracy" not in printed


async def suspended_answer(gateway, model):
    served = gateway.registry.select(model)
    await served.open()
    ((guarantee,), (profile,)) = served.guarantees.values(), served.profiles.profiles.values()
    assert sum(guarantee.mix) == pytest.approx(1, abs=1e-4)
    for row in NEW:
        decision = Decision(row["state"], (Item("q", profile.questions[0].question),))
        if (await served.answer(decision, Call())).answers[0].source == "head":
            break
    else:
        pytest.fail("the head answers nothing")
    (answer,) = (await served.answer(decision, Call(suspended={guarantee.key: "Too many errors."}))).answers
    if guarantee.teacher:
        audit = await gateway.registry.ask_teacher(guarantee, decision.state, Call())
        assert audit.best == answer.best and audit.source is None
    return answer.source, answer.answered_by, answer.review, answer.doubt and answer.doubt.reason


async def test_a_suspended_guarantee_sends_the_question_to_the_last_stage(fitted, taught, servers):
    async with AsyncGateway(config=fitted) as gateway:
        assert await suspended_answer(gateway, "auto") == ("model", "strong", True, "Too many errors.")
    async with AsyncGateway(config=taught) as gateway:
        assert await suspended_answer(gateway, "auto") == ("model", "strong", False, None)


def test_an_engine_can_teach_a_head_of_its_own(tmp_path):
    out, states = tmp_path / "profile", [{"text": row["state"]} for row in topic_rows(200, worded=0.7)]
    with knowing_backend() as backend:
        with Gateway(**model_on(backend, cost=1)) as gateway:
            name = gateway.models()[0].name
            found = gateway.fit(states, {"team": TEAM}, teacher=name, max_error=0.15, confidence=0.9, out=out)
        assert found.teacher.name == name
        with Gateway(**model_on(backend, profile=out)) as gateway:
            answers = [gateway.decide(row["state"], USE).answers["team"] for row in NEW[:40]]
        assert {(one.x_source, one.x_review) for one in answers} == {("head", False), ("model", False)}

        async def suspended():
            async with AsyncGateway(**model_on(backend, profile=out)) as gateway:
                return await suspended_answer(gateway, None)

        assert asyncio.run(suspended()) == ("model", None, False, None)
    # Alone, the head would answer the hard rows too.
    with pytest.raises(ConfigurationError, match=f"together with its teacher, {name}"):
        Gateway(backend="none", profile=out)


def test_with_too_few_rows_the_teacher_keeps_every_question(servers, tmp_path, capsys):
    models = {"strong": servers[1].as_model(), "auto": {"cascade": ["strong"], "profile": "auto.profile"}}
    config, rows = (
        write_config(tmp_path / "gateway.yaml", models),
        write_rows(tmp_path / "rows.jsonl", ROWS[:30]),
    )
    flags = ["--teacher", "strong", "--max-error", "1%", "--out", tmp_path / "auto.profile", "--no-cache"]
    assert run("fit", rows, "--config", config, *flags) == 0
    printed = capsys.readouterr().out
    assert "strong will answer every row" in printed and "ms for strong alone" in printed
    with Gateway(config=config) as gateway:
        assert {(one.x_answered_by, one.x_review) for one in answers_of(gateway, NEW[:5])} == {
            ("strong", False)
        }


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["fit", "--model", "auto"], "Pass --max-error"),
        (["fit", "--model", "auto", "--teacher", "fast", *LOOSE], "must be the last stage"),
        (["fit", "--model", "fast", "--teacher", "auto", *LOOSE], "not a cascade"),
        (["fit", "--teacher", "stong", *LOOSE], "--teacher"),
        (["fit", "--model", "auto", "--method", "both", *LOOSE], "--method is head-first"),
        (["fit", "--model", "fast", "--method", "examples"], "examples needs"),
        (["fit", "--model", "fast", "--read", "name"], "can't be told how to read"),
        (["calibrate", "--model", "auto"], "run fit"),
    ],
)
def test_options_that_do_not_go_together_cost_nothing(servers, tmp_path, capsys, flags, words):
    rows = write_rows(tmp_path / "rows.jsonl", ROWS[:30])
    assert (
        run(flags[0], rows, "--config", config_of(tmp_path, *servers), "--out", tmp_path / "p", *flags[1:])
        == 2
    )
    assert words in capsys.readouterr().err
    assert not servers[0].requests and not servers[1].requests
