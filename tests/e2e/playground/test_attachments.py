"""Recordings and pictures in the playground."""

import base64

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import MARKUP, PHONE, assert_fits_a_phone, press, problem_at, submit
from tests.support.requests import PNG, WAV, answers
from tests.support.serving import stack

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def hearing():
    with stack(media=("image", "audio")) as (_, client):
        yield client


def attach(page, name, data, media_type=""):
    with page.expect_file_chooser() as asked:
        press(page, "Add a recording or picture")
    asked.value.set_files({"name": name, "mimeType": media_type, "buffer": data})


def files_in(response, field):
    return [base64.b64decode(url.partition(",")[2]) for url in response.request.post_data_json.get(field, ())]


def test_files_are_sent_until_they_are_removed_and_never_stored(context, hearing):
    page = context(hearing, **PHONE)
    attach(page, f"{MARKUP[:20]}{'long' * 20}.wav", WAV, "audio/wav")
    attach(page, "receipt.png", PNG, "image/png")
    expect(page.locator("#attached li").first).to_contain_text(MARKUP[:20])
    assert_fits_a_phone(page)
    both = submit(page)
    assert (files_in(both, "audio"), files_in(both, "images")) == ([WAV], [PNG])
    sent = both.request.post_data_json
    assert both.json()["answers"] == answers(hearing, **sent)
    press(page, "curl")
    expect(page.locator("#snippet-code")).to_contain_text(sent["audio"][0])
    press(page, "Close")

    press(page, "Remove receipt.png")
    expect(page.locator("#reply")).to_have_attribute("data-state", "stale")
    one = submit(page)
    assert (files_in(one, "audio"), files_in(one, "images")) == ([WAV], [])
    assert one.json()["answers"] != both.json()["answers"]
    assert "base64" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_running_ends_a_recording_and_sends_it(context, hearing):
    page = context(hearing)
    press(page, "Record")
    expect(page.locator("#record")).to_have_text("Stop recording")
    # The recording's length: with none, the browser writes no file.
    page.wait_for_timeout(1000)
    [recording] = files_in(submit(page), "audio")
    assert recording.startswith(b"\x1a\x45\xdf\xa3")
    expect(page.locator("#record")).to_have_text("Record")
    expect(page.locator("#attached")).to_contain_text("Recording 1")


def test_a_refusal_names_the_file_or_the_flag(context, hearing, page):
    attach(page, "call.wav", WAV)
    submit(page, "failed")
    assert "--media audio" in problem_at(page.locator("#attach"))

    page = context(hearing)
    attach(page, "call.wav", WAV)
    attach(page, "nothing.wav", b"")
    submit(page, "failed")
    assert problem_at(page.locator("#attach")) == "“nothing.wav”: The file is empty."
    press(page, "Remove nothing.wav")
    expect(page.locator("[aria-invalid]")).to_have_count(0)
