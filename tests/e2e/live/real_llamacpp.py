"""Starts and stops a real llama-server."""

import contextlib
import shutil

import httpx

from tests.e2e.deploy.programs import conda_program, running
from tests.support.serving import free_port

_BUILD = "9222"


def llama_server() -> str:
    """The machine's own, or else conda-forge's."""
    return shutil.which("llama-server") or conda_program(f"llama.cpp={_BUILD}=cpu*", "llama-server")


@contextlib.contextmanager
def real_llamacpp(model, *flags, port=None):
    """Yields the process, which also has `url`, once it is healthy."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"

    def healthy():
        with contextlib.suppress(httpx.TransportError):
            return client.get(f"{url}/health").status_code == 200

    # Threads that spin for each other crawl on a busy machine.
    command = [llama_server(), "-m", model, "--port", port, "--threads", 1, "--poll", 0, *flags]
    with httpx.Client(trust_env=False, timeout=60) as client, running(command, healthy) as process:
        process.url = url
        yield process
