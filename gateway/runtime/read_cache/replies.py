"""Whole replies of a remote server, whose reads can't be seen from here."""

from collections.abc import Iterable, Mapping
from typing import Any

from gateway.runtime.read_cache.store import Store, digest

Request = Mapping[str, Any]


class ReplyCache:
    """`address` tells apart servers that give the same name. `identity` is whatever one says of itself."""

    def __init__(self, store: Store, address: str) -> None:
        self._store = store
        self._address = address

    def get(self, identity: object, request: Request) -> Any:
        return self._store.get(self._key(identity, request))

    def put(self, identity: object, request: Request, entry: Any) -> None:
        self._store.put({self._key(identity, request): entry})

    def forget(self, identity: object, requests: Iterable[Request]) -> None:
        self._store.delete([self._key(identity, request) for request in requests])

    def _key(self, identity: object, request: Request) -> bytes:
        return digest(["reply", self._address, identity, request])
