"""The embedded engine's speed against plain transformers, and what lower precision and short memory do on a CPU.

python benchmarks/embedded.py speed [--model NAME]
python benchmarks/embedded.py precision ROWS.jsonl... [--model NAME] [--rows N]
python benchmarks/embedded.py memory ROWS.jsonl... [--model NAME] [--rows N]

Times are CPU time, which a busy machine distorts least. Set OMP_NUM_THREADS=1 on one.
"""

import argparse
import asyncio
import gc
import json
import random
import resource
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import torch
import transformers

from gateway.config.settings import Settings
from gateway.core.decision import NO, YES, Decision, Estimate, Item, Option, Question
from gateway.core.model_info import Tokenizer
from gateway.core.reads import Chat, Read, Reading, Step, flatten
from gateway.engines.base import Call
from gateway.engines.embedded import footprint, selection
from gateway.engines.embedded.engine import EmbeddedEngine
from gateway.engines.embedded.system_memory import Memory
from tests.support.serving import ready_model

TARGET = 3.0
STATE_TOKENS = 200
YES_NO = (Option("yes"), Option("no"))
SENTENCES = (
    "The parcel arrived four days late and the box was crushed.",
    "I was charged twice for the same order.",
    "Your driver was polite and called ahead.",
    "The app logs me out whenever I open my basket.",
    "I have written three times and had no reply.",
    "Please send the replacement to my office instead.",
    "If this is not settled by Friday I will close my account.",
    "The lamp itself works well, but the shade has a crack.",
)


def choice(instructions: str, names: str) -> Question:
    return Question("choice", instructions, tuple(map(Option, names.split(", "))))


def score(instructions: str, levels: str) -> Question:
    return Question("score", instructions, tuple(map(Option, levels.split(", "))))


QUESTIONS = (
    choice("Which team should handle this?", "billing, shipping, technical, sales"),
    choice("What does the customer want most?", "refund, replacement, information, apology"),
    choice("Which language is it written in?", "English, German, Spanish"),
    choice("How should we reply?", "email, phone, chat"),
    score("How urgent is it?", "low, medium, high"),
    score("How does the customer feel?", "angry, annoyed, neutral, pleased"),
    score("How likely are they to leave?", "unlikely, possible, certain"),
    score("How clear is the message?", "confusing, passable, clear"),
    Question("noul", "Was anything damaged?", YES_NO),
    Question("noul", "Is a payment in dispute?", YES_NO),
    Question("noul", "Has the customer written before?", YES_NO),
    Question("noul", "Does it name a deadline?", YES_NO),
)


class RecordingEngine(EmbeddedEngine):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.record: list[tuple[Step, Reading]] = []

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        readings = await super().run(steps, call)
        self.record += zip(steps, readings, strict=True)
        return readings


@contextmanager
def timed(seconds: list[float]) -> Iterator[None]:
    started = time.process_time()
    yield
    seconds.append(time.process_time() - started)


def ticket(seed: int, tokenizer: Tokenizer) -> Decision:
    rng = random.Random(seed)
    # The number comes first, so that no two states share a prefix.
    text = f"{seed} " + " ".join(rng.choices(SENTENCES, k=STATE_TOKENS))
    state = tokenizer.decode(tokenizer.encode(text)[:STATE_TOKENS])
    return Decision(state, tuple(Item(key, question) for key, question in enumerate(QUESTIONS)))


@torch.inference_mode()
def replay(plain: Any, step: Step, reading: Reading) -> float:
    """One plain forward, with the head on the last token only. Returns how far the engine was from it."""
    assert isinstance(step, Read) and not isinstance(step.prompt, Chat)
    logits = plain(torch.tensor([flatten(step.prompt)]), use_cache=False, logits_to_keep=1).logits
    logprobs = logits[0, -1].log_softmax(-1)
    return max(abs(float(logprobs[token]) - value) for token, value in reading.rows[0].scores.items())


async def speed(settings: Settings, states: int) -> bool:
    engine = RecordingEngine(settings)
    plain = transformers.AutoModelForCausalLM.from_pretrained(settings.model, dtype=torch.float32)
    ours: list[float] = []
    theirs: list[float] = []
    errors: list[float] = []
    async with ready_model(settings, engine) as served:
        model = served.supervisor.session.model
        print(f"{model.name}, {torch.get_num_threads()} threads, {dict(model.findings)}")
        # Warms both up, and makes the blank-state reads, which the gateway then remembers.
        await served.answer(ticket(0, model.tokenizer), Call())
        replay(plain, *engine.record[0])
        for seed in range(1, states + 1):
            decision = ticket(seed, model.tokenizer)
            engine.record.clear()
            with timed(ours):
                await served.answer(decision, Call())
            with timed(theirs):
                errors += [replay(plain, *pair) for pair in engine.record]
            print(f"state {seed}: {len(engine.record)} reads, {ours[-1]:.2f} s, plain {theirs[-1]:.2f} s")
    ratio = sum(theirs) / sum(ours)
    print(f"{ratio:.1f} times as fast (target {TARGET:g}); logprobs differ by at most {max(errors):.1e}")
    return ratio >= TARGET


class Int8Linear(torch.nn.Module):
    """Dynamic quantization, with a scale for each output channel and each token."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        assert linear.bias is None
        scales = linear.weight.abs().amax(1).double() / 127
        zeros = torch.zeros(len(scales), dtype=torch.long)
        weight = torch.quantize_per_channel(linear.weight, scales, zeros, 0, torch.qint8)
        self._packed: Any = torch.ops.quantized.linear_prepack(weight, None)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # torch would use one scale for the whole batch, which a single outlier then sets.
        scales = inputs.abs().amax(-1, keepdim=True).clamp(min=1e-8)
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic(inputs / scales, self._packed, True)
        return outputs * scales


@contextmanager
def int8() -> Iterator[None]:
    """The engine has no such setting. This takes the place of its prepacking, and of the check on that."""

    def quantize(module: Any) -> None:
        for parent in module.get_decoder().modules():
            for name, child in parent.named_children():
                if isinstance(child, torch.nn.Linear):
                    setattr(parent, name, Int8Linear(child))

    with (
        patch.object(selection, "prepack", quantize),
        patch.dict(selection._TOLERANCE, {torch.float32: float("inf")}),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def labelled(path: Path, count: int) -> Iterator[tuple[Decision, int]]:
    """Each row is a request with `labels`. Yields each question, and the index of its right option."""
    for row in map(json.loads, islice(path.read_text().splitlines(), count)):
        state = (
            row["state"] if isinstance(row["state"], str) else json.dumps(row["state"], ensure_ascii=False)
        )
        for key, asked in row["questions"].items():
            label, criteria = row["labels"][key], asked.get("criteria")
            options: tuple[Option, ...]
            if asked["type"] == "noul":
                options, right = YES_NO, YES if label else NO
            elif asked["type"] == "score":
                options, right = tuple(map(Option, criteria)), label
            else:
                options, right = (
                    tuple(Option(*pair) for pair in criteria.items()),
                    list(criteria).index(label),
                )
            yield (
                Decision(state, (Item(key, Question(asked["type"], asked["instructions"], options)),)),
                right,
            )


async def answer(settings: Settings, decisions: Sequence[Decision], seconds: list[float]) -> list[Estimate]:
    async with ready_model(settings) as served:
        print(dict(served.supervisor.session.model.findings), file=sys.stderr)
        with timed(seconds):
            outcomes = [await served.answer(decision, Call()) for decision in decisions]
    return [
        estimate for outcome in outcomes for estimate in outcome.answers if isinstance(estimate, Estimate)
    ]


async def precision(model: str, paths: Sequence[Path], count: int, kinds: Sequence[str]) -> None:
    decisions, labels = zip(*(pair for path in paths for pair in labelled(path, count)), strict=True)
    seconds: list[float] = []
    exact: list[Estimate] = []
    for kind in ("float32", *kinds):
        settings = Settings(model=model, device="cpu", dtype=kind.replace("int8", "float32"), timeout=3600)
        with int8() if kind == "int8" else nullcontext():
            estimates = await answer(settings, decisions, seconds)
        gc.collect()
        exact = exact or estimates
        pairs = list(zip(exact, estimates, strict=True))
        moves = [
            max(abs(p - q) for p, q in zip(a.probabilities, b.probabilities, strict=True)) for a, b in pairs
        ]
        right = sum(estimate.best == label for estimate, label in zip(estimates, labels, strict=True))
        print(
            f"{kind}: {seconds[-1]:.1f} s, speed {seconds[0] / seconds[-1]:.2f}; "
            f"{right} of {len(pairs)} right; {sum(a.best != b.best for a, b in pairs)} answers changed; "
            f"probabilities moved by {mean(moves):.3f} on average and {max(moves):.3f} at most",
            flush=True,
        )


async def memory(model: str, paths: Sequence[Path], count: int) -> None:
    """The engine is told how much memory there is, and chooses. The smaller run is first, as a peak only rises."""
    decisions = [decision for path in paths for decision, _ in labelled(path, count)]
    settings = Settings(model=model, device="cpu", timeout=3600)
    seconds: list[float] = []
    probabilities = []
    for name, size in (("short", 0), ("ample", sys.maxsize)):
        engine = EmbeddedEngine(settings)
        with patch.object(footprint, "system_memory", partial(Memory, size, sys.maxsize)):
            async with ready_model(settings, engine) as served:
                print(dict(served.supervisor.session.model.findings), file=sys.stderr)
                fill_cache(engine)
                with timed(seconds):
                    outcomes = [await served.answer(decision, Call()) for decision in decisions]
        probabilities.append([p for outcome in outcomes for p in outcome.answers[0].probabilities])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"{name}: a peak of {peak / 1e9:.2f} GB, {seconds[-1]:.1f} s for {len(decisions)} questions",
            flush=True,
        )
        del engine, served
        gc.collect()
    moved = max(abs(p - q) for p, q in zip(*probabilities, strict=True))
    print(f"{seconds[0] / seconds[1]:.2f} times the time; probabilities differ by at most {moved:.1e}")


@torch.inference_mode()
def fill_cache(engine: Any) -> None:
    """Takes the memory that a long run would, without the run."""
    runner = engine._worker.loaded.result().runner
    runner.allocate_cache()
    for parts in runner.pool._layers.values():
        for part in parts:
            part[runner.tree.extent :] = 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    fast, exact, small = map(commands.add_parser, ("speed", "precision", "memory"))
    for command in (fast, exact, small):
        command.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    fast.add_argument("--states", type=int, default=3)
    for command in (exact, small):
        command.add_argument("files", nargs="+", type=Path)
        command.add_argument("--rows", type=int, default=10, help="from each file")
    exact.add_argument("--kinds", nargs="+", choices=("bfloat16", "int8"), default=("bfloat16", "int8"))
    arguments = parser.parse_args()
    if arguments.command == "speed":
        settings = Settings(model=arguments.model, device="cpu", timeout=3600)
        return 0 if asyncio.run(speed(settings, arguments.states)) else 1
    if arguments.command == "memory":
        asyncio.run(memory(arguments.model, arguments.files, arguments.rows))
        return 0
    asyncio.run(precision(arguments.model, arguments.files, arguments.rows, arguments.kinds))
    return 0


if __name__ == "__main__":
    sys.exit(main())
