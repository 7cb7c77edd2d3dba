"""A stand-in for llama-server, with the habits of build 9222 that the engine depends on."""

import asyncio
import contextlib
import functools
import math

import tokenizers
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from tests.support.serving import serving
from tests.support.standin import tokenizer_folder
from tests.support.standin.scores import row_scorer

TOKENIZER = tokenizers.Tokenizer.from_file(str(tokenizer_folder() / "tokenizer.json"))
SIZE = TOKENIZER.get_vocab_size()
END_OF_TURN = TOKENIZER.token_to_id("<|im_end|>")

# It still matches the tokens that were merely added, such as <think>.
_PLAIN = tokenizers.Tokenizer.from_str(TOKENIZER.to_str())
_PLAIN.encode_special_tokens = True
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {
    chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))
}


def piece(token):
    spelled = bytes(_BYTES[character] for character in TOKENIZER.id_to_token(token))
    try:
        return spelled.decode()
    except UnicodeDecodeError:
        return list(spelled)


@functools.lru_cache(256)
def logprobs(prompt):
    """By token, the likeliest first."""
    logits = [3 * score for score in map(row_scorer(prompt, None, 0), range(SIZE))]
    total = math.log(math.fsum(map(math.exp, logits)))
    return {token: logits[token] - total for token in sorted(range(SIZE), key=logits.__getitem__)[::-1]}


def error(status, message):
    return JSONResponse({"error": {"code": status, "message": message}}, status)


class LlamaStandIn:
    """Any attribute may be changed while it runs."""

    def __init__(self):
        self.reset()

    def reset(self):
        self.path, self.weight_bytes, self.context, self.slots = "/models/tiny-Q8_0.gguf", 1_062_500, 2048, 4
        # Its own /v1/systemone, which only newer builds have.
        self.decide = lambda _: error(404, "File Not Found")
        self.marker, self.key, self.adapters, self.props = "first", None, [], {}
        # SentencePiece's space.
        self.prefix = ""
        self.loading = self.reports_biased_scores = False
        # The tokens of the next thought.
        self.thought = []
        # By route, functions from its reply to another, or to a response.
        self.spoil = {}
        # Routes that wait until they are taken out of here.
        self.stalled = set()
        self.calls = []
        self.in_flight = self.peak = 0

    def bodies(self, path="/completion"):
        return [body for route, body in self.calls if route == path]

    async def handle(self, request: Request):
        path, body = request.url.path, await request.json() if await request.body() else None
        self.calls.append((path, body))
        if self.loading:
            return error(503, "Loading model")
        if self.key and path != "/v1/models" and request.headers.get("authorization") != f"Bearer {self.key}":
            return error(401, "Invalid API Key")
        route = getattr(self, "_" + path.rpartition("/")[2].replace("-", "_"), None)
        if route is None:
            return error(404, "File Not Found")
        self.in_flight += path == "/completion"
        self.peak = max(self.peak, self.in_flight)
        while path in self.stalled:  # noqa: ASYNC110 (another thread changes it)
            await asyncio.sleep(0.005)
        self.in_flight -= path == "/completion"
        reply = route(body)
        reply = self.spoil[path](reply) if path in self.spoil else reply
        return JSONResponse(reply) if isinstance(reply, dict | list) else reply

    def _models(self, _):
        meta = {"n_vocab": SIZE, "n_params": 1_000_000, "size": self.weight_bytes}
        return {"data": [{"id": "tiny", "aliases": ["small"], "owned_by": "llamacpp", "meta": meta}]}

    def _systemone(self, body):
        return self.decide(body)

    def _props(self, _):
        slots = {"default_generation_settings": {"n_ctx": self.context}, "total_slots": self.slots}
        return slots | {"model_path": self.path, "media_marker": self.marker, "build_info": "b1"} | self.props

    def _lora_adapters(self, _):
        return [
            {"id": index, "path": path, "scale": scale} for index, (path, scale) in enumerate(self.adapters)
        ]

    def _apply_template(self, body):
        turns = "".join(
            f"<|im_start|>{one['role']}\n{one['content']}<|im_end|>\n" for one in body["messages"]
        )
        thought = "" if body["chat_template_kwargs"]["enable_thinking"] else "<think>\n\n</think>\n\n"
        return {"prompt": f"{turns}<|im_start|>assistant\n{thought}"}

    def _tokenize(self, body):
        tokenizer, content, tokens = (
            TOKENIZER if body.get("parse_special", True) else _PLAIN,
            body["content"],
            [],
        )
        for part in content if isinstance(content, list) else [content]:
            tokens += [part] if isinstance(part, int) else tokenizer.encode(self.prefix + part).ids
        return {
            "tokens": [{"id": one, "piece": piece(one)} for one in tokens]
            if body.get("with_pieces")
            else tokens
        }

    def _completion(self, body):
        prompt = tuple(body["prompt"])
        if len(prompt) >= self.context:
            return error(400, f"request ({len(prompt)} tokens) exceeds the available context size")
        full = len(prompt) + body["n_predict"] >= self.context
        reply = {"tokens_evaluated": len(prompt), "truncated": full, "stop_type": "limit"}
        return reply | (self._scored(prompt, body) if body["n_probs"] else self._written(prompt, body))

    def _scored(self, prompt, body):
        [(token, _)], scores = body["logit_bias"], logprobs(prompt)
        if self.reports_biased_scores:
            scores = {token: 0.0} | {one: score - 1000 for one, score in scores.items() if one != token}
        if not isinstance(piece(token), str):
            return {"tokens": [token]}
        top = [{"id": one, "logprob": scores[one]} for one in list(scores)[: body["n_probs"]]]
        row = {"id": token, "logprob": scores[token], "top_logprobs": top}
        return {"tokens": [token], "completion_probabilities": [row]}

    def _written(self, prompt, body):
        tokens = []
        while len(tokens) < body["n_predict"]:
            tokens.append(self.thought.pop(0) if self.thought else next(iter(logprobs((*prompt, *tokens)))))
            if piece(tokens[-1]) in ("<|im_end|>", "<eos>", *body["stop"]):
                return {"tokens": tokens, "stop_type": "word" if piece(tokens[-1]) in body["stop"] else "eos"}
        return {"tokens": tokens}

    def _completions(self, _):
        return {"object": "chat.completion", "choices": [{"message": {"content": "Hello."}}]}


@contextlib.contextmanager
def llama_standin():
    standin, app = LlamaStandIn(), FastAPI()
    app.add_api_route("/{path:path}", standin.handle, methods=["GET", "POST"])
    with serving(app) as client:
        standin.url = client.url
        yield standin
