"""How much memory this process can have, on its machine and in its container."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]


class Memory(NamedTuple):
    """In bytes."""

    # What it can take now, without swapping.
    available: int
    # What it could have if all else were closed or swapped out.
    limit: int


def system_memory(
    cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Memory:
    machine = psutil.virtual_memory()
    # It warns where the kernel hides its paging counts, which aren't needed.
    with warnings.catch_warnings(action="ignore"):
        bounds = [
            Memory(machine.available, machine.total + psutil.swap_memory().total),
            *_container_bounds(cgroups, membership),
        ]
    return Memory(*map(min, zip(*bounds, strict=True)))


def _container_bounds(cgroups: Path, membership: Path) -> Iterator[Memory]:
    try:
        groups = [line.split(":", 2) for line in membership.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in groups:
        if not controllers:
            root, names = cgroups, ("memory.max", "memory.current", "")
        elif "memory" in controllers.split(","):
            root, names = cgroups / "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
        else:
            continue
        # Any group above it may set the limit, and a container sees its own group as the root.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if bound := _bound(root / folder, *names):
                yield bound


def _bound(folder: Path, limit_file: str, usage_file: str, prefix: str) -> Memory | None:
    try:
        limit, usage = (int((folder / name).read_text()) for name in (limit_file, usage_file))
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    except (OSError, ValueError):
        # There is no such group, or its limit is "max".
        return None
    # Usage includes cached files, which the kernel gives up when asked.
    cached = sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return Memory(max(0, limit - usage + cached), limit)
