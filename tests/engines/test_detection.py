"""A server that is neither vLLM nor llama-server is named for what it is."""

import pytest
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse

from gateway.core.errors import BackendUnavailableError, ConfigurationError
from tests.engines.contract import opened
from tests.support.serving import free_port, serving


def owned_by(owner):
    return {"/v1/models": JSONResponse({"object": "list", "data": [{"id": "/a-model", "owned_by": owner}]})}


PAGE = "<!DOCTYPE html><title>Welcome</title>"
SYSTEM_ONE_CARD = {"name": "jev-latest", "description": "", "release_date": "2026-01-01"}


@pytest.fixture(scope="module")
def other():
    app = FastAPI()

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    def answer(request: Request):
        client.methods.add(request.method)
        return client.routes.get(request.url.path, JSONResponse({}, 404))

    with serving(app) as client:
        yield client


@pytest.mark.parametrize(
    ("routes", "named"),
    [
        (owned_by("library"), "leads to Ollama.*GGUF file with llama-server"),
        (owned_by("someone") | {"/": PlainTextResponse("Ollama is running")}, "leads to Ollama"),
        (owned_by("organization_owner"), "leads to LM Studio"),
        (owned_by("sglang"), "leads to SGLang"),
        ({"/v1/models": JSONResponse({"models": [SYSTEM_ONE_CARD]})}, "leads to a System One server"),
        ({"/v1/models": HTMLResponse(PAGE)}, "leads to a web server"),
        ({"/v1/models": HTMLResponse(PAGE, 404)}, "leads to a web server.*404"),
        ({}, "neither vLLM nor llama-server"),
        (owned_by("someone"), "doesn't say that it is vLLM or llama-server"),
    ],
)
async def test_it_is_named_with_the_flag_to_try_and_is_sent_nothing(other, routes, named):
    other.routes, other.methods = routes, set()
    with pytest.raises(ConfigurationError, match=named) as raised:
        async with opened(upstream=other.url):
            pass
    assert "--backend systemone" in raised.value.message
    assert other.methods == {"GET"}


@pytest.mark.parametrize("backend", ["auto", "ar", "llamacpp"])
async def test_another_gateway_is_never_taken_for_a_backend(shared, backend):
    behind, gateway = shared()
    with pytest.raises(ConfigurationError, match=r"another systemone-gateway.*--backend systemone"):
        async with opened(upstream=gateway.url, backend=backend):
            pass
    assert not behind.reads


async def test_vllm_is_not_read_as_llamacpp(shared):
    with pytest.raises(ConfigurationError, match=r"leads to vLLM\. Use --backend auto"):
        async with opened(upstream=shared()[0].url, backend="llamacpp"):
            pass


async def test_a_server_that_is_down_or_loading_is_only_not_ready(other):
    other.routes, other.methods = {"/v1/models": HTMLResponse(PAGE, 502)}, set()
    for url in (other.url, f"http://127.0.0.1:{free_port()}"):
        with pytest.raises(BackendUnavailableError, match="still loading"):
            async with opened(upstream=url):
                pass
