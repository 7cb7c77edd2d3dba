"""What vLLM refuses, in its order and with the words that clients match."""

from typing import Any

from tests.support.standin.options import Options
from tests.support.standin.vocabulary import MASK

Body = dict[str, Any]


class Refusal(Exception):
    def __init__(self, message: str, param: str | None = None, status: int = 400) -> None:
        kind = {400: "BadRequestError", 404: "NotFoundError", 503: "ServiceUnavailableError"}
        self.status = status
        self.body = {
            "error": {
                "message": message,
                "type": kind.get(status, "InternalServerError"),
                "param": param,
                "code": status,
            }
        }


def require(condition: object, message: str, param: str | None = None) -> None:
    if not condition:
        raise Refusal(message, param)


def are_ids(values: Any, vocabulary: int) -> bool:
    if not isinstance(values, list) or not set(map(type, values)) <= {int}:
        return False
    return not values or (min(values) >= 0 and max(values) < vocabulary)


def check_request(body: Body, top_k: int | None, options: Options, vocabulary: int) -> None:
    """`top_k` is None when no logprobs were asked for."""
    salt = body.get("cache_salt")
    if salt is not None:
        require(0 < len(salt) <= 128 and not set(salt) & set("@/\\\0"), "Invalid cache_salt", "cache_salt")
    require(body.get("max_tokens", 1) != 0, "max_tokens must be at least 1, got 0.", "max_tokens")
    ids = None if options.mode == "old" else body.get("logprob_token_ids")
    if ids:
        param = "logprob_token_ids"
        require(top_k is not None, "when using `logprob_token_ids`, `logprobs` must be set.", param)
        require(
            len(ids) <= options.cap,
            f"Requested logprob_token_ids of length {len(ids)}, "
            f"which is greater than max allowed: {options.cap}",
            param,
        )
        require(are_ids(ids, vocabulary), "logprob_token_ids contain out-of-vocab token ids.", param)
    elif top_k:
        require(
            top_k <= options.max_logprobs,
            f"Requested sample logprobs of {top_k}, "
            f"which is greater than max allowed: {options.max_logprobs}",
            "logprobs",
        )
    if options.mode in ("nemotron", "nemotron-linear-spec"):
        _check_seeded_nemotron(body, options, vocabulary)
    elif options.diffusion:
        _check_released_diffusion(body, options, vocabulary)
    if options.diffusion:
        _check_diffusion_sampling(body, options)


def _check_seeded_nemotron(body: Body, options: Options, vocabulary: int) -> None:
    extra, width = body.get("vllm_xargs") or {}, options.width
    if options.narrow:
        width = min(width, extra.get("diffusion_canvas_length", width))
    read, seed = extra.get("diffusion_read_only", False), extra.get("diffusion_seed_canvas")
    require(isinstance(read, int) and read in (0, 1), "diffusion_read_only must be a boolean or 0/1.")
    if seed is not None:
        require(
            are_ids(seed, vocabulary) and len(seed) == width,
            f"diffusion_seed_canvas must contain exactly {width} valid token ids.",
        )
        require(read, "diffusion_seed_canvas requires diffusion_read_only.")
    if read:
        require(seed and MASK in seed, "diffusion_read_only requires a seeded mask position.")
        # Temperature 0 resets top_p and top_k by itself.
        require(
            body.get("temperature") == 0 and body.get("max_tokens", 16) <= width,
            "A read requires temperature=0, top_p=1, no top_k, and max_tokens within the canvas.",
        )
        require(extra.get("diffusion_canvas_length", width) == width, "Use the full engine canvas length.")
        require(
            extra.get("diffusion_max_steps", 1) == 1 and "diffusion_pinned" not in extra,
            "A read is one masked forward.",
        )
    if options.mode == "nemotron-linear-spec":
        require(not read and not body.get("logprob_token_ids"), "Reads need algorithm='masked_diffusion'.")
        require(body.get("temperature") == 0, "Linear speculation requires temperature=0.")


def _check_released_diffusion(body: Body, options: Options, vocabulary: int) -> None:
    extra = body.get("vllm_xargs") or {}

    def rule(condition: object, message: str) -> None:
        require(condition, message, "extra_args")

    width = extra.get("diffusion_canvas_length", options.width)
    rule(
        isinstance(width, int) and 1 <= width <= options.width,
        "diffusion_canvas_length must be a positive integer no larger than the served canvas.",
    )
    seed, pinned = extra.get("diffusion_seed_canvas"), extra.get("diffusion_pinned")
    if seed is not None:
        rule(are_ids(seed, vocabulary), f"diffusion_seed_canvas ids must be in [0, {vocabulary}).")
        rule(len(seed) == width, f"diffusion_seed_canvas must hold exactly {width} ids, got {len(seed)}.")
    steps = extra.get("diffusion_max_steps", 1)
    rule(isinstance(steps, int) and steps > 0, "diffusion_max_steps must be a positive integer.")
    if pinned is not None:
        rule(seed is not None, "diffusion_pinned needs a diffusion_seed_canvas.")
        rule(are_ids(pinned, width), "diffusion_pinned positions must lie inside the canvas.")
    rule(extra.get("diffusion_read_only", 0) in (0, 1), "diffusion_read_only must be a boolean.")
    if extra.get("diffusion_constrained"):
        rule(body.get("logprob_token_ids"), "diffusion_constrained needs logprob_token_ids.")


def _check_diffusion_sampling(body: Body, options: Options) -> None:
    refused = body.get("seed") is not None or any(
        body.get(name) for name in ("min_p", "min_tokens", "logit_bias", "bad_words", "allowed_token_ids")
    )
    # Releases up to 0.34.0 refuse this, so a client that works with them all never sends it.
    refused |= options.mode == "gemma" and body.get("temperature", 1) != 1
    require(not refused, "These sampling parameters are not yet supported with diffusion models.")
    constrained = (body.get("response_format") or {}).get("type", "text") != "text"
    require(
        not constrained and not body.get("structured_outputs"),
        "Structured outputs are not yet supported for diffusion language models.",
    )
