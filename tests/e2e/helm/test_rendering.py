"""What the chart renders, and what it refuses to."""

import json
import re
import shutil

import pytest
import yaml

from gateway.config.file import ONE_MODELS
from gateway.config.settings import ModelLimits, Settings, names_in
from gateway.config.sources import ConfigSource
from tests.e2e.deploy.programs import promtool, run
from tests.e2e.deploy.test_alerts import CASES, RULES, case
from tests.e2e.helm.chart import CHART, EVERYTHING, RELEASE, REQUIRED, UPSTREAM, config_of
from tests.e2e.test_docs import blocks

SQLITE = {"records": {"sqliteClaim": "records"}}
REFUSED = {
    "no image": ({"image": ""}, "name your build"),
    "no keys": ({"keysSecret": ""}, "keysSecret: name a Secret"),
    "no backend": ({"settings": {}}, "Name a backend"),
    "two backends": ({"vllm": {"preset": "ar"}}, "nothing uses"),
    "no plug-in": ({"settings": {}, "vllm": {"preset": "seeded"}}, "seeded.Dockerfile"),
    "sqlite, by default replicas": (SQLITE, "SQLite is for one pod"),
    "sqlite, autoscaled": (
        SQLITE | {"replicas": 1, "autoscaling": {"enabled": True}},
        "SQLite is for one pod",
    ),
    "sqlite, rolling": (SQLITE | {"replicas": 1, "strategy": {"type": "RollingUpdate"}}, "strategy"),
    "sqlite as a setting": (
        {"settings": UPSTREAM | {"records": "/tmp/a.db"}, "replicas": 1},
        "outlast a pod",
    ),
    "sqlite as a flag's name": ({"settings": UPSTREAM | {"--records": "/tmp/a.db"}}, "--records"),
    "sqlite under a model": ({"settings": {"models": {"a": {"records": "/tmp/a.db"}}}}, "records"),
    "sqlite as a variable": ({"env": [{"name": "SYSTEMONE_RECORDS", "value": "a.db"}]}, "outlast a pod"),
    "another config file": ({"env": [{"name": "SYSTEMONE_CONFIG", "value": "/mnt/a/b"}]}, "under settings"),
    "two databases": ({"records": {"sqliteClaim": "a", "postgresqlSecret": "b"}, "replicas": 1}, "not both"),
    "too few at most": ({"autoscaling": {"enabled": True, "maxReplicas": 1}}, "its minimum"),
    "a key in the open": ({"settings": UPSTREAM | {"api_key": "k"}}, "Keys go in the Secret"),
    "a backend's key in the open": ({"settings": {"models": {"a": {"upstream_api_key": "k"}}}}, "${NAME}"),
    "tls": ({"settings": UPSTREAM | {"tls_cert": "/mnt/tls/a"}}, "end TLS"),
    "no default model": ({"settings": {"models": {"z": UPSTREAM, "a": UPSTREAM}}}, "Helm sorts the models"),
    "a relative profile": ({"settings": UPSTREAM | {"profile": "a"}}, "no volume holds a"),
    "an unmounted profile": ({"settings": {"models": {"a": {"profile": ["/mnt/b/c"]}}}}, "no volume holds"),
    "a timeout that helm can't read": ({"settings": UPSTREAM | {"timeout": "${T}"}}, "timeout"),
    "on, which YAML makes true": ({"settings": UPSTREAM | {"warm_prefix": True}}, "warm_prefix"),
    "a typo": ({"replicaCount": 2}, "replicaCount"),
    "a typo in a setting": ({"settings": UPSTREAM | {"profiles": "/a"}}, "profiles"),
    "a typo in records": ({"records": {"postgresSecret": "a"}}, "postgresSecret"),
    "a typo in resources": ({"resources": {"limit": {}}}, "limit"),
    "a typo in a preset": ({"vllm": {"preset": "nemotron"}}, "preset"),
}


def test_the_schema_knows_each_setting_and_each_value():
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"]
    settings = schema["settings"]["properties"]
    assert settings.keys() == {*Settings.model_fields, "models", "default_model"}
    assert settings["models"]["additionalProperties"]["properties"].keys() == {
        *ONE_MODELS,
        *names_in(ModelLimits),
    }
    assert schema.keys() == {*yaml.safe_load((CHART / "values.yaml").read_text()), "global"}


@pytest.mark.live
@pytest.mark.parametrize("values", [None, REQUIRED | EVERYTHING], ids=["defaults", "everything"])
def test_it_passes_lint(helm, values):
    assert "0 chart(s) failed" in helm.run("lint", "--strict", CHART, values=values)


@pytest.mark.live
@pytest.mark.parametrize(("values", "reason"), REFUSED.values(), ids=REFUSED)
def test_wrong_values_are_refused(helm, values, reason):
    done = helm.attempt("template", RELEASE, CHART, values=REQUIRED | {"settings": UPSTREAM} | values)
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr.partition("Error:")[2]


def loaded(pod, folder):
    (path := folder / "gateway.yaml").write_text(pod["metadata"]["annotations"]["systemone-gateway/config"])
    return ConfigSource(file=str(path)).load()


@pytest.mark.live
@pytest.mark.parametrize(
    "settings",
    [
        UPSTREAM,
        UPSTREAM | {"timeout": 600.5, "upload_timeout": 2, "max_body_bytes": 100_000_000},
        {"timeout": 10, "default_model": "b", "models": {"a": UPSTREAM | {"timeout": 300}, "b": {}}},
        {"timeout": 900, "models": {"a": UPSTREAM | {"timeout": 3}}},
    ],
)
def test_the_grace_period_follows_the_timeouts_that_the_gateway_reads(helm, settings, tmp_path):
    pod = helm.pod(settings=settings)
    config = loaded(pod, tmp_path)
    _, pause = pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    drain = config.server.upload_timeout + max(model.timeout for model in config.models.values())
    assert 5 <= pod["spec"]["terminationGracePeriodSeconds"] - int(pause) - drain < 6
    assert config.server.reload_interval > 0


@pytest.mark.live
def test_the_manuals_examples_render_settings_that_the_gateway_takes(helm, tmp_path, monkeypatch):
    examples = [yaml.safe_load(text) for text in blocks("kubernetes.md", "yaml")]
    assert examples
    for values in examples:
        pod = helm.pod(**values)
        for variable in pod["spec"]["containers"][0]["env"]:
            monkeypatch.setenv(variable["name"], variable.get("value", "secret"))
        assert all(model.upstream for model in loaded(pod, tmp_path).models.values())


@pytest.mark.live
@pytest.mark.parametrize(
    ("preset", "file"),
    [("nemotron-ar", "compose.yaml"), ("seeded", "compose.seeded.yaml"), ("ar", "compose.ar.yaml")],
)
def test_each_vllm_preset_is_its_compose_files(helm, compose, preset, file, tmp_path):
    services = compose.services(file)
    theirs = services["vllm"]
    rendered = helm.render(vllm={"preset": preset, "image": theirs["image"] if "build" in theirs else ""})
    gateway, vllm = (rendered["Deployment", name]["spec"]["template"] for name in ("gateway", "vllm"))
    [ours] = vllm["spec"]["containers"]
    assert (ours["image"], ours["command"], ours["args"]) == (
        theirs["image"],
        theirs["entrypoint"],
        theirs["command"],
    )
    assert {"name": "VLLM_NO_USAGE_STATS", "value": "1"} in ours["env"]
    assert config_of(gateway)["backend"] == services["gateway"]["environment"]["SYSTEMONE_BACKEND"]


@pytest.mark.live
def test_the_alerts_fire_for_this_release_and_no_other(helm, tmp_path):
    rules = helm.render(**EVERYTHING)["PrometheusRule", "gateway"]
    assert rules["metadata"]["labels"]["release"] == "prometheus"
    (path := tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    assert re.findall(r"alert: (\w+)", path.read_text()) == re.findall(r"alert: (\w+)", RULES.read_text())

    def scraped(series, namespace):
        labels = f'{{namespace="{namespace}",service="systemone-gateway",'
        return {name.replace("{", labels): values for name, values in series.items()}

    tests = [
        case(alert, scraped(bad, namespace), namespace == "shop")
        for alert, bad, _ in CASES
        for namespace in ("shop", "another")
    ]
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": [str(path)], "tests": tests}))
    run(promtool(), "test", "rules", tmp_path / "tests.yaml")


@pytest.mark.live
def test_a_package_holds_the_alerts_and_a_checkout_without_links_says_so(helm, tmp_path):
    helm.run("package", CHART, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")
    assert helm.render(package, **EVERYTHING) == helm.render(**EVERYTHING)

    # As git writes a link where the system has none.
    copy = shutil.copytree(CHART, tmp_path / "copy")
    (copy / "alerts.yaml").write_text(str((CHART / "alerts.yaml").readlink()))
    assert "Copy that file" in helm.attempt("template", RELEASE, copy, values=REQUIRED | EVERYTHING).stderr
