"""Which servers have been probed. Behind a router there are several, and they need not look alike."""

from collections.abc import Hashable

from gateway.core.errors import BackendUnavailableError

_MOST = 256


class ReplicaFingerprints:
    """A mark is anything that tells servers apart: a fingerprint, a model card, a start time."""

    def __init__(self) -> None:
        self._known: set[Hashable] = set()
        self._unknown: set[Hashable] = set()
        self._traits: Hashable = None
        # The session that last met an unknown replica. Probes sent with it are routed to the same replica.
        self.session = ""

    def require(self, mark: Hashable, session: str = "") -> None:
        if mark in self._known:
            return
        if len(self._unknown) < _MOST:
            self._unknown.add(mark)
        self.session = session or self.session
        raise BackendUnavailableError("The backend has changed, and will be probed again.")

    def admit(self, marks: set[Hashable], traits: Hashable) -> None:
        """While probing keeps finding the same traits, marks add up, so each replica is new only once."""
        if traits == self._traits and len(self._known) < _MOST:
            self._known |= marks | self._unknown
        else:
            self._known = set(marks)
        self._unknown = set()
        self._traits = traits
