"""A question of tags, asked of a language model with no labels."""

import pytest

from gateway import Gateway, Tags
from tests.support.cues import cued
from tests.support.requests import answers, decide, noul, post, refusal, texts
from tests.support.serving import served, stack
from tests.support.system_one import hosted

TOPICS = {
    "type": "tags",
    "instructions": "Topics?",
    "criteria": {"sound": None, "price": "What it costs", "fit": None},
}
CUES = [("yes", 6, "cheap", "What it costs"), ("yes", 4, "loud", "about sound"), ("no", 2, "about")]


@pytest.fixture(scope="module")
def client():
    with cued(CUES) as gateway:
        yield gateway


@pytest.mark.parametrize(
    ("state", "tags"), [("cheap and loud", ["sound", "price"]), ("cheap", ["price"]), ("red", [])]
)
def test_each_tag_has_its_own_probability(client, state, tags):
    answer = answers(client, {"q": TOPICS}, state)["q"]
    assert (answer["type"], answer["tags"], list(answer["probabilities"])) == (
        "tags",
        tags,
        list(TOPICS["criteria"]),
    )
    sound, price, fit = (max(p, 1 - p) for p in answer["probabilities"].values())
    assert answer["confidence"] == pytest.approx(sound * price * fit) and "x_review" not in answer


def test_other_questions_are_answered_as_they_are_alone(client):
    together = decide(client, {"a": noul(), "q": TOPICS, "b": noul("Cheap?")}, "cheap", show_prompts=True)
    assert [together["answers"][key] for key in "ab"] == list(
        answers(client, {"a": noul(), "b": noul("Cheap?")}, "cheap").values()
    )
    shown = together["x_diagnostics"]
    assert shown["reads"] == 5 and "about sound?" in shown["questions"]["q"]["prompt"]
    assert "Cheap?" in shown["questions"]["b"]["prompt"]


@pytest.mark.parametrize("more", [{}, {"overflow": "windows"}, {"explain": True}])
@pytest.mark.parametrize(
    ("state", "skipped"), [("cheap", ["fit", "after"]), ("red", ["either", "fit", "after"])]
)
def test_ask_if_takes_any_of_the_listed_tags(client, state, skipped, more):
    questions = {
        "either": noul(ask_if={"q": ["fit", "price"]}),
        "q": TOPICS,
        "fit": TOPICS | {"ask_if": {"q": ["fit"]}},
        "after": noul(ask_if={"fit": ["price"]}),
    }
    assert decide(client, questions, state, **more)["x_skipped"] == skipped


def test_a_question_that_depends_on_tags_is_shown_them():
    with stack() as (backend, client):
        decide(client, {"q": TOPICS, "next": noul("Next?", depends_on=["q"])})
        (prompt,) = [text for text in texts(backend) if "Next?" in text]
    assert prompt.count("is the text about") == prompt.count("? Answer: ") == 3


def test_a_tag_in_any_window_counts_and_explain_finds_its_sentence(client):
    state = "It is cheap. " + "Nothing else to say here. " * 40 + "It is loud."
    assert answers(client, {"q": TOPICS}, state, window_tokens=40)["q"]["tags"] == ["sound", "price"]
    parts = answers(client, {"q": TOPICS}, "It is red. It is cheap. It came.", explain=True)["q"][
        "x_evidence"
    ]["parts"]
    assert [part["excerpt"] for part in parts] == ["It is cheap."]


@pytest.mark.parametrize(("mode", "fields"), [("nemotron", {"joint": True}), ("gemma", {"samples": 2})])
def test_canvases_take_them_too(mode, fields):
    with stack(mode, compat="vllm-example") as (_, client):
        reply = decide(client, {"q": TOPICS, "n": noul()}, **fields)
    assert len(reply["answers"]["q"]["probabilities"]) == 3 and reply["diagnostics"]["chunks"] == [["q", "n"]]


def test_another_server_is_sent_only_nouls():
    def believe(state, question, outcomes):
        return "yes" if "price" in question["instructions"] else "no", 0.9

    with hosted(believe) as server, Gateway(backend="systemone", upstream=server.url) as gateway:
        answer = gateway.decide("cheap", {"q": Tags("Topics?", ["sound", "price"])}).tags["q"]
        gateway.decide("cheap", {"q": Tags(criteria={"fit": "How it sits"})})
    assert (answer.tags, answer.probabilities) == (["price"], {"sound": 0.1, "price": 0.9})
    assert {one["type"] for body in server.requests for one in body["questions"].values()} == {"noul"}
    # Profiles are fitted to these words, so they must never change.
    assert server.asked == [
        'For the question "Topics?", is the text about sound?',
        'For the question "Topics?", is the text about price?',
        "Is the text about fit (How it sits)?",
    ]


def test_what_would_grow_past_the_limits_is_refused_before_any_read(backend):
    many = {"type": "tags", "criteria": {str(number): None for number in range(255)}}
    with served(upstream=backend.url, max_reads=600, max_body_bytes=100_000) as client:
        backend.calls.clear()
        assert "each tag takes a read, which makes 765" in refusal(post(client, dict.fromkeys("abc", many)))
        for questions in (
            {"a": many | {"instructions": "x" * 1000}},
            {"a": many, "b": many | {"depends_on": ["a"]}},
        ):
            assert "too large" in refusal(post(client, questions))
        assert "criteria" in refusal(post(client, {"a": {"type": "tags", "criteria": {}}}))
        assert not backend.reads
