"""Provokes vLLM into cutting a canvas at the end of a step's token budget, which it does with a 200."""

from itertools import cycle, islice
from statistics import fmean
from uuid import uuid4

from gateway.core.model_info import ModelInfo
from gateway.core.reads import Canvas, Read, Reading, Tokens
from gateway.engines.base import Call, Engine

_CANDIDATES = 16


async def last_token_counts(engine: Engine, model: ModelInfo, words: Tokens) -> bool:
    """A step that is narrower than one canvas cuts every read alike, so a crowd would show nothing."""
    assert model.canvas is not None
    read = _read(model, words, model.canvas.width)
    assert read.canvas is not None
    *start, last = read.canvas.tokens
    other = next(word for word in words if word != last)
    changed = read._replace(canvas=read.canvas._replace(tokens=(*start, other)))
    # One at a time, so that the same input gives exactly the same scores.
    (before,), (after,) = [await engine.run([one], Call(session="doctor")) for one in (read, changed)]
    return _gap(before, after) > 0


async def gaps_in_a_crowd(engine: Engine, model: ModelInfo, words: Tokens, copies: int = 64) -> list[float]:
    """For each copy of a read in a crowd, how far its worst row is from the read alone, in mean logprob.

    64 copies of a canvas of 32 overrun vLLM's smallest default budget on a GPU, which is 2,048 tokens.
    """
    rules = model.canvas
    assert rules is not None
    # A budget that is a multiple of the width cuts only narrower canvases.
    narrower = rules.width - 1 if rules.width_step and rules.width > 2 else rules.width
    gaps: list[float] = []
    # The extra is odd, because a prompt that ends just as a step does would leave the crowd behind.
    for width, extra in ((rules.width, 1), (narrower, rules.width // 2 | 1)):
        read = _read(model, words, width)
        # Reads that start as they arrive take turns at prompt and canvas, and never fill a step. These
        # queue behind a long prompt, and start together. A new salt keeps that prompt out of the cache.
        length = min(copies * width + extra, model.context_limit - width)
        leader = read._replace(prompt=(tuple(islice(cycle(words), length)),))
        call = Call(salt=uuid4().hex, session="doctor")
        (alone,) = await engine.run([read], call)
        _, *crowd = await engine.run([leader, *[read] * copies], call)
        gaps += [_gap(alone, reading) for reading in crowd]
    return gaps


def _read(model: ModelInfo, words: Tokens, width: int) -> Read:
    tokens = list(islice(cycle(words), width))
    if model.canvas and model.canvas.mask is not None:
        tokens[0] = tokens[-1] = model.canvas.mask
    # Wherever the cut is, it spoils the last row.
    canvas = Canvas(tuple(tokens), tuple(sorted({0, width - 1})))
    # So short that every sequence's prompt fits in one step.
    prompt = (model.chat_template.head[:1], words[:1])
    return Read(prompt, tuple(dict.fromkeys(words))[:_CANDIDATES], canvas)


def _gap(one: Reading, other: Reading) -> float:
    return max(
        fmean(abs(score - second.scores[token]) for token, score in first.scores.items())
        for first, second in zip(one.rows, other.rows, strict=True)
    )
