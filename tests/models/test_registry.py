"""Several models behind one gateway."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.http.openapi import examples
from tests.support.configs import model_on, write_config
from tests.support.labelled import row_reads, run, ticket_rows, write_rows
from tests.support.requests import THREE, answers, post, refusal
from tests.support.serving import served, wait_until
from tests.support.standin import StandIn

BODIES = {
    "/v1/systemone": examples.SYSTEM_ONE,
    "/v1/systemone/noul": examples.alone("refund"),
    "/v1/decisions": examples.DECISIONS,
    "/v1/chat/completions": examples.STRUCTURED,
    "/v1/raw/chat/completions": examples.RAW_CHAT,
}


@pytest.fixture
def backends():
    with StandIn("nemotron") as fast, StandIn("ar") as strong:
        yield {"fast": fast, "strong": strong}


@pytest.fixture
def config(backends, tmp_path):
    models = {
        "strong": model_on(backends["strong"], max_pending_requests=2),
        "fast": model_on(backends["fast"], joint=True),
    }
    return write_config(tmp_path / "gateway.yaml", models, default_model="fast", max_pending_bytes=200_000)


@pytest.fixture
def client(config):
    with served(config=config) as client:
        yield client


@pytest.mark.parametrize("path", BODIES)
def test_the_model_field_picks_one_on_every_route(client, backends, path):
    lenient = not path.startswith("/v1/systemone")
    for asked, meant in {
        "strong": "strong",
        "fast": "fast",
        "jev-1.13": "fast",
        None: "fast",
        "other": "fast",
    }.items():
        for backend in backends.values():
            backend.calls.clear()
        response = client.post(path, json=BODIES[path] | ({"model": asked} if asked else {}))
        if asked == "other" and not lenient:
            assert "serves strong, fast" in refusal(response, 400)
            meant = None
        elif "raw" not in path:
            assert response.json()["model"] == meant
        assert [name for name, backend in backends.items() if backend.reads] == ([meant] if meant else [])


def test_each_model_has_its_own_settings_and_identity(client, backends):
    backends["fast"].calls.clear()
    with served(**model_on(backends["strong"])) as alone:
        assert answers(client, model="strong") == answers(alone)
        identity = alone.get("/v1/models").json()["x_identity"]
    answers(client)
    assert [len(call.prompts) for call in backends["fast"].reads] == [1]
    listing = client.get("/v1/models").json()
    assert [model["id"] for model in listing["data"]] == ["strong", "fast", "jev-latest"]
    strong, fast, alias = (card["x_identity"] for card in listing["models"])
    assert strong == identity != fast == alias == listing["x_identity"]


@pytest.mark.parametrize(("down", "up"), [("fast", "strong"), ("strong", "fast")])
def test_a_model_that_is_down_leaves_the_other_serving(client, backends, down, up):
    backends[down].stop()
    assert refusal(post(client, model=down), 503)
    assert post(client, model=up).status_code == 200
    assert client.get("/ready").json()["model"] == up
    cards = {card["name"]: card["x_ready"] for card in client.get("/v1/models").json()["models"]}
    assert (cards[down], cards[up]) == (False, True)
    metrics = client.get("/metrics").text
    assert f'systemone_model_ready{{model="{down}"}} 0.0' in metrics and "systemone_ready 1.0" in metrics
    assert f'systemone_model_requests_total{{model="{down}",status="503"}} 1.0' in metrics
    backends[up].stop()
    wait_until(lambda: client.get("/ready").status_code == 503)


@pytest.mark.parametrize("state", ["small", [" " * 60_000]], ids=["requests", "bytes"])
def test_a_model_that_is_full_leaves_the_other_serving(client, backends, state):
    backends["strong"].fault = "stall"
    fields = {"state": "s", "padding": state}
    with ThreadPoolExecutor(4) as pool:
        stalled = [pool.submit(post, client, model="strong", **fields) for _ in range(4)]
        wait_until(lambda: sum(future.done() for future in stalled) >= 2)
        assert post(client, model="fast", **fields).status_code == 200
        backends["strong"].fault = None
        assert {future.result().status_code for future in stalled} == {200, 429}


@pytest.mark.parametrize("remote", [False, True])
def test_commands_pick_a_model_too(client, config, backends, tmp_path, monkeypatch, capsys, remote):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "request.json").write_text(json.dumps({"state": "ticket", "questions": THREE}))
    (tmp_path / "questions.json").write_text(json.dumps(THREE))
    rows = write_rows(tmp_path / "rows.jsonl", ticket_rows(40))
    # The default is down, which must not matter.
    backends["fast"].stop()
    post(client)
    where = ["--model", "strong", *(["--url", client.url] if remote else ["--config", config])]
    commands = [
        ["ask", "request.json"],
        ["batch", rows, "--questions", "questions.json", "--state", "state", "--out", "out.jsonl"],
        ["eval", rows, "--cache-dir", tmp_path],
        *([] if remote else [["calibrate", rows, "--no-cache", "--out", "profile.json"]]),
    ]
    for command in commands:
        backends["strong"].calls.clear()
        assert run(*command, *where) == 0, capsys.readouterr().err
        assert row_reads(backends["strong"])
    job = json.loads((tmp_path / "out.jsonl.resume").read_text())["job"]
    assert (job["model"], job["identity"]["backend"]) == ("strong", "ar")


def test_a_refused_model_stops_the_start_by_name(backends, tmp_path, capsys):
    models = {"fast": model_on(backends["fast"]), "strong": model_on(backends["strong"], backend="gemma")}
    config = write_config(tmp_path / "gateway.yaml", models)
    assert run("doctor", "--config", config, "--model", "strong") == 2
    assert "--backend is gemma" in capsys.readouterr().err
    with served(config=config) as client:
        assert client.gateway.refusal().message.startswith("strong: --backend is gemma")
