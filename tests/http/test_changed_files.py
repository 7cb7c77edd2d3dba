"""--reload-interval: the server notices changed files by itself."""

import asyncio
import contextlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from gateway import AsyncGateway, GatewayError
from gateway.config.text_files import remembering
from gateway.http.reloading import Reloader
from tests.support import ROOT
from tests.support.configs import URGENT, model_on, write_config, write_profile
from tests.support.mounts import project
from tests.support.serving import gateway_process, wait_until
from tests.support.standin import StandIn

RELEASED = ROOT / "tests/e2e/released/dee56b1/profiles"


@pytest.fixture
def standin():
    with StandIn(root="standin") as backend:
        yield backend


@contextlib.asynccontextmanager
async def watched(**settings):
    """Yields a gateway, a function that looks at its files so many times, and whether each reload worked."""
    with remembering({}) as texts:
        gateway = AsyncGateway(**settings)
    outcomes = []
    reloader = Reloader(gateway, texts, lambda read: outcomes.append(read is not None))

    async def look(times=2):
        for _ in range(times):
            await reloader.look()

    async with gateway:
        yield gateway, look, outcomes


def takes(gateway, key):
    with contextlib.suppress(GatewayError):
        return bool(gateway.keys.identify(f"Bearer {key}".encode()))
    return False


async def needs_review(gateway):
    return (await gateway.decide("s", {"q": URGENT})).answers["q"].x_review


def test_every_worker_follows_a_swapped_link_and_outlasts_a_bad_profile(standin, tmp_path):
    bold, timid = (write_profile(tmp_path / "draft", threshold).read_text() for threshold in (0.0, 1.0))
    mount = project(tmp_path / "mount", {"profile": bold, "keys": "steady:steady\nold:old"})
    flags = ["--upstream", standin.url, "--tokenizer", standin.tokenizer_dir, "--profile", mount / "profile"]
    flags += ["--api-keys-file", mount / "keys", "--workers", 2, "--reload-interval", 0.05]
    with gateway_process(*flags, headers={"connection": "close"}) as client, ThreadPoolExecutor() as pool:

        def ask(key="steady"):
            body = {"state": "s", "questions": {"q": URGENT}}
            return client.post("/v1/systemone", json=body, headers={"authorization": f"Bearer {key}"})

        def reviews():
            return {ask().json()["answers"]["q"]["x_review"] for _ in range(6)}

        def wait_for(*metrics):
            wait_until(
                lambda: {f"systemone_{one}" for one in metrics} <= {*client.get("/metrics").text.split("\n")}
            )

        def keep_asking():
            statuses = set()
            while not done.wait(0.01):
                statuses.add(ask().status_code)
            return statuses

        wait_for("ready 2.0", "reload_failed 0.0")
        assert reviews() == {False}
        done = threading.Event()
        traffic = pool.submit(keep_asking)
        try:
            project(mount, {"profile": timid, "keys": "steady:steady\nnew:new"})
            wait_until(lambda: client.output().count('"reloaded"') == 2)
            assert (reviews(), ask("old").status_code, ask("new").status_code) == ({True}, 401, 200)

            project(mount, {"profile": bold[:-100], "keys": "steady:steady\nnew:new"})
            wait_for("ready 2.0", "reload_failed 2.0")
            assert reviews() == {True}
        finally:
            done.set()
        assert traffic.result() == {200}

        children = psutil.Process(client.process.pid).children()
        next(one for one in children if "spawn_main" in str(one.cmdline())).kill()
        # Its replacement serves the last good profile, and finds the bad one too.
        wait_until(lambda: client.output().count('"reload failed"') == 3)
        wait_for("ready 2.0", "reload_failed 2.0")
        assert reviews() == {True}

        project(mount, {"profile": bold, "keys": "steady:steady"})
        wait_for("ready 2.0", "reload_failed 0.0")
        assert reviews() == {False}
        assert client.output().count("is not valid JSON") == 3
    assert client.process.returncode == 0


async def test_a_file_is_read_only_once_it_stands_still(standin, tmp_path):
    (keys := tmp_path / "keys").write_text("a:old")
    async with watched(**model_on(standin), api_keys_file=keys) as (gateway, look, outcomes):
        # Each of these would be a valid key.
        for end in range(3, 9):
            keys.write_text("a:secret"[:end])
            await look(1)
        assert outcomes == []
        await look(1)
        assert (outcomes, takes(gateway, "secret")) == ([True], True)


async def test_only_other_content_counts_as_a_change(standin, tmp_path):
    mount = project(tmp_path / "mount", {"keys": "a:one"})
    async with watched(**model_on(standin), api_keys_file=mount / "keys") as (gateway, look, outcomes):
        await look()
        project(mount, {"keys": "a:one"})
        await look(4)
        assert outcomes == []

        # As `cp -p` leaves it.
        status = (mount / "keys").stat()
        (mount / "keys").write_text("a:two")
        os.utime(mount / "keys", ns=(status.st_atime_ns, status.st_mtime_ns))
        await look(4)
        assert (outcomes, takes(gateway, "two")) == ([True], True)


@pytest.mark.parametrize("spoil", [os.remove, lambda path: os.truncate(path, 500)], ids=["gone", "half"])
async def test_a_copy_that_stalls_changes_nothing_and_is_taken_as_soon_as_it_ends(standin, tmp_path, spoil):
    profile = write_profile(tmp_path / "profile", 0.0)
    settings = model_on(standin, profile=profile, reload_interval=3600)
    async with watched(**settings) as (gateway, look, outcomes):
        spoil(profile)
        await look(5)
        assert (outcomes, gateway.last_reload_failed, await needs_review(gateway)) == ([False], True, False)
        write_profile(profile, 1.0)
        await look()
        assert (gateway.last_reload_failed, await needs_review(gateway)) == (False, True)


async def test_the_files_that_a_new_config_names_are_watched_and_the_old_ones_are_not(standin, tmp_path):
    first, second = write_profile(tmp_path / "first", 0.0), write_profile(tmp_path / "second", 1.0)
    config = write_config(tmp_path / "gateway.yaml", {"a": model_on(standin, profile="first")})
    async with watched(config=config) as (gateway, look, outcomes):
        write_config(config, {"a": model_on(standin, profile="second")})
        await look()
        first.unlink()
        await look(4)
        assert (outcomes, await needs_review(gateway)) == ([True], True)
        write_profile(second, 0.0)
        await look()
        assert (outcomes, await needs_review(gateway)) == ([True, True], False)


async def test_a_reload_that_met_a_backend_down_is_tried_again(standin, tmp_path, caplog):
    config = write_config(tmp_path / "gateway.yaml", {"a": model_on(standin)})
    with StandIn("nemotron") as other:
        async with watched(config=config) as (gateway, look, outcomes):
            other.fault = "loading"
            write_config(config, {"a": model_on(other)})
            await look(3)
            assert (outcomes, caplog.messages.count("reload failed")) == ([False, False], 1)
            other.fault = None
            await look(1)
            assert (outcomes[-1], gateway.registry.default.backend) == (True, "nemotron")


async def test_another_models_profile_is_refused_even_while_the_backend_is_down(standin, tmp_path):
    profile, keys = write_profile(tmp_path / "profile", 0.0), tmp_path / "keys"
    keys.write_text("a:old")
    async with watched(**model_on(standin, profile=profile, api_keys_file=keys)) as (gateway, look, outcomes):
        standin.stop()
        await asyncio.to_thread(wait_until, lambda: gateway.registry.default.problem)
        # An outage holds up nothing else.
        keys.write_text("a:new")
        write_profile(profile, 1.0)
        await look()
        assert (outcomes, takes(gateway, "new")) == ([True], True)

        profile.write_text(write_profile(profile, 0.0).read_text().replace('"standin"', '"another"'))
        await look()
        assert outcomes == [True, False]
        standin.start()
        await asyncio.to_thread(wait_until, lambda: gateway.registry.default.problem is None)
        assert await needs_review(gateway) is True


async def test_so_is_another_cascades(standin, tmp_path, caplog):
    profile = RELEASED / "cascade.json"
    stages = {stage["name"]: model_on(standin) for stage in json.loads(profile.read_text())["stages"]}
    config = write_config(tmp_path / "gateway.yaml", {"both": {"cascade": list(stages)}} | stages)
    async with watched(config=config) as (gateway, look, outcomes):
        standin.stop()
        await asyncio.to_thread(wait_until, lambda: gateway.registry.default.problem)
        write_config(config, {"both": {"cascade": list(stages), "profile": str(profile)}} | stages)
        await look()
        assert (outcomes, "was fitted with" in caplog.records[-1].fields["reason"]) == ([False], True)


async def test_a_server_with_no_backend_keeps_its_heads(tmp_path, caplog):
    profile = tmp_path / "profile"
    profile.write_bytes((RELEASED / "head.json").read_bytes())
    async with watched(backend="none", profile=profile) as (gateway, look, outcomes):
        write_profile(profile, 0.0)
        await look()
        assert (outcomes, gateway.registry.default.profiles.has_heads) == ([False], True)
        assert "answers only from heads" in caplog.records[-1].fields["reason"]
