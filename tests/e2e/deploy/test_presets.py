"""Each preset on the real programs, with a small or tiny model in place of its own."""

import re

import httpx
import pytest

from tests.e2e.deploy.presets import up
from tests.e2e.live.decisions import assert_answers_over_http
from tests.e2e.live.real_vllm import SMOLLM2
from tests.support import tiny_models
from tests.support.requests import decide, noul
from tests.support.serving import wait_until

pytestmark = [pytest.mark.live, pytest.mark.slow]


@pytest.fixture(scope="module")
def nemotron(tmp_path_factory):
    return str(tiny_models.nemotron(tmp_path_factory.mktemp("tiny")))


def completions(url):
    metrics = httpx.get(f"{url}/metrics", trust_env=False).text
    return sum(map(float, re.findall(r"^vllm:request_success_total\S* (\S+)$", metrics, re.MULTILINE)))


def assert_serves(gateway, backend, **fields):
    assert_answers_over_http(gateway, **fields)
    assert gateway.post("/v1/systemone", headers={"Authorization": ""}).status_code == 401
    assert gateway.get("/ready").json()["backend"] == backend


def test_the_default(compose, nemotron):
    with up(compose, "compose.yaml", MODEL=nemotron) as gateway:
        assert_serves(gateway, "nemotron-ar")


def test_the_fleet(compose, nemotron):
    with up(compose, "compose.fleet.yaml", MODEL=nemotron, MAX_MODEL_LEN="4096") as gateway:
        assert_serves(gateway, "nemotron-ar")
        # The router spreads these over both replicas.
        for serial in range(16):
            decide(gateway, {"urgent": noul()}, f"Ticket {serial}")
        assert all(completions(url) > 0 for url in gateway.vllms)


def test_seeded(compose, nemotron):
    with up(compose, "compose.seeded.yaml", MODEL=nemotron) as gateway:
        assert_serves(gateway, "nemotron", joint=True)


def test_gemma(compose, tmp_path):
    model = str(tiny_models.diffusion_gemma(tmp_path))
    # The tiny model has no vision tower.
    with up(compose, "compose.gemma.yaml", ["--language-model-only"], MODEL=model) as gateway:
        assert_serves(gateway, "gemma")


@pytest.mark.parametrize(
    ("preset", "backend"), [("compose.ar.yaml", "ar"), ("compose.embedded.yaml", "embedded")]
)
def test_a_chat_model(compose, preset, backend):
    with up(compose, preset, MODEL=SMOLLM2) as gateway:
        assert_serves(gateway, backend)


def test_records(compose, nemotron):
    with up(compose, "compose.records.yaml", MODEL=nemotron) as gateway:
        assert_serves(gateway, "nemotron-ar")
        record = f"/v1/records/{decide(gateway, state='Keep this.')['x_decision_id']}"
        wait_until(lambda: gateway.get(record).status_code == 200)
        assert gateway.get(record).json()["state"] == "Keep this."
