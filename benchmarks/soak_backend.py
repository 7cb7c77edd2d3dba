"""The soak's backend: it fails certain prompts, and counts the reads that it holds."""

import asyncio
import os
import signal
import socket
import subprocess
import sys

import psutil
from aiohttp import web

from tests.e2e.deploy.numbered import numbered_backend
from tests.support.serving import free_port
from tests.support.standin import StandIn
from tests.support.standin.server import Recorded

# It answers 504 to any call with the first question in it, and never answers the second.
POISONED, STUCK = 666, 999
# Reads must stay a while for any to be at the backend together.
READ_SECONDS = 0.02


class Backend:
    """The stand-in in a process of its own, so that it can really be killed."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.cpu_seconds = 0.0

    def start(self) -> None:
        command = [sys.executable, "-m", "benchmarks.soak_backend", str(self.port)]
        self.process = psutil.Popen(command, stdout=subprocess.PIPE)
        with self.process.stdout as output:
            assert output.readline(), "the backend did not start"

    def kill(self) -> None:
        if self.process.poll() is None:
            self.cpu_seconds += sum(self.process.cpu_times()[:2])
            self.process.kill()
            self.process.wait()


class CountingStandIn(StandIn):
    def __init__(self, **options) -> None:
        super().__init__(**options)
        # The gateway's own probes have no numbers, and don't count.
        self._most_reads = 0
        self._reads_by_call: dict[asyncio.Transport, int] = {}

    async def _infer(self, request, body):
        prompts = Recorded("", {}, body).prompts if body.get("prompt") else []
        questions = [self.numbers(tuple(prompt))[1] for prompt in prompts]
        held, connection = self._reads_by_call, request.transport
        if connection is None:
            return web.Response(status=499)
        held[connection] = sum(map(bool, questions))
        try:
            if sum(held.values()) > self._most_reads:
                awaited = sum(reads for one, reads in held.items() if _is_open(one))
                self._most_reads = max(self._most_reads, awaited)
            if STUCK in questions:
                await asyncio.Event().wait()
            reply = await super()._infer(request, body)
            return web.Response(status=504) if POISONED in questions else reply
        finally:
            del held[connection]

    def _control(self, changes):
        super()._control(changes)
        return web.json_response({"held": len(self._reads_by_call), "most_reads": self._most_reads})


def _is_open(connection: asyncio.Transport) -> bool:
    """The server takes a moment to notice that a caller has left, so the socket itself is asked."""
    if connection.is_closing():
        return False
    with socket.socket(fileno=os.dup(connection.get_extra_info("socket").fileno())) as copy:
        try:
            return bool(copy.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        except OSError as error:
            return isinstance(error, BlockingIOError)


if __name__ == "__main__":
    with numbered_backend(CountingStandIn, port=int(sys.argv[1]), delay=READ_SECONDS, record=False):
        print("listening", flush=True)
        signal.pause()
