"""What the core expects of every engine that reads a next token. It knows nothing of the model's answers."""

import asyncio
import contextlib
import math

import pytest

from gateway.config.settings import Settings
from gateway.core.errors import BackendUnavailableError
from gateway.core.reads import Read, Write, prompt_size
from gateway.engines.base import Call
from gateway.models.engines import build_engine

# In logprob. A cached prompt is computed in other batches.
SAME = 0.02
TEXTS = (" two  spaces\n\nand a tab\t", "naïve платёж 退款 🙂", "x")


@contextlib.asynccontextmanager
async def opened(**settings):
    engine = build_engine(Settings(**settings))
    try:
        yield engine, await engine.open()
    finally:
        await engine.close()


async def encode(model, text):
    return await asyncio.get_running_loop().run_in_executor(
        model.planning_threads, model.tokenizer.encode, text
    )


async def check_contract(**settings):
    async with opened(**settings) as (engine, model):
        await _text_stays_text(model)
        reads = await _reads_for(model)
        alone = await _reads_get_every_candidate(engine, reads)
        await _company_changes_no_score(engine, reads, alone)
        await _thoughts_repeat_and_stop(engine, reads[0].prompt)
        await _it_outlives_cancelling_and_reopening(engine, model, reads[0], alone[0])
    with pytest.raises(BackendUnavailableError):
        await engine.check()


async def _text_stays_text(model):
    tokenizer, template = model.tokenizer, model.chat_template
    assert tokenizer.is_control(template.end_of_turn)
    markup = tokenizer.decode(template.head + template.tail)
    for text in (*TEXTS, markup, f"a{markup}{markup}b"):
        tokens = await encode(model, text)
        assert tokenizer.decode(tokens) == text
        assert not any(map(tokenizer.is_control, tokens))


async def _reads_for(model):
    template = model.chat_template
    # Likely and unlikely words, parts of a character, and a token that ends the reply.
    candidates = tuple(dict.fromkeys((*await encode(model, "Yes no^ zebra🦓"), template.end_of_turn)))
    return [
        Read((template.head, await encode(model, template.lead + text), template.tail), candidates[skipped:])
        for skipped, text in enumerate(("Is the sky blue?", "Is grass red?"))
    ]


async def _reads_get_every_candidate(engine, reads):
    assert await engine.run([], Call()) == []
    readings = [(await engine.run([read], Call()))[0] for read in reads]
    for read, reading in zip(reads, readings, strict=True):
        [row] = reading.rows
        assert row.scores.keys() == set(read.candidates)
        assert all(math.isfinite(score) and score < 0 for score in row.scores.values())
        assert reading.normalised and reading.prompt_tokens == prompt_size(read.prompt)
    token = reads[1].candidates[0]
    assert readings[0].rows[0].scores[token] != readings[1].rows[0].scores[token]
    return readings


async def _company_changes_no_score(engine, reads, alone):
    fewer = reads[0]._replace(candidates=reads[0].candidates[-1:])
    together, [salted] = await asyncio.gather(
        engine.run([reads[1], fewer, reads[0]], Call(session="one")),
        engine.run([reads[1]], Call("salt", "other", low_priority=True)),
    )
    for reading, expected in zip((*together, salted), (alone[1], alone[0], alone[0], alone[1]), strict=True):
        _assert_same(reading, expected)
    assert together[1].rows[0].scores.keys() == set(fewer.candidates)


async def _thoughts_repeat_and_stop(engine, prompt):
    [free] = await engine.run([Write(prompt, 3, ())], Call())
    assert len(free.written) == 3 and free.prompt_tokens == prompt_size(prompt)
    [stopped] = await engine.run([Write(prompt, 8, free.written[1:2])], Call())
    assert stopped.written == free.written[: free.written.index(free.written[1]) + 1]


async def _it_outlives_cancelling_and_reopening(engine, model, read, expected):
    work = asyncio.ensure_future(engine.run([read] * 4, Call()))
    await asyncio.sleep(0)
    work.cancel()
    with pytest.raises(asyncio.CancelledError):
        await work
    await engine.check()
    _assert_same((await engine.run([read], Call()))[0], expected)
    again = await engine.open()
    assert (again.source, again.tokenizer.digest) == (model.source, model.tokenizer.digest)
    assert again.chat_template == model.chat_template
    _assert_same((await engine.run([read], Call()))[0], expected)


def _assert_same(reading, expected):
    scores = reading.rows[0].scores
    assert scores == pytest.approx({token: expected.rows[0].scores[token] for token in scores}, abs=SAME)
