"""Another System One server. It takes whole questions, where an engine takes reads."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from gateway.concurrency import SMALL_SIZE, compute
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
from gateway.core.state.places import text_of
from gateway.engines.base import Call
from gateway.engines.detection import cards_in, served_card
from gateway.engines.errors import CallFailedError
from gateway.engines.systemone.client import NoSuchRouteError, RefusedError, SystemOneClient, busy
from gateway.engines.systemone.replies import Answered, id_of, read_answers, refusal
from gateway.engines.systemone.vllm_route import VllmRoute
from gateway.engines.vllm.discovery import card_in
from gateway.engines.vllm.vocabulary import TokenizerCache
from gateway.engines.vllm.wire import cache_salt
from gateway.strict_json import JsonError, encode, parse
from gateway.system_one import question_json

_LISTING_SECONDS = 10.0
# Another's service is not asked every second, neither whether it is up nor with a key that it has refused.
_POLITE_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class RemoteInfo:
    # As its replies name it.
    name: str
    # A digest of the identity that it states, as our gateways do, or of a tuned model's checkpoint.
    identity: str | None
    gives_label_mass: bool = False


class SystemOneServer:
    def __init__(self, settings: Settings) -> None:
        if not settings.upstream:
            raise ConfigurationError(
                "--backend systemone needs that server's address. Name it with --upstream URL."
            )
        self._client = SystemOneClient(settings)
        self._settings = settings
        # Without --backend systemone, it is asked only once its model has been found to be tuned for decisions.
        self._is_tuned = settings.backend == "auto"
        self._tokenizers = TokenizerCache()
        self._vllm: VllmRoute | None = None
        self._takes_salt = False
        self.asked_for = settings.model or DEFAULT_MODEL
        self.model: RemoteInfo | None = None
        # By time.monotonic. Its Retry-After holds back every request, and not only the one that got it.
        self._quiet_until = 0.0
        self._next_probe = 0.0

    async def open(self) -> RemoteInfo:
        await asyncio.sleep(max(self._quiet_until, self._next_probe) - time.monotonic())
        try:
            listing = await self._listing()
            async with asyncio.timeout(CANARY_SECONDS):
                identity, canary = await self._probe(listing)
        except (TimeoutError, OverloadedError, DeadlineExceededError):
            raise BackendUnavailableError("The backend is too busy to answer a first question.") from None
        except (InvalidRequestError, PromptTooLongError, BackendError, ConfigurationError) as error:
            self._next_probe = time.monotonic() + _POLITE_SECONDS
            if isinstance(error, ConfigurationError | BackendError):
                raise
            raise ConfigurationError(f"A plain question failed ({error.message}) Check --model.") from None
        self.model = RemoteInfo(canary.model, identity, canary.estimates[0].label_mass is not None)
        return self.model

    async def check(self) -> None:
        assert self.model is not None
        if time.monotonic() < max(self._quiet_until, self._next_probe):
            return
        if self.model.identity is None:
            self._next_probe = time.monotonic() + _POLITE_SECONDS
        try:
            identity = self._identity_in(await self._listing())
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
            exchange = partial(self._exchange, media=media, call=call)
            if vllm := self._vllm:
                escaping = partial(vllm.escaped, state, items)
                state, items = await compute(escaping, heavy=len(state) > SMALL_SIZE, size=len(state))
            answered = await (vllm.whole(state, items, exchange) if vllm else exchange(state, items))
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

    async def _probe(self, listing: dict[str, Any]) -> tuple[str | None, Answered]:
        card = served_card(listing, self._settings.model)
        is_vllm = card.get("owned_by") == "vllm"
        if card and (is_vllm or self._is_tuned):
            self.asked_for = card["id"]
        identity = self._identity_in(listing)
        # Other servers may refuse a field that they don't know.
        self._takes_salt, self._vllm = is_vllm or "x_identity" in listing, None
        exchange = partial(self._exchange, media=(), call=Call())
        canary = await exchange(CANARY.state, CANARY.items)
        if is_vllm:
            served, tokenizer = card_in(listing, self.asked_for), self._settings.tokenizer
            self._vllm = await VllmRoute.probe(served, self._tokenizers, tokenizer, exchange)
        return identity, canary

    async def _exchange(
        self, state: str, items: Sequence[Item], media: Sequence[Media], call: Call
    ) -> Answered:
        questions = {id_of(index): _as_sent(item.question) for index, item in enumerate(items)}
        body: dict[str, Any] = {
            "model": self.asked_for,
            "state": _as_given(state) if self._is_tuned else state,
        }
        # A level may hold an integer that orjson can't write.
        body["questions"] = orjson.Fragment(encode(questions))
        if call.salt and self._takes_salt:
            body["cache_salt"] = cache_salt(call.salt) if self._vllm else call.salt
        if call.low_priority and self._vllm:
            body["priority"] = 1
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

    async def _listing(self) -> dict[str, Any]:
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                return await self._heeding_waits(self._client.list_models())
        except (BackendError, DeadlineExceededError):
            return {}

    def _identity_in(self, listing: dict[str, Any]) -> str | None:
        stated: object
        if "x_identity" in listing:
            named = (card for card in cards_in(listing, "models") if card.get("name") == self.asked_for)
            stated = next(named, listing).get("x_identity")
        elif self._is_tuned:
            # A served name may move to other weights. vLLM gives their path, and llama.cpp their size.
            card = served_card(listing, self.asked_for)
            stated = card and [card.get("root"), card.get("meta")]
        else:
            return None
        if not stated:
            raise BackendUnavailableError("The backend's own model is down or still loading.")
        return hashlib.sha256(orjson.dumps(stated, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    async def _heeding_waits(self, call: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        try:
            return await call
        except GatewayError as error:
            self._quiet_until = max(self._quiet_until, time.monotonic() + error.asked_wait)
            raise


def _as_given(state: str) -> object:
    """A tuned model has learned its server's layout of JSON. Judged by the text, which is all that caches know."""
    with contextlib.suppress(JsonError):
        if state.startswith(("{", "[")) and text_of(parse(state)) == state:
            return orjson.Fragment(state)
    return state


def _as_sent(question: Question) -> dict[str, Any]:
    """Without nulls, where not every server takes them."""
    sent = question_json(question)
    if question.kind == "noul":
        sent["criteria"] = {side: text for side, text in sent["criteria"].items() if text is not None}
    return {name: value for name, value in sent.items() if value}
