"""Whose work comes next. The oldest request's does, so that under overload some finish in time."""

from collections.abc import Sequence

from gateway.engines.embedded.jobs import Job

# A job may pass one that is this many times its size. Jobs of like size keep their order.
_PASSING_RATIO = 2


def admit(waiting: Sequence[Job], room: int) -> list[Job]:
    """Oldest first: that one whatever its size, so that none starves, and others that fit in `room` tokens."""
    jobs = sorted([job for job in waiting if not job.call.low_priority] or waiting, key=lambda job: job.due)
    if suspect := next((job for job in jobs if job.suspect), None):
        return [suspect]
    admitted, left = {jobs[0]}, room
    # The short ones first, or a queue of long ones would leave them no room.
    for job in dict.fromkeys([*passing(jobs), *jobs[1:]]):
        need = job.longest * job.parallel_writes(room)
        if need <= left:
            admitted.add(job)
            left -= need
    return [job for job in jobs if job in admitted]


def passing(oldest_first: Sequence[Job]) -> list[Job]:
    """The jobs that may have up to half of the model's time before their turn, shortest first."""
    longest = oldest_first[0].size / _PASSING_RATIO
    return sorted((job for job in oldest_first[1:] if job.size <= longest), key=lambda job: job.size)
