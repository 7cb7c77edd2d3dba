"""Bounds on the work that has been accepted. Past them a request is refused at once."""

from gateway.config.settings import Settings
from gateway.core.errors import OverloadedError
from gateway.runtime.priority_limiter import PriorityLimiter

# Large requests and batch traffic leave this much room, so that they can't lock small live ones out.
_SMALL_READS = 64
_LARGE_SHARE = 0.75
_LOW_PRIORITY_SHARE = 0.5


class Quota:
    def __init__(self, capacity: int, unit: str) -> None:
        self.used = 0
        self._capacity = capacity
        self._unit = unit

    def take(self, amount: int, share: float = 1.0, *, held: int = 0) -> None:
        """`held` is what the taker already has. Whoever is alone always gets in: a retry would not help."""
        if self.used > held and self.used + amount > self._capacity * share:
            raise OverloadedError(
                f"The gateway is overloaded: too many {self._unit} are pending. Try again shortly."
            )
        self.used += amount

    def give_back(self, amount: int) -> None:
        self.used -= amount


def share_for(reads: int, low_priority: bool) -> float:
    if low_priority:
        return _LOW_PRIORITY_SHARE
    return _LARGE_SHARE if reads > _SMALL_READS else 1.0


class Admission:
    """One model's work in progress. It outlives a reload that leaves the limits as they were."""

    def __init__(self, settings: Settings) -> None:
        self.requests = Quota(settings.max_pending_requests, "requests")
        self.reads = Quota(settings.max_pending_reads, "reads")
        self.body_bytes = Quota(settings.max_pending_bytes, "bytes of request bodies")
        self.limiter = PriorityLimiter(settings.max_backend_reads)
