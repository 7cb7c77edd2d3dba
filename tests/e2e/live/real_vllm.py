"""Starts and stops `scripts/local-vllm`."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from tests.support import ROOT
from tests.support.serving import free_port

SCRIPT = ROOT / "scripts" / "local-vllm"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# For the tiny models, whose caches need next to nothing.
TINY = ("--kv-cache-memory-bytes", "64M", "--max-num-seqs", "4")

_START_SECONDS = 600


@contextlib.contextmanager
def real_vllm(*arguments: str | Path, **variables: str) -> Iterator[str]:
    """Takes the script's arguments and environment variables, and yields the URL once the server is healthy."""
    port = free_port()
    with tempfile.NamedTemporaryFile("w+", errors="replace") as log:
        # A group of its own, so that vLLM's workers end with it.
        process = subprocess.Popen(
            [SCRIPT, *arguments, "--port", str(port)],
            env=os.environ | variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            _wait_until_healthy(process, f"http://127.0.0.1:{port}")
            yield f"http://127.0.0.1:{port}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            # pytest shows this only beside a failure.
            print(Path(log.name).read_text(errors="replace")[-20_000:], file=sys.stderr)


def _wait_until_healthy(process: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                if client.get(f"{url}/health").status_code == 200:
                    return
            time.sleep(0.5)
    raise RuntimeError("vLLM did not start. The end of its log is in the captured output.")
