"""The app is a FastAPI app like any other."""

import re

import pytest
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.testclient import TestClient
from pydantic import BaseModel

from gateway import AsyncGateway, Gateway, Noul, create_app
from gateway.http.openapi import examples
from tests.support.requests import THREE, answers, post, refusal
from tests.support.serving import served, serving

BODY = {"state": "My card was charged twice.", "questions": THREE}


def test_an_added_middleware_sees_every_request(backend):
    app = create_app(AsyncGateway(upstream=backend.url))

    @app.middleware("http")
    async def deny(request, call_next):
        return await call_next(request) if "x-pass" in request.headers else Response(status_code=403)

    with serving(app) as client:
        assert [post(client).status_code, client.get("/health").status_code, client.get("/").status_code] == [
            403
        ] * 3
        assert post(client, headers={"x-pass": "1"}).status_code == 200


def test_added_routes_work_and_are_described(backend):
    gateway = AsyncGateway(upstream=backend.url)
    app = create_app(gateway)

    class Ticket(BaseModel):
        text: str

    @app.post("/triage/{queue}/")
    async def triage(queue: str, ticket: Ticket):
        if queue != "open":
            raise HTTPException(404, "No such queue.")
        return (await gateway.decide(ticket.text, {"urgent": Noul("Is it so?")})).nouls["urgent"].noul

    with serving(app) as client:
        assert (
            client.post("/triage/open/", json={"text": BODY["state"]}).json()
            == answers(client)["urgent"]["noul"]
        )
        assert client.post("/triage/shut/", json={"text": ""}).json() == {"detail": "No such queue."}
        assert "max_tokens_exceeded" in refusal(
            client.post("/triage/open/", json={"text": " cat" * 5000}), 400
        )
        document = client.get("/openapi.json").json()
        assert {"Ticket", "SystemOneRequest"} <= document["components"]["schemas"].keys()
        assert {"/triage/{queue}/", "/v1/systemone"} <= document["paths"].keys()
        assert 'route="/triage/{queue}/",status="404"} 1.0' in client.get("/metrics").text


@pytest.mark.parametrize("kind", [AsyncGateway, Gateway])
def test_it_can_be_mounted_under_a_prefix(backend, gateway, kind):
    outer = FastAPI()
    outer.mount("/ai", create_app(kind(upstream=backend.url)))
    with serving(outer) as client:
        for path in ("/ai/v1/systemone", "/ai/v1/systemone/"):
            assert client.post(path, json=BODY).json()["answers"] == answers(gateway)
        chat = client.post("/ai/v1/raw/chat/completions", json=examples.RAW_CHAT | {"stream": True})
        assert chat.text.endswith("data: [DONE]\n\n")
        assert "/v1/systemone" in refusal(client.get("/ai/nowhere"), 404)
        assert client.get("/ai/openapi.json").json()["servers"] == [{"url": "/ai"}]
        assert 'route="/v1/systemone",status="200"} 2.0' in client.get("/ai/metrics").text
        for page in ("/ai", "/ai/docs", "/ai/docs/"):
            response = client.get(page, follow_redirects=True)
            links = re.findall(r'(?:src|href)="([^"]+)"', response.text)
            assert len(links) > 3 and all(client.get(response.url.join(link)).is_success for link in links)


def test_a_gateway_that_is_open_already_stays_open(backend):
    with Gateway(upstream=backend.url) as gateway:
        with TestClient(create_app(gateway)) as client:
            assert client.post("/v1/systemone", json=BODY).status_code == 200
        backend.calls.clear()
        gateway.decide(**BODY)
        assert "/tokenize" not in {call.path for call in backend.calls}


def test_a_test_client_may_change_loops_between_requests(backend):
    client = TestClient(create_app(AsyncGateway(upstream=backend.url)))
    assert [client.post("/v1/systemone", json=BODY).status_code for _ in range(2)] == [200, 200]


def test_a_root_path_works_whether_or_not_the_proxy_strips_it(backend):
    with served(upstream=backend.url, root_path="/ai/") as client:
        assert [client.post(f"{prefix}/v1/systemone", json=BODY).status_code for prefix in ("", "/ai")] == [
            200,
            200,
        ]
        assert client.get("/openapi.json").json()["servers"] == [{"url": "/ai"}]


def test_only_listed_origins_may_call_from_a_page(shared):
    def allowed(client, origin):
        asking = {
            "origin": origin,
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization",
        }
        replies = client.options("/v1/systemone", headers=asking), post(client, headers={"origin": origin})
        return [reply.headers.get("access-control-allow-origin") for reply in replies]

    _, client = shared(cors_origins="https://app.example/, https://b.example", api_key="secret")
    assert allowed(client, "https://app.example") == ["https://app.example"] * 2
    assert (
        allowed(client, "https://other.example")
        == allowed(shared()[1], "https://app.example")
        == [None, None]
    )
    assert (
        "retry-after"
        in post(client, headers={"origin": "https://b.example"}).headers["access-control-expose-headers"]
    )


@pytest.mark.parametrize(
    ("trusted", "seen"),
    [
        ("127.0.0.0/8", ["https", "192.0.2.7"]),
        (None, ["http", "127.0.0.1"]),
        ("192.0.2.1", ["http", "127.0.0.1"]),
    ],
)
def test_forwarded_headers_count_only_from_a_trusted_proxy(backend, trusted, seen):
    app = create_app(AsyncGateway(upstream=backend.url, forwarded_allow_ips=trusted))

    @app.get("/who")
    def who(request: Request):
        return [request.url.scheme, request.client.host]

    with serving(app) as client:
        assert (
            client.get("/who", headers={"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https"}).json()
            == seen
        )


@pytest.mark.parametrize("name", ["..%2Fapp.py", "index.html", "nothing.js"])
def test_only_the_pages_own_files_are_served(shared, name):
    assert refusal(shared()[1].get(f"/static/{name}"), 404)
