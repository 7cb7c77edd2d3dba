"""The soak's callers, good and bad, and the judging of what each of them gets."""

import asyncio
import contextlib
import math
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Coroutine

import aiohttp
import orjson
import psutil

from benchmarks.soak_backend import POISONED, STUCK
from tests.e2e.deploy.numbered import is_right, request_for

NO_REPLY = 0
# A reply that is this much later than the deadline counts as hanging.
GRACE_SECONDS = 20.0
_PROBLEMS_SHOWN = 20
_MANY_QUESTIONS = range(10, 24)
_LARGE_CALLERS_EVERY = 10_000


class Tally:
    """A failure is a problem unless a fault that can cause it was going on during that very attempt."""

    def __init__(self) -> None:
        self.statuses: dict[str, Counter] = {}
        self.problems = Counter()
        self.undisturbed = 0
        self.slowest = 0.0
        self._excused_until: dict[int, float] = {}

    def excuse(self, statuses: Collection[int], until: float = math.inf) -> None:
        self._excused_until |= dict.fromkeys(statuses, until)

    def judge(self, caller: str, serial: int, started: float, status: int, expected: Collection[int]) -> None:
        self.statuses.setdefault(caller, Counter())[status] += 1
        self.undisturbed += all(until < started for until in self._excused_until.values())
        if status not in expected and self._excused_until.get(status, 0) < started:
            self.problem(f"{caller} got {status or 'no reply'}", serial)

    def problem(self, name: str, serial: int) -> None:
        self.problems[name] += 1
        if self.problems[name] <= _PROBLEMS_SHOWN:
            print(f"{time.strftime('%X')} PROBLEM with request {serial}: {name}", flush=True)


class Callers:
    def __init__(self, session: aiohttp.ClientSession, gateway, deadline: float) -> None:
        self.tally = Tally()
        # One request in so many comes just behind a larger one that shares its reads and then leaves.
        self.leaver_every = 100
        self._session = session
        self._address = gateway.base_url.host, gateway.base_url.port
        self._url = f"{gateway.url}/v1/systemone"
        self._process = psutil.Process(gateway.process.pid)
        self._patience = deadline + GRACE_SECONDS
        # A large body has as long again to arrive.
        self._patience_if_large = self._patience + deadline
        self._latency = 0.0
        self._background: set[asyncio.Task] = set()

    async def ask(self, serial: int, low_priority: bool) -> bool:
        """Tries until it has an answer, in the company that the serial calls for."""
        if serial % self.leaver_every == 0:
            self._start(self._leave("large leaver", serial, *_MANY_QUESTIONS))
        elif serial % 100 == 1:
            self._start(self.attempt("poisoned", serial, POISONED, expected=(429, 502)))
        elif serial % 100 == 2:
            self._start(self._leave("low leaver", serial, low_priority=True))
        if serial % _LARGE_CALLERS_EVERY == 50:
            for caller in (self._never_read, self._never_finish, self._time_out):
                self._start(caller(serial))
        await asyncio.sleep(0)

        # Live requests may keep one of low priority waiting for as long as they like.
        caller, expected = ("low", (200, 429, 504)) if low_priority else ("live", (200, 429))
        give_up = time.monotonic() + 10 * self._patience
        while time.monotonic() < give_up:
            status, wait = await self.attempt(caller, serial, expected=expected, low_priority=low_priority)
            if status == 200:
                return True
            await asyncio.sleep(wait)
        self.tally.problem("never answered", serial)
        return False

    async def finish(self) -> None:
        await asyncio.gather(*self._background)

    async def attempt(
        self,
        caller: str,
        serial: int,
        *more: int,
        expected: Collection[int] = (200, 429),
        low_priority: bool = False,
        body: bytes | None = None,
    ) -> tuple[int, float]:
        """The status, and how long the gateway says to wait."""
        started, name = time.monotonic(), f"soak-{serial}-{caller.replace(' ', '-')}"
        headers = {"X-Request-Id": name} | ({"X-Priority": "low"} if low_priority else {})
        data = aiohttp.BytesPayload(body or orjson.dumps(request_for(serial, *more)))
        try:
            async with asyncio.timeout(self._patience_if_large if body else self._patience):
                async with self._session.post(self._url, data=data, headers=headers) as response:
                    reply = orjson.loads(await response.read())
        except TimeoutError:
            self.tally.problem("hanging", serial)
            return NO_REPLY, 1.0
        except aiohttp.ClientError:
            self.tally.judge(caller, serial, started, NO_REPLY, expected)
            return NO_REPLY, 1.0
        if response.headers["X-Request-Id"] != name:
            self.tally.problem("crossed", serial)
        if response.status == 200 and not is_right(serial, reply, *more):
            self.tally.problem("wrong", serial)
        if not body:
            self.tally.slowest = max(self.tally.slowest, time.monotonic() - started)
        if caller == "live":
            self._latency = time.monotonic() - started
        self.tally.judge(caller, serial, started, response.status, expected)
        return response.status, float(response.headers.get("Retry-After", 1))

    def _start(self, work: Coroutine) -> None:
        def finished(task: asyncio.Task) -> None:
            # One that raised is kept, for `finish` to raise it.
            if not task.cancelled() and not task.exception():
                self._background.discard(task)

        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)

    async def _leave(self, caller: str, serial: int, *more: int, low_priority: bool = False) -> None:
        """At any moment of a usual request's life."""
        try:
            async with asyncio.timeout(min(2.0, random.uniform(0, self._latency))):
                await self.attempt(caller, serial, *more, low_priority=low_priority)
        except TimeoutError:
            self.tally.statuses.setdefault(caller, Counter())[499] += 1

    async def _time_out(self, serial: int) -> None:
        body = _padded(request_for(serial, STUCK), 4)
        await self.attempt("huge and stuck", serial, expected=(504,), body=body)

    async def _never_finish(self, serial: int) -> None:
        body = _padded(request_for(serial), 4)
        async with self._by_socket("never finishes", serial, body, len(body) + 1, 408):
            pass

    async def _never_read(self, serial: int) -> None:
        body = _padded(request_for(serial), 10)
        async with self._by_socket("never reads", serial, body, len(body), 200) as (status, address):
            give_up = time.monotonic() + self._patience
            while status == 200 and address in [one.raddr for one in self._process.net_connections()]:
                if time.monotonic() > give_up:
                    self.tally.problem("unread reply kept", serial)
                    break
                await asyncio.sleep(5)

    @contextlib.asynccontextmanager
    async def _by_socket(
        self, caller: str, serial: int, body: bytes, length: int, expected: int
    ) -> AsyncIterator[tuple[int, tuple]]:
        """Yields the reply's status and the caller's own address, and reads no further."""
        started = time.monotonic()
        reader, writer = await asyncio.open_connection(*self._address)
        try:
            writer.write(b"POST /v1/systemone HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (length, body))
            try:
                status = int((await asyncio.wait_for(reader.readexactly(12), self._patience_if_large))[-3:])
            except (OSError, EOFError):
                status = NO_REPLY
            self.tally.judge(caller, serial, started, status, (expected,))
            yield status, writer.get_extra_info("sockname")
        finally:
            writer.transport.abort()


def _padded(request: dict, megabytes: int) -> bytes:
    """With long ids, which the reply repeats and the model never sees."""
    flag = request["questions"]["flag"]
    request["questions"] |= {f"{number} {'q' * 1_000_000}": flag for number in range(megabytes)}
    return orjson.dumps(request)
