"""Learns a chat template's frame by comparing what it makes of two different messages."""

from collections.abc import Sequence
from itertools import takewhile

from gateway.core.errors import Misconfigured
from gateway.core.model import Frame
from gateway.engines.tokenizer import PlainTokenizer

# They differ in their first and last tokens, and are each the one user message of a conversation.
PROBE_MESSAGES = ("alpha", "Zulu")
_THOUGHT_CLOSERS = ("</think>", "<channel|>", "[/THINK]")


def learn_frame(first: Sequence[int], second: Sequence[int], tokenizer: PlainTokenizer) -> Frame:
    """Takes PROBE_MESSAGES as templated, with the generation prompt and with thinking off."""
    head = _common_start(first, second)
    tail = _common_start(first[::-1], second[::-1])[::-1]
    middle = tokenizer.decode(tuple(first[len(head) : len(first) - len(tail)]))
    if not middle.endswith(PROBE_MESSAGES[0]) or not tail:
        raise Misconfigured(
            "The model's chat template does not place a user message as it is. "
            "Serve a chat model, or give it an ordinary template."
        )
    closers = {tokenizer.control_id(text) for text in _THOUGHT_CLOSERS}
    return Frame(
        head=head,
        lead=middle.removesuffix(PROBE_MESSAGES[0]),
        tail=tail,
        end_of_turn=next((token for token in tail if tokenizer.is_control(token)), tail[0]),
        thought_at=next((index for index, token in enumerate(tail) if token in closers), None),
    )


def _common_start(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    return tuple(
        one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    )
