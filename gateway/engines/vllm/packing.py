"""Packs a round's reads into as few calls as the server allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from gateway.core.reads import Canvas, Chat, Read, Tokens, TokenSegments, flatten

MOST_PROMPTS = 1024
# A few megabytes of JSON, so that neither side's event loop is held up by one body.
_MOST_TOKENS = 400_000
# Looking further back for room would make packing quadratic.
_LOOK_BACK = 8
# Below this, an extra round trip costs more than computing a prefix again.
_LEAST_WARM_TOKENS = 128


@dataclass(slots=True)
class Job:
    """A read, and what has come back for it so far."""

    read: Read
    size: int
    # One for each row.
    scores: list[dict[int, float]]
    tops: list[int]


@dataclass(slots=True)
class PackedCall:
    """One call. Its prompts share a canvas and a list of candidates."""

    jobs: list[Job]
    # What each job wants of `candidates`.
    wanted: list[Tokens]
    candidates: set[int]
    tokens: int

    def prompts(self) -> int:
        return len(self.jobs)

    def split(self, most_prompts: int) -> list["PackedCall"]:
        parts = [slice(start, start + most_prompts) for start in range(0, len(self.jobs), most_prompts)]
        return [
            PackedCall(
                self.jobs[part], self.wanted[part], self.candidates, sum(job.size for job in self.jobs[part])
            )
            for part in parts
        ]


def pack(
    wants: Sequence[tuple[Job, Tokens]], cap: int | None, most_prompts: int, *, constrained: bool = False
) -> list[PackedCall]:
    batches: list[PackedCall] = []
    groups: dict[tuple[Canvas | None, Tokens], list[PackedCall]] = {}
    for job, candidates in wants:
        for part in (
            (candidates,) if cap is None or len(candidates) <= cap else _split(candidates, cap, constrained)
        ):
            # A constrained read's numbers depend on the whole list, so it takes in no other candidates.
            group = groups.setdefault((job.read.canvas, part if constrained else ()), [])
            chat = isinstance(job.read.prompt, Chat)
            for batch in () if chat else group[-_LOOK_BACK:]:
                if (
                    len(batch.jobs) < most_prompts
                    and batch.tokens + job.size <= _MOST_TOKENS
                    and _has_room(batch.candidates, part, cap)
                ):
                    batch.jobs.append(job)
                    batch.wanted.append(part)
                    batch.candidates.update(part)
                    batch.tokens += job.size
                    break
            else:
                batches.append(PackedCall([job], [part], set(part), job.size))
                if not chat:
                    group.append(batches[-1])
    return batches


def _has_room(candidates: set[int], more: Tokens, cap: int | None) -> bool:
    return cap is None or len(candidates) + len(more) <= cap or len(candidates.union(more)) <= cap


def _split(candidates: Tokens, cap: int, anchored: bool) -> Iterator[Tokens]:
    """Parts that are each normalised by themselves share an anchor, by which they are lined up again."""
    anchor = candidates[:1] if anchored and cap > 1 else ()
    step = cap - len(anchor)
    for start in range(len(anchor), len(candidates), step):
        yield anchor + candidates[start : start + step]


def shared_prefixes(jobs: Sequence[Job], block: int) -> Iterator[tuple[Tokens, Job]]:
    """Each prefix that is worth computing ahead, with one of the jobs that start with it."""
    least = max(block, _LEAST_WARM_TOKENS)
    groups: dict[Tokens, list[tuple[TokenSegments, Job]]] = {}
    for job in jobs:
        segments = job.read.prompt
        if not isinstance(segments, Chat) and job.size > least:
            groups.setdefault(tuple(islice(chain.from_iterable(segments), least)), []).append((segments, job))
    for group in groups.values():
        if len(group) > 1:
            first, job = group[0]
            shared = flatten(first)
            for segments, _ in group[1:]:
                tokens = flatten(segments)
                if tokens[: len(shared)] != shared:
                    pairs = enumerate(zip(shared, tokens, strict=False))
                    del shared[next((at for at, (ours, theirs) in pairs if ours != theirs), len(tokens)) :]
            # Only whole blocks are cached, and the token after them is the one that gets scored.
            yield tuple(flatten(first)[: len(shared) // block * block + 1]), job
