"""Serving with a profile. The fixture is a version 1 file, and must load as it is in every release."""

import functools
import json
import math
import operator
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.core.decision import Option, Question
from gateway.core.errors import ConfigurationError
from gateway.core.question_key import question_key
from gateway.policy.profile_file import read_profile
from tests.support.labelled import run, write_rows
from tests.support.requests import PNG_URL, answers, choice, noul, post, score, texts
from tests.support.serving import free_port, served
from tests.support.standin import StandIn

FROZEN = Path(__file__).with_name("profile-v1.json")
TEAM = choice("support", "billing", "sales", instructions="Which team?")
URGENT = noul("Is it urgent?")
MOOD = score("calm", "angry", instructions="How angry?")


@pytest.fixture(scope="module")
def standin():
    # A profile names its checkpoint, which must not be a temporary folder's path.
    with StandIn(mode="ar", root="standin") as backend:
        yield backend


@pytest.fixture(scope="module")
def settings(standin):
    return {"upstream": standin.url, "tokenizer": str(standin.tokenizer_dir), "media": ("image",)}


@pytest.fixture(scope="module")
def plain(settings):
    with served(**settings) as client:
        yield client


@pytest.fixture(scope="module")
def profiled(settings):
    with served(**settings, profile=(str(FROZEN),)) as client:
        yield client


@pytest.fixture
def edited(tmp_path):
    def write(change):
        document = json.loads(FROZEN.read_text())
        change(document)
        (tmp_path / "edited.json").write_text(json.dumps(document))
        return str(tmp_path / "edited.json")

    return write


def test_question_keys_never_change():
    pinned = "d7d1ee25d4a0d9f40f5e764aeaa5c19191b880fcb08bbbd7013c9b1f81a1fc91"
    options = (Option("b", "Café"), Option("a"))
    assert question_key(Question("choice", "Which?", options)) == pinned
    assert question_key(Question("choice", "Which?", options[::-1])) == pinned
    assert question_key(Question("score", None, options)) != question_key(
        Question("score", None, options[::-1])
    )


def test_the_style_temperature_and_bias_are_applied(plain, profiled):
    raw = answers(plain, {"q": TEAM}, read="label", layout="options_first", orders=2, prior=0.5)["q"]
    bias = {"billing": 1.0, "sales": -0.5, "support": 0.0}
    weights = {name: p**0.5 * math.exp(bias[name]) for name, p in raw["probabilities"].items()}
    expected = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    assert answers(profiled, {"q": TEAM})["q"]["probabilities"] == pytest.approx(expected)


def test_smoothing_is_applied(settings, plain, edited):
    path = edited(lambda document: document["questions"][2].update(smoothing=0.5))
    raw = answers(plain, {"q": MOOD})["q"]["score"]
    with served(**settings, profile=(path,)) as client:
        assert answers(client, {"q": MOOD})["q"]["score"] == pytest.approx(0.75 * raw + 0.25 * (1 - raw))


def test_review_follows_the_threshold(profiled):
    given = [answers(profiled, {"q": TEAM, "m": MOOD}, f"state {n}") for n in range(12)]
    flags = [one["q"]["x_review"] for one in given]
    assert flags == [max(one["q"]["probabilities"].values()) < 0.6 for one in given]
    assert set(flags) == {True, False}
    assert all(one["m"]["x_review"] is True for one in given)


def test_ids_option_order_and_neighbours_do_not_matter(profiled):
    relisted = choice("sales", "support", "billing", instructions="Which team?")
    assert answers(profiled, {"x": noul(), "desk": relisted})["desk"] == answers(profiled, {"q": TEAM})["q"]


@pytest.mark.parametrize(
    "question",
    [
        noul("Is it urgent"),
        noul("Is it urgent? "),
        choice("support", "billing", "sales", "legal", instructions="Which team?"),
        choice("support", "billing", instructions="Which team?"),
        TEAM | {"criteria": TEAM["criteria"] | {"sales": "New deals"}},
        score("angry", "calm", instructions="How angry?"),
    ],
)
def test_a_near_miss_is_not_calibrated_and_needs_review(plain, profiled, question):
    answer = answers(profiled, {"q": question})["q"]
    assert answer.pop("x_near_miss") in ("team", "urgent", "mood")
    assert "not quite" in answer.pop("x_review_reason")
    assert answer == answers(plain, {"q": question})["q"] | {"x_review": True, "x_review_code": "near_miss"}


def test_a_near_miss_is_logged_once_and_counted_and_batch_tells_of_it(settings, caplog, capsys, tmp_path):
    near = {"q": TEAM | {"instructions": "Which team? "}}
    (tmp_path / "questions.json").write_text(json.dumps(near))
    rows = write_rows(tmp_path / "rows.jsonl", [{"text": "a"}, {"text": "b"}])
    with served(**settings, profile=(str(FROZEN),)) as client:
        answers(client, near)
        assert "systemone_near_misses_total 1.0" in client.get("/metrics").text
        flags = ["--questions", tmp_path / "questions.json", "--state", "text", "--url", client.url]
        assert run("batch", rows, *flags, "--out", tmp_path / "out.csv") == 0
    assert caplog.text.count("near miss") == 1
    assert "not quite the profile's question 'team'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "question",
    [
        noul("Is it in English?"),
        choice("red", "blue", instructions="Which team?"),
        choice("calm", "angry", instructions="How angry?"),
        score("low", "high", instructions="How costly?"),
    ],
)
def test_other_questions_are_untouched(plain, profiled, question):
    answer = answers(profiled, {"q": question, "known": URGENT})["q"]
    assert answer == answers(plain, {"q": question})["q"] and "x_review" not in answer


@pytest.mark.parametrize(
    "fields",
    [
        {"joint": True},
        {"sequential": True},
        {"read": "label"},
        {"orders": 2},
        {"layout": "state_first"},
        {"variants": False},
        {"prior": 0},
        {"think": 4},
        {"instructions": "Be strict."},
        {"images": [PNG_URL]},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_request_read_another_way_always_needs_review(plain, profiled, fields):
    assert answers(profiled, {"q": URGENT})["q"]["x_review"] is False
    unfitted = answers(plain, {"q": URGENT}, **fields)["q"]
    answer = answers(profiled, {"q": URGENT}, **fields)["q"]
    assert next(iter(fields)) in answer.pop("x_review_reason")
    assert answer == unfitted | {
        "x_review": True,
        "x_review_code": "not_covered",
        "x_source": "model",
    }


@pytest.mark.parametrize("link", [{"depends_on": ["first"]}, {"ask_if": {"first": [True, False]}}])
def test_a_dependent_question_always_needs_review(profiled, link):
    given = answers(profiled, {"first": URGENT, "second": URGENT | link})
    assert (given["first"]["x_review"], given["second"]["x_review"]) == (False, True)


def test_fields_that_change_no_read_keep_the_guarantee(profiled):
    fields = {"joint": False, "think": 0, "samples": 1, "diagnostics": True, "cache_salt": "a", "images": []}
    assert answers(profiled, {"q": URGENT}, **fields)["q"]["x_review"] is False
    alone = profiled.post("/v1/systemone/noul", json={"state": "s", "instructions": "Is it urgent?"})
    assert alone.json()["x_review"] is False


@pytest.mark.parametrize(
    "field, value, message",
    [
        ("model", "other", "fitted with model other, but this server has standin"),
        ("tokenizer", "0123", "fitted with tokenizer 0123"),
        ("backend", "nemotron", "fitted with backend nemotron"),
        ("narrow_canvas", True, "fitted with narrow canvas True"),
        ("prompt_version", 99, "fitted with prompt version 99.*Upgrade"),
    ],
)
def test_a_profile_for_another_set_up_is_refused(settings, edited, field, value, message):
    path = edited(lambda document: document["identity"].update({field: value}))
    with pytest.raises(ConfigurationError, match=message), served(**settings, profile=(path,)):
        pass


def test_serve_exits_on_a_profile_that_does_not_match(settings, edited):
    path = edited(lambda document: document["identity"].update(model="other"))
    flags = ["--upstream", settings["upstream"], "--tokenizer", settings["tokenizer"], "--profile", path]
    command = [sys.executable, "-m", "gateway", "serve", "--port", str(free_port()), *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and "fitted with model other" in done.stderr


def test_two_fits_of_one_question_are_refused(settings, edited):
    path = edited(lambda document: document["questions"][0].update(temperature=3))
    with (
        pytest.raises(ConfigurationError, match="fitted twice"),
        served(**settings, profile=(str(FROZEN), path)),
    ):
        pass


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda document: document.update(format_version=6), "format version 6.*Upgrade"),
        (lambda document: document.pop("format_version"), "damaged: format_version"),
        (lambda document: document.pop("format"), "not a profile"),
        (lambda document: document.update(questions=[]), "damaged: questions"),
        (lambda document: document["questions"][0].update(temperature=0), "damaged: questions.0.temperature"),
        (lambda document: document["questions"][0].update(threshold=False), "damaged: questions.0.threshold"),
        (lambda document: document["questions"][0].pop("threshold"), "damaged: questions.0.threshold"),
        (lambda document: document["questions"][0].update(smoothing=0.5), "only a score"),
        (lambda document: document["questions"][2].update(smoothing=2), "damaged: questions.2.smoothing"),
        (lambda document: document["questions"][1]["options"].reverse(), "yes, then no"),
    ],
)
def test_a_damaged_profile_is_refused(edited, change, message):
    with pytest.raises(ConfigurationError, match=message):
        read_profile(Path(edited(change)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_survives_an_editor(tmp_path, encoding):
    (path := tmp_path / "saved.json").write_text(FROZEN.read_text(), encoding=encoding, newline="\r\n")
    assert read_profile(path) == read_profile(FROZEN)


def test_a_fitted_question_keeps_its_prompt_and_others_get_the_newest(settings):
    with (
        StandIn(root="standin", generation_prompt="<think>\n") as backend,
        served(**settings | {"upstream": backend.url}, profile=(str(FROZEN),)) as client,
    ):
        backend.calls.clear()
        replies = answers(client, {"fitted": URGENT, "other": noul("Is it late?")})
    assert "x_review" in replies["fitted"]
    fitted, other = texts(backend)
    assert fitted.endswith("Is it urgent? Answer yes or no.<|im_end|>\n<|im_start|>assistant\n<think>\n")
    assert other.endswith("<think>\n\n</think>\n\n")


def test_profiles_of_two_prompt_versions_load_together(settings, edited):
    def newer(document):
        document["identity"]["prompt_version"] = 2
        document["questions"] = [document["questions"][1] | {"instructions": "Is it late?"}]

    with served(**settings, profile=(str(FROZEN), edited(newer))) as client:
        replies = answers(client, {"old": URGENT, "new": noul("Is it late?")})
    assert [answer["x_review"] for answer in replies.values()] == [False, False]


def test_each_adapter_has_an_identity_of_its_own(settings, edited, caplog):
    with StandIn(root="standin", adapters=(("a", "/lora/a"), ("b", "/lora/b"))) as backend:
        settings = settings | {"upstream": backend.url}
        identities = {}
        for model in ("standin", "a", "b"):
            with served(**settings, model=model) as client:
                identities[model] = client.get("/v1/models").json()["x_identity"]
                assert (post(client, model="standin").status_code == 200) == (model == "standin")
        assert [identity["adapter"] for identity in identities.values()] == [None, "/lora/a", "/lora/b"]

        for fitted in ("standin", "a"):
            adapter = identities[fitted]["adapter"]
            path = edited(lambda document: document["identity"].update(adapter=adapter))  # noqa: B023
            with served(**settings, model=fitted, profile=(path,)):
                pass
            with (
                pytest.raises(ConfigurationError, match="adapter"),
                served(**settings, model="b", profile=(path,)),
            ):
                pass
        assert "profile unverified" not in caplog.text
        with served(**settings, model="b", profile=(str(FROZEN),)):
            assert "profile unverified" in caplog.text


@pytest.mark.parametrize(
    "place", [(), ("identity",), ("questions", 0), ("questions", 0, "style"), ("questions", 0, "options", 1)]
)
def test_a_field_from_a_later_release_is_refused(edited, place):
    path = edited(lambda document: functools.reduce(operator.getitem, place, document).update(later=1))
    with pytest.raises(ConfigurationError, match=r"later, which this release doesn't know\. Upgrade"):
        read_profile(Path(path))


def test_a_profile_holds_for_one_precision(settings, edited):
    path = edited(lambda document: document["identity"].update(dtype="bfloat16"))
    with (
        pytest.raises(ConfigurationError, match="fitted with dtype bfloat16"),
        served(**settings, profile=(path,)),
    ):
        pass
