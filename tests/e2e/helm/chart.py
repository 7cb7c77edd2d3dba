"""The chart, through the real helm."""

import os
import subprocess
from pathlib import Path

import yaml

from tests.e2e.deploy.programs import conda_program
from tests.support import ROOT

CHART = ROOT / "docker/helm/systemone-gateway"
RELEASE = "systemone"
REQUIRED = {"image": "registry.invalid/systemone-gateway:1", "keysSecret": "keys"}
UPSTREAM = {"upstream": "http://127.0.0.1:8000"}
EVERYTHING = {
    "imagePullSecrets": [{"name": "registry"}],
    "settings": {"profile": "/mnt/profiles/router.profile"},
    "volumes": {"profiles": {"persistentVolumeClaim": {"claimName": "profiles"}}},
    "env": [{"name": "HF_TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}],
    "records": {"postgresqlSecret": "database"},
    "autoscaling": {"enabled": True},
    "nodeSelector": {"pool": "cpu"},
    "podAnnotations": {"team": "support"},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    "vllm": {
        "preset": "nemotron-ar",
        "cacheClaim": "weights",
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
    },
}


class Helm:
    """It sees only the kubeconfig in `home`, which is empty unless a test's own cluster has written it."""

    def __init__(self, home: Path, version: str = "4.2.0") -> None:
        self._program = conda_program(f"kubernetes-helm={version}", "helm")
        (kubeconfig := home / "kubeconfig").touch(0o600)
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(home), "KUBECONFIG": str(kubeconfig)}

    def attempt(self, *arguments, values=None) -> subprocess.CompletedProcess[str]:
        command = [self._program, *map(str, arguments), *(["--values=-"] if values else [])]
        text = yaml.safe_dump(values, sort_keys=False)
        return subprocess.run(command, input=text, env=self._environment, capture_output=True, text=True)

    def run(self, *arguments, values=None) -> str:
        done = self.attempt(*arguments, values=values)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def render(self, chart=CHART, **values) -> dict[tuple[str, str], dict]:
        """By kind and component."""
        text = self.run("template", RELEASE, chart, "--namespace=shop", values=REQUIRED | values)
        return {
            (one["kind"], one["metadata"]["name"].removeprefix(f"{RELEASE}-")): one
            for one in yaml.safe_load_all(text)
            if one
        }

    def pod(self, component="gateway", **values) -> dict:
        return self.render(**values)["Deployment", component]["spec"]["template"]


def config_of(pod: dict) -> dict:
    return yaml.safe_load(pod["metadata"]["annotations"]["systemone-gateway/config"])
