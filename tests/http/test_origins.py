"""A gateway with no key, and the web pages that its user visits. Every request goes to loopback."""

import httpx
import pytest

from gateway import AsyncGateway, create_app
from gateway.core.errors import ConfigurationError
from tests.support.requests import post, refusal
from tests.support.serving import served

FOREIGN = [
    ({"host": "evil.example"}, "--allowed-hosts"),
    ({"host": "evil.example:8011", "origin": "http://evil.example:8011"}, "--allowed-hosts"),
    ({"host": "evil.example", "sec-fetch-site": "same-origin"}, "--allowed-hosts"),
    ({"host": "127.0.0.1.evil.example"}, "--allowed-hosts"),
    ({"host": "localhost.evil.example."}, "--allowed-hosts"),
    ({"host": "[::1"}, "--allowed-hosts"),
    ({"origin": "https://evil.example", "content-type": "text/plain"}, "--cors-origins"),
    ({"origin": "null"}, "--cors-origins"),
    ({"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"}, "--cors-origins"),
]


def test_other_hosts_and_origins_reach_no_route_that_a_key_would_guard(backend, tmp_path):
    with served(upstream=backend.url, records=tmp_path / "records.db") as client:
        routes = [
            (method, path.replace("{decision_id}", "x"))
            for path, operations in client.get("/openapi.json").json()["paths"].items()
            for method, operation in operations.items()
            if "security" in operation
        ]
        assert {("post", "/v1/review/next"), ("delete", "/v1/records/x")} < set(routes)
        for headers, fix in FOREIGN:
            for method, path in routes:
                assert fix in refusal(client.request(method, path, headers=headers, content=b"{}"), 403), path
        assert client.get("/health", headers=FOREIGN[0][0]).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "localhost:9000", "origin": "http://localhost:9000"},
        {"host": "[::1]:8011"},
        {"host": "10.0.0.7:8011", "origin": "http://10.0.0.7:8011"},
        {"host": "gateway:8011"},
        {"host": "host.docker.internal:8011"},
        {"host": "gateway.default.svc.cluster.local"},
        {"origin": "https://proxy.example", "sec-fetch-site": "same-origin"},
    ],
)
def test_compose_port_forwarding_and_proxies_need_no_setting(shared, headers):
    assert post(shared()[1], headers=headers).status_code == 200


def test_it_can_be_told_others_and_a_key_needs_no_list(backend, shared):
    told = {"allowed_hosts": "Gateway.example,*.corp.example", "cors_origins": "https://app.example"}
    with served(upstream=backend.url, **told) as client:
        for headers in (
            {"host": "gateway.example"},
            {"host": "a.corp.example:80"},
            {"origin": "https://app.example"},
        ):
            assert post(client, headers=headers).status_code == 200
        refusal(post(client, headers={"host": "corp.example"}), 403)
    keyed = {"authorization": "Bearer secret", "host": "gateway.example", "origin": "https://app.example"}
    assert post(shared(api_key="secret")[1], headers=keyed).status_code == 200
    with pytest.raises(ConfigurationError, match="no scheme or port"):
        AsyncGateway(upstream=backend.url, allowed_hosts="https://gateway.example")


@pytest.mark.parametrize(("no_auth", "status"), [(False, 403), (True, 200)])
async def test_an_app_that_its_user_runs_needs_a_key_beyond_loopback(backend, no_auth, status):
    async with AsyncGateway(upstream=backend.url, no_auth=no_auth) as gateway:
        # This transport calls the app itself, and only tells it the address.
        transport = httpx.ASGITransport(create_app(gateway))
        async with httpx.AsyncClient(transport=transport, base_url="http://192.0.2.1") as client:
            assert (await client.get("/v1/models")).status_code == status
