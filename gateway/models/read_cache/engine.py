"""An engine that remembers reads on disk, so that a second run or a fit costs no inference."""

import asyncio
import hashlib
import secrets
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from gateway.config.settings import Settings
from gateway.core.compiler import Compiler
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Chat, Read, Reading, Row, Step, flatten
from gateway.engines.base import Call, Engine
from gateway.models.driver import read_canary
from gateway.models.identity import scores_identity
from gateway.models.read_cache.spot_checks import DRIFT
from gateway.models.read_cache.store import Store, digest

# In logprob, as DRIFT is for half precision.
_DRIFT_IN_FLOAT32 = 0.01


@dataclass
class Tally:
    hits: int = 0


_tally: ContextVar[Tally] = ContextVar("tally")


@contextmanager
def tallied() -> Iterator[Tally]:
    """Counts the hits of whatever runs inside, so that its time isn't mistaken for the model's."""
    token = _tally.set(tally := Tally())
    try:
        yield tally
    finally:
        _tally.reset(token)


def count_hits(count: int) -> None:
    _tally.get(Tally()).hits += count


class CachedEngine:
    def __init__(self, engine: Engine, store: Store, settings: Settings) -> None:
        self._engine = engine
        self._store = store
        self._settings = settings
        self._space = b""

    async def open(self) -> ModelInfo:
        model = await self._engine.open()
        # The oldest prompt, so that the canary can be compared with that of any earlier run.
        async with asyncio.timeout(self._settings.timeout):
            _, canary, reading = await read_canary(self._engine, Compiler(model, 1))
        self._space = self._space_for(model, canary, reading)
        self._save([canary], [reading])
        return model

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        found = [self._load(step) for step in steps]
        missing = [step for step, reading in zip(steps, found, strict=True) if reading is None]
        # A server remembers reusable reads too, so a hit on one flatters no timing.
        count_hits(
            sum(
                reading is not None and not (isinstance(step, Read) and step.reusable)
                for step, reading in zip(steps, found, strict=True)
            )
        )
        space = self._space
        readings = await self._engine.run(missing, call) if missing else []
        if readings and space == self._space:
            self._save(missing, readings)
        fresh = iter(readings)
        return [reading or next(fresh) for reading in found]

    async def check(self) -> None:
        await self._engine.check()

    async def close(self) -> None:
        await self._engine.close()

    def _space_for(self, model: ModelInfo, canary: Step, reading: Reading) -> bytes:
        """Names don't show new weights or a quantization, so the canary's scores must agree as well."""
        key = digest(scores_identity(model, self._settings))
        prompt = digest([_prompt_digest(canary), canary[1:3]]).hex()
        scores = [score for _, score in sorted(reading.rows[0].scores.items())]
        drift = _DRIFT_IN_FLOAT32 if model.dtype == "float32" else DRIFT

        known = self._store.get(key) or {}
        alike = (
            space
            for space, canaries in known.items()
            if all(abs(a - b) <= drift for a, b in zip(canaries.get(prompt, scores), scores, strict=True))
        )
        space = next(alike, secrets.token_hex(16))
        known.setdefault(space, {}).setdefault(prompt, scores)
        self._store.put({key: known})
        return bytes.fromhex(space)

    def _keys(self, step: Step) -> tuple[bytes, bytes]:
        """For any candidates, and for exactly this step."""
        stem = [self._space.hex(), _prompt_digest(step)]
        if isinstance(step, Read):
            return digest([*stem, "read", step.canvas]), digest([*stem, "read", step.canvas, step.candidates])
        return (digest([*stem, "write", step.budget, step.stop]),) * 2

    def _load(self, step: Step) -> Reading | None:
        candidates = step.candidates if isinstance(step, Read) else ()
        for key in self._keys(step):
            if (entry := self._store.get(key)) and all(
                str(token) in scores for scores in entry["scores"] for token in candidates
            ):
                rows = tuple(
                    Row({token: scores[str(token)] for token in candidates}, top)
                    for scores, top in zip(entry["scores"], entry["tops"], strict=True)
                )
                return Reading(entry["tokens"], rows, entry["normalised"], tuple(entry["written"]))
        return None

    def _save(self, steps: Sequence[Step], readings: Sequence[Reading]) -> None:
        entries: dict[bytes, Any] = {}
        for step, reading in zip(steps, readings, strict=True):
            shared, exact = self._keys(step)
            # Only a logprob over the whole vocabulary is the same whatever else was asked for.
            key = shared if reading.normalised else exact
            scores = [{str(token): score for token, score in row.scores.items()} for row in reading.rows]
            if earlier := entries.get(key) or self._store.get(key):
                scores = [new | old for new, old in zip(scores, earlier["scores"], strict=True)]
            entries[key] = {
                "tokens": reading.prompt_tokens,
                "scores": scores,
                "tops": [row.top for row in reading.rows],
                "normalised": reading.normalised,
                "written": reading.written,
            }
        self._store.put(entries)


def _prompt_digest(step: Step) -> str:
    if isinstance(step.prompt, Chat):
        return digest(step.prompt if step.prompt.prefill else step.prompt[:2]).hex()
    return hashlib.sha256(array("I", flatten(step.prompt)).tobytes()).hexdigest()
