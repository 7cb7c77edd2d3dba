"""Every compose file, as `docker compose config` resolves it."""

import re
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from gateway.config.settings import Settings
from gateway.config.sources import ENVIRONMENT_PREFIX
from tests.e2e.deploy.programs import PRESETS, REQUIRED, Compose, conda_program, run
from tests.support import ROOT
from tests.support.postgres import PASSWORD, running_postgres
from tests.support.requests import decide
from tests.support.serving import gateway_process
from tests.support.standin import StandIn

pytestmark = pytest.mark.live

WITH_VLLM = [preset for preset in PRESETS if preset != "compose.embedded.yaml"]
STANDINS = {
    "compose.yaml": "nemotron-ar",
    "compose.fleet.yaml": "nemotron-ar",
    "compose.records.yaml": "nemotron-ar",
    "compose.seeded.yaml": "nemotron",
    "compose.fork.yaml": "nemotron",
    "compose.ar.yaml": "ar",
    "compose.gemma.yaml": "gemma",
    "compose.speechlm.yaml": "speculative",
}
OLDEST_COMPOSE = "2.26.0"
OTHER_COMPOSES = (
    "2.26.1 2.27.0 2.27.2 2.29.0 2.29.5 2.29.7 2.32.4 2.33.0 2.38.1 2.38.2 2.39.0 2.39.2 2.40.1 "
    "5.0.0 5.0.1 5.0.2 5.1.0 5.1.1 5.1.4"
)
EVERY_SETTING = {ENVIRONMENT_PREFIX + name.upper(): "9000" for name in Settings.model_fields}


def with_env_file(compose, folder, text):
    copy = Compose(compose.program, Path(shutil.copytree(compose.folder, folder / "docker")))
    (copy.folder / ".env").write_text(text)
    return copy


def with_every_setting(compose, folder):
    return with_env_file(compose, folder, "".join(f"{name}={text}\n" for name, text in EVERY_SETTING.items()))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("key", [{}, {"API_KEY": ""}])
def test_it_does_not_start_without_a_key(compose, preset, key):
    done = compose.attempt(preset, {name: REQUIRED[name] for name in REQUIRED.keys() - {"API_KEY"}} | key)
    assert done.returncode != 0
    assert "set API_KEY" in done.stderr


@pytest.mark.parametrize("preset", PRESETS)
def test_only_the_gateway_is_published_and_only_on_loopback(compose, preset):
    services = compose.services(preset)
    published = {
        name: [(port["host_ip"], port["target"]) for port in service["ports"]]
        for name, service in services.items()
        if service.get("ports")
    }
    assert published == {"gateway": [("127.0.0.1", 8011)]}
    assert not any(service.get("network_mode") for service in services.values())
    assert services["gateway"]["environment"]["API_KEY"] == REQUIRED["API_KEY"]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_service_is_checked_restarted_and_can_be_had(compose, preset):
    for service in compose.services(preset).values():
        assert re.search(r"/(health|ready)'|pg_isready", " ".join(service["healthcheck"]["test"]))
        assert service["restart"] == "unless-stopped"
        build = service.get("build")
        if build is None:
            assert re.search(r":v\d+\.\d+\.\d+$|^postgres:\d+\.\d+$", service["image"])
        elif build["context"].startswith("https://"):
            assert re.search(r"\.git#[0-9a-f]{40}$", build["context"])
        else:
            assert Path(build["context"], build["dockerfile"]).is_file()


@pytest.mark.parametrize("preset", PRESETS)
def test_the_gateway_is_confined_and_given_time_to_drain(compose, preset):
    gateway = compose.services(preset)["gateway"]
    assert (gateway["read_only"], gateway["cap_drop"], gateway["tmpfs"]) == (True, ["ALL"], ["/tmp"])
    assert any(volume["target"] == "/cache" for volume in gateway["volumes"])
    minutes, seconds = re.fullmatch(r"(\d+)m(\d+)s", gateway["stop_grace_period"]).groups()
    assert 60 * int(minutes) + int(seconds) > Settings().upload_timeout + Settings().timeout
    assert gateway["environment"].keys() - EVERY_SETTING.keys() - {"PGPASSWORD"} == {"API_KEY", "HF_TOKEN"}


@pytest.mark.parametrize("preset", WITH_VLLM)
def test_each_vllm_has_its_own_gpu_and_the_shared_cache(compose, preset):
    gpus = []
    for vllm in compose.vllms(preset):
        [device] = vllm["deploy"]["resources"]["reservations"]["devices"]
        assert (device["driver"], device["capabilities"]) == ("nvidia", ["gpu"])
        gpus += device["device_ids"]
        assert ("models", "/root/.cache/huggingface") in [
            (one["source"], one["target"]) for one in vllm["volumes"]
        ]
    assert sorted(gpus) == (["0", "1"] if preset == "compose.fleet.yaml" else ["0"])


@pytest.mark.parametrize("preset", WITH_VLLM)
def test_every_vllm_is_reached_from_the_gateway(compose, preset):
    services = compose.services(preset)
    urls = [services["gateway"]["environment"]["SYSTEMONE_UPSTREAM"]]
    if "router" in services:
        assert "--port=8000" in services["router"]["command"]
        urls += [word for word in services["router"]["command"] if word.startswith("http://")]
    assert {urlsplit(url).netloc for url in urls} == {
        f"{name}:8000" for name in services.keys() - {"gateway", "postgres"}
    }


@pytest.mark.parametrize("preset", WITH_VLLM)
def test_the_presets_settings_suit_its_backend(compose, preset):
    gateway = compose.services(preset)["gateway"]
    request = {"state": "a refund", "instructions": "Is it urgent?"}
    with StandIn(STANDINS[preset]) as backend:
        here = {"SYSTEMONE_UPSTREAM": backend.url, "SYSTEMONE_HOST": "127.0.0.1", "SYSTEMONE_RECORDS": ""}
        with gateway_process(env=gateway["environment"] | here) as client:
            key = {"Authorization": f"Bearer {REQUIRED['API_KEY']}"}
            assert client.post("/v1/systemone/noul", json=request).status_code == 401
            assert client.post("/v1/systemone/noul", json=request, headers=key).status_code == 200
            check = gateway["healthcheck"]["test"][-1].replace("http://127.0.0.1:8011", client.url)
            run(sys.executable, "-c", check)


def test_the_embedded_preset_installs_the_engine_and_names_no_backend(compose):
    [gateway] = compose.services("compose.embedded.yaml", EXTRAS="otel").values()
    assert gateway["build"]["args"]["EXTRAS"] == "local,otel"
    assert "SYSTEMONE_UPSTREAM" not in gateway["environment"]


def test_the_records_preset_installs_the_extra_and_reaches_its_database(compose, backend):
    assert "set POSTGRES_PASSWORD" in compose.attempt("compose.records.yaml", {"API_KEY": "a-key"}).stderr
    services = compose.services("compose.records.yaml", POSTGRES_PASSWORD=PASSWORD)
    gateway, postgres = services["gateway"], services["postgres"]["environment"]
    assert gateway["build"]["args"]["EXTRAS"] == "records"
    default = compose.services("compose.yaml")
    assert services["vllm"] == default["vllm"]
    assert gateway["environment"].items() > default["gateway"]["environment"].items()
    url = urlsplit(gateway["environment"]["SYSTEMONE_RECORDS"])
    assert (url.username, url.hostname) == (postgres["POSTGRES_USER"], "postgres")
    assert (url.path, postgres["POSTGRES_PASSWORD"]) == (f"/{postgres['POSTGRES_DB']}", PASSWORD)
    with running_postgres() as server:
        here = {
            "SYSTEMONE_UPSTREAM": backend.url,
            "SYSTEMONE_BACKEND": "ar",
            "SYSTEMONE_HOST": "127.0.0.1",
            "SYSTEMONE_RECORDS": server.new_database().replace(f":{PASSWORD}", ""),
        }
        with gateway_process(env=gateway["environment"] | here) as client:
            assert "x_decision_id" in decide(
                client, headers={"Authorization": f"Bearer {REQUIRED['API_KEY']}"}
            )


def test_a_named_image_is_pulled_before_anything_is_compiled(compose):
    [vllm] = compose.vllms("compose.fork.yaml", SEEDED_IMAGE="ours:1")
    assert (vllm["image"], vllm["pull_policy"]) == ("ours:1", "missing")


def test_the_plugin_is_added_to_the_stock_image_or_to_a_named_one(compose):
    def base(**variables):
        [vllm] = compose.vllms("compose.seeded.yaml", **variables)
        return vllm["build"]["args"]["BASE"]

    stock = compose.vllms("compose.yaml")[0]["image"]
    assert base() == stock
    assert f"ARG BASE={stock}\n" in (compose.folder / "seeded.Dockerfile").read_text()
    assert base(VLLM_IMAGE="mirror:1") == "mirror:1"
    assert base(VLLM_IMAGE="mirror:1", SEEDED_IMAGE="fork:1") == "fork:1"


@pytest.mark.parametrize("preset", WITH_VLLM)
def test_every_vllm_heeds_priority(compose, preset):
    assert {"--scheduling-policy=priority" in vllm["command"] for vllm in compose.vllms(preset)} == {True}


def test_the_example_env_file_reaches_the_services(compose, tmp_path):
    example = (compose.folder / ".env.example").read_text()
    copy = with_env_file(compose, tmp_path, re.sub(r"^#(?=\w)", "", example, flags=re.MULTILINE))
    services = copy.services("compose.yaml")
    assert services["gateway"]["environment"]["SYSTEMONE_WORKERS"] == "2"
    assert services["vllm"]["command"][0] == "nvidia/Nemotron-Labs-Diffusion-3B"
    assert "API_KEY" not in services["vllm"]["environment"]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_setting_in_the_env_file_beats_the_presets(compose, preset, tmp_path):
    gateway = with_every_setting(compose, tmp_path).services(preset, MODEL="another")["gateway"]
    assert {name: gateway["environment"][name] for name in EVERY_SETTING} == EVERY_SETTING
    [port] = gateway["ports"]
    assert (port["host_ip"], port["published"], port["target"]) == ("127.0.0.1", "9000", 9000)
    assert "127.0.0.1:9000/ready" in gateway["healthcheck"]["test"][-1]


def test_an_empty_line_takes_a_presets_setting_back_but_keeps_the_records(compose, tmp_path):
    copy = with_env_file(compose, tmp_path, "SYSTEMONE_BACKEND=\nSYSTEMONE_RECORDS=\n")
    environment = copy.services("compose.records.yaml")["gateway"]["environment"]
    assert environment["SYSTEMONE_BACKEND"] == ""
    assert environment["SYSTEMONE_RECORDS"].startswith("postgresql://")


@pytest.mark.parametrize("preset", WITH_VLLM)
def test_the_gateway_starts_last_and_waits_only_for_its_database(compose, preset):
    services = compose.services(preset)
    backend = "router" if "router" in services else "vllm"
    conditions = {name: one["condition"] for name, one in services["gateway"]["depends_on"].items()}
    database = {"postgres": "service_healthy"} if "postgres" in services else {}
    assert conditions == {backend: "service_started"} | database


@pytest.mark.parametrize("file", [*PRESETS, "services.yaml"])
def test_depends_on_never_meets_extends(compose, file):
    """Compose 2.24.6 refuses it in a service that is extended, and 2.32.1 drops it from one that extends."""
    for document in yaml.safe_load_all((compose.folder / file).read_text()):
        for service in document["services"].values():
            if file == "services.yaml" or "extends" in service:
                assert "depends_on" not in service
            if isinstance(service.get("extends"), dict):
                assert service["extends"]["file"] == "services.yaml"


@pytest.mark.parametrize(
    "release",
    [OLDEST_COMPOSE, *(pytest.param(one, marks=pytest.mark.slow) for one in OTHER_COMPOSES.split())],
)
def test_older_releases_of_compose_read_the_same(compose, release, tmp_path):
    program = [conda_program(f"docker-compose={release}", "docker-compose")]
    for newest in (compose, with_every_setting(compose, tmp_path)):
        for preset in PRESETS:
            assert Compose(program, newest.folder).services(preset) == newest.services(preset)


def test_the_manual_names_the_oldest_compose_that_is_tested():
    assert (
        f"Docker Compose {OLDEST_COMPOSE.removesuffix('.0')} or later"
        in (ROOT / "docs/deployment.md").read_text()
    )
