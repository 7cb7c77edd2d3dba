"""Learns the server's vocabulary, and has it apply its chat template."""

from collections.abc import Sequence
from itertools import chain

from gateway.core.errors import BackendError, ConfigurationError, shorten
from gateway.core.reads import Tokens
from gateway.engines.http.probes import Probes, accepted
from gateway.engines.llamacpp import replies
from gateway.engines.templates.probes import PLAIN, PROBES, Probe, Rendered

_PIECES_A_CALL = 8192
# The server answers 500 where a template raises an error.
_TEMPLATE_REFUSED = (400, 500)


async def read_pieces(client: Probes, size: int) -> list[bytes]:
    """Given ids in place of text, /tokenize spells them."""
    pieces: list[bytes] = []
    for start in range(0, size, _PIECES_A_CALL):
        asked = range(start, min(size, start + _PIECES_A_CALL))
        reply = await client.post("/tokenize", {"content": list(asked), "with_pieces": True})
        pieces += replies.pieces(accepted(reply, "token ids on /tokenize"), asked)
    return pieces


async def render_probes(client: Probes, size: int) -> Rendered:
    # The tokens are those of the server's own chat route, which adds the one that begins a text.
    return {
        probe: await _tokenize(client, text, size, add_special=True, parse_special=True)
        for probe in PROBES
        if (text := await _apply_template(client, probe))
    }


async def control_tokens(client: Probes, rendered: Rendered, pieces: Sequence[bytes]) -> set[int]:
    """The template's tokens that the server makes of their text only when it is told to."""
    used = set(chain(*rendered.values()))
    # Each text in a list is tokenized by itself.
    texts = [pieces[token].decode(errors="ignore") for token in used]
    parsed, plain = [await _tokenize(client, texts, len(pieces), parse_special=on) for on in (True, False)]
    return used & set(parsed) - set(plain)


async def _apply_template(client: Probes, probe: Probe) -> str | None:
    messages = probe.request["messages"]
    if probe.prefill:
        # The server continues a last reply in its own way. The template shows what precedes an earlier one.
        messages.append({"role": "user", "content": "?"})
    body = {"messages": messages, "chat_template_kwargs": {"enable_thinking": probe.thinking}}
    reply = await client.post("/apply-template", body)
    if reply.status in _TEMPLATE_REFUSED:
        if probe not in PLAIN:
            return None
        raise ConfigurationError(
            f"The model's chat template refuses a plain message. {shorten(reply.error(), 300)}"
        )
    text = accepted(reply, "a chat message on /apply-template").get("prompt")
    if not isinstance(text, str) or not text:
        raise BackendError("The backend's /apply-template gave no prompt.")
    return "".join(text.rpartition(probe.prefill)[:2]) if probe.prefill else text


async def _tokenize(client: Probes, content: str | list[str], size: int, **flags: bool) -> Tokens:
    reply = await client.post("/tokenize", {"content": content, **flags})
    return replies.tokens(accepted(reply, "a text on /tokenize"), size)
