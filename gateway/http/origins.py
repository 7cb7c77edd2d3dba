"""Keeps other machines and web pages away from a gateway that has no key.

Any page that its user visits can post to loopback. A page can also point its own domain at loopback (DNS
rebinding), and then read the replies. The first shows in `Origin`, and the second in `Host`.
"""

import socket
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from gateway.config.settings import Settings
from gateway.core.errors import HttpError

# Nobody can register a domain under these.
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa", ".svc")


class OriginCheck:
    def __init__(self, settings: Settings) -> None:
        self._allowed = settings.allowed_hosts
        self._own_names = {settings.host.lower(), socket.gethostname().lower()}
        self._is_open = settings.no_auth
        self._origins = settings.cors_origins
        self._is_own = lru_cache(maxsize=64)(self._is_own_host)

    def require_own(self, headers: Mapping[bytes, bytes], address: str) -> None:
        """`address` is the one that the request came to."""
        # `serve` would not have started, but an app may be run by any server.
        if not self._is_open and _is_beyond_loopback(address):
            raise _refusal(
                "This gateway is open to other machines, and has no key. Set API_KEY, or no_auth=True."
            )
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._is_own(host):
            raise _refusal(
                "This gateway has no key, so it answers only to its own host names. "
                "Add the name in the Host header to --allowed-hosts, or set API_KEY."
            )
        # A proxy may rewrite Host, and the browser's own word then settles it.
        if b"origin" not in headers or headers.get(b"sec-fetch-site") == b"same-origin":
            return
        origin = headers[b"origin"].decode("latin-1").lower()
        place = origin.partition("://")[2]
        is_listed = origin in self._origins or "*" in self._origins or _name_of(place) in self._allowed
        if place != host and not is_listed:
            raise _refusal(
                "This gateway has no key, so it answers only its own web pages. "
                "Add the page's origin to --cors-origins, or set API_KEY."
            )

    def _is_own_host(self, host: str) -> bool:
        if (name := _name_of(host)) is None:
            return False
        # A name with no dot is a container's or a neighbour's.
        if "." not in name or name in self._own_names or name.endswith(_PRIVATE_DOMAINS):
            return True
        try:
            ip_address(name)
        except ValueError:
            return any(fnmatchcase(name, pattern) for pattern in self._allowed)
        return True


@lru_cache(maxsize=64)
def _is_beyond_loopback(address: str) -> bool:
    # Otherwise it is a Unix socket, or a test's client.
    with suppress(ValueError):
        return not ip_address(address.removeprefix("::ffff:")).is_loopback
    return False


def _name_of(host: str) -> str | None:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return None


def _refusal(message: str) -> HttpError:
    return HttpError(403, "permission_error", message)
