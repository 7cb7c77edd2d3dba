"""Seeded canvases, masked and noisy."""

from statistics import fmean

import pytest

from tests.support.requests import THREE, answers, choice, decide, noul, post, refusal, score, texts
from tests.support.serving import stack
from tests.support.standin import MASK, expected

TWELVE = {f"q{index}": choice("a", "b", instructions=f"Case {index}?") for index in range(12)}


def token(backend, text):
    (only,) = backend.encode(text)
    return only


def test_a_lone_mask_is_read_at_its_own_position(shared):
    backend, client = shared("nemotron")
    answer = answers(client, {"q": choice("dog", "cat")}, variants=False)["q"]
    (call,) = backend.reads
    assert call.canvas[:2] == [MASK, token(backend, "<|im_end|>")] and len(call.canvas) == 32
    cat, dog = expected(call.prompts[0], [token(backend, "A"), token(backend, "B")], call.canvas, 0)
    assert answer["probabilities"] == pytest.approx({"cat": cat, "dog": dog})


def test_ar_mode_puts_the_mask_after_the_prompt(shared):
    backend, client = shared("nemotron-ar")
    for read in ("label", "name"):
        decide(client, read=read)
    assert {prompt[-1] for call in backend.reads for prompt in call.prompts} == {MASK}


@pytest.mark.parametrize("mode", ["nemotron", "gemma"])
def test_each_joint_answer_comes_from_its_own_slot(shared, mode):
    backend, client = shared(mode)
    reply = answers(client, joint=True, variants=False)
    (call,) = backend.reads
    colons = [index for index, one in enumerate(call.canvas) if one == token(backend, ":")]
    # A digit is a token of its own, so its space is part of the template.
    slots = [colons[0] + 1, colons[1] + 1, colons[2] + 2]
    if mode == "nemotron":
        assert [index for index, one in enumerate(call.canvas) if one == MASK] == slots
    team, urgent, mood = (
        expected(call.prompts[0], [token(backend, label) for label in labels], call.canvas, slot)
        for slot, labels in zip(slots, ([" A", " B", " C"], [" yes", " no"], ["1", "2", "3"]), strict=True)
    )
    assert list(reply["team"]["probabilities"].values()) == pytest.approx(team)
    assert reply["urgent"]["noul"] == pytest.approx(urgent[0])
    assert list(reply["mood"]["probabilities"].values()) == pytest.approx(mood)


def masks(backend):
    by_first_question = sorted(backend.reads, key=lambda call: -call.canvas.count(MASK))
    return [call.canvas.count(MASK) for call in by_first_question for _ in call.prompts]


def test_joint_fills_as_few_canvases_as_fit_in_order(shared):
    backend, client = shared("nemotron")
    decide(client, TWELVE, joint=True)
    assert masks(backend) == [8, 4]
    last = next(text for text in texts(backend) if "Case 11?" in text)
    assert "Question 1: Case 8?" in last and "Case 7?" not in last


def test_chunk_rows_alone_and_a_shared_prompt(shared):
    backend, client = shared("nemotron")
    decide(client, TWELVE | {"q0": TWELVE["q0"] | {"alone": True}}, chunk_rows=16)
    assert masks(backend) == [4, 4, 3, 1]

    backend.calls.clear()
    decide(client, TWELVE, chunk_prompt="shared")
    assert len(set(texts(backend))) == 1 and "Question 12: Case 11?" in texts(backend)[0]
    assert sorted(backend.decode(call.canvas[:1]) for call in backend.reads) == ["1", "9"]


def test_a_question_too_wide_to_share_is_read_apart(shared):
    _, client = shared("nemotron")
    wide = choice(*(f"o{index}" for index in range(200)))
    assert (
        answers(client, THREE | {"wide": wide}, joint=True)["wide"] == answers(client, {"wide": wide})["wide"]
    )


def test_joint_as_the_servers_default():
    with stack("nemotron", joint=True) as (backend, client):
        decide(client)
        assert masks(backend) == [3]
        backend.calls.clear()
        decide(client, joint=False)
        assert masks(backend) == [1, 1, 1]


@pytest.mark.parametrize("mode", ["nemotron", "gemma"])
def test_joint_with_orders_and_a_prior(shared, mode):
    reply = answers(shared(mode)[1], THREE | {"s": score(*"abcdefghijkl")}, joint=True, orders=3, prior=1)
    assert sum(reply["s"]["probabilities"].values()) == pytest.approx(1)


def test_noise_follows_the_request_and_its_seed(shared):
    backend, client = shared("gemma")
    for seed in (1, 1, 2):
        decide(client, {"q": noul()}, seed=seed)
    first, again, other = (call.canvas for call in backend.reads)
    assert first == again and first[0] != other[0] and first[1:] == other[1:]
    assert len(first) == 16


def test_samples_are_averaged(shared):
    backend, client = shared("gemma")
    answer = answers(client, {"q": noul()}, samples=5, variants=False)["q"]
    labels = [token(backend, "yes"), token(backend, "no")]
    draws = [expected(call.prompts[0], labels, call.canvas, 0)[0] for call in backend.reads]
    assert len(set(draws)) == 5 and answer["noul"] == pytest.approx(fmean(draws))


@pytest.mark.parametrize(("threshold", "draws"), [(0.0, 3), (5.0, 1)])
def test_auto_draws_again_only_when_unsure(shared, threshold, draws):
    backend, client = shared("gemma")
    decide(client, {"q": noul()}, samples="auto", auto_threshold=threshold, auto_max=3)
    assert len(backend.reads) == draws


def test_steps_pin_the_template(shared):
    backend, client = shared("gemma")
    slots = {
        one["slot"]
        for one in decide(client, joint=True, steps=3, show_prompts=True)["x_diagnostics"][
            "questions"
        ].values()
    }
    (call,) = backend.reads
    assert call.body["vllm_xargs"]["diffusion_max_steps"] == 3
    assert set(range(len(call.canvas))) - set(call.body["vllm_xargs"]["diffusion_pinned"]) == slots


@pytest.mark.parametrize(
    ("mode", "fields"),
    [
        *((mode, {name: 2}) for mode in ("nemotron", "ar", "nemotron-ar") for name in ("samples", "steps")),
        ("nemotron", {"think": 8}),
        ("nemotron-ar", {"think": 8}),
        ("nemotron", {"read": "name"}),
        ("gemma", {"read": "name"}),
    ],
)
def test_what_a_backend_cannot_do_is_refused_unread(shared, mode, fields):
    backend, client = shared(mode)
    message = refusal(post(client, **fields))
    assert message.startswith(next(iter(fields))) and f"the {mode} backend" in message
    assert backend.reads == []


@pytest.mark.parametrize("mode", ["ar", "nemotron-ar"])
def test_canvas_fields_are_accepted_where_reads_are_apart(shared, mode):
    _, client = shared(mode)
    assert answers(
        client, joint=True, chunk_rows=8, chunk_prompt="shared", samples="auto", steps=1
    ) == answers(client)


def test_narrow_canvases_are_sent_only_when_asked_for_and_allowed():
    def widths(options, **settings):
        with stack("nemotron", options, **settings) as (backend, client):
            decide(client)
            decide(client, joint=True)
            narrow = client.get("/v1/models").json()["x_identity"]["narrow_canvas"]
            return [backend.decode(call.canvas) for call in backend.reads], narrow

    (alone, joint), narrow = widths({"narrow": True}, narrow_canvas=True)
    assert narrow and alone == "<|mask|><|im_end|>" and joint.endswith("<|mask|><|im_end|>")
    whole = widths({"narrow": True})
    assert whole == ([alone + "<pad>" * 30, joint + "<pad>" * whole[0][1].count("<pad>")], False)
    assert widths({}, narrow_canvas=True) == whole
