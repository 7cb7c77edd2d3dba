"""Probes that note which replica answered them."""

from collections.abc import Hashable

from gateway.engines.http.client import Client, Reply
from gateway.engines.http.probes import Probes
from gateway.engines.vllm import replies
from gateway.engines.vllm.wire import COMPLETIONS, Body


class ProbeClient(Probes):
    def __init__(self, client: Client, session: str) -> None:
        super().__init__(client, session)
        self.marks: set[Hashable] = set()

    async def complete(self, body: Body) -> Reply:
        reply = await self.post(COMPLETIONS, body)
        if reply.status == 200 and (mark := replies.mark(reply.json())):
            self.marks.add(mark)
        return reply
