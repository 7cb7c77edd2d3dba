"""vLLM's --max-num-queued-reqs counts every prompt of every call."""

import pytest

from tests.support.requests import PNG_URL, answers, noul, post, refusal
from tests.support.serving import stack

QUESTIONS = {f"q{index}": noul(f"Is it {index}?") for index in range(21)}


@pytest.mark.parametrize(
    ("mode", "settings", "fields"),
    [
        ("ar", {}, {}),
        ("ar", {}, {"think": 4}),
        ("ar", {"media": ("image",)}, {"images": [PNG_URL]}),
        ("ar", {"one_prompt_per_call": True}, {}),
        ("speculative", {}, {}),
        ("nemotron", {}, {}),
        ("gemma", {}, {}),
    ],
)
def test_a_round_larger_than_the_queue_is_answered_in_smaller_calls(mode, settings, fields):
    with stack(mode, **settings) as (backend, client):
        unlimited = answers(client, QUESTIONS, **fields)
        backend.delay = 0.005
        for queue in (8, 1):
            backend.configure(queue=queue)
            assert answers(client, QUESTIONS, **fields) == unlimited


def test_a_queue_with_no_room_at_all_is_a_429_after_few_calls():
    with stack("ar") as (backend, client):
        backend.configure(queue=0)
        assert "queue is full" in refusal(post(client, QUESTIONS), 429)
        assert [len(call.prompts) for call in backend.reads] == [21, 10, 5, 2, 1]
