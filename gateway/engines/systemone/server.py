"""Another System One server. It takes whole questions, where an engine takes reads."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from gateway.config.aliases import DEFAULT_MODEL
from gateway.config.settings import Settings
from gateway.core.canary import CANARY, CANARY_SECONDS
from gateway.core.decision import Item, Question
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    DeadlineExceededError,
    GatewayError,
    InvalidRequestError,
    OverloadedError,
    PromptTooLongError,
    shorten,
)
from gateway.core.reads import MEDIA_FIELDS, Media
from gateway.engines.base import Call
from gateway.engines.errors import CallFailedError
from gateway.engines.systemone.client import NoSuchRouteError, RefusedError, SystemOneClient, busy
from gateway.engines.systemone.replies import Answered, id_of, read_answers, refusal
from gateway.strict_json import encode
from gateway.system_one import question_json

_LISTING_SECONDS = 10.0
# Another's service is not asked every second, neither whether it is up nor with a key that it has refused.
_POLITE_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class RemoteInfo:
    # As its replies name it.
    name: str
    # A digest of the identity that it states, as our gateways do.
    identity: str | None


class SystemOneServer:
    def __init__(self, settings: Settings) -> None:
        if not settings.upstream:
            raise ConfigurationError(
                "--backend systemone needs that server's address. Name it with --upstream URL."
            )
        self._client = SystemOneClient(settings)
        self.asked_for = settings.model or DEFAULT_MODEL
        self.model: RemoteInfo | None = None
        # By time.monotonic. Its Retry-After holds back every request, and not only the one that got it.
        self._quiet_until = 0.0
        self._next_probe = 0.0

    async def open(self) -> RemoteInfo:
        await asyncio.sleep(max(self._quiet_until, self._next_probe) - time.monotonic())
        try:
            identity = await self._stated_identity()
            async with asyncio.timeout(CANARY_SECONDS):
                canary = await self._exchange(CANARY.state, CANARY.items, (), Call())
        except (TimeoutError, OverloadedError, DeadlineExceededError):
            raise BackendUnavailableError("The backend is too busy to answer a first question.") from None
        except (InvalidRequestError, PromptTooLongError, BackendError, ConfigurationError) as error:
            self._next_probe = time.monotonic() + _POLITE_SECONDS
            if isinstance(error, ConfigurationError | BackendError):
                raise
            raise ConfigurationError(f"A plain question failed ({error.message}) Check --model.") from None
        self.model = RemoteInfo(canary.model, identity)
        return self.model

    async def check(self) -> None:
        assert self.model is not None
        if time.monotonic() < max(self._quiet_until, self._next_probe):
            return
        if self.model.identity is None:
            self._next_probe = time.monotonic() + _POLITE_SECONDS
        try:
            identity = await self._stated_identity()
        except (OverloadedError, TimeoutError):
            return
        except BackendUnavailableError:
            self._next_probe = 0.0
            raise
        if identity != self.model.identity:
            raise BackendUnavailableError("The backend now serves another model, or with other settings.")

    async def ask(self, state: str, items: Sequence[Item], media: Sequence[Media], call: Call) -> Answered:
        if (wait := self._quiet_until - time.monotonic()) > 0:
            raise busy(wait)
        try:
            answered = await self._exchange(state, items, media, call)
            if self.model is None or answered.model != self.model.name:
                raise BackendUnavailableError("The backend now answers as another model.")
        except BackendUnavailableError:
            self._next_probe = 0.0
            raise
        except ConfigurationError:
            # A firewall may refuse one prompt in this way. Its reason could quote that, so the next probe gives it.
            self._next_probe = 0.0
            raise CallFailedError("The backend refused the gateway's key, model or route.") from None
        return answered

    async def prove(self) -> None:
        """That it answers, after a call that failed."""
        async with asyncio.timeout(CANARY_SECONDS):
            await SystemOneServer.ask(self, CANARY.state, CANARY.items, (), Call())

    async def close(self) -> None:
        await self._client.close()

    async def _exchange(
        self, state: str, items: Sequence[Item], media: Sequence[Media], call: Call
    ) -> Answered:
        questions = {id_of(index): _as_sent(item.question) for index, item in enumerate(items)}
        body: dict[str, Any] = {"model": self.asked_for, "state": state}
        # A level may hold an integer that orjson can't write.
        body["questions"] = orjson.Fragment(encode(questions))
        # Only a gateway like this one is known to take it. Others may refuse a field that they don't know.
        if call.salt and self.model and self.model.identity:
            body["cache_salt"] = call.salt
        for one in media:
            body.setdefault(MEDIA_FIELDS[one.kind], []).append(one.data_url)
        try:
            reply = await self._heeding_waits(self._client.decide(body, call))
        except RefusedError as error:
            raise refusal(error.body, items) from None
        except NoSuchRouteError as error:
            raise ConfigurationError(
                f"{error.message} ({error.detail}) Check --upstream, and that it serves "
                f"{shorten(self.asked_for)} there."
            ) from None
        return read_answers(reply, [item.question for item in items])

    async def _stated_identity(self) -> str | None:
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                body = await self._heeding_waits(self._client.list_models())
        except (BackendError, DeadlineExceededError):
            return None
        if "x_identity" not in body:
            return None
        cards = [card for card in body.get("models") or () if isinstance(card, dict)]
        stated = next((card for card in cards if card.get("name") == self.asked_for), body).get("x_identity")
        if not stated:
            raise BackendUnavailableError("The backend's own model is down or still loading.")
        return hashlib.sha256(orjson.dumps(stated, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    async def _heeding_waits(self, call: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        try:
            return await call
        except GatewayError as error:
            self._quiet_until = max(self._quiet_until, time.monotonic() + error.asked_wait)
            raise


def _as_sent(question: Question) -> dict[str, Any]:
    """Without nulls, where not every server takes them."""
    sent = question_json(question)
    if question.kind == "noul":
        sent["criteria"] = {side: text for side, text in sent["criteria"].items() if text is not None}
    return {name: value for name, value in sent.items() if value}
