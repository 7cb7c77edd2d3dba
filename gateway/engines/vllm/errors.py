"""vLLM's errors as ours. Its messages can quote a state, so they are matched and never repeated."""

import re

from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    GatewayError,
    InvalidRequestError,
    OverloadedError,
    PromptTooLongError,
)
from gateway.core.reads import MEDIA_FIELDS
from gateway.engines.http.client import Reply
from gateway.engines.http.errors import call_failure

# How a server fails that can't serve logprob_token_ids.
IDS_FAILED = "list index out of range"

_BUSY = re.compile(r"The engine is currently busy|The engine has reached its prefill")
# These three are matched at the start, so that text quoted further on can't pass for one of them.
_TOO_LONG = re.compile(
    r"This model's maximum context length|max_tokens must be at least 1"
    r"|(?:Input length|The \w* ?prompt) \([\w ]+\)[\w' ]+ maximum (?:context|model) length"
)
UNDECODABLE = "a recording can't be decoded: it is damaged or cut off, or holds no sound. Save it again."
# What vLLM says, and what the caller is told. Only a kind and numbers are carried over.
_BAD_MEDIA = {
    r"(?:Failed to load image: )?(?P<kind>Image) dimensions (\d+x\d+) .* maximum of (\d+) pixels": (
        "a picture of {1} pixels is over the limit of {2} that the model's server sets. Scale it down."
    ),
    r"(?:Failed to load|cannot identify) (?P<kind>image)": (
        "a picture can't be decoded: it is damaged or cut off. Save it again."
    ),
    r"(?:Invalid or \w+|No) (?P<kind>audio)": UNDECODABLE,
    r"The (?P<kind>audio) .{0,40}is too short": "a recording is empty, or too short for this model.",
    r"(?P<kind>Audio) exceeds maximum allowed duration of ([\d.]+)s \(\w+ \w+ ([\d.]+)s": (
        "a recording lasts {2} s, and the model's server takes at most {1} s. Send a shorter one."
    ),
    r"(?P<kind>Audio) exceeds maximum allowed duration of ([\d.]+)s": (
        "a recording lasts more than the {1} s that the model's server takes. Send a shorter one."
    ),
    r"(?P<kind>Audio) (?:would allocate|decode exceeded)": (
        "a recording is too large once decoded. Send a shorter one, or one in mono at 16 kHz."
    ),
    r"At most ([1-9]\d*) (?P<kind>image|audio)": "the model's server takes at most {0} in a request. Send fewer.",
    r"The \w+ prompt contains a\(n\) (?P<kind>image|audio) item with (?:length )?(\d+).* cache size (\d+)": (
        "one file needs {1} tokens, and the model's server has room for {2}. Send a shorter or smaller one, "
        "or raise vLLM's --limit-mm-per-prompt."
    ),
}
# These name no kind.
_TOO_MUCH_MEDIA = re.compile(
    r"Maximum file size|Request decoded media exceeds|The prompt's multimodal items need"
)
_NO_DECODERS = re.compile(r"Please install vllm\[audio\]")
_NO_MEDIA = re.compile(r"At most 0 |\S+ is not a multimodal model")
# Probing showed that none of these applied, so the server is no longer the one that was probed.
_OTHER_MODE = re.compile(
    r"with diffusion models|must (?:hold|contain) exactly|served canvas|masked_diffusion|temperature=0"
    r"|greater than max allowed|maximum (?:context|model) length"
)


def is_busy(reply: Reply) -> bool:
    return reply.status == 429 or (reply.status == 503 and bool(_BUSY.match(reply.error())))


def error_for(reply: Reply, *, chat: bool, context: int) -> GatewayError:
    status, message = reply.status, reply.error()
    # vLLM's own queue limit. Probing again would only add to the load.
    if is_busy(reply):
        return OverloadedError("The backend's queue is full. Try again shortly.")
    if failure := call_failure(status):
        return failure
    if status in (400, 422):
        if chat and (error := _media_error(message, context)):
            return error
        if not chat and _OTHER_MODE.search(message):
            return BackendUnavailableError("The backend has changed, and will be probed again.")
    if _NO_DECODERS.match(message):
        return BackendError("The backend can't decode recordings. Install vllm[audio] there.")
    if message == IDS_FAILED:
        return BackendError(
            "The backend failed to score given tokens. If it uses speculative decoding, "
            "start the gateway with --scores top-k."
        )
    return BackendError(f"The backend answered {status}. Its own log says why.")


def _media_error(message: str, context: int) -> GatewayError | None:
    if _TOO_LONG.match(message):
        count = re.search(r"(?:contains (?:at least )?|^Input length \()(\d+)(?: input tokens|\))", message)
        return PromptTooLongError(int(count[1]) if count else None, context, at_least=True)
    for pattern, reason in _BAD_MEDIA.items():
        if found := re.match(pattern, message):
            return InvalidRequestError((MEDIA_FIELDS[found["kind"].lower()],), reason.format(*found.groups()))
    if _TOO_MUCH_MEDIA.match(message):
        return InvalidRequestError(
            (), "its images and recordings are too large for the model's server. Send fewer or smaller ones."
        )
    if _NO_MEDIA.match(message):
        return BackendError("The backend does not take the media that the gateway's --media names.")
    return None
