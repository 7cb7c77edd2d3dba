"""A real Ray and a real S3 server, both on loopback."""

import contextlib
import json
import os
import secrets
import socket
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil
from huggingface_hub.constants import HF_HOME
from pyarrow import fs

from tests.e2e.deploy.programs import conda_program, running
from tests.support import ROOT
from tests.support.serving import free_port

KEYS = {"AWS_ACCESS_KEY_ID": "gateway", "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests"}


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def ray_environment():
    """Variables with which neither Ray nor Arrow's S3 client calls anything beyond loopback."""
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as home:
        # Without this file a head asks the clouds' metadata addresses where it runs, even with its reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        own = {
            "HOME": home,
            "HF_HOME": HF_HOME,
            "PYTHONPATH": str(ROOT),
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            # Otherwise a node finds its own address by opening a socket to a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        yield {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"} | own | KEYS


# `ray start` lets a second node join only if both listen on every interface.
_START = """
import json, signal, sys
from ray.cluster_utils import Cluster
cluster = Cluster()
for cpus in json.loads(sys.argv[1]):
    cluster.add_node(num_cpus=cpus, object_store_memory=300 << 20, include_dashboard=False, node_ip_address="127.0.0.1")
with open("address", "w") as file:
    print(cluster.address, file=file)
signal.pause()
"""


class RayCluster(NamedTuple):
    address: str
    # For a driver.
    environment: dict[str, str]
    starter: psutil.Process

    def processes(self, named=""):
        """Those that it has started, whose command holds `named`."""
        found = []
        for process in self.starter.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] * (named in " ".join(process.cmdline()))
        return found

    def workers(self):
        return self.processes("MapWorker")


@contextlib.contextmanager
def ray_cluster(*cpus):
    """With a node for each number of cores. Their current folder is not the driver's."""
    with ray_environment() as environment:
        address = Path(environment["HOME"], "address")

        def is_up():
            return address.exists() and address.read_text()

        command = [sys.executable, "-c", _START, json.dumps(cpus)]
        with running(command, is_up, env=environment, cwd=address.parent) as starter:
            cluster = RayCluster(address.read_text().strip(), environment, psutil.Process(starter.pid))
            try:
                yield cluster
            finally:
                for process in cluster.processes():
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()


class Bucket:
    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.filesystem = fs.S3FileSystem(
            access_key=KEYS["AWS_ACCESS_KEY_ID"],
            secret_key=KEYS["AWS_SECRET_ACCESS_KEY"],
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def parts_in(self, folder):
        found = self.filesystem.get_file_info(fs.FileSelector(folder, allow_not_found=True))
        return {one.base_name: one for one in found if one.extension == "parquet"}


@contextlib.contextmanager
def s3_bucket(name):
    """SeaweedFS."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory(prefix="s3-") as folder:
        keys = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "gateway", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        command = [
            *(conda_program("seaweedfs=4.18", "weed"), "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1"),
            *(f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
            *(
                "-master.volumeSizeLimitMB=1024",
                "-volume.max=32",
                "-master.raftHashicorp",
                "-volume.preStopSeconds=0",
            ),
            *(f"-{flag}={port}" for flag, port in ports.items()),
        ]
        with running(command, lambda: listens(ports["s3.port"]), cwd=folder):
            bucket = Bucket(ports["s3.port"])
            bucket.filesystem.create_dir(name)
            yield bucket


def batch_command(*arguments):
    return [sys.executable, "-m", "gateway", "batch", *map(str, arguments)]
