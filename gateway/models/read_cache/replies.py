"""Whole replies of a remote server, whose reads can't be seen from here."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gateway.models.read_cache.spot_checks import SpotChecks
from gateway.models.read_cache.store import Store, digest

Request = Mapping[str, Any]
Answers = Mapping[str, Mapping[str, Any]]


class ReplyCache:
    """`address` tells apart servers that give the same name. `identity` is whatever one says of itself."""

    def __init__(self, store: Store, address: str) -> None:
        self._store = store
        self._address = address
        self._checks = SpotChecks()
        self._unconfirmed: dict[bytes, Any] = {}

    async def get(
        self, identity: object, request: Request, ask_again: Callable[[], Awaitable[Answers]]
    ) -> Any:
        async def now() -> list[float]:
            return _probabilities(await ask_again())

        entry = self._store.get(self._key(identity, request))
        return (
            entry
            if entry and await self._checks.still_holds(entry, _probabilities(entry["answers"]), now)
            else None
        )

    def put(self, identity: object, request: Request, entry: Any) -> None:
        """It is kept only once `confirming` has shown that the server still has that identity."""
        self._unconfirmed[self._key(identity, request)] = entry | {"run": self._checks.run}

    @contextmanager
    def confirming(self) -> Iterator[None]:
        """Keeps the replies so far, unless the block raises."""
        entries, self._unconfirmed = self._unconfirmed, {}
        yield
        self._store.put(entries)

    def _key(self, identity: object, request: Request) -> bytes:
        return digest(["reply", self._address, identity, request])


def _probabilities(answers: Answers) -> list[float]:
    found: list[float] = []
    for _, answer in sorted(answers.items()):
        shares = answer.get("probabilities") or {}
        found += (
            [answer["noul"], 1 - answer["noul"]]
            if "noul" in answer
            else [shares[name] for name in sorted(shares)]
        )
    return found
