"""Seeded reads and generations sent straight to a vLLM that serves the tiny Nemotron."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support import nemotron_reference
from tests.support.standin import MASK

WIDTH = 32
CANDIDATES = [7, 150, 1200, 2001]


def tokens(count: int, seed: object) -> list[int]:
    """Prompts of different seeds share no cached block."""
    return random.Random(str(seed)).choices(range(MASK + 1, 2000), k=count)


def canvas(seed: object, width: int = WIDTH) -> list[int]:
    """Every fifth position is masked."""
    return [token if index % 5 else MASK for index, token in enumerate(tokens(width, f"canvas {seed}"))]


def read_body(
    prompt: list[Any], seed: list[int], extra: dict[str, Any] | None = None, /, **fields: Any
) -> dict:
    arguments = {"diffusion_read_only": True, "diffusion_seed_canvas": seed}
    if len(seed) != WIDTH:
        arguments["diffusion_canvas_length"] = len(seed)
    body = {"prompt": prompt, "max_tokens": len(seed), "logprobs": 0, "logprob_token_ids": CANDIDATES}
    return body | {"vllm_xargs": arguments | (extra or {})} | fields


@dataclass
class Server:
    url: str
    folder: Path

    async def request(self, method: str, path: str, body: dict | None = None) -> httpx.Response:
        async with httpx.AsyncClient(timeout=300, trust_env=False) as client:
            return await client.request(method, self.url + path, json=body)

    async def post(self, body: dict) -> httpx.Response:
        usual = {"temperature": 0, "return_tokens_as_token_ids": True, "return_token_ids": True}
        return await self.request("POST", "/v1/completions", usual | body)

    async def complete(self, body: dict) -> list[dict]:
        response = await self.post(body)
        assert response.status_code == 200, response.text
        return response.json()["choices"]

    async def generate(self, prompt: list[int], **fields: Any) -> dict:
        [choice] = await self.complete({"prompt": prompt, "max_tokens": WIDTH, "ignore_eos": True} | fields)
        return choice

    async def read(self, prompts: list[list[int]], seed: list[int], **fields: Any) -> float:
        """The largest gap to the reference."""
        choices = await self.complete(read_body(prompts, seed, **fields))
        assert [len(choice["token_ids"]) for choice in choices] == [
            fields.get("max_tokens", len(seed))
        ] * len(prompts)
        wanted = fields.get("logprob_token_ids", CANDIDATES)
        return max(
            self.gap(choice, prompt, seed, wanted) for choice, prompt in zip(choices, prompts, strict=True)
        )

    def gap(self, choice: dict, prompt: list[int], seed: list[int], wanted: list[int] = CANDIDATES) -> float:
        """Also checks the tokens that were emitted, and that each row holds just those and `wanted`."""
        expected = nemotron_reference.read(self.folder, prompt, seed)
        filled = [
            int(row.argmax()) if token == MASK else token for token, row in zip(seed, expected, strict=True)
        ]
        assert choice["token_ids"] == filled[: len(choice["token_ids"])]
        assert [set(row) for row in rows(choice)] == [{token, *wanted} for token in choice["token_ids"]]
        return largest_gap(rows(choice), expected)

    async def counters(self) -> Counter[str]:
        """vLLM's metrics, each summed over its labels."""
        totals: Counter[str] = Counter()
        for family in text_string_to_metric_families((await self.request("GET", "/metrics")).text):
            for sample in family.samples:
                totals[sample.name.removeprefix("vllm:").removesuffix("_total")] += sample.value
        return totals

    async def until(self, holds: Callable[[Counter[str]], bool]) -> None:
        async with asyncio.timeout(300):
            while not holds(await self.counters()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async def until_running(self, count: int) -> None:
        await self.until(lambda counters: counters["num_requests_running"] == count)


def rows(choice: dict) -> list[dict[int, float]]:
    return [
        {int(key.removeprefix("token_id:")): score for key, score in row.items()}
        for row in choice["logprobs"]["top_logprobs"]
    ]


def largest_gap(found: list[dict[int, float]], expected: Any) -> float:
    return max(
        abs(score - float(expected[index][token]))
        for index, row in enumerate(found)
        for token, score in row.items()
    )
