"""Puts a scene and a compiled question together into a prompt, with a thought if one is asked for."""

from gateway.core.compiler import Compiler, Template
from gateway.core.decision import Scene, Thought
from gateway.core.errors import PromptTooLong
from gateway.core.flow import Flow
from gateway.core.reads import Chat, Rope, Tokens, Write


class Prompter:
    """Lives for one request, and tokenizes each of its texts once."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.model = compiler.model
        self._wording = compiler.wording
        self._tokens: dict[str, Tokens] = {"": ()}

    def prompt(self, scene: Scene, template: Template, room: int) -> Flow[tuple[Rope | Chat, Thought | None]]:
        """`room` is how many positions the read needs after the prompt."""
        context = self._wording.context(scene.context) if scene.context else ""
        earlier = self._wording.earlier(scene.earlier) if scene.earlier else ""
        opens, closes = self._wording.around_state(scene.state)
        turn: Rope = (
            self.compiler.head,
            self._encode(context),
            template.before,
            self.compiler.phrase(opens),
            self._encode(scene.state),
            self.compiler.phrase(closes),
            self._encode(earlier),
            template.after,
        )
        thinking, closing = self._around_thought() if scene.think else ((), self.model.frame.tail)
        needed = sum(map(len, (*turn, thinking, closing, template.opener))) + scene.think + room
        if needed > self.model.context_limit:
            raise PromptTooLong(needed, self.model.context_limit)

        if scene.media:
            opening = context + template.parts.before + opens + scene.state + closes + earlier
            return (yield from self._chat(scene, opening, template.parts.after))
        if not scene.think:
            return (*turn, closing, template.opener), None
        written, thought = yield from self._think((*turn, thinking), scene.think)
        return (*turn, thinking, written, closing, template.opener), thought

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

    def _around_thought(self) -> tuple[Tokens, Tokens]:
        tail, place = self.model.frame.tail, self.model.frame.thought_at
        if place is not None:
            return tail[:place], tail[place:]
        return tail + self.compiler.phrase(self._wording.thought_opener), self.compiler.phrase(
            self._wording.thought_closer
        )

    def _think(self, prompt: Rope | Chat, budget: int) -> Flow[tuple[Tokens, Thought]]:
        frame, tokenizer = self.model.frame, self.model.tokenizer
        stop: Tokens = (frame.end_of_turn,)
        if frame.thought_at is not None:
            stop += (frame.tail[frame.thought_at],)
        (reading,) = yield [Write(prompt, budget, stop)]
        end = next((index for index, token in enumerate(reading.written) if token in stop), None)
        written = tuple(token for token in reading.written[:end] if not tokenizer.is_control(token))
        closed = end is not None or len(reading.written) < budget
        return written, Thought(tokenizer.decode(written), len(written), closed, reading.seconds * 1000)

    def _encode(self, text: str) -> Tokens:
        tokens = self._tokens.get(text)
        if tokens is None:
            tokens = self._tokens[text] = self.compiler.encode(text)
        return tokens
