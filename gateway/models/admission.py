"""Bounds on the work that has been accepted. Past them a request is refused at once."""

from types import TracebackType

from gateway.config.settings import Settings
from gateway.core.errors import OverloadedError
from gateway.engines.base import Call
from gateway.models.backlog import Backlog, Ticket
from gateway.models.priority_limiter import PriorityLimiter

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

    def is_below(self, share: float) -> bool:
        return self.used < self._capacity * share

    def give_back(self, amount: int) -> None:
        self.used -= amount

    def holding(self, amount: int, share: float = 1.0) -> "_Holding":
        """Takes the amount for the length of a `with` block."""
        return _Holding(self, amount, share)


class _Holding:
    """A class, since a generator costs each request several times as much."""

    __slots__ = ("_amount", "_quota", "_share")

    def __init__(self, quota: Quota, amount: int, share: float) -> None:
        self._quota = quota
        self._amount = amount
        self._share = share

    def __enter__(self) -> None:
        self._quota.take(self._amount, self._share)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._quota.give_back(self._amount)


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
        self.backlog = Backlog()
        # Each of a batch's states may be in time while the batch as a whole is not.
        self._batches = Backlog()

    def request(self, low_priority: bool) -> _Holding:
        """One request's place, whatever answers it."""
        return self.requests.holding(1, share_for(0, low_priority))

    def in_time(self, characters: int, call: Call) -> Ticket:
        """Around work at the backend. Raises OverloadedError as soon as the deadline is out of reach."""
        return Ticket(self.backlog, max(1, characters), call.deadline, call.low_priority)

    def batch_in_time(self, characters: int, deadline: float, low_priority: bool) -> Ticket:
        """The same, around all of a batch."""
        return Ticket(self._batches, max(1, characters), deadline, low_priority, is_batch=True)

    def has_spare_room(self, low_priority: bool) -> bool:
        """Whether a batch may put one more state to work beside its first."""
        share = _LOW_PRIORITY_SHARE if low_priority else _LARGE_SHARE
        return self.requests.is_below(share) and self.reads.is_below(share)
