"""SmolVLM with its trained weights, on pictures that are drawn here."""

import base64
import io

import pytest
from PIL import Image, ImageDraw

from tests.e2e.live.real_vllm import real_vllm
from tests.support.requests import choice, decide, noul
from tests.support.serving import served

pytestmark = pytest.mark.live

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
FLAGS = (
    *("--limit-mm-per-prompt", '{"image":1}'),
    *("--mm-processor-kwargs", '{"size":{"longest_edge":512}}'),
    *("--block-size", "32", "--kv-cache-memory-bytes", "256M"),
    # Less than one request's reads, which must then go in smaller calls.
    *("--max-num-queued-reqs", "8"),
)
COLOURS = ("red", "blue", "green")
QUESTIONS = {
    "colour": choice(*COLOURS, instructions="What colour is the shape?"),
    "round": noul("Is the shape a circle?"),
}


@pytest.fixture(scope="module")
def client():
    with real_vllm(SMOLVLM, *FLAGS) as url, served(upstream=url, media=("image",)) as gateway:
        yield gateway


def picture(colour, shape):
    image = Image.new("RGB", (256, 256), "white")
    getattr(ImageDraw.Draw(image), shape)((48, 48, 208, 208), fill=colour)
    image.save(data := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()


def test_colours_and_shapes_are_told_apart(client):
    right = []
    for colour in COLOURS:
        for shape in ("ellipse", "rectangle"):
            reply = decide(client, QUESTIONS, "A picture.", images=[picture(colour, shape)], diagnostics=True)
            answers = reply["answers"]
            print(colour, shape, answers, reply["x_diagnostics"]["questions"])
            assert not any("x_low_mass" in answer for answer in answers.values())
            right += [
                answers["colour"]["choice"] == colour,
                (answers["round"]["noul"] > 0.5) == (shape == "ellipse"),
            ]
    assert sum(right) >= 11


def test_more_questions_than_vllms_queue_holds_are_answered(client):
    questions = {str(number): noul(f"Is {number} even?") for number in range(9)}
    assert list(decide(client, questions, "Numbers.")["answers"]) == list(questions)
