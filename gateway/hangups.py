"""SIGHUP asks a server to reload, and would kill one that has no handler for it yet."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Windows has none.
HANGUP = [signal.SIGHUP] if hasattr(signal, "SIGHUP") else []


def hold_hangups(held: bool) -> None:
    """In this thread, and in the threads and processes that it starts. One that is held arrives afterwards."""
    if HANGUP:
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, HANGUP)


@contextmanager
def hangups_held() -> Iterator[None]:
    hold_hangups(True)
    try:
        yield
    finally:
        if HANGUP and signal.getsignal(HANGUP[0]) is signal.SIG_DFL and HANGUP[0] in signal.sigpending():
            # The server never started, and its reason must not be lost.
            signal.sigwait(HANGUP)
        hold_hangups(False)
