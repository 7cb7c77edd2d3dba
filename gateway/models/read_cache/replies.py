"""Whole replies of a remote server, whose reads can't be seen from here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gateway.models.read_cache.store import Store, digest

Request = Mapping[str, Any]


class ReplyCache:
    """`address` tells apart servers that give the same name. `identity` is whatever one says of itself."""

    def __init__(self, store: Store, address: str) -> None:
        self._store = store
        self._address = address
        self._unconfirmed: dict[bytes, Any] = {}

    def get(self, identity: object, request: Request) -> Any:
        return self._store.get(self._key(identity, request))

    def put(self, identity: object, request: Request, entry: Any) -> None:
        """It is kept only once `confirming` has shown that the server still has that identity."""
        self._unconfirmed[self._key(identity, request)] = entry

    @contextmanager
    def confirming(self) -> Iterator[None]:
        """Keeps the replies so far, unless the block raises."""
        entries, self._unconfirmed = self._unconfirmed, {}
        yield
        self._store.put(entries)

    def _key(self, identity: object, request: Request) -> bytes:
        return digest(["reply", self._address, identity, request])
