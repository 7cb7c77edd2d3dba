"""The rendered pod's command, variables, volumes and probes, as local processes."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.learners.encoders.files import find_encoder
from tests.e2e.deploy.programs import run
from tests.support import ROOT
from tests.support.configs import URGENT, write_profile
from tests.support.postgres import running_postgres
from tests.support.requests import decide, post
from tests.support.serving import wait_until

pytestmark = pytest.mark.live

KEY = {"authorization": "Bearer first"}
HEAD = (ROOT / "tests/e2e/released/dee56b1/profiles/head.json").read_text()
PROFILES = {"profiles": {"configMap": {"name": "profiles"}}}


def profile_text(folder, threshold):
    return write_profile(folder / "draft", threshold).read_text()


def before(standin, **settings):
    """The values for a gateway in front of it."""
    return {
        "settings": {"upstream": standin.url, "tokenizer": "/mnt/tokenizer", **settings},
        "volumes": {"tokenizer": {"persistentVolumeClaim": {"claimName": "tokenizer"}}},
    }


def profiled(standin, **settings):
    values = before(standin, **settings)
    return values | {"volumes": values["volumes"] | PROFILES}


def needs_review(container, key=KEY):
    return decide(container.client, {"q": URGENT}, headers=key)["answers"]["q"]["x_review"]


def test_new_files_reach_every_pod_and_bad_ones_stop_only_a_pod_that_starts(helm, node, standin, tmp_path):
    node.store("profiles", {"router": profile_text(tmp_path, 0.0)})
    pod = helm.pod(**profiled(standin, profile="/mnt/profiles/router", reload_interval=0.1))
    with node.running(pod) as one, node.running(pod) as other:

        def wait_for_all(condition):
            wait_until(lambda: condition(one) and condition(other))

        assert one.gets_ready() and other.gets_ready()
        assert (needs_review(one), needs_review(other), post(one.client).status_code) == (False, False, 401)
        node.store("profiles", {"router": profile_text(tmp_path, 1.0)})
        wait_for_all(needs_review)
        node.store("keys", {"keys": "shop:second"})
        wait_for_all(lambda container: post(container.client, headers=KEY).status_code == 401)

        node.store("profiles", {"router": profile_text(tmp_path, 0.0)[:-100]})
        # Prometheus has no key.
        wait_for_all(lambda container: "systemone_reload_failed 1.0" in container.client.get("/metrics").text)
        with node.running(pod) as late:
            assert (late.gets_ready(), "/mnt/profiles/router is damaged" in late.output()) == (False, True)
        for container in (one, other):
            assert container.passes("readiness") and needs_review(
                container, {"authorization": "Bearer second"}
            )


def test_an_outage_restarts_nothing_and_a_pod_that_is_deleted_finishes_its_work(
    helm, node, standin, tmp_path
):
    node.claims["records"] = tmp_path
    pod = helm.pod(**before(standin, workers=2), replicas=1, records={"sqliteClaim": "records"})
    standin.stop()
    with node.running(pod) as container, ThreadPoolExecutor() as pool:
        wait_until(lambda: container.passes("startup"))
        assert (container.passes("liveness"), container.passes("readiness")) == (True, False)
        standin.start()
        wait_until(lambda: "systemone_ready 2.0" in container.client.get("/metrics").text)
        assert container.passes("readiness")

        standin.fault = "stall"
        in_flight = pool.submit(decide, container.client, headers=KEY)
        wait_until(lambda: standin.in_flight)
        run(*container.spec["lifecycle"]["preStop"]["exec"]["command"])
        container.terminate()
        wait_until(lambda: not container.passes("liveness"))
        standin.fault = None
        decision = in_flight.result()["x_decision_id"]
        assert container.process.wait(60) == 0

    with node.running(
        helm.pod(**before(standin), replicas=1, records={"sqliteClaim": "records"})
    ) as successor:
        assert successor.gets_ready()
        assert successor.client.get(f"/v1/records/{decision}", headers=KEY).status_code == 200


def test_a_pod_that_is_deleted_while_it_loads_ends_at_once(helm, node, standin, tmp_path):
    # Reading a pipe holds the start at a known point.
    os.mkfifo(tmp_path / "profile")
    node.claims["slow"] = tmp_path
    values = before(standin, profile="/mnt/slow/profile")
    values["volumes"]["slow"] = {"persistentVolumeClaim": {"claimName": "slow"}}
    with node.running(helm.pod(**values)) as container, (tmp_path / "profile").open("w"):
        container.terminate()
        assert container.process.wait(60) == 0


def test_the_url_of_postgresql_comes_from_a_secret_that_can_hold_nothing_else(helm, node, standin):
    pod = helm.pod(**before(standin), records={"postgresqlSecret": "database"})
    for wrong in ("/tmp/records.db", ""):
        node.store("database", {"uri": wrong})
        with node.running(pod) as container:
            assert (container.process.wait(60), "must hold a URL" in container.output()) == (2, True)
    with running_postgres() as server:
        # As `echo` leaves it.
        node.store("database", {"uri": server.new_database() + "\n"})
        with node.running(pod) as one, node.running(pod) as other:
            assert one.gets_ready() and other.gets_ready()
            decision = decide(one.client, headers=KEY)["x_decision_id"]
            assert other.client.get(f"/v1/records/{decision}", headers=KEY).status_code == 200


def test_with_no_keys_it_answers_under_the_names_of_its_service(helm, node, standin):
    with node.running(helm.pod(**before(standin, no_auth=True), keysSecret="")) as container:
        assert container.gets_ready()
        names = [
            f"systemone-gateway{end}" for end in ("", ".shop.svc", ".shop.svc.cluster.local", ".example.com")
        ]
        statuses = [post(container.client, headers={"host": f"{name}:8011"}).status_code for name in names]
        assert statuses == [200, 200, 200, 403]


@pytest.mark.parametrize("encoder", ["mounted", pytest.param("downloaded", marks=pytest.mark.slow)])
def test_a_head_gets_its_encoder_under_a_read_only_root(helm, node, tmp_path, encoder):
    node.store("profiles", {"router": HEAD})
    values = {"settings": {"backend": "none", "profile": "/mnt/profiles/router"}, "volumes": dict(PROFILES)}
    if encoder == "mounted":
        node.claims["encoder"] = shutil.copytree(
            find_encoder("Xenova/all-MiniLM-L6-v2").tokenizer.parent, tmp_path / "copy"
        )
        values["volumes"]["encoder"] = {"persistentVolumeClaim": {"claimName": "encoder"}}
        values["settings"]["encoder"] = "/mnt/encoder"
        values["env"] = [{"name": "HF_HUB_OFFLINE", "value": "1"}]
    with node.running(helm.pod(**values)) as container:
        assert container.gets_ready()
        [question] = container.client.get("/v1/models", headers=KEY).json()["models"][0]["x_profile"][
            "questions"
        ]
        assert (
            decide(container.client, {"q": {"use": question}}, headers=KEY)["answers"]["q"]["x_source"]
            == "head"
        )
