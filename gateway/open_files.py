"""The limit on open files. Each caller takes one, and so does each call to a backend."""

import errno
import sys

from gateway.core.errors import OverloadedError

# For a system that states no hard limit. macOS refuses much more.
_WITHOUT_HARD_LIMIT = (1 << 20, 65_536, 10_240)


class OutOfFilesError(OverloadedError):
    def __init__(self) -> None:
        super().__init__("The gateway is overloaded: it is at its limit of open files. Try again shortly.")


def is_out_of_files(error: BaseException | None) -> bool:
    """Of a failure to connect, however the HTTP library has wrapped it."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            return True
        error = error.__cause__
    return False


def raise_open_files_limit() -> None:
    """The usual soft limit of 1,024 is there for programs that use select(), which this one doesn't."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WITHOUT_HARD_LIMIT if hard == resource.RLIM_INFINITY else (hard,):
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
        except (ValueError, OSError):
            continue
        return
