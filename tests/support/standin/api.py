"""vLLM's routes, as functions from a body to a body."""

import time
import zlib
from collections.abc import Iterator

from tests.support.standin.faults import spoil
from tests.support.standin.options import Options
from tests.support.standin.rules import Body, Refusal, are_ids, check_request, require
from tests.support.standin.sampler import Output, Sampler
from tests.support.standin.template import Template


class Api:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.template = Template(options)
        self._sampler = Sampler(options, self.template)
        self._started = time.time()
        configuration = zlib.crc32(f"{options.mode} {options.name} {options.logits} {options.width}".encode())
        self._fingerprint = options.fingerprint or f"vllm-{options.release}-{configuration:08x}"

    def models(self) -> Body:
        card = {"id": self.options.name, "object": "model", "created": int(time.time()), "owned_by": "vllm"}
        card |= {"root": self.options.root or str(self.template.folder), "parent": None}
        adapters = [
            card | {"id": name, "root": path, "parent": card["id"]} for name, path in self.options.adapters
        ]
        return {"object": "list", "data": [card | {"max_model_len": self.options.context}, *adapters]}

    def metrics(self) -> str:
        lines = [
            f"process_start_time_seconds {self._started}",
            f'vllm:cache_config_info{{block_size="{self.options.block_size}",enable_prefix_caching="True",'
            'engine="0",mamba_block_size="None"} 1.0',
        ]
        if self.options.mode == "speculative":
            lines.append('vllm:spec_decode_num_drafts_total{engine="0"} 0.0')
        if self.options.diffusion:
            lines.append('vllm:diffusion_num_denoising_steps_total{engine="0"} 0.0')
        return "\n".join([*lines, ""])

    def tokenize(self, body: Body) -> Body:
        self._check_model(body)
        tokens = self.template.chat(body) if "messages" in body else self.template.encode(body["prompt"])
        return {"count": len(tokens), "max_model_len": self.options.context, "tokens": tokens}

    def detokenize(self, body: Body) -> Body:
        return {"prompt": self.template.decode(body["tokens"])}

    def completions(self, body: Body, fault: str | None) -> Body:
        self._check_model(body)
        given = body.get("prompt")
        require(given, "Either prompt or prompt_embeds must be provided and non-empty.")
        prompts = [given] if isinstance(given, str) or isinstance(given[0], int) else given
        require(len(prompts) <= 1024, "The prompt list exceeds the maximum allowed count of 1024.", "prompt")
        prompts = [self.template.encode(prompt) if isinstance(prompt, str) else prompt for prompt in prompts]
        require(
            all(prompt and are_ids(prompt, self.template.size) for prompt in prompts),
            "Token id is out of vocabulary",
        )
        top_k = body.get("logprobs")
        outputs = self._run(prompts, body, top_k, fault)
        choices = []
        for index, (tokens, rows, reason) in enumerate(outputs):
            choice = {"index": index, "text": self.template.decode(tokens, special=False), "logprobs": None}
            choice |= {"finish_reason": reason, "token_ids": tokens if body.get("return_token_ids") else None}
            if top_k is not None:
                choice["logprobs"] = {
                    "tokens": [self._key(token, body) for token in tokens],
                    "token_logprobs": [row.get(token) for token, row in zip(tokens, rows, strict=True)],
                    "top_logprobs": [{self._key(key, body): row[key] for key in row} for row in rows],
                }
            choices.append(choice)
        return self._envelope(
            "text_completion", choices[:-1] if fault == "few_choices" else choices, prompts, outputs
        )

    def chat(self, body: Body, fault: str | None) -> Body:
        self._check_model(body)
        require(
            not (self.options.mistral and "chat_template_kwargs" in body),
            "chat_template is not supported for Mistral tokenizers.",
        )
        prompt = self.template.chat(body)
        top_k = (body.get("top_logprobs") or 0) if body.get("logprobs") else None
        [output] = self._run([prompt], body, top_k, fault)
        tokens, rows, reason = output
        message = {"role": "assistant", "content": self.template.decode(tokens, special=False)}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
        choice["token_ids"] = tokens if body.get("return_token_ids") else None
        if top_k is not None:

            def entry(token: int, row: dict[int, float]) -> Body:
                return {"token": self._key(token, body), "logprob": row.get(token), "bytes": None}

            # Without ids, chat lists only the first top_k of a row, and the sampled token comes first.
            count = None if body.get("logprob_token_ids") and self.options.mode != "old" else top_k
            choice["logprobs"] = {
                "content": [
                    entry(token, row) | {"top_logprobs": [entry(key, row) for key in list(row)[:count]]}
                    for token, row in zip(tokens, rows, strict=True)
                ]
            }
        choices = [] if fault == "few_choices" else [choice]
        echoed = prompt[:-1] if fault == "wrong_prompt" else prompt
        return self._envelope("chat.completion", choices, [prompt], [output]) | {
            "prompt_token_ids": echoed if body.get("return_token_ids") else None
        }

    def _run(
        self, prompts: list[list[int]], body: Body, top_k: int | None, fault: str | None
    ) -> list[Output]:
        check_request(body, top_k, self.options, self.template.size)
        outputs = [self._sampler.run(tuple(prompt), body, top_k) for prompt in prompts]
        ids = body.get("logprob_token_ids") or body.get("allowed_token_ids") or []
        return [spoil(output, fault, ids) for output in outputs] if fault else outputs

    def _key(self, token: int, body: Body) -> str:
        return (
            f"token_id:{token}" if body.get("return_tokens_as_token_ids") else self.template.decode([token])
        )

    def _check_model(self, body: Body) -> None:
        if body.get("model") not in (None, self.options.name, *dict(self.options.adapters)):
            raise Refusal(f"The model `{body['model']}` does not exist.", "model", 404)

    def _envelope(
        self, kind: str, choices: list[Body], prompts: list[list[int]], outputs: list[Output]
    ) -> Body:
        read, written = sum(map(len, prompts)), sum(len(output.tokens) for output in outputs)
        return {
            "id": "cmpl-standin",
            "object": kind,
            "created": int(self._started),
            "model": self.options.name,
            "choices": choices,
            "system_fingerprint": self._fingerprint,
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }


def chunks(reply: Body) -> Iterator[Body]:
    """A finished chat reply as the events of a stream, a word each."""
    [choice] = reply["choices"]
    first, *rest = choice["message"]["content"].split(" ")
    deltas = [{"role": "assistant", "content": first}, *({"content": f" {word}"} for word in rest), {}]
    for delta in deltas:
        yield {name: reply[name] for name in ("id", "created", "model")} | {
            "object": "chat.completion.chunk",
            "choices": [
                {"index": 0, "delta": delta, "finish_reason": None if delta else choice["finish_reason"]}
            ],
        }
