"""`docker compose up --wait` with no engine: each service is a process on loopback.

Command lines, environments and health checks are the rendered ones. Only the addresses change.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.e2e.deploy.programs import conda_program, run, vllm_router
from tests.e2e.live.real_vllm import SCRIPT
from tests.support.postgres import PASSWORD, running_postgres
from tests.support.serving import client_of, free_port, wait_until


@contextlib.contextmanager
def up(compose, preset, vllm_flags=(), **variables):
    """Yields a client of the gateway, with its key and the URLs of its `vllms`. `vllm_flags` come last."""
    port = free_port()
    services = compose.services(preset, SYSTEMONE_PORT=str(port), POSTGRES_PASSWORD=PASSWORD, **variables)
    ports = {name: free_port() for name in services}

    def on_loopback(text):
        return re.sub(r"([\w-]+):(8000|5432)\b", lambda found: f"127.0.0.1:{ports[found[1]]}", text)

    with contextlib.ExitStack() as running:
        if database := services.pop("postgres", None):
            ports["postgres"] = running.enter_context(_postgres(database))
        # All at once, as Compose starts them, so each must wait for its backend by itself.
        processes = {}
        for name in sorted(services, key=lambda name: (name == "gateway", name == "router")):
            command = _command(name, services[name], ports[name], vllm_flags)
            environment = {
                key: on_loopback(text) for key, text in services[name].get("environment", {}).items()
            }
            processes[name] = running.enter_context(_process(map(on_loopback, command), environment))

        def healthy(name):
            assert all(process.poll() is None for process in processes.values()), "a service has ended"
            time.sleep(1)
            _, _, *check = services[name]["healthcheck"]["test"]
            check = [word.replace(":8000/", f":{ports[name]}/") for word in check]
            return subprocess.run([sys.executable, *check], capture_output=True).returncode == 0

        for name in services:
            wait_until(lambda name=name: healthy(name), 900)
        key = {"Authorization": f"Bearer {services['gateway']['environment']['API_KEY']}"}
        with contextlib.closing(client_of(f"http://127.0.0.1:{port}", headers=key)) as client:
            client.vllms = [
                on_loopback(f"http://{name}:8000") for name in services if name.startswith("vllm")
            ]
            yield client
    assert processes["gateway"].returncode == 0


def _command(name, service, port, vllm_flags):
    if name == "gateway":
        return [sys.executable, "-m", "gateway", "serve", "--host=127.0.0.1"]
    if name == "router":
        here = ["--host=127.0.0.1", f"--port={port}", f"--prometheus-port={free_port()}"]
        return [str(vllm_router()), *service["command"], *here, "--prometheus-host=127.0.0.1"]
    assert service["entrypoint"] == ["vllm", "serve"]
    return [str(SCRIPT), *service["command"], *vllm_flags, f"--port={port}"]


@contextlib.contextmanager
def _process(command, environment):
    with tempfile.NamedTemporaryFile() as log:
        # A group of its own, so that vLLM's workers end with it.
        process = subprocess.Popen(
            list(command), env=os.environ | environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(60)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            # pytest shows this only beside a failure.
            print(process.args, Path(log.name).read_text(errors="replace")[-10_000:], sep="\n")


@contextlib.contextmanager
def _postgres(service):
    """Yields its port. The image's own entry point would make the database."""
    with running_postgres() as server:
        url = server.new_database()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {service['environment']['POSTGRES_DB']}")
        _, program, *flags = service["healthcheck"]["test"]
        port = urlsplit(url).port
        run(shutil.which(program) or conda_program("postgresql=17", program), *flags, f"--port={port}")
        yield port
