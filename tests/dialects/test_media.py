"""Images and recordings as state."""

import base64
import json

import pytest
from typesafe_sdk import Box, Image, Noul, TypeSafeClient, TypeSafeError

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
GIF = b"GIF89a" + bytes(30)
GIF_URL = "data:image/gif;base64," + base64.b64encode(GIF).decode()
BARE_PNG, BARE_WAV = (url.partition(",")[2] for url in (PNG_URL, WAV_URL))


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
    as_object = {"content_type": "image/png", "base64": BARE_PNG}
    assert answers(client, state="s", images=[as_object], audio=[WAV_URL]) == inline
    assert answers(client, state="s", images=[BARE_PNG], audio=[BARE_WAV]) == inline
    assert answers(client, state="s", files=[PNG_URL], audio=[WAV_URL]) == inline
    assert answers(client, state="s", audio=[WAV_URL]) != inline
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
        ({"images": [PNG_URL] * 2, "assets": {"a": {"data_base64": BARE_PNG}}}, 422, "at most 2"),
        ({"images": ["/home/someone/pictures/holiday/cat"]}, 422, "file paths"),
        ({"images": [BARE_WAV]}, 422, "not PNG"),
        ({"files": [REMOTE]}, 422, "files.0"),
        ({"assets": {"a": {}}}, 422, "`data_base64`"),
        ({"assets": {"a": {"part": "nowhere"}}}, 422, "assets.a.part"),
        ({"assets": {"": {"data_base64": BARE_PNG}}}, 422, "empty"),
        ({"assets": {"a": {"type": "video", "data_base64": BARE_PNG}}}, 422, "assets.a.type"),
        ({"assets": [PNG_URL]}, 422, "assets"),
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
    if route == "/v1/decisions":
        body = {"input": messages, "questions": [{"type": "predicate", "instructions": "So?"}]}
    assert "content.0" in refusal(client.post(route, json=body), 400)
    assert backend.reads == []


def shown(backend):
    """The images and the text of the last read."""
    *images, text = backend.reads[-1].body["messages"][0]["content"]
    return [image["image_url"]["url"] for image in images], text["text"]


def official(client):
    return TypeSafeClient(base_url=client.url, api_key="unused")


def test_the_official_sdks_image_as_a_state(pair):
    backend, client = pair
    reply = official(client).system_one(Image(PNG), {"q": Noul(instructions="Is it so?")})
    assert shown(backend)[0] == [PNG_URL]
    # Its placeholder is random, and must not move the answer.
    assert reply.nouls["q"].noul == answers(client, {"q": noul()}, "[image 1]", images=[PNG_URL])["q"]["noul"]


def test_assets_are_numbered_where_they_stand(pair):
    backend, client = pair
    before, after = Image(GIF), Image(PNG)
    state = {"before": before, "note": f"Now it is {after}."}
    questions, sdk = {"q": Noul(instructions=f"Is {after} worse?")}, official(client)
    with pytest.raises(TypeSafeError, match="image that was not sent"):
        sdk.system_one(state, questions)
    with sdk.attach_assets(after):
        sdk.system_one(state, questions)
    images, text = shown(backend)
    assert images == [GIF_URL, PNG_URL]
    assert '{"before": "[image 1]", "note": "Now it is [image 2]."}' in text and "Is [image 2] worse?" in text


def test_evidence_has_its_places_in_the_text_with_the_placeholders(pair):
    backend, client = pair
    placeholder = f"<image:{'0' * 32}>"
    state, assets = (
        f"See {placeholder} now. It is torn.",
        {placeholder: {"data_base64": PNG_URL.partition(",")[2]}},
    )
    parts = answers(client, {"q": noul()}, state, assets=assets, explain=True)["q"]["x_evidence"]["parts"]
    assert {state[part["start"] : part["end"]] for part in parts} == {
        f"See {placeholder} now.",
        "It is torn.",
    }
    sent = json.dumps([call.body for call in backend.reads])
    assert "See [image 1] now." in sent and placeholder not in sent


def test_assets_find_their_parts_by_name_and_leave_each_other_alone(pair):
    backend, client = pair
    assets = {"image": {"part": "second"}, "image2": {"part": "first"}}
    request = {"state": "image2, image", "instructions": "So?", "assets": assets}
    files = {"request": (None, json.dumps(request)), "first": ("a", GIF), "second": ("b", PNG)}
    assert "x_ignored" not in client.post("/v1/systemone/noul", files=files).raise_for_status().json()
    images, text = shown(backend)
    assert images == [PNG_URL, GIF_URL] and "[image 2], [image 1]" in text


def test_what_the_official_sdk_can_ask_and_no_model_here_can_answer(pair):
    backend, client = pair
    with pytest.raises(TypeSafeError, match="`box` question asks where something lies"):
        official(client).system_one(Image(PNG), {"q": Box(instructions="The cat")})
    with pytest.raises(TypeSafeError, match="Put it in the state"):
        official(client).system_one("s", {"q": Noul(instructions=["Is it this?", Image(PNG)])})
    assert backend.reads == []


@pytest.mark.parametrize("place", ["images", "files", "message"])
@pytest.mark.parametrize("form", ["decisions", "schema", "example"])
def test_openais_routes_take_images_beside_the_content(pair, form, place):
    backend, client = pair
    user = {"role": "user", "content": "s", **({"images": [BARE_PNG]} if place == "message" else {})}
    system = {"role": "system", "content": json.dumps({"questions": [{"id": "q", **noul()}]})}
    route, body = {
        "decisions": ("decisions", {"input": [user], "questions": [noul(type="predicate")]}),
        "schema": ("chat/completions", {"messages": [user], "guided_json": {"type": "boolean"}}),
        "example": ("chat/completions", {"messages": [system, user]}),
    }[form]
    body |= {} if place == "message" else {place: [BARE_PNG]}
    assert "x_ignored" not in client.post(f"/v1/{route}", json=body).raise_for_status().json()
    assert shown(backend)[0] == [PNG_URL]


def test_a_phones_photo_is_not_taken_for_a_recording(pair):
    backend, client = pair
    request = ("request", (None, json.dumps({"state": "s", "questions": THREE})))

    def upload(brand):
        file = ("a", b"\0\0\0\x18ftyp" + brand + bytes(40), "application/octet-stream")
        return client.post("/v1/systemone", files=[request, ("file", file)])

    for brand in (b"heic", b"heix", b"mif1"):
        assert "HEIC picture, which vLLM doesn't read. Convert it to JPEG" in refusal(upload(brand))
    assert not backend.reads
    for brand, sent_as in {b"avif": "data:image/avif;", b"M4A ": "data:audio/mp4;"}.items():
        assert upload(brand).status_code == 200
        assert sent_as in json.dumps(backend.reads[-1].body)


def test_half_a_wav_is_refused_and_one_that_was_written_to_a_pipe_is_not(pair):
    def stating(size):
        return [base64.b64encode(WAV[:4] + size.to_bytes(4, "little") + WAV[8:]).decode()]

    assert "cut off: it has 46 of its 908 bytes" in refusal(post(pair[1], audio=stating(900)))
    for size in (0, len(WAV), 0x7FFFF024, 0xFFFFFFFF):
        assert decide(pair[1], audio=stating(size))
