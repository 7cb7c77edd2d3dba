"""helm install and helm upgrade, against a real API server that enforces restricted Pod Security."""

import time

import pytest

from tests.e2e.helm.chart import CHART, EVERYTHING, RELEASE, REQUIRED, UPSTREAM, Helm, config_of
from tests.e2e.helm.cluster import running_cluster
from tests.e2e.helm.test_pod import needs_review, profile_text, profiled
from tests.support.serving import wait_until

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    with running_cluster(home) as api:
        yield api, home


class Namespace:
    def __init__(self, api, helm, name):
        self.api, self.helm, self.name = api, helm, name
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        api.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}}).raise_for_status()
        self.pods_path = f"/api/v1/namespaces/{name}/pods"

    def apply(self, command, **values):
        self.helm.run(command, RELEASE, CHART, "--namespace", self.name, values=REQUIRED | values)

    def all(self, group, plural):
        return (
            self.api.get(f"/apis/{group}/namespaces/{self.name}/{plural}").raise_for_status().json()["items"]
        )

    def pods(self, until):
        """Once `until` holds of them."""

        def found():
            time.sleep(0.05)
            pods = self.api.get(self.pods_path).json()["items"]
            return until(pods) and pods

        return wait_until(found)

    def mark_ready(self, pod):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        headers = {"content-type": "application/merge-patch+json"}
        path = f"{self.pods_path}/{name_of(pod)}/status"
        self.api.patch(path, json={"status": status}, headers=headers).raise_for_status()

    def evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
        return self.api.post(f"{self.pods_path}/{name_of(pod)}/eviction", json=eviction).status_code


def name_of(one):
    return one["metadata"]["name"]


def is_selected(selector, one):
    return selector.items() <= one["metadata"]["labels"].items()


@pytest.mark.parametrize("version", ["4.2.0", pytest.param("3.14.4", marks=pytest.mark.slow)])
def test_every_option_installs_and_upgrades_and_its_pods_are_admitted(cluster, version):
    api, home = cluster
    space = Namespace(api, Helm(home, version), f"helm-{version[0]}")
    space.apply("install", settings=UPSTREAM)
    first, _ = space.pods(lambda pods: len(pods) == 2)
    # The namespace does refuse a pod that isn't confined.
    first["spec"]["securityContext"]["runAsNonRoot"] = False
    refused = api.post(space.pods_path, json={"metadata": {"name": "root"}, "spec": first["spec"]})
    assert (refused.status_code, "violates PodSecurity" in refused.text) == (403, True)

    space.apply("upgrade", **EVERYTHING)

    def upgraded(pods):
        new = [pod for pod in pods if "imagePullSecrets" in pod["spec"]]
        return {pod["spec"]["containers"][0]["name"]: pod for pod in new}

    pods = upgraded(space.pods(lambda pods: len(upgraded(pods)) == 2))
    for pod in pods.values():
        assert "serviceAccountToken" not in str(pod["spec"]["volumes"])
        assert pod["spec"]["enableServiceLinks"] is False

    def selected(selector):
        return [name for name, pod in pods.items() if is_selected(selector, pod)]

    services = api.get(f"/api/v1/namespaces/{space.name}/services").json()["items"]
    assert [selected(one["spec"]["selector"]) for one in services] == [["gateway"], ["vllm"]]
    assert {one["spec"]["type"] for one in services} == {"ClusterIP"}
    [vllm_port] = services[1]["spec"]["ports"]
    assert config_of(pods["gateway"])["upstream"] == f"http://{name_of(services[1])}:{vllm_port['port']}"
    [policy] = space.all("networking.k8s.io/v1", "networkpolicies")
    [rule] = policy["spec"]["ingress"]
    assert selected(policy["spec"]["podSelector"]["matchLabels"]) == ["vllm"]
    assert [selected(peer["podSelector"]["matchLabels"]) for peer in rule["from"]] == [["gateway"]]
    [monitor] = space.all("monitoring.coreos.com/v1", "servicemonitors")
    assert [
        one for one in services if is_selected(monitor["spec"]["selector"]["matchLabels"], one)
    ] == services[:1]
    assert len(space.all("monitoring.coreos.com/v1", "prometheusrules")) == 1
    [autoscaler] = space.all("autoscaling/v2", "horizontalpodautoscalers")
    assert autoscaler["spec"]["scaleTargetRef"]["name"] == name_of(space.all("apps/v1", "deployments")[0])

    # The old pod is gone before the one with SQLite is made.
    space.apply("upgrade", settings=UPSTREAM, replicas=1, records={"sqliteClaim": "records"})
    [deployment] = space.all("apps/v1", "deployments")
    assert (deployment["spec"]["replicas"], deployment["spec"]["strategy"]) == (1, {"type": "Recreate"})
    pods = space.pods(lambda pods: "records.db" in str(pods))
    assert len([pod for pod in pods if is_selected(deployment["spec"]["selector"]["matchLabels"], pod)]) == 1


def test_an_upgrade_to_a_bad_profile_keeps_the_old_pod_and_a_good_one_replaces_it(
    cluster, node, standin, tmp_path
):
    api, home = cluster
    space = Namespace(api, Helm(home), "rolling")
    bold, timid = profile_text(tmp_path, 0.0), profile_text(tmp_path, 1.0)
    node.store("profiles", {"old": bold, "bad": bold.replace('"standin"', '"another"'), "new": timid})

    def roll_to(command, profile):
        space.apply(command, replicas=1, **profiled(standin, profile=f"/mnt/profiles/{profile}"))

        def newest(pods):
            return [pod for pod in pods if config_of(pod)["profile"].endswith(profile)]

        return newest(space.pods(newest))[0]

    old = roll_to("install", "old")
    with node.running(old) as serving:
        assert serving.gets_ready()
        space.mark_ready(old)
        bad = roll_to("upgrade", "bad")
        with node.running(bad) as failing:
            assert (failing.gets_ready(), failing.process.returncode) == (False, 2)
            assert "was fitted with model another" in failing.output()
        new = roll_to("upgrade", "new")
        assert set(map(name_of, space.pods(lambda pods: len(pods) == 2))) == {name_of(old), name_of(new)}
        assert needs_review(serving) is False
    with node.running(new) as serving:
        assert serving.gets_ready() and needs_review(serving) is True
    space.mark_ready(new)
    assert [name_of(pod) for pod in space.pods(lambda pods: len(pods) == 1)] == [name_of(new)]


@pytest.mark.parametrize(("replicas", "statuses"), [(1, [201]), (2, [201, 429])])
def test_a_drain_takes_one_pod_at_a_time_even_the_only_one(cluster, replicas, statuses):
    api, home = cluster
    space = Namespace(api, Helm(home), f"drain-{replicas}")
    space.apply("install", settings=UPSTREAM, replicas=replicas)
    pods = space.pods(lambda pods: len(pods) == replicas)
    for pod in pods:
        space.mark_ready(pod)
    wait_until(
        lambda: space.all("policy/v1", "poddisruptionbudgets")[0]["status"]["currentHealthy"] == replicas
    )
    assert [space.evict(pod) for pod in pods] == statuses
