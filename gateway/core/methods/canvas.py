"""Reads labels from the slots of a seeded canvas. A slot holds the mask token, or noise."""

import hashlib
import random
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from gateway.core.compiler import CompiledPrompt, Compiler, prompt_weight
from gateway.core.decision import Estimate, PromptContext, Question, Sampling, Task, Thought
from gateway.core.flow import Flow
from gateway.core.labels import LETTERS, Labels
from gateway.core.model_info import ModelInfo
from gateway.core.prompt_builder import PromptBuilder
from gateway.core.reads import Canvas, Chat, Read, Reading, Tokens, TokenSegments
from gateway.core.scoring import entropy, mean_distribution, mean_mass, score_labels


class _CompiledCanvas(NamedTuple):
    """What a canvas read needs that no state changes."""

    compiled: CompiledPrompt
    labels: Sequence[Labels]
    canvas: Canvas
    candidates: Tokens


def read_canvas(
    builder: PromptBuilder, sampling: Sampling, prompt_context: PromptContext, tasks: Sequence[Task]
) -> Flow[list[Estimate]]:
    model = builder.model
    compiled, labels, canvas, candidates = _compiled_canvas(
        builder.compiler, prompt_context, tasks, sampling.steps
    )
    prompt, thought = yield from builder.prompt(prompt_context, compiled, room=len(canvas.tokens))

    def reads(draws: range) -> list[Read]:
        return [
            Read(prompt, candidates, _fill(canvas, model, prompt, sampling.seed, draw), prompt_context.blank)
            for draw in draws
        ]

    def score(batch: Sequence[Read], readings: Sequence[Reading]) -> list[list[Estimate]]:
        return [
            [score_labels(read, reading, own.tokens, row) for row, own in enumerate(labels)]
            for read, reading in zip(batch, readings, strict=True)
        ]

    threshold = sampling.entropy_threshold
    batch = reads(range(sampling.count if threshold is None else 1))
    draws = score(batch, (yield batch))
    unsure = threshold is not None and any(entropy(slot.probabilities) > threshold for slot in draws[0])
    if unsure and sampling.count > 1:
        batch = reads(range(1, sampling.count))
        draws += score(batch, (yield batch))
    return [_average(slot, thought) for slot in zip(*draws, strict=True)]


def _average(draws: Sequence[Estimate], thought: Thought | None) -> Estimate:
    each = tuple([draw.probabilities for draw in draws])
    if len(draws) == 1:
        return draws[0]._replace(draws=each, thought=thought)
    return draws[0]._replace(
        probabilities=mean_distribution(each), label_mass=mean_mass(draws), draws=each, thought=thought
    )


def line_rows(compiler: Compiler, question: Question, number: int) -> int | None:
    """The rows of a question's answer line with its ending, or None if it can't share a canvas."""
    if len(question.options) > LETTERS:
        return None
    labels = compiler.line_labels(question, number, False)
    return None if labels is None else len(labels.stem) + 1 + len(compiler.phrase("\n"))


def spare_rows(model: ModelInfo, on_chat_route: bool) -> int:
    """The rows that answer lines may take."""
    rules = model.canvas
    assert rules is not None
    return rules.width - (len(rules.chat_prefix) if on_chat_route else 0) - rules.least_padding


def _compiled_canvas(
    compiler: Compiler, prompt_context: PromptContext, tasks: Sequence[Task], steps: int
) -> _CompiledCanvas:
    asked = tuple([(task.question, task.scoring) for task in tasks])
    on_chat_route = bool(prompt_context.media)

    def make() -> tuple[_CompiledCanvas, int]:
        compiled, labels = _compile(compiler, prompt_context, tasks)
        canvas = _lay_out(compiler, labels, on_chat_route, steps)
        candidates = tuple(dict.fromkeys(token for own in labels for token in own.candidates))
        questions = [
            *prompt_context.listed_before,
            *(task.question for task in tasks),
            *prompt_context.listed_after,
        ]
        weight = prompt_weight(compiled, questions, len(canvas.tokens) + len(candidates))
        return _CompiledCanvas(compiled, labels, canvas, candidates), weight

    key = ("sheet", asked, prompt_context.listed_before, prompt_context.listed_after, on_chat_route, steps)
    return compiler.memo.get(key, make)


def _compile(
    compiler: Compiler, prompt_context: PromptContext, tasks: Sequence[Task]
) -> tuple[CompiledPrompt, list[Labels]]:
    if len(tasks) == 1 and not prompt_context.listed_before and not prompt_context.listed_after:
        question, scoring = tasks[0].question, tasks[0].scoring
        alone = compiler.opening_labels(question, scoring.variants)
        return compiler.by_label(question, scoring.layout, alone), [alone]
    questions = (
        *prompt_context.listed_before,
        *(task.question for task in tasks),
        *prompt_context.listed_after,
    )
    lines = []
    for number, question in enumerate(questions, 1):
        line = compiler.line_labels(question, number, tasks[0].scoring.variants)
        assert line is not None
        lines.append(line)
    compiled = compiler.jointly(tuple(zip(questions, (line.texts for line in lines), strict=True)))
    return compiled, lines[len(prompt_context.listed_before) :][: len(tasks)]


def _lay_out(compiler: Compiler, labels: Sequence[Labels], on_chat_route: bool, steps: int) -> Canvas:
    rules = compiler.model.canvas
    assert rules is not None
    tokens = list(rules.chat_prefix if on_chat_route else ())
    slots: list[int] = []
    for line in labels:
        if slots:
            tokens += compiler.phrase("\n")
        tokens += line.stem
        slots.append(len(tokens))
        tokens.append(rules.pad if rules.mask is None else rules.mask)
    tokens.append(compiler.chat_template.end_of_turn)
    width = rules.width_for(len(tokens))
    assert len(tokens) <= width
    return Canvas((*tokens, *[rules.pad] * (width - len(tokens))), tuple(slots), steps)


def _fill(canvas: Canvas, model: ModelInfo, prompt: TokenSegments | Chat, seed: int, draw: int) -> Canvas:
    """Noise follows from the prompt, so other questions and other requests can't change it."""
    if model.canvas is None or model.canvas.mask is not None:
        return canvas
    digest = hashlib.sha256(f"{seed} {draw} ".encode())
    if isinstance(prompt, Chat):
        digest.update(prompt.text.encode())
    else:
        for piece in prompt:
            digest.update(array("I", piece))
    noise = random.Random(digest.digest())
    tokens = list(canvas.tokens)
    for slot in canvas.slots:
        tokens[slot] = _ordinary_token(noise, model)
    filled: Tokens = tuple(tokens)
    return canvas._replace(tokens=filled)


def _ordinary_token(noise: random.Random, model: ModelInfo) -> int:
    while model.tokenizer.is_control(token := int(noise.random() * model.tokenizer.size)):
        pass
    return token
