"""No field is dropped in silence, on any route and at any level."""

import base64
import json
from copy import deepcopy

import pytest

from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared.chat import ChatResponse
from gateway.dialects.shared.diagnostics import Flagged
from gateway.dialects.shared.unknown_fields import IgnoredFields
from tests.support.requests import PNG, PNG_URL, WAV, choice, decide, noul, refusal

USER = {"role": "user", "content": [{"type": "text", "text": "s"}]}
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}}
LISTED = [{"id": "q", "type": "choice", "options": ["a", {"name": "b"}]}]
DECISIONS = [
    {"type": "choice", "instructions": "?", "choices": [{"value": "a"}, {"value": "b"}]},
    {"type": "score", "instructions": "?", "levels": [{"label": "a"}, {"label": "b"}]},
]
# Each form's route, a body, and the objects in it that have fields.
FORMS = {
    "systemone": ("systemone", {"state": "s", "questions": {"q": choice("a", "b")}}, ["", "questions.q"]),
    "one question": ("systemone/choice", {"state": "s", **choice("a", "b")}, [""]),
    "decisions": (
        "decisions",
        {"input": [USER], "questions": DECISIONS},
        ["", "input.0", "input.0.content.0", "questions.0", "questions.0.choices.1", "questions.1.levels.0"],
    ),
    "schema": (
        "chat/completions",
        {"messages": [USER], "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
        ["", "messages.0", "messages.0.content.0", "response_format", "response_format.json_schema"],
    ),
    "vllm": (
        "chat/completions",
        {"messages": [USER], "structured_outputs": {"choice": ["a", "b"]}},
        ["structured_outputs"],
    ),
    "tool": (
        "chat/completions",
        {"messages": [USER], "tools": [{"type": "function", "function": {"name": "f"}}]},
        ["", "tools.0", "tools.0.function"],
    ),
    "example": (
        "chat/completions",
        {"messages": [{"role": "system", "content": {"questions": LISTED}}, USER]},
        [
            "",
            "messages.1",
            "messages.0.content",
            "messages.0.content.questions.0",
            "messages.0.content.questions.0.options.1",
        ],
    ),
}
PLACES = [(form, place) for form, (_, _, places) in FORMS.items() for place in places]


def send(client, form, place="", **fields):
    route, body, _ = deepcopy(FORMS[form])
    target = body
    for step in filter(None, place.split(".")):
        target = target[int(step) if step.isdigit() else step]
    target.update(fields)
    if form == "example":
        body["messages"][0]["content"] = json.dumps(body["messages"][0]["content"])
    return client.post(f"/v1/{route}", json=body)


@pytest.mark.parametrize(("form", "place"), PLACES)
def test_an_unknown_field_is_named_and_one_with_media_refused(shared, form, place):
    backend, client = shared()
    prefix = place and f"{place}."
    assert refusal(
        send(client, form, place, extra={"deep": [PNG_URL]}), 422 if "state" in FORMS[form][1] else 400
    ).startswith(f"{prefix}extra: ")
    assert backend.reads == []
    reply = send(client, form, place, examples=["x"], multiple=False, unset=None).raise_for_status().json()
    assert reply["x_ignored"] == [f"{prefix}examples", f"{prefix}multiple"]
    assert "x_ignored" not in send(client, form).raise_for_status().json()


def test_remembered_questions_are_named_each_time_and_alone(shared):
    _, client = shared()
    questions = {"q": noul(allow_none=True)}
    assert decide(client, questions, truncate=True)["x_ignored"] == ["truncate", "questions.q.allow_none"]
    assert decide(client, questions)["x_ignored"] == ["questions.q.allow_none"]


def test_the_list_is_bounded(shared):
    many = {f"{index}{'x' * 500}": 1 for index in range(15)}
    named = decide(shared()[1], {"q" * 500: noul(**many)}, **many)["x_ignored"]
    assert len(named) == 21 and named[-1] == "and 10 more" and max(map(len, named)) < 150


def test_a_stream_names_them_in_its_last_chunk(shared):
    fields = {"stream": True, "stream_options": {"include_usage": True}, "parallel_tool_calls": True}
    *_, last, _ = send(shared()[1], "tool", **fields).text.strip().split("\n\n")
    assert json.loads(last.removeprefix("data: "))["x_ignored"] == ["parallel_tool_calls"]


@pytest.mark.parametrize("form", FORMS)
def test_a_cache_salt_works_in_every_form(shared, form):
    backend, client = shared()
    for salt in ("a", "b"):
        assert "x_ignored" not in send(client, form, cache_salt=salt, priority=1).raise_for_status().json()
    assert len({call.body["cache_salt"] for call in backend.reads}) == 2


def encoded(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize(
    "fields",
    [
        {"image": PNG_URL},
        {"image_data": [{"id": 1, "data": encoded(PNG)}]},
        {"x": encoded(WAV)},
        {"x": encoded(b"\xff\xfb" + bytes(400))},
        {"x": encoded(b"%PDF-1.7" + bytes(40))},
        {"x": "data:application/pdf;base64,AAAA"},
        {"x": "data:image/svg+xml,<svg/>"},
        {"x": {"type": "Buffer", "data": list(PNG)}},
        {"imageUrls": ["http://127.0.0.1:9/1"]},
        {"x": {"photo": "C:\\cat.JPG"}},
        {"x": [{"type": "image", "source": {"url": "http://127.0.0.1:9/1"}}]},
    ],
)
def test_what_counts_as_media(fields):
    with pytest.raises(InvalidRequestError, match="would not see the file"):
        IgnoredFields().check(fields, set())


@pytest.mark.parametrize(
    "fields",
    [
        {"profile_url": "http://127.0.0.1:9/me"},
        {"metadata": {"file": "tickets.csv", "image": "worker:1.2"}},
        {"x_nonce": encoded(b"\xff\xfb" + bytes(30))},
        {"note": "data: see above"},
        {"image": ""},
        {"ids": list(range(300))},
    ],
)
def test_what_does_not(fields):
    ignored = IgnoredFields()
    ignored.check(fields, set())
    assert ignored.paths == list(fields)


def test_raw_chat_refuses_media_that_the_backend_would_drop(shared):
    backend, client = shared()
    for body in ({"messages": [USER], "files": [PNG_URL]}, {"messages": [USER | {"images": [encoded(PNG)]}]}):
        assert "content parts" in refusal(client.post("/v1/raw/chat/completions", json=body), 400)
    assert backend.reads == []


def test_a_chat_reply_declares_every_flag():
    assert Flagged.model_fields.keys() <= ChatResponse.model_fields.keys()
