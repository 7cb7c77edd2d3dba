"""Questions that depend on each other, shared instructions and thoughts."""

import pytest

from tests.support.requests import THREE, answers, choice, decide, noul, post, refusal, texts


@pytest.fixture(params=["ar", "nemotron", "nemotron-ar", "gemma"])
def pair(request, shared):
    return shared(request.param)


def shown_to(backend, instructions):
    return next(text for text in texts(backend) if f"\n\n{instructions}" in text)


def test_shared_instructions_come_before_the_state(pair):
    backend, client = pair
    decide(client, state="STATE", instructions={"policy": "POLICY"})
    assert all(text.index('{"policy": "POLICY"}') < text.index("STATE") for text in texts(backend))


def test_a_question_sees_its_dependencies_and_no_others(pair):
    backend, client = pair
    chain = {
        "last": noul("Last?", depends_on=["middle"]),
        "first": choice("red", "blue", instructions="First?"),
        "middle": noul("Middle?", depends_on=["first"]),
    }
    reply = answers(client, chain | {"other": noul("Other?")})
    last = shown_to(backend, "Last?")
    assert f"First? Answer: {reply['first']['choice']}" in last
    assert f"Middle? Answer: {'yes' if reply['middle']['noul'] > 0.5 else 'no'}" in last
    assert list(reply) == [*chain, "other"]
    assert answers(client, chain)["last"] == reply["last"]


def test_ask_if_skips_and_says_so(pair):
    backend, client = pair
    limiter = choice("red", "blue")
    picked = answers(client, {"gate": limiter})["gate"]["choice"]
    unpicked = "red" if picked == "blue" else "blue"
    reply = decide(
        client,
        {
            "gate": limiter,
            "taken": noul("Taken?", ask_if={"gate": [picked]}),
            "passed": noul("Passed?", ask_if={"gate": [unpicked]}),
            "beyond": noul("Beyond?", ask_if={"passed": ["yes", False]}),
        },
    )
    assert list(reply["answers"]) == ["gate", "taken"] and reply["x_skipped"] == ["passed", "beyond"]
    assert not any("Passed?" in text or "Beyond?" in text for text in texts(backend))


def test_sequential_shows_every_earlier_answer(pair):
    backend, client = pair
    decide(client, {str(index): noul(f"Step {index}?") for index in range(3)}, sequential=True)
    assert [text.count("Answer: ") for text in texts(backend)] == [0, 1, 2]


def test_ask_answers_a_subset(pair):
    _, client = pair
    assert answers(client, ask=["mood"]) == {"mood": answers(client)["mood"]}


@pytest.mark.parametrize(
    ("questions", "fields", "named"),
    [
        ({"a": noul(depends_on=["b"]), "b": noul(depends_on=["a"])}, {}, "depend on each other"),
        ({"a": noul(depends_on=["a"])}, {}, "a -> a"),
        ({"a": noul(depends_on=["nobody"])}, {}, "'nobody'"),
        ({"a": noul(), "b": noul(ask_if={"a": ["maybe"]})}, {}, "yes, no"),
        ({"a": noul(), "b": noul(ask_if={"a": []})}, {}, "ask_if.a"),
        ({"a": noul(), "b": noul(depends_on=["a"])}, {"ask": ["b"]}, "Add it to `ask`"),
        (THREE, {"ask": ["nobody"]}, "ask.0"),
    ],
)
def test_impossible_plans_are_refused_unread(shared, questions, fields, named):
    backend, client = shared()
    assert named in refusal(post(client, questions, **fields))
    assert backend.reads == []


@pytest.mark.parametrize(("mode", "closer"), [("ar", "</think>"), ("gemma", "<channel|>")])
def test_a_thought_is_written_once_and_then_read(shared, mode, closer):
    backend, client = shared(mode)
    reply = decide(client, {"q": noul()}, think=50, samples=2 if mode == "gemma" else 1, diagnostics=True)
    thought = reply["x_diagnostics"]["questions"]["q"]["thought"]
    assert (thought["text"], thought["closed"]) == (backend.options.thought, True)
    writing, *reading = texts(backend)
    assert closer not in writing
    ending = "\n" if mode == "ar" else ""
    assert reading and all(text.startswith(writing + thought["text"] + ending + closer) for text in reading)

    cut = decide(client, {"q": noul()}, think=2, diagnostics=True)["x_diagnostics"]["questions"]["q"][
        "thought"
    ]
    assert (cut["tokens"], cut["closed"]) == (2, False)
    assert "max_tokens_exceeded" in refusal(post(client, think=4096), 400)
