"""Keeps callers with different salts out of each other's cached prompts. llama-server knows no salts."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.engines.base import Call
from gateway.engines.llamacpp.replies import Body


class Salts:
    """With one salt, the server uses all its slots and caches. With several, one slot is emptied between them."""

    def __init__(self, several: bool, has_rivals: bool) -> None:
        """`has_rivals` if other processes use the server too, so that it is never known what a slot holds."""
        self.several = several
        self._has_rivals = has_rivals
        self._first: str | None = None
        # Whose prompt that slot is known to hold.
        self._in_slot: str | None = None
        self._chats_begun = self._chats_at_work = 0

    def note(self, call: Call) -> None:
        # The gateway's own probes are on nobody's behalf.
        if call != Call():
            self._first = call.salt if self._first is None else self._first
            self.several |= call.salt != self._first

    @contextmanager
    def reading(self, call: Call) -> Iterator[Body]:
        """Gives a read's fields. They never ask for the cache, so that the server's --no-cache-prompt holds."""
        if not self.several:
            yield {}
            return
        held, self._in_slot = self._in_slot, None
        undisturbed = None if self._chats_at_work else self._chats_begun
        yield {"id_slot": 0} if held == call.salt else {"id_slot": 0, "cache_prompt": False}
        if undisturbed == self._chats_begun and not self._has_rivals:
            self._in_slot = call.salt

    @contextmanager
    def chatting(self, call: Call) -> Iterator[Body]:
        """Gives a chat's fields, and lasts until it has a slot, which may be any."""
        self.note(call)
        self._in_slot = None
        self._chats_begun += 1
        self._chats_at_work += 1
        try:
            # A chat's reply counts its cached tokens, which would give another's prompt away token by token.
            yield {"cache_prompt": False} if self.several else {}
        finally:
            self._chats_at_work -= 1
