"""Puts a state and a compiled question together into a prompt, with a thought if one is asked for."""

from gateway.core.compiler import CompiledPrompt, Compiler
from gateway.core.decision import PromptContext, Thought
from gateway.core.errors import PromptTooLongError
from gateway.core.flow import Flow
from gateway.core.model_info import Thinking
from gateway.core.prompts import BLANK_LINE
from gateway.core.reads import Chat, Tokens, TokenSegments, Write


class PromptBuilder:
    """Lives for one request, and tokenizes each of its texts once."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.model = compiler.model
        self._chat_template = compiler.chat_template
        self._templates = compiler.templates
        self._tokens: dict[tuple[str, ...], Tokens] = {}

    def prompt(
        self, prompt_context: PromptContext, compiled: CompiledPrompt, room: int
    ) -> Flow[tuple[TokenSegments | Chat, Thought | None]]:
        """`room` is how many positions the read needs after the prompt."""
        context = self._templates.context(prompt_context.context) if prompt_context.context else ""
        earlier = self._templates.earlier(prompt_context.earlier) if prompt_context.earlier else ""
        opens, closes = self._templates.around_state(prompt_context.state)
        if prompt_context.examples:
            opens = self._templates.examples(prompt_context.examples) + opens
        tokenize = self._in_paragraphs if self._templates.whole_text else self._in_pieces
        message = (
            *tokenize(context, compiled, (opens, prompt_context.state, closes), earlier),
            compiled.after,
        )
        head, tail = self._chat_template.head, self._chat_template.tail
        closing: Tokens = ()
        ending = ""
        if prompt_context.think:
            thinking = self._chat_template.thinking or self._thinking_aloud()
            head, tail, closing, ending = thinking.head, thinking.tail, thinking.closing, thinking.ending
            room += len(ending)
        needed = sum(map(len, (head, *message, tail, closing, compiled.opener))) + prompt_context.think + room
        if needed > self.model.context_limit:
            raise PromptTooLongError(needed, self.model.context_limit)

        if prompt_context.media:
            opening = context + compiled.parts.before + opens + prompt_context.state + closes + earlier
            return (yield from self._chat(prompt_context, opening, compiled.parts.after))
        if not prompt_context.think:
            return (head, *message, tail, compiled.opener), None
        written, thought = yield from self._think((head, *message, tail), prompt_context.think)
        if not thought.text.endswith(ending):
            written += self.compiler.phrase(ending)
        return (head, *message, tail, written, closing, compiled.opener), thought

    def _in_paragraphs(
        self, context: str, compiled: CompiledPrompt, state: tuple[str, ...], earlier: str
    ) -> TokenSegments:
        """The message up to its question. The template's lead goes with whichever paragraph comes first."""
        lead, before = self._chat_template.lead, compiled.parts.before
        return (
            self._encode(lead, context) if context else (),
            self._encode(before) if before and context and lead else compiled.before,
            self._encode("" if context or before else lead, *state, BLANK_LINE),
            self._encode(earlier.removeprefix(BLANK_LINE), BLANK_LINE) if earlier else (),
        )

    def _in_pieces(
        self, context: str, compiled: CompiledPrompt, state: tuple[str, ...], earlier: str
    ) -> TokenSegments:
        before = (self._encode(self._chat_template.lead), self._encode(context), compiled.before)
        return (*before, *map(self._encode, state), self._encode(earlier))

    def _encode(self, *texts: str) -> Tokens:
        tokens = self._tokens.get(texts)
        if tokens is None:
            encode = self.compiler.encode_paragraph if self._templates.whole_text else self.compiler.encode
            tokens = self._tokens[texts] = encode("".join(texts))
        return tokens

    def _chat(
        self, prompt_context: PromptContext, opening: str, question: str
    ) -> Flow[tuple[Chat, Thought | None]]:
        # Escaped whole, because pieces that are harmless apart could join into a control token.
        escape_special_tokens = self.model.tokenizer.escape_special_tokens
        thought = None
        if prompt_context.think:
            request = Chat(
                prompt_context.media,
                escape_special_tokens(opening + question + self._templates.thought_request),
            )
            _, thought = yield from self._think(request, prompt_context.think)
            # Templates strip thoughts from a model's own turn, so it comes back in the user's.
            opening += self._templates.notes(thought.text)
        return Chat(prompt_context.media, escape_special_tokens(opening + question)), thought

    def _thinking_aloud(self) -> Thinking:
        """For a model with no place for a thought: it thinks in its reply."""
        chat_template, phrase = self._chat_template, self.compiler.phrase
        opener = phrase(chat_template.reply_lead + self._templates.thought_opener)
        return Thinking(
            chat_template.head, chat_template.tail + opener, phrase(self._templates.thought_closer)
        )

    def _think(self, prompt: TokenSegments | Chat, budget: int) -> Flow[tuple[Tokens, Thought]]:
        thinking, tokenizer = self._chat_template.thinking, self.model.tokenizer
        stop: Tokens = (self._chat_template.end_of_turn,)
        if thinking and not thinking.closer_text:
            stop += thinking.closing[:1]
        (reading,) = yield [Write(prompt, budget, stop)]
        end = next((index for index, token in enumerate(reading.written) if token in stop), None)
        written = tuple(token for token in reading.written[:end] if not tokenizer.is_control(token))
        closed = end is not None or len(reading.written) < budget
        text = tokenizer.decode(written)
        if thinking and thinking.closer_text and thinking.closer_text in text:
            text, closed = text.partition(thinking.closer_text)[0], True
            written = tokenizer.encode(text)
        return written, Thought(text, len(written), closed, reading.seconds * 1000)
