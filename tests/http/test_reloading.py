"""SIGHUP, on the real command."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from gateway import AsyncGateway, ConfigurationError, OverloadedError
from tests.support.configs import URGENT, model_on, write_config, write_profile
from tests.support.serving import free_port, gateway_process, wait_until
from tests.support.standin import StandIn


@pytest.fixture
def backends():
    with StandIn(root="standin") as first, StandIn("nemotron") as second:
        yield first, second


def hang_up(client, message, workers=1):
    """Waits until every worker has logged the outcome."""
    before = client.output().count(f'"{message}"')
    client.process.send_signal(signal.SIGHUP)
    wait_until(lambda: client.output().count(f'"{message}"') == before + workers)


@pytest.mark.parametrize("workers", [1, 2])
def test_keys_profiles_and_models_change_and_no_request_fails(backends, tmp_path, workers):
    first, second = backends
    keys, config = tmp_path / "keys", tmp_path / "gateway.yaml"
    keys.write_text("steady:steady\nold:old\n")
    write_profile(tmp_path / "profile.json", 0.0)
    profiled = model_on(first, profile="profile.json")
    write_config(config, {"a": profiled, "gone": model_on(second)}, api_keys_file="keys")

    with gateway_process("--config", config, "--workers", workers) as client, ThreadPoolExecutor(3) as pool:

        def ask(key="steady", **fields):
            # A connection of its own, so that every worker is met.
            body = {"state": "s", "questions": {"q": URGENT}, **fields}
            headers = {"authorization": f"Bearer {key}"}
            return httpx.post(
                f"{client.url}/v1/systemone", json=body, headers=headers, timeout=60, trust_env=False
            )

        def keep_asking():
            statuses = []
            while not done.is_set() and len(statuses) < 5000:
                statuses.append(ask().status_code)
            return set(statuses)

        wait_until(
            lambda: f'systemone_model_ready{{model="gone"}} {workers}.0' in client.get("/metrics").text
        )
        assert ask("old").json()["answers"]["q"]["x_review"] is False
        done = threading.Event()
        traffic = pool.submit(keep_asking)
        try:
            second.fault = "stall"
            in_flight = pool.submit(ask, "old", model="gone")
            wait_until(lambda: second.in_flight)
            with StandIn("gemma") as third:
                keys.write_text("steady:steady\nnew:new\n")
                write_profile(tmp_path / "profile.json", 1.0)
                write_config(config, {"a": profiled, "b": model_on(third)}, api_keys_file="keys")
                hang_up(client, "reloaded", workers)
                second.fault = None
                assert in_flight.result().json()["model"] == "gone"

                for broken in ("models: [", config.read_text().replace("profile.json", "missing.json")):
                    keys.write_text("steady:steady\nnewer:newer\n")
                    config.write_text(broken)
                    hang_up(client, "reload failed", workers)
                for _ in range(4):
                    assert [ask(key).status_code for key in ("old", "new", "newer")] == [401, 200, 401]
                    assert ask().json()["answers"]["q"]["x_review"] is True
                    assert [ask(model=model).status_code for model in ("gone", "b")] == [400, 200]
        finally:
            done.set()
        assert traffic.result() == {200}
        failures = [json.loads(line) for line in client.output().splitlines() if "reload failed" in line]
        assert "gateway.yaml, line 1" in failures[0]["reason"] and "missing.json" in failures[-1]["reason"]


def test_a_worker_that_is_replaced_serves_what_the_others_serve(backends, tmp_path):
    (keys := tmp_path / "keys").write_text("a:first\n")
    profile = write_profile(tmp_path / "profile.json", 0.0)
    config = write_config(tmp_path / "gateway.yaml", {"a": model_on(backends[0], profile="profile.json")})
    flags = ["--config", config, "--api-keys-file", keys, "--workers", 2]
    with gateway_process(*flags, headers={"connection": "close"}) as client:

        def ask(key):
            body = {"state": "s", "questions": {"q": URGENT}}
            return client.post("/v1/systemone", json=body, headers={"authorization": f"Bearer {key}"})

        def workers():
            wait_until(lambda: "systemone_ready 2.0" in client.get("/metrics").text)
            return [
                one
                for one in psutil.Process(client.process.pid).children()
                if "spawn_main" in str(one.cmdline())
            ]

        stopped, _ = workers()
        stopped.suspend()
        try:
            keys.write_text("a:second\n")
            hang_up(client, "reloaded")
            assert [ask("first").status_code, ask("second").status_code] == [401, 200]
        finally:
            stopped.kill()
        wait_until(lambda: f'"worker replaced","pid":{stopped.pid}' in client.output())

        before = workers()
        for path in (keys, profile, config):
            path.write_text("{")
        hang_up(client, "reload failed", 2)
        for worker in before:
            worker.kill()
        wait_until(lambda: client.output().count('"worker replaced"') == 3)
        assert not set(before) & set(workers())
        for _ in range(4):
            assert (ask("first").status_code, ask("second").json()["answers"]["q"]["x_review"]) == (
                401,
                False,
            )
        assert "Traceback" not in client.output()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_hangup_during_the_start_is_heeded_afterwards(backend, tmp_path, workers):
    # Reading a pipe holds the start at a known point.
    os.mkfifo(keys := tmp_path / "keys")
    flags = ["--upstream", backend.url, "--api-keys-file", keys, "--workers", workers, "--port", 0]
    command = [sys.executable, "-m", "gateway", "serve", *map(str, flags)]
    with (log := tmp_path / "log").open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            with keys.open("w") as pipe:
                process.send_signal(signal.SIGHUP)
                keys.unlink()
                keys.write_text("a:key\n")
                pipe.write("a:key\n")
            wait_until(lambda: process.poll() is not None or log.read_text().count('"reloaded"') == workers)
            assert process.poll() is None
        finally:
            process.terminate()


def test_flags_alone_reload_their_files(backend, tmp_path):
    (keys := tmp_path / "keys").write_text("a:old\n")
    with gateway_process("--upstream", backend.url, "--api-keys-file", keys) as client:
        keys.write_text("a:new\n")
        hang_up(client, "reloaded")
        statuses = [
            client.get("/v1/models", headers={"authorization": f"Bearer {key}"}).status_code
            for key in ("old", "new")
        ]
    assert statuses == [401, 200]


async def test_what_a_reload_keeps_and_what_it_refuses(backends, tmp_path, caplog):
    first, second = backends
    path = tmp_path / "gateway.yaml"
    usual = {"api_keys": "a:key:1", "port": 1}
    async with AsyncGateway(config=write_config(path, {"a": model_on(first)}, **usual)) as gateway:
        gateway.keys.identify(b"Bearer key").spend()
        first.calls.clear()
        write_config(path, {"a": model_on(first, joint=True)}, **usual | {"port": 2})
        await gateway.reload()
        assert (first.reads, gateway.settings.port, gateway.registry.default.settings.joint) == ([], 1, True)
        assert "restart needed" in caplog.text
        with pytest.raises(OverloadedError):
            gateway.keys.identify(b"Bearer key").spend()

        down = {"upstream": f"http://127.0.0.1:{free_port()}"}
        profile = str(write_profile(tmp_path / "profile.json", 0.5))
        for models, top, reason in (
            ({"a": down}, usual, "a: The backend can't be reached"),
            ({"a": model_on(second, profile=profile)}, usual, "a: The profile .* was fitted with"),
            ({"a": model_on(first), "b": model_on(second, backend="ar")}, usual, "b: --backend is ar"),
            ({"a": model_on(first)}, {}, "never opens the gateway"),
        ):
            write_config(path, models, **top)
            with pytest.raises(ConfigurationError, match=reason):
                await gateway.reload()
            assert (await gateway.decide("s", {"q": URGENT}, diagnostics=True)).x_diagnostics.backend == "ar"

        replaced = gateway.registry.default.supervisor
        write_config(path, {"a": model_on(second), "later": down}, **usual)
        await gateway.reload()
        assert (
            await gateway.decide("s", {"q": URGENT}, diagnostics=True)
        ).x_diagnostics.backend == "nemotron"
        assert [card.x_ready for card in await gateway.models()] == [True, False, True]
        await asyncio.to_thread(wait_until, lambda: replaced.session is None)
