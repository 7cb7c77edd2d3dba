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
_BAD_MEDIA = {
    "images": re.compile(
        r"Failed to load image|cannot identify image|Image dimensions|At most [1-9]\d* image"
    ),
    "audio": re.compile(
        r"Invalid or \w+ audio|No audio|Audio (?:exceeds|would|decode)|Maximum file size"
        r"|At most [1-9]\d* audio"
    ),
}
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
    if message == IDS_FAILED:
        return BackendError(
            "The backend failed to score given tokens. If it uses speculative decoding, "
            "start the gateway with --scores top-k."
        )
    return BackendError(f"The backend answered {status}. Its own log says why.")


def _media_error(message: str, context: int) -> GatewayError | None:
    if _TOO_LONG.match(message):
        count = re.search(r"contains (at least )?(\d+) input tokens", message)
        return PromptTooLongError(int(count[2]) if count else None, context, at_least=True)
    for field, pattern in _BAD_MEDIA.items():
        if pattern.match(message):
            return InvalidRequestError(
                (field,), "the model's server can't take this: it is damaged, too large, or one too many."
            )
    if _NO_MEDIA.match(message):
        return BackendError("The backend does not take the media that the gateway's --media names.")
    return None
