"""What vLLM's own /v1/systemone leaves to its callers: control tokens in their text, and states that it cuts."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from gateway.core.canary import CANARY
from gateway.core.decision import Item, Question
from gateway.core.errors import ConfigurationError, InvalidRequestError, RefusedAsTooLongError
from gateway.engines.systemone.replies import Answered
from gateway.engines.tokenizer import escape_placeholders
from gateway.engines.vllm.discovery import Card
from gateway.engines.vllm.vocabulary import TokenizerCache

Ask = Callable[[str, Sequence[Item]], Awaitable[Answered]]

# A cut prompt may end a little short of the limit, and some models count their options' tokens too.
_SLACK_TOKENS = 32


@dataclass(frozen=True)
class VllmRoute:
    escape: Callable[[str], str] = escape_placeholders
    # A prompt of this many tokens may have been cut. None where the server refuses what is too long.
    cut_at: int | None = None

    @classmethod
    async def probe(cls, card: Card, tokenizers: TokenizerCache, chosen: str | None, ask: Ask) -> "VllmRoute":
        try:
            escape = (await tokenizers.load(chosen, card)).escape_special_tokens
        except ConfigurationError:
            if chosen:
                raise
            # The server tokenizes, so its files needn't be within reach. Most control tokens look alike.
            escape = escape_placeholders
        if card.context is None:
            return cls(escape)
        try:
            overlong = await ask("a " * (card.context + 1), CANARY.items)
        except (RefusedAsTooLongError, InvalidRequestError):
            return cls(escape)
        return cls(escape, min(overlong.input_tokens, card.context) - _SLACK_TOKENS)

    def escaped(self, state: str, items: Sequence[Item]) -> tuple[str, list[Item]]:
        return self.escape(state), [item._replace(question=self._escaped(item.question)) for item in items]

    async def whole(self, state: str, items: Sequence[Item], ask: Ask) -> Answered:
        """Answers that saw all of the state."""
        answered = await ask(state, items)
        if self.cut_at is None or answered.input_tokens < self.cut_at:
            return answered
        if len(items) == 1:
            raise RefusedAsTooLongError(f"it reads only about {self.cut_at} tokens, and would cut the state.")
        # The count may be that of several whole prompts. Only a question by itself tells.
        singly = [await self.whole(state, [item], ask) for item in items]
        return Answered(
            answered.model,
            [one.estimates[0] for one in singly],
            sum(one.input_tokens for one in singly),
            sum(one.output_tokens for one in singly),
        )

    def _escaped(self, question: Question) -> Question:
        options = tuple(
            one._replace(
                name=self.escape(one.name), description=one.description and self.escape(one.description)
            )
            for one in question.options
        )
        return Question(question.kind, question.instructions and self.escape(question.instructions), options)
