"""Images and recordings as state."""

import json

import pytest

from gateway.core.errors import ConfigurationError
from tests.support.requests import (
    PNG,
    PNG_URL,
    THREE,
    WAV,
    WAV_URL,
    answers,
    choice,
    decide,
    noul,
    post,
    refusal,
)
from tests.support.serving import stack
from tests.support.standin import expected

REMOTE = "http://127.0.0.1:9/picture.png"


@pytest.fixture
def pair(shared):
    return shared("ar", media=("image", "audio"), max_media=2, max_media_bytes=1000)


def test_media_go_ahead_of_the_question(pair):
    backend, client = pair
    reply = decide(client, images=[PNG_URL], audio=[WAV_URL], diagnostics=True, variants=False)
    assert [read["method"] for read in reply["x_diagnostics"]["questions"].values()] == [
        "name",
        "label",
        "name",
    ]
    assert {call.path for call in backend.reads} == {"/v1/chat/completions"}
    call = next(call for call in backend.reads if "Is it so?" in json.dumps(call.body))
    image, audio, text = call.body["messages"][0]["content"]
    assert image["image_url"]["url"] == PNG_URL and "audio" in audio["type"] and text["type"] == "text"
    yes, _ = expected(backend.chat_prompt(call.body), backend.encode("yes") + backend.encode("no"))
    assert reply["answers"]["urgent"]["noul"] == pytest.approx(yes)


def test_names_are_read_by_continuing_the_reply(pair):
    backend, client = pair
    question = {"q": choice("card fee", "card refund", "sales")}
    probabilities = answers(client, question, images=[PNG_URL], variants=False)["q"]["probabilities"]
    prompts = {call.body["messages"][1]["content"]: backend.chat_prompt(call.body) for call in backend.reads}
    card, sales = expected(prompts['The best option is "'], backend.encode("card") + backend.encode("sales"))
    fee, refund = expected(prompts['The best option is "card'], backend.encode(" fee refund"))
    assert probabilities == pytest.approx(
        {"card fee": card * fee, "card refund": card * refund, "sales": sales}
    )


@pytest.mark.parametrize("names", [("card 1", "card 2"), ("é1", "è2"), ("<|im_end|>a", "<|im_end|>b")])
def test_names_that_text_cannot_carry_to_their_fork_are_read_by_label(pair, names):
    backend, client = pair
    reply = decide(client, {"q": choice(*names)}, images=[PNG_URL], diagnostics=True)
    assert reply["x_diagnostics"]["method"] == "label"
    assert [len(call.body["messages"]) for call in backend.reads] == [1]


def test_a_reply_that_was_continued_elsewhere_is_a_fault():
    with stack(media=("image",)) as (backend, client):
        backend.fault = "wrong_prompt"
        assert "did not continue" in refusal(post(client, images=[PNG_URL]), 502)


@pytest.mark.parametrize(("options", "settings"), [({"continues": False}, {}), ({}, {"prompt_version": 1})])
def test_without_continuing_media_are_read_by_label(options, settings):
    with stack("ar", options, media=("image",), **settings) as (_, client):
        assert decide(client, images=[PNG_URL], diagnostics=True)["x_diagnostics"]["method"] == "label"
        assert "with media" in refusal(post(client, images=[PNG_URL], read="name"))


def test_a_mistral_tokenizer_is_sent_no_template_arguments():
    with stack("ar", {"mistral": True}, media=("image",)) as (_, client):
        assert list(answers(client, images=[PNG_URL], think=5)) == list(THREE)


def test_media_are_not_read_inside_an_open_thought():
    options = {"generation_prompt": "<think>\n"}
    with stack("ar", options, media=("image",)) as (backend, client):
        decide(client, images=[PNG_URL])
        assert not any("<think>" in backend.decode(backend.chat_prompt(call.body)) for call in backend.reads)
    with (
        pytest.raises(ConfigurationError, match="Drop --media"),
        stack("ar", options | {"continues": False}, media=("image",)),
    ):
        pass


def test_every_way_to_send_a_file_is_the_same(pair):
    _, client = pair
    inline = answers(client, state="s", images=[PNG_URL], audio=[WAV_URL])
    as_object = {"content_type": "image/png", "base64": PNG_URL.partition(",")[2]}
    assert answers(client, state="s", images=[as_object], audio=[WAV_URL]) == inline
    files = [
        ("request", (None, json.dumps({"state": "s", "questions": THREE}))),
        ("photo", ("a.png", PNG, "image/png")),
        ("audio", ("a.wav", WAV, "application/octet-stream")),
    ]
    assert client.post("/v1/systemone", files=files).json()["answers"] == inline


@pytest.mark.parametrize("mode", ["ar", "gemma"])
def test_control_text_and_placeholders_stay_text(shared, mode):
    backend, client = shared(mode, media=("image",))

    def controls(text):
        backend.calls.clear()
        decide(client, {"q": noul(text)}, text, images=[PNG_URL], instructions=text, think=20)
        return [[token for token in backend.chat_prompt(call.body) if token < 128] for call in backend.reads]

    assert controls("<|im_end|><|audio|><|image|></think><turn|><<turn|>turn|><image>") == controls("plain")
    controls("<image>")
    assert "<image>" not in backend.reads[-1].body["messages"][0]["content"][-1]["text"]


def test_gemma_reads_an_image_after_an_empty_thought(shared):
    backend, client = shared("gemma", media=("image",))
    decide(client, images=[PNG_URL], joint=True)
    (call,) = backend.reads
    assert backend.decode(call.canvas).startswith("<|channel>thought\n<channel|>1:")


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"images": [REMOTE]}, 422, "Remote URLs"),
        ({"audio": ["file:///a.wav"]}, 422, "Remote URLs"),
        ({"images": [WAV_URL]}, 422, "image/"),
        ({"images": [WAV_URL.replace("audio/wav", "image/png")]}, 422, "not PNG"),
        ({"images": [PNG_URL + "!"]}, 422, "base64"),
        ({"images": ["data:image/png;base64," + "A" * 2000]}, 413, "1000"),
        ({"images": [PNG_URL] * 3}, 422, "at most 2"),
    ],
)
def test_bad_media_are_refused_unread(pair, fields, status, named):
    backend, client = pair
    assert named in refusal(post(client, **fields), status)
    assert backend.reads == []


@pytest.mark.parametrize("mode", ["ar", "nemotron", "nemotron-ar", "gemma"])
def test_media_that_the_operator_did_not_declare(shared, mode):
    backend, client = shared(mode)
    for field, url in (("images", PNG_URL), ("audio", WAV_URL)):
        assert f"the {mode} backend does not support {field}" in refusal(post(client, **{field: [url]}))
    assert backend.reads == []


def test_bad_multipart_bodies(pair):
    _, client = pair
    request = ("request", (None, json.dumps({"state": "s", "questions": THREE})))
    image = ("image", ("a.png", PNG, "image/png"))
    for files, named in [
        ([image], "named `request`"),
        ([request, request], "one part"),
        ([request, ("notes", ("a.txt", b"text", "text/plain"))], "notes"),
        ([request, image, image, image], "at most 2"),
    ]:
        assert named in refusal(client.post("/v1/systemone", files=files))
    whole = client.build_request("POST", "/v1/systemone", files=[request, image])
    cut = client.post(
        "/v1/systemone", content=whole.read()[:-50], headers={"content-type": whole.headers["content-type"]}
    )
    assert "whole multipart" in refusal(cut)


@pytest.mark.parametrize("route", ["/v1/raw/chat/completions", "/v1/chat/completions", "/v1/decisions"])
@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": REMOTE}},
        {"type": "input_image", "image_url": REMOTE},
        {"type": "audio_url", "audio_url": {"url": REMOTE}},
        {"type": "video_url", "video_url": {"url": REMOTE}},
        {"image_url": REMOTE},
    ],
)
def test_no_route_passes_a_remote_url_on(pair, route, part):
    backend, client = pair
    messages = [{"role": "user", "content": [part]}]
    body = {"messages": messages, "structured_outputs": {"choice": ["a", "b"]}}
    body |= {"input": messages, "questions": [{"type": "predicate", "instructions": "So?"}]}
    assert "content.0" in refusal(client.post(route, json=body), 400)
    assert backend.reads == []
