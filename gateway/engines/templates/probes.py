"""The conversations that an engine puts through its chat template, so that it can be learned."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gateway.core.reads import Tokens

# They differ in their first and last tokens.
MESSAGES = ("alpha", "Zulu")


class Probe(NamedTuple):
    message: str
    thinking: bool = False
    # The start of a reply.
    prefill: str | None = None

    @property
    def request(self) -> dict[str, Any]:
        """In the words that vLLM and transformers share."""
        reply = [{"role": "assistant", "content": self.prefill}] if self.prefill else []
        return {
            "messages": [{"role": "user", "content": self.message}, *reply],
            "add_generation_prompt": not reply,
            "continue_final_message": bool(reply),
        }


# Every template must take these.
PLAIN = tuple(Probe(message) for message in MESSAGES)
THINKING = Probe(MESSAGES[0], thinking=True)
ANSWERED = Probe(MESSAGES[0], prefill=MESSAGES[1])
PROBES = (*PLAIN, THINKING, ANSWERED)

# A probe that the template refused is left out.
Rendered = Mapping[Probe, Tokens]
