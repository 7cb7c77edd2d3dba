"""The embedded engine on a GPU, through `Gateway`, against the time of the model's linear layers alone.

python benchmarks/gpu.py [--tokenizer NAME] [--tiny] [--no-fast-path]

The weights are random, and made on the device in the shape of Nemotron-Labs-Diffusion-8B. It needs 40 GB there.
--tiny runs a toy shape, on a CPU too, which only shows that the benchmark works.
"""

import argparse
import asyncio
import gc
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count, cycle
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import transformers

from gateway import AsyncGateway, Choice, Gateway, Noul, Score
from gateway.api.blocking import async_side
from gateway.engines.embedded import loading, selection, tree_runner
from gateway.engines.embedded.layout import Layout
from gateway.engines.embedded.tuning import Tuning
from gateway.engines.nemotron import MODEL_TYPE

SHAPE = {
    "num_hidden_layers": 34,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 131_072,
    "max_position_embeddings": 262_144,
}
TINY = {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 64, "vocab_size": 49_152}
TINY |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}
# Questions, and words of state.
CASES = ((1, 100), (3, 100), (12, 100), (12, 1000), (64, 1000))
CALLERS = 64
SENTENCE = "the parcel came late and my order was charged twice so please send a new lamp or refund it today"
TOPICS = "payment delivery account product price warranty address invoice".split()  # noqa: SIM905
ASPECTS = "problem delay error change request complaint question risk".split()  # noqa: SIM905
TEAMS = ("billing", "shipping", "technical", "sales")

Run = Callable[[], object]
states = count()


class Mode(NamedTuple):
    name: str
    fields: dict[str, Any]
    # The options of a Choice.
    options: tuple[str, ...] = TEAMS


MODES = {
    "ministral3": (
        Mode("next token", {"read": "label"}),
        Mode("names", {"read": "name"}),
        Mode("16 names", {"read": "name"}, tuple(f"{a} {b}" for a in TOPICS[:4] for b in ASPECTS[:4])),
    ),
    MODEL_TYPE: (Mode("canvases", {}), Mode("joint canvases", {"joint": True})),
}


def questions(number: int, options: tuple[str, ...]) -> dict[str, Any]:
    subjects = [f"{topic} {aspect}" for aspect in ASPECTS for topic in TOPICS][:number]
    kinds: tuple[Callable[[str], Any], ...] = (
        lambda subject: Choice(f"Who should handle the {subject}?", options),
        lambda subject: Noul(f"Does it mention any {subject}?"),
        lambda subject: Score(f"How urgent is the {subject}?", ("low", "medium", "high")),
    )
    return {f"q{index}": kind(subject) for index, (kind, subject) in enumerate(zip(cycle(kinds), subjects))}


def new_state(words: int) -> str:
    """Its number comes first and backwards, so that two states share a token or so at most."""
    number = next(states)
    return f"{number:06}"[::-1] + " " + " ".join(random.Random(number).choices(SENTENCE.split(), k=words - 1))


class Floor:
    """Only the linear layers, with QKV and gate-up fused, replayed as one CUDA graph."""

    def __init__(self, shape: dict[str, int], device: str) -> None:
        width, inner, head = shape["hidden_size"], shape["intermediate_size"], shape["head_dim"]
        queries, keys = shape["num_attention_heads"] * head, shape["num_key_value_heads"] * head
        sizes = [(queries + 2 * keys, width), (width, queries), (2 * inner, width), (width, inner)]
        self._weights = [
            0.02 * torch.randn(size, device=device, dtype=torch.bfloat16)
            for size in sizes * shape["num_hidden_layers"]
        ]
        self.seconds = cache(self._measure)

    def _measure(self, tokens: int) -> float:
        like = self._weights[0]
        inputs = {
            weight.shape[1]: like.new_empty(tokens, weight.shape[1]).normal_() for weight in self._weights[:4]
        }

        def products() -> None:
            for weight in self._weights:
                torch.nn.functional.linear(inputs[weight.shape[1]], weight)

        if not like.is_cuda:
            return median_seconds(products, 3)
        products()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            products()
        return median_seconds(lambda: (graph.replay(), torch.cuda.synchronize()), 9)


def median_seconds(run: Run, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return median(times)


@contextmanager
def counting() -> Iterator[list[int]]:
    """The tokens of each forward, without its padding."""
    forwards: list[int] = []

    def counted(batch: Any) -> Layout:
        forwards.append(batch.tokens)
        return Layout(batch)

    with patch.object(tree_runner, "Layout", counted):
        yield forwards


@contextmanager
def random_model(model_type: str, shape: dict[str, int], tokenizer: str, device: str) -> Iterator[Gateway]:
    def weights(_source: str, config: Any, *_: Any) -> Any:
        with torch.device(device):
            module = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        return module.eval().requires_grad_(False)

    with tempfile.TemporaryDirectory() as folder, patch.object(loading, "_weights", weights):
        Path(folder, "config.json").write_text(json.dumps({"model_type": model_type, **shape}))
        started = time.perf_counter()
        with Gateway(model=folder, tokenizer=tokenizer, device=device, dtype="bfloat16") as gateway:
            findings = dict(async_side(gateway).registry.select(None).supervisor.session.model.findings)
            print(f"\n{model_type}: ready in {time.perf_counter() - started:.0f} s; {findings}")
            yield gateway
    gc.collect()


def one_caller(gateway: Gateway, floor: Floor, mode: Mode, case: tuple[int, int], repeats: int) -> None:
    asked = questions(case[0], mode.options)
    fresh = [new_state(case[1]) for _ in range(repeats + 1)]

    def decide() -> None:
        gateway.decide(fresh.pop(), asked, **mode.fields)

    first = median_seconds(decide, 1)
    with counting() as forwards:
        seconds = median_seconds(decide, repeats)
    tokens = round(sum(forwards) / repeats)
    least = floor.seconds(tokens)
    print(
        f"| {mode.name} | {case[0]} | {case[1]} | {tokens} | {len(forwards) / repeats:.1f} | {1000 * first:.1f} "
        f"| {1000 * seconds:.1f} | {1000 * least:.1f} | {seconds / least:.2f} |"
    )


async def many_callers(gateway: AsyncGateway, floor: Floor, mode: Mode, each: int) -> None:
    asked = questions(3, mode.options)
    fresh = [new_state(100) for _ in range(CALLERS * each)]

    async def caller() -> None:
        while fresh:
            await gateway.decide(fresh.pop(), asked, **mode.fields)

    with counting() as forwards:
        started = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(CALLERS)))
        seconds = time.perf_counter() - started
    rate, best = sum(forwards) / seconds, max(tokens / floor.seconds(tokens) for tokens in (1536, 2048, 3072))
    print(
        f"{mode.name}, {CALLERS} callers: {CALLERS * each / seconds:.0f} decisions and {rate:,.0f} tokens a second, "
        f"{rate / best:.0%} of the floor's {best:,.0f}; {mean(forwards):.0f} tokens a forward"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--no-fast-path", action="store_true", help="measures what the engine falls back to")
    parser.add_argument("--repeats", type=int, default=15, help="decisions for each row, and for each caller")
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu" and not arguments.tiny:
        parser.error("torch sees no GPU.")
    shape = SHAPE | TINY if arguments.tiny else SHAPE
    tuning = Tuning(fast_path_devices=() if arguments.no_fast_path else (device,))
    loading.select_runner = lambda network, probe, size, _: selection.select_runner(
        network, probe, size, tuning
    )
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU", "with torch", torch.__version__)
    floor = Floor(shape, device)
    for model_type, modes in MODES.items():
        with random_model(model_type, shape, arguments.tokenizer, device) as gateway:
            print(
                "| Read | Questions | Words | Tokens | Forwards | First, ms | Median, ms | Floor, ms | Ratio |"
            )
            for mode in modes:
                for case in CASES:
                    one_caller(gateway, floor, mode, case, arguments.repeats)
            for mode in modes[:2]:
                asyncio.run(many_callers(async_side(gateway), floor, mode, arguments.repeats))
    return 0


if __name__ == "__main__":
    sys.exit(main())
