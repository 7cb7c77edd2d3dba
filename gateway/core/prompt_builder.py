"""Puts a scene and a compiled question together into a prompt, with a thought if one is asked for."""

from gateway.core.compiler import Compiler, Template
from gateway.core.decision import Scene, Thought
from gateway.core.errors import PromptTooLong
from gateway.core.flow import Flow
from gateway.core.model import Thinking
from gateway.core.prompts import BLANK_LINE
from gateway.core.reads import Chat, Rope, Tokens, Write


class Prompter:
    """Lives for one request, and tokenizes each of its texts once."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.model = compiler.model
        self._frame = compiler.frame
        self._wording = compiler.wording
        self._tokens: dict[tuple[str, ...], Tokens] = {}

    def prompt(self, scene: Scene, template: Template, room: int) -> Flow[tuple[Rope | Chat, Thought | None]]:
        """`room` is how many positions the read needs after the prompt."""
        context = self._wording.context(scene.context) if scene.context else ""
        earlier = self._wording.earlier(scene.earlier) if scene.earlier else ""
        opens, closes = self._wording.around_state(scene.state)
        tokenize = self._in_paragraphs if self._wording.whole_text else self._in_pieces
        message = (*tokenize(context, template, (opens, scene.state, closes), earlier), template.after)
        head, tail = self._frame.head, self._frame.tail
        closing: Tokens = ()
        if scene.think:
            thinking = self._frame.thinking or self._thinking_aloud()
            head, tail, closing = thinking.head, thinking.tail, thinking.closing
        needed = sum(map(len, (head, *message, tail, closing, template.opener))) + scene.think + room
        if needed > self.model.context_limit:
            raise PromptTooLong(needed, self.model.context_limit)

        if scene.media:
            opening = context + template.parts.before + opens + scene.state + closes + earlier
            return (yield from self._chat(scene, opening, template.parts.after))
        if not scene.think:
            return (head, *message, tail, template.opener), None
        written, thought = yield from self._think((head, *message, tail), scene.think)
        return (head, *message, tail, written, closing, template.opener), thought

    def _in_paragraphs(self, context: str, template: Template, state: tuple[str, ...], earlier: str) -> Rope:
        """The message up to its question. The frame's lead goes with whichever paragraph comes first."""
        lead, before = self._frame.lead, template.parts.before
        return (
            self._encode(lead, context) if context else (),
            self._encode(before) if before and context and lead else template.before,
            self._encode("" if context or before else lead, *state, BLANK_LINE),
            self._encode(earlier.removeprefix(BLANK_LINE), BLANK_LINE) if earlier else (),
        )

    def _in_pieces(self, context: str, template: Template, state: tuple[str, ...], earlier: str) -> Rope:
        before = (self._encode(self._frame.lead), self._encode(context), template.before)
        return (*before, *map(self._encode, state), self._encode(earlier))

    def _encode(self, *texts: str) -> Tokens:
        tokens = self._tokens.get(texts)
        if tokens is None:
            encode = self.compiler.encode_paragraph if self._wording.whole_text else self.compiler.encode
            tokens = self._tokens[texts] = encode("".join(texts))
        return tokens

    def _chat(self, scene: Scene, opening: str, question: str) -> Flow[tuple[Chat, Thought | None]]:
        # Defused whole, because pieces that are harmless apart could join into a control token.
        defuse = self.model.tokenizer.defuse
        thought = None
        if scene.think:
            request = Chat(scene.media, defuse(opening + question + self._wording.thought_request))
            _, thought = yield from self._think(request, scene.think)
            # Templates strip thoughts from a model's own turn, so it comes back in the user's.
            opening += self._wording.notes(thought.text)
        return Chat(scene.media, defuse(opening + question)), thought

    def _thinking_aloud(self) -> Thinking:
        """For a model with no place for a thought: it thinks in its reply."""
        frame, phrase = self._frame, self.compiler.phrase
        opener = phrase(frame.reply_lead + self._wording.thought_opener)
        return Thinking(frame.head, frame.tail + opener, phrase(self._wording.thought_closer))

    def _think(self, prompt: Rope | Chat, budget: int) -> Flow[tuple[Tokens, Thought]]:
        thinking, tokenizer = self._frame.thinking, self.model.tokenizer
        stop: Tokens = (self._frame.end_of_turn,)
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
