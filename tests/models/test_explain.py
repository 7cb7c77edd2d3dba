"""`explain`, on each kind of model."""

import pytest

from gateway import Gateway, Noul
from gateway.core.layers.occlusion import MOST_REMOVALS
from tests.support.configs import write_config
from tests.support.needles import FOUND, NEEDLE, haystack, needle_backend, needle_belief, shown_at
from tests.support.requests import THREE, answers, choice, decide, noul, post, refusal, texts
from tests.support.serving import served
from tests.support.system_one import hosted

STATE = {"subject": "Order 7", "body": "It came late. It was wet. I want another."}


@pytest.fixture(scope="module")
def _needles():
    with needle_backend() as backend, served(upstream=backend.url) as client:
        yield backend, client


@pytest.fixture
def needles(_needles):
    _needles[0].calls.clear()
    return _needles


def parts_of(answer):
    return answer["x_evidence"]["parts"]


def value_of(answer, chosen):
    return answer["probabilities"][chosen] if chosen else answer[answer["type"]]


@pytest.mark.parametrize(("mode", "fields"), [("ar", {}), ("nemotron", {"joint": True}), ("gemma", {})])
def test_an_effect_is_what_a_caller_would_see_and_the_answer_is_unchanged(shared, mode, fields):
    _, client = shared(mode)
    explained, plain = (
        answers(client, THREE, STATE, explain=True, **fields),
        answers(client, THREE, STATE, **fields),
    )
    for key, answer in explained.items():
        parts = answer.pop("x_evidence")["parts"]
        assert answer == plain[key] and len(parts) > 1
        assert parts == sorted(parts, key=lambda part: -abs(part["effect"]))
        for part in parts:
            (name,) = part["path"]
            assert shown_at(STATE, part) == part["excerpt"]
            rest = {**STATE, name: " ".join(STATE[name].replace(part["excerpt"], "").split())}
            after = answers(client, THREE, {at: text for at, text in rest.items() if text}, **fields)[key]
            chosen = answer.get("choice")
            assert part["effect"] == pytest.approx(value_of(answer, chosen) - value_of(after, chosen))


def test_reads_are_bounded_and_begin_alike(needles):
    backend, client = needles
    reply = decide(client, FOUND, state := haystack(250, 201), explain=True, diagnostics=True)
    ((part),) = parts_of(reply["answers"]["found"])
    assert shown_at(state, part) == NEEDLE and part["effect"] > 0.8
    assert reply["x_diagnostics"]["reads"] == len(texts(backend)) <= MOST_REMOVALS / 2
    assert len({call.headers["x-session-id"] for call in backend.reads}) == 1


def test_a_lone_sentence_is_explained_by_its_words(needles):
    for state in (NEEDLE, {"message": f"Well, {NEEDLE}"}):
        (part,) = parts_of(answers(needles[1], FOUND, state, explain=True)["found"])
        assert shown_at(state, part) == part["excerpt"] == "needle" and part["effect"] > 0.8


def test_a_lone_word_is_compared_with_nothing(needles):
    (part,) = parts_of(answers(needles[1], FOUND, "needle", explain=True)["found"])
    assert (part["path"], part["excerpt"], "start" in part) == ([], "needle", False)
    for state in ("", {}, [], 7, haystack(3)):
        assert parts_of(answers(needles[1], FOUND, state, explain=True)["found"]) == []


def test_earlier_answers_are_held_and_skipped_questions_stay_skipped(needles):
    backend, client = needles
    questions = FOUND | {
        "then": noul("Why?", depends_on=["found"]),
        "otherwise": noul("Why not?", ask_if={"found": ["no"]}),
        "lone": choice("only"),
    }
    reply = decide(client, questions, haystack(4, 2), explain=True)
    assert reply["x_skipped"] == ["otherwise"] and parts_of(reply["answers"]["lone"]) == []
    assert {"Answer: yes" in text for text in texts(backend) if "Why" in text} == {True}


def test_too_many_reads_are_refused_before_any(needles):
    backend, client = needles
    questions = {str(number): noul(f"Is it {number}?") for number in range(100)}
    assert refusal(post(client, questions, haystack(50), explain=True)).startswith("explain: ")
    dozen = dict(list(questions.items())[:12])
    assert '"joint": false' in refusal(post(client, dozen, haystack(50), explain=True, joint=True))
    assert not backend.reads
    assert len(answers(client, questions, haystack(2), explain=True)) == 100


def test_in_a_cascade_the_stage_that_answered_is_the_one_explained(tmp_path):
    def sure_of_needles(state, question, outcomes):
        return "yes", 0.95 if "needle" in state else 0.6

    with hosted(sure_of_needles) as fast, hosted(needle_belief) as strong:
        models = {
            "auto": {"cascade": ["fast", "strong"]},
            "fast": fast.as_model(),
            "strong": strong.as_model(),
        }
        with served(config=write_config(tmp_path / "gateway.yaml", models)) as client:
            (part,) = parts_of(answers(client, FOUND, haystack(5, 2), explain=True)["found"])
            assert part["effect"] == pytest.approx(0.35) and not strong.requests
            fast.reset()
            assert answers(client, FOUND, haystack(5), explain=True)["found"]["x_answered_by"] == "strong"
            assert len(fast.requests) == 1


def test_from_python(needles):
    with Gateway(upstream=needles[0].url) as gateway:
        questions = {"found": Noul("Is it there?", combine="max")}
        reply = gateway.decide(state := haystack(100, 70), questions, window_tokens=200, explain=True)
    evidence = reply.nouls["found"].x_evidence
    part = evidence.parts[0]
    assert state[part.start : part.end] == NEEDLE
    assert evidence.window.start <= part.start < part.end <= evidence.window.end
