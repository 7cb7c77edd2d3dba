"""Runs a pod's containers as local processes, as far as a kubelet's work can be done with no image.

bubblewrap gives each its user, its read-only root and its mounts at their real paths, and makes it process 1.
This checkout stands in for the image, and a free port on loopback for the pod's address.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from tests.e2e.deploy.programs import conda_program
from tests.support import ROOT
from tests.support.mounts import project
from tests.support.serving import client_of, free_port, wait_until

# How this machine reaches Hugging Face.
_PASSED_ON = re.compile(r"HF_HUB_\w+_(TIMEOUT|XET)|HF_ENDPOINT|SSL_CERT_\w+|\w+_PROXY", re.IGNORECASE)


class Node:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Folders, by the claim's name.
        self.claims: dict[str, Path] = {}
        self._objects: dict[str, dict[str, str]] = {}
        self._projections = []

    def store(self, name: str, items: dict[str, str]) -> None:
        """A Secret or a ConfigMap. The pods that mount it see the change."""
        self._objects[name] = items
        for folder, files in self._projections:
            project(folder, files())

    @contextlib.contextmanager
    def running(self, pod: dict):
        """Yields the first container that doesn't end well, or else the main one."""
        spec = pod["spec"]
        volumes = {volume["name"]: self._volume(volume, pod) for volume in spec["volumes"]}
        [main] = spec["containers"]
        for container in (*spec.get("initContainers", ()), main):
            command = [*_sandbox(spec, container, volumes), *container["command"]]
            with contextlib.closing(Container(container, command, self._environment(container))) as started:
                if container is main or started.process.wait(60):
                    yield started
                    return

    def _environment(self, container: dict) -> dict[str, str]:
        image = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": "/home/gateway",
            "PYTHONPATH": str(ROOT),
            "ORT_DISABLE_TELEMETRY": "1",
        }
        variables = image | {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        for one in container["env"]:
            secret = one.get("valueFrom", {}).get("secretKeyRef")
            variables[one["name"]] = self._objects[secret["name"]][secret["key"]] if secret else one["value"]
        return variables

    def _volume(self, volume: dict, pod: dict) -> Path:
        if claim := volume.get("persistentVolumeClaim"):
            return self.claims[claim["claimName"]]
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        if "emptyDir" in volume:
            return folder

        def files():
            sources = volume["projected"]["sources"] if "projected" in volume else [volume]
            return {name: text for source in sources for name, text in self._files(source, pod).items()}

        self._projections.append((folder, files))
        return project(folder, files())

    def _files(self, source: dict, pod: dict) -> dict[str, str]:
        if "configMap" in source:
            return self._objects[source["configMap"]["name"]]
        if secret := source.get("secret"):
            return {item["path"]: self._objects[secret["name"]][item["key"]] for item in secret["items"]}
        fields = {
            f"metadata.annotations['{name}']": text for name, text in pod["metadata"]["annotations"].items()
        }
        return {
            item["path"]: fields[item["fieldRef"]["fieldPath"]] for item in source["downwardAPI"]["items"]
        }


class Container:
    def __init__(self, spec: dict, command: list, variables: dict[str, str]) -> None:
        self.spec, port = spec, free_port()
        self._ports = {one["name"]: one["containerPort"] for one in spec.get("ports", ())}
        if self._ports:
            assert (variables["SYSTEMONE_HOST"], variables["SYSTEMONE_PORT"]) == (
                "0.0.0.0",
                str(self._ports["http"]),
            )
        variables = variables | {"SYSTEMONE_HOST": "127.0.0.1", "SYSTEMONE_PORT": str(port)}
        self.client = client_of(f"http://127.0.0.1:{port}", headers={"connection": "close"})
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)), env=variables, stdout=self._log, stderr=self._log
        )

    def output(self) -> str:
        return Path(self._log.name).read_text()

    def passes(self, probe: str) -> bool:
        """`probe` is startup, liveness or readiness."""
        request = self.spec[f"{probe}Probe"]["httpGet"]
        # A kubelet sends no key, and names the pod by its address.
        headers = {"host": f"10.0.0.7:{self._ports[request['port']]}"}
        with contextlib.suppress(httpx.TransportError):
            return self.client.get(request["path"], headers=headers).status_code == 200
        return False

    def gets_ready(self) -> bool:
        """False if it ends first."""

        def is_settled():
            time.sleep(0.05)
            return self.process.poll() is not None or (self.passes("startup") and self.passes("readiness"))

        wait_until(is_settled, 300)
        return self.process.poll() is None

    def terminate(self) -> None:
        [first] = psutil.Process(self.process.pid).children()
        first.terminate()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        # pytest shows this only beside a failure.
        print(self.output()[-3000:])
        self.client.close()
        self._log.close()


def _sandbox(pod: dict, container: dict, volumes: dict[str, Path]) -> list:
    user = pod["securityContext"]
    command = [
        conda_program("bubblewrap=0.11.1", "bwrap"),
        "--die-with-parent",
        "--unshare-pid",
        "--as-pid-1",
    ]
    command += [
        "--unshare-user",
        "--uid",
        user["runAsUser"],
        "--gid",
        user["runAsGroup"],
        "--cap-drop",
        "ALL",
    ]
    # One by one, since no mount point can be made in a folder that is already read-only.
    own = {"dev", "etc", "mnt", "proc", "sys", "tmp", "cache", "records"}
    for path in (*(path for path in Path("/").iterdir() if path.name not in own), *Path("/etc").iterdir()):
        command += ["--symlink", path.readlink(), path] if path.is_symlink() else ["--ro-bind", path, path]
    command += ["--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
    for mount in container.get("volumeMounts", ()):
        assert "subPath" not in mount
        command += [
            "--ro-bind" if mount.get("readOnly") else "--bind",
            volumes[mount["name"]],
            mount["mountPath"],
        ]
    # These may lie under a mount.
    for path in (ROOT, sys.prefix):
        command += ["--ro-bind", path, path]
    return command + (["--remount-ro", "/"] if container["securityContext"]["readOnlyRootFilesystem"] else [])
