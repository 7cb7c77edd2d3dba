import asyncio
import sqlite3
from dataclasses import replace

import pytest

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.reads import Canvas, Chat, Media, Read, Reading, Row, Write
from gateway.engines.base import Call
from gateway.models.engines import build_engine
from gateway.models.read_cache.engine import CachedEngine, tallied
from gateway.models.read_cache.store import default_folder, digest, open_store
from tests.support.standin import StandIn

READ = Read(((1, 2), (3,)), (7, 8, 9))


class Counting:
    """Scores depend on the weights, and on how many steps have run, so that a hit shows."""

    def __init__(self, model, weights=0.0, normalised=True):
        self.model, self.weights, self.normalised, self.steps = model, weights, normalised, []

    async def open(self):
        return self.model

    async def run(self, steps, call):
        return [self._reading(step) for step in steps]

    def _reading(self, step):
        self.steps.append(step)
        if isinstance(step, Write):
            return Reading(3, written=(5, len(self.steps)), seconds=2.0)
        row = Row({token: -token / 3 - self.weights - len(self.steps) / 1e4 for token in step.candidates}, 7)
        return Reading(3, (row,) * (len(step.canvas.slots) if step.canvas else 1), self.normalised)


@pytest.fixture(scope="module")
def model():
    async def probe(url):
        engine = build_engine(Settings(upstream=url))
        try:
            return await engine.open()
        finally:
            await engine.close()

    with StandIn(mode="ar") as backend:
        return asyncio.run(probe(backend.url))


@pytest.fixture
def through(tmp_path):
    """Runs steps as a new process would. Returns the readings, and the steps that reached the engine."""

    async def run(engine, *steps, **settings):
        with open_store(tmp_path, pytest.fail) as store:
            cached = CachedEngine(engine, store, Settings(**settings))
            await cached.open()
            before = len(engine.steps)
            return await cached.run(steps, Call()), engine.steps[before:]

    return run


async def test_a_second_run_gives_the_same_readings_without_the_engine(through, model):
    steps = [READ, READ._replace(canvas=Canvas((4, 4), (0, 1))), Read(Chat((), "hello"), (7,))]
    first, ran = await through(Counting(model), *steps)
    assert ran == steps
    new = Read(((6,),), (7,))
    second, ran = await through(Counting(model), steps[0], new, *steps[1:])
    assert ran == [new]
    assert [second[0], *second[2:]] == first


async def test_a_cached_thought_claims_no_time(through, model):
    write = Write(READ.prompt, 8, (2,))
    (first,), _ = await through(Counting(model), write)
    assert await through(Counting(model), write) == ([first._replace(seconds=0.0)], [])
    assert (await through(Counting(model), write._replace(budget=9)))[1]


async def test_scores_are_kept_for_each_candidate(through, model):
    (first,), _ = await through(Counting(model), READ)
    await through(Counting(model), READ._replace(candidates=(9, 10)))
    (both,), ran = await through(Counting(model), Read(((1,), (2, 3)), (10, 7)))
    assert not ran
    assert list(both.rows[0].scores) == [10, 7]
    assert both.rows[0].scores[7] == first.rows[0].scores[7]


async def test_scores_that_depend_on_the_candidates_are_never_mixed(through, model):
    await through(Counting(model, normalised=False), READ)
    (again,), ran = await through(Counting(model, normalised=False), READ)
    assert not ran and not again.normalised
    assert (await through(Counting(model, normalised=False), READ._replace(candidates=(7, 8))))[1]


@pytest.mark.parametrize(
    "first, second",
    [
        (READ, READ._replace(prompt=((1, 2, 4),))),
        (READ, READ._replace(candidates=(7, 11))),
        (READ._replace(canvas=Canvas((4, 4), (0,))), READ._replace(canvas=Canvas((4, 5), (0,)))),
        (READ._replace(canvas=Canvas((4, 4), (0,))), READ._replace(canvas=Canvas((4, 4), (1,)))),
        (READ._replace(canvas=Canvas((4, 4), (0,))), READ._replace(canvas=Canvas((4, 4), (0,), 2))),
        (Read(Chat((Media("image", "a"),), "t"), (7,)), Read(Chat((Media("image", "b"),), "t"), (7,))),
    ],
)
async def test_another_step_is_a_miss(through, model, first, second):
    await through(Counting(model), first)
    assert (await through(Counting(model), second))[1] == [second]


@pytest.mark.parametrize(
    "change",
    [{"source": "x"}, {"name": "adapter"}, {"backend": "embedded"}, {"dtype": "f"}, {"adapter": "a"}],
)
async def test_another_model_is_a_miss(through, model, change):
    await through(Counting(model), READ)
    assert (await through(Counting(replace(model, **change)), READ))[1]
    assert (await through(Counting(model), READ, constrained=True))[1]


async def test_other_weights_under_the_same_name_have_their_own_reads(through, model):
    old, _ = await through(Counting(model), READ)
    new, ran = await through(Counting(model, weights=1.0), READ)
    assert ran and new != old
    assert await through(Counting(model, weights=0.05), READ) == (old, [])
    assert await through(Counting(model, weights=1.0), READ) == (new, [])


async def test_a_checkpoint_rewritten_in_its_folder_is_a_miss(through, model, tmp_path):
    (folder := tmp_path / "checkpoint").mkdir()
    local = replace(model, source=str(folder))
    (folder / "model.safetensors").write_text("a")
    await through(Counting(local), READ)
    assert not (await through(Counting(local), READ))[1]
    (folder / "model.safetensors").write_text("ab")
    assert (await through(Counting(local), READ))[1]


async def test_only_hits_that_a_server_would_have_to_compute_are_tallied(model, tmp_path):
    blank = Read(((6,),), (7,), reusable=True)
    with open_store(tmp_path, pytest.fail) as store:
        cached = CachedEngine(Counting(model), store, Settings())
        await cached.open()
        for hits in (0, 1):
            with tallied() as tally:
                await cached.run([READ, blank], Call())
            assert tally.hits == hits


def test_a_full_store_drops_its_oldest_entries(tmp_path):
    with open_store(tmp_path, pytest.fail) as store:
        store.put({digest(number): "x" * 1000 for number in range(400)})
    with open_store(tmp_path, pytest.fail, max_bytes=200_000) as store:
        kept = [number for number in range(400) if store.get(digest(number))]
    assert 50 < len(kept) < 200 and kept == list(range(400 - len(kept), 400))


def test_a_store_that_fails_warns_once_and_the_run_goes_on(tmp_path):
    warnings = []
    with open_store(tmp_path, warnings.append) as store:
        other = sqlite3.connect(tmp_path / "reads-v1.sqlite")
        other.execute("DROP TABLE entries")
        other.close()
        store.put({b"a": 1})
        assert store.get(b"a") is None
    assert len(warnings) == 1


def test_a_damaged_store_names_the_way_out(tmp_path):
    (tmp_path / "reads-v1.sqlite").write_text("not a database, " * 100)
    with pytest.raises(ConfigurationError, match="--no-cache"), open_store(tmp_path, pytest.fail):
        pass


def test_the_store_is_private_and_under_the_xdg_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with open_store(default_folder(), pytest.fail):
        assert (tmp_path / "systemone-gateway/reads-v1.sqlite").stat().st_mode & 0o077 == 0
