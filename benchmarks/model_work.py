"""What a decision costs on a real vLLM: the time that the gateway adds, and the tokens that are computed.

    python -m benchmarks.model_work

It starts scripts/local-vllm with SmolLM2-135M, unless --upstream names a vLLM with --block-size 32.
"""

import argparse
import contextlib
import itertools
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from benchmarks import workload
from gateway.config.settings import Settings
from gateway.engines.vllm.engine import VllmEngine
from tests.e2e.live.real_vllm import SMOLLM2, real_vllm
from tests.support.serving import client_of, served

BLOCK = 32
LONG_STATE, SHORT_STATE = 1000, 15
NUMBERS = itertools.count(int(time.time()) % 100_000)


@dataclass
class Sent:
    body: dict
    began: float
    ended: float

    @property
    def prompts(self) -> list[list[int]]:
        prompt = self.body["prompt"]
        return [prompt] if isinstance(prompt[0], int) else prompt


class Recorder(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self.sent: list[Sent] = []
        self._inner = AiohttpTransport(limits=httpx.Limits(max_connections=256, keepalive_expiry=4))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        began = time.perf_counter()
        response = await self._inner.handle_async_request(request)
        if request.url.path == "/v1/completions":
            self.sent.append(Sent(orjson.loads(request.content), began, time.perf_counter()))
        return response

    async def aclose(self) -> None:
        await self._inner.aclose()


def waves(sent: list[Sent]) -> list[list[Sent]]:
    """Calls that overlapped."""
    grouped: list[list[Sent]] = []
    for call in sorted(sent, key=lambda call: call.began):
        if grouped and call.began < max(other.ended for other in grouped[-1]):
            grouped[-1].append(call)
        else:
            grouped.append([call])
    return grouped


def replay(vllm: httpx.Client, sent: list[Sent], salt: str) -> float:
    """Under a salt of its own, so that it finds the cache as cold as the gateway did."""

    def post(call: Sent) -> None:
        vllm.post("/v1/completions", json=call.body | {"cache_salt": salt}).raise_for_status()

    began = time.perf_counter()
    with ThreadPoolExecutor(16) as threads:
        for wave in waves(sent):
            list(threads.map(post, wave))
    return time.perf_counter() - began


def floor_of(sent: list[Sent]) -> int:
    """Each distinct block once, and each read's last partial block."""
    blocks, partial = set(), 0
    for prompt in (prompt for call in sent for prompt in call.prompts):
        blocks.update(hash(tuple(prompt[:end])) for end in range(BLOCK, len(prompt) + 1, BLOCK))
        partial += len(prompt) % BLOCK
    return len(blocks) * BLOCK + partial


def computed(vllm: httpx.Client) -> float:
    pattern = r'vllm:prompt_tokens_by_source_total\{[^}]*source="local_compute"[^}]*\} (\S+)'
    return sum(map(float, re.findall(pattern, vllm.get("/metrics").text)))


def measure(
    name: str, gateway, vllm, recorder: Recorder, questions: dict, state_tokens: int, states: int
) -> float:
    own_salt, replay_salt = uuid.uuid4().hex, uuid.uuid4().hex
    everything: list[Sent] = []
    through = direct = waiting = tokens = 0.0
    for _ in range(states):
        body = {
            "state": workload.state(next(NUMBERS), state_tokens),
            "questions": questions,
            "cache_salt": own_salt,
        }
        recorder.sent, before = [], computed(vllm)
        began = time.perf_counter()
        gateway.post("/v1/systemone", json=body).raise_for_status()
        through += time.perf_counter() - began
        tokens += computed(vllm) - before
        waiting += sum(max(call.ended for call in wave) - wave[0].began for wave in waves(recorder.sent))
        direct += replay(vllm, recorder.sent, replay_salt)
        everything += recorder.sent
    floor, reads = floor_of(everything), sum(len(call.prompts) for call in everything)
    print(
        f"{name:<13} {through / states:6.2f} s  {through / direct:.3f} of a replay  "
        f"{through / waiting:.3f} of its own calls  {reads / states:5.1f} reads  "
        f"{tokens / states:5.0f} tokens  floor {floor / states:5.0f}  {tokens / floor:.3f} of it",
        flush=True,
    )
    return through / states


def generate_json(vllm: httpx.Client, questions: dict) -> float:
    """What users do today: every question as a field of one constrained generation."""
    fields = {
        key: {"enum": list(question["criteria"])} if "criteria" in question else {"type": "boolean"}
        for key, question in questions.items()
    }
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    listing = "\n".join(
        f"{key}: {question['instructions']} {question.get('criteria', 'true or false')}"
        for key, question in questions.items()
    )

    def generate(state: str) -> float:
        began = time.perf_counter()
        response = vllm.post(
            "/v1/chat/completions",
            json={
                "messages": [{"role": "user", "content": f"{state}\n\nAnswer in JSON.\n{listing}"}],
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "answers", "schema": schema},
                },
                "temperature": 0,
                "max_tokens": 400,
            },
        )
        content = response.raise_for_status().json()["choices"][0]["message"]["content"]
        assert orjson.loads(content).keys() == questions.keys()
        return time.perf_counter() - began

    generate("The first call compiles the grammar.")
    return generate(workload.state(next(NUMBERS), LONG_STATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream")
    parser.add_argument(
        "--states", type=int, default=2, help="long states a measure; ten times as many short ones"
    )
    args = parser.parse_args()
    with contextlib.ExitStack() as running:
        # Left free to add whitespace, a small model may never finish its JSON.
        compact = '{"backend": "xgrammar", "disable_any_whitespace": true}'
        url = args.upstream or running.enter_context(
            real_vllm(SMOLLM2, "--block-size", str(BLOCK), "--structured-outputs-config", compact)
        )
        vllm, recorder = client_of(url), Recorder()
        engine = VllmEngine(Settings(upstream=url), recorder)
        gateway = running.enter_context(served(engine=engine, upstream=url, timeout=600))
        gateway.timeout = vllm.timeout = 600
        seconds = {
            count: measure(
                f"{count} questions",
                gateway,
                vllm,
                recorder,
                workload.questions(count),
                LONG_STATE,
                args.states,
            )
            for count in (1, 12, 64)
        }
        measure("77 options", gateway, vllm, recorder, workload.long_choice(), SHORT_STATE, 10 * args.states)
        generated = generate_json(vllm, workload.questions(12))
        print(
            f"12 questions as one JSON generation: {generated:.2f} s, {generated / seconds[12]:.2f} of ours"
        )


if __name__ == "__main__":
    main()
