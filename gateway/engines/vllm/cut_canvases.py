"""Proves that a canvas is read whole. vLLM cuts one at the end of a step's token budget, and answers 200."""

from collections.abc import Mapping
from itertools import cycle, islice
from statistics import fmean
from uuid import uuid4

from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Canvas, Read, Reading, Tokens
from gateway.engines.base import Call, Engine
from gateway.engines.vllm.reader import VllmReader

_CANDIDATES = 16
_WORDS = "Anna ordered a red bicycle, and it came with a broken wheel."
WHOLE_CANVASES = (
    "vLLM cuts a canvas that doesn't fit in what is left of a step. Restart it with --max-num-batched-tokens "
    "of at least --max-num-seqs times its canvas_length. If it takes images, or has a "
    "--long-prefill-token-threshold, set that between canvas_length and the budget over --max-num-seqs. "
    "For example: --max-num-seqs 8 --max-num-batched-tokens 16384 --long-prefill-token-threshold 2048."
)


async def require_whole_seed(reader: VllmReader, model: ModelInfo, call: Call) -> None:
    """The first row must depend on the last token. It doesn't where the seed is only echoed, or always cut."""
    if (rules := model.canvas) is None or rules.width < 2:
        return
    words = model.tokenizer.encode(_WORDS)
    read = _read(
        model, words, min(rules.width, model.context_limit // 2) if rules.width_step else rules.width
    )
    assert read.canvas is not None
    *start, last = read.canvas.tokens
    other = next(word for word in words if word not in (last, words[0]))

    async def first_row(one: Read) -> Mapping[int, float]:
        # One at a time, so that the same input gives exactly the same scores.
        return (await reader.run([one], call))[0].rows[0].scores

    before = await first_row(read)
    if before != await first_row(read._replace(canvas=read.canvas._replace(tokens=(*start, other)))):
        return
    # With vLLM's dummy weights, which people load to try a deployment, nothing has any effect.
    if before != await first_row(read._replace(prompt=(model.chat_template.head[:1], (other,)))):
        raise ConfigurationError(
            "A canvas's last token has no effect on the backend's scores for its first, so they would mean nothing. "
            f"Either this vLLM doesn't read seeded canvases, or it cuts them all. {WHOLE_CANVASES}"
        )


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
