"""Cascades with a threshold that is set by hand."""

import json
import re

import pytest

from gateway import ConfigurationError, Gateway
from tests.support import ROOT
from tests.support.configs import URGENT, model_on, write_config, write_profile
from tests.support.labelled import run
from tests.support.requests import PNG_URL, answers, choice, decide, noul, post, refusal, texts
from tests.support.serving import free_port, served
from tests.support.standin import StandIn
from tests.support.system_one import failure, hosted

EASY, HARD = choice("a", "b", instructions="Easy?"), choice("a", "b", instructions="Hard?")
DOWN = {"backend": "systemone", "upstream": f"http://127.0.0.1:{free_port()}"}


def doubting(state, question, outcomes):
    return outcomes[0], 0.6 if question["instructions"].endswith("Hard?") else 0.8


def contrary(state, question, outcomes):
    return outcomes[1], 0.7


def config_of(folder, fast, strong, **cascade):
    models = {"auto": {"cascade": ["fast", "strong"], **cascade}, "fast": fast, "strong": strong}
    return write_config(folder / "gateway.yaml", models)


@pytest.fixture(scope="module")
def _trio(tmp_path_factory):
    with hosted(doubting) as fast, hosted(contrary) as strong:
        config = config_of(
            tmp_path_factory.mktemp("cascade"), fast.as_model(), strong.as_model(media="image")
        )
        with served(config=config) as client:
            client.config = config
            yield fast, strong, client


@pytest.fixture
def trio(_trio):
    for server in _trio[:2]:
        server.reset()
    return _trio


def picks(client, questions, **fields):
    found = answers(client, questions, **fields)
    return {key: (one["choice"], one["x_answered_by"], one.get("x_review")) for key, one in found.items()}


def test_only_doubtful_questions_go_on(trio):
    fast, strong, client = trio
    assert picks(client, {"easy": EASY, "hard": HARD}) == {
        "easy": ("a", "fast", None),
        "hard": ("b", "strong", None),
    }
    assert (fast.asked, strong.asked) == (["Easy?", "Hard?"], ["Hard?"])
    reply = decide(client, {"hard": HARD}, model="auto")
    assert (reply["model"], reply["usage"]["input_tokens"]) == ("auto", 20)
    assert picks(client, {"hard": HARD}, show_prompts=True) == {"hard": ("b", "strong", None)}
    assert "x_answered_by" not in answers(client, {"hard": HARD}, model="fast")["hard"]


def test_dependent_questions_see_the_final_answers(trio):
    fast, _, client = trio
    questions = {
        "hard": HARD,
        "after_a": noul("After a?", ask_if={"hard": ["a"]}),
        "after_b": noul("After b?", ask_if={"hard": ["b"]}),
    }
    reply = decide(client, questions)
    assert (reply["x_skipped"], reply["answers"]["after_b"]["x_answered_by"]) == (["after_a"], "fast")
    assert "Answer: b" in fast.asked[-1]
    decide(client, {"hard": HARD, "easy": EASY}, sequential=True)
    assert "Answer: b" in fast.asked[-1]


def test_an_engine_is_shown_the_same_prompts_as_a_stage_and_alone(tmp_path, backend):
    questions = {
        "first": choice("x", "y"),
        "second": noul("Second?", depends_on=["first"]),
        "apart": noul("Apart?"),
        "third": choice("x", "y", instructions="Third?", depends_on=["second", "apart"]),
    }
    config = config_of(tmp_path, model_on(backend), DOWN, escalate_below=0)
    with served(config=config) as client:
        for fields in ({}, {"sequential": True}):
            seen = []
            for model in ("fast", "auto"):
                backend.calls.clear()
                reply = decide(client, questions, model=model, show_prompts=True, **fields)
                shown = [one["prompt"] for one in reply["x_diagnostics"]["questions"].values()]
                seen.append((sorted(texts(backend)), shown, reply["answers"]["third"]["probabilities"]))
            assert seen[0] == seen[1]


@pytest.mark.parametrize("fault", [failure(500), failure(429), failure(400, {"detail": "Too hard"})])
def test_when_a_later_stage_fails_the_earlier_answer_is_flagged(trio, fault):
    _, strong, client = trio
    strong.script = [fault]
    found = answers(client, {"easy": EASY, "hard": HARD})
    assert "x_review" not in found["easy"]
    assert (found["hard"]["choice"], found["hard"]["x_answered_by"], found["hard"]["x_review"]) == (
        "a",
        "fast",
        True,
    )
    assert found["hard"]["x_review_reason"].startswith("The stage strong could not answer")


def test_a_stalled_stage_leaves_time_for_the_others(tmp_path):
    with hosted(doubting) as fast, hosted(contrary) as strong:
        config = config_of(tmp_path, fast.as_model(), strong.as_model(), timeout=4)
        with served(config=config) as client:
            fast.stalled = True
            assert picks(client, {"easy": EASY}) == {"easy": ("b", "strong", True)}


def test_low_priority_callers_wait_for_a_busy_stage(trio):
    _, strong, client = trio
    strong.script = [failure(429)]
    assert post(client, {"hard": HARD}, headers={"x-priority": "low"}).status_code == 429


def test_a_stage_that_cannot_take_the_request_is_passed_over(trio):
    fast, _, client = trio
    assert picks(client, {"easy": EASY}, images=[PNG_URL]) == {"easy": ("b", "strong", True)}
    assert not fast.requests
    assert "does not support" in refusal(post(client, think=5))


def test_the_caller_is_not_blamed_while_a_stage_might_answer(trio):
    _, strong, client = trio
    strong.script = [failure(500)]
    refusal(post(client, images=[PNG_URL]), 502)


def test_a_stages_own_threshold_counts_only_where_it_gets_all_traffic(tmp_path):
    profile = write_profile(tmp_path / "profile", 0.0)
    with StandIn(root="standin") as backend, hosted(lambda *_: ("yes", 0.6)) as unsure:
        strong = model_on(backend, profile=str(profile))
        with served(config=config_of(tmp_path, DOWN, strong)) as client:
            found = answers(client, {"certified": URGENT, "other": noul("Does it rhyme?")})
            assert (found["certified"]["x_review"], found["other"]["x_review"]) == (False, True)
            assert "The stage fast could not answer" in found["other"]["x_review_reason"]
        with served(config=config_of(tmp_path, unsure.as_model(), strong)) as client:
            passed_on = answers(client, {"certified": URGENT})["certified"]
            assert passed_on["x_review"] and "Fit the cascade" in passed_on["x_review_reason"]


def test_an_answer_below_a_stages_certified_threshold_goes_on(tmp_path):
    profile = write_profile(tmp_path / "profile", 1.0)
    with StandIn(root="standin") as backend, hosted() as strong:
        config = config_of(
            tmp_path, model_on(backend, profile=str(profile)), strong.as_model(), escalate_below=0
        )
        with served(config=config) as client:
            assert answers(client, {"q": URGENT})["q"]["x_answered_by"] == "strong"


def test_with_every_stage_down_it_is_not_ready(tmp_path):
    with served(config=config_of(tmp_path, DOWN, DOWN), ready=False) as client:
        refusal(post(client), 503)
        assert client.get("/ready").status_code == 503


def test_metrics_give_each_stages_share_and_time(tmp_path):
    with hosted(doubting) as fast, served(config=config_of(tmp_path, fast.as_model(), DOWN)) as client:
        decide(client, {"easy": EASY, "hard": HARD})
        text = client.get("/metrics").text
    assert 'systemone_stage_answers_total{model="auto",stage="fast"} 2.0' in text
    assert 'systemone_stage_seconds_count{model="auto",stage="fast"} 1.0' in text
    assert 'systemone_stage_failures_total{model="auto",stage="strong"} 1.0' in text


def test_it_is_a_model_on_every_route_and_command(trio, tmp_path, capsys):
    _, _, client = trio
    card = client.get("/v1/models").json()["models"][0]
    assert (card["name"], card["description"]) == ("auto", "A cascade of fast, then strong.")
    assert (
        client.post("/v1/systemone/choice", json={"state": "x", **HARD}).json()["x_answered_by"] == "strong"
    )
    asked = {"model": "auto", "input": "x", "questions": [{"type": "predicate", "instructions": "Hard?"}]}
    assert client.post("/v1/decisions", json=asked).json()["answers"][0]["x_answered_by"] == "strong"
    with Gateway(config=client.config) as gateway:
        assert gateway.decide("x", {"q": HARD}).answers["q"].x_answered_by == "strong"
    (tmp_path / "rows.csv").write_text("text\nx\n")
    (tmp_path / "q.json").write_text(json.dumps({"q": HARD}))
    out = tmp_path / "out.jsonl"
    flags = ["--questions", tmp_path / "q.json", "--config", client.config, "--out", out]
    assert run("batch", tmp_path / "rows.csv", *flags) == 0
    assert '"x_answered_by":"strong"' in out.read_text()
    assert run("doctor", "--config", client.config) in (0, 1)
    assert re.search("Stage fast.*Stage strong", capsys.readouterr().out, re.DOTALL)


def test_a_reload_changes_the_threshold_and_the_identity(trio, tmp_path):
    fast, strong, _ = trio
    config = config_of(tmp_path, fast.as_model(), strong.as_model())
    with Gateway(config=config) as gateway:
        before = gateway.models()[0].x_identity
        config_of(tmp_path, fast.as_model(), strong.as_model(), escalate_below=0.5)
        gateway.reload()
        assert gateway.decide("x", {"q": HARD}).answers["q"].x_answered_by == "fast"
        assert gateway.models()[0].x_identity != before


@pytest.mark.parametrize(
    ("auto", "words"),
    [
        ({"cascade": ["fsat"]}, "Did you mean fast"),
        ({"cascade": ["fast", "fast"]}, "each once"),
        ({"cascade": []}, "one or more"),
        ({"cascade": ["auto"]}, "names the cascade auto"),
        ({"cascade": ["fast"], "upstream": "http://127.0.0.1:1"}, "Move it to a stage"),
        ({"cascade": ["fast"], "escalate_below": 80}, "at most 1"),
        ({"escalate_below": 0.5}, "needs `cascade`"),
    ],
)
def test_a_wrong_cascade_is_refused_with_its_line(tmp_path, auto, words):
    config = write_config(tmp_path / "gateway.yaml", {"fast": DOWN, "auto": auto})
    with pytest.raises(ConfigurationError, match=rf"line \d+: models\.auto.*{words}"):
        Gateway(config=config)


def test_a_version_3_profile_keeps_its_meaning(tmp_path):
    """The file is frozen. At its temperature of 2, odds of 9 become 3, and odds of 4 become 2."""
    profile = str(ROOT / "tests/policy/profile-v3.json")
    with (
        hosted(lambda state, *_: ("yes", float(state)), "small") as fast,
        hosted(contrary, "large") as strong,
        Gateway(config=config_of(tmp_path, fast.as_model(), strong.as_model(), profile=profile)) as gateway,
    ):
        found = [gateway.decide(state, {"q": {"use": "urgent"}}).answers["q"] for state in ("0.9", "0.8")]
    assert [(one.x_answered_by, one.noul, one.x_review) for one in found] == [
        ("fast", pytest.approx(0.75), False),
        ("strong", pytest.approx(0.3), False),
    ]
