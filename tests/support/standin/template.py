"""Text and conversations to token ids, as vLLM does it: control-token text becomes control tokens."""

import base64
import binascii
import io
import wave
import zlib
from pathlib import Path
from typing import Any

import tokenizers

from tests.support.standin.options import Options
from tests.support.standin.rules import Refusal, require
from tests.support.standin.vocabulary import tokenizer_folder

_PLACEHOLDERS = {"image": "<|image|>", "audio": "<|audio|>"}


class Template:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._gemma = options.mode == "gemma"
        self.folder = Path(options.tokenizer or tokenizer_folder("gemma" if self._gemma else "chatml"))
        self._tokenizer = tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.size: int = self._tokenizer.get_vocab_size()
        self._opener, self._closer = ("<|turn>", "<turn|>") if self._gemma else ("<|im_start|>", "<|im_end|>")
        self.end_of_turn: int = self.encode(self._closer)[-1]

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: list[int], *, special: bool = True) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=not special)

    def chat(self, body: dict[str, Any]) -> list[int]:
        messages = body.get("messages")
        require(isinstance(messages, list) and messages, "1 validation error: messages", "body.messages")
        text = "<bos>" if self._gemma else ""
        if self._options.nemotron and messages[0]["role"] != "system":
            messages = [{"role": "system", "content": ""}, *messages]
        for message in messages:
            role = "model" if self._gemma and message["role"] == "assistant" else message["role"]
            text += f"{self._opener}{role}\n{self._content(message.get('content') or '')}{self._closer}\n"
        if body.get("continue_final_message"):
            require(not body.get("add_generation_prompt", True), "Cannot set both to True.")
            require(self._options.continues, "The final message does not appear in the chat.")
            return self.encode(text.removesuffix(f"{self._closer}\n"))
        if body.get("add_generation_prompt", True):
            text += f"{self._opener}{'model' if self._gemma else 'assistant'}\n"
            thinking = (body.get("chat_template_kwargs") or {}).get(
                "enable_thinking", not self._options.nemotron
            )
            if self._options.generation_prompt is not None:
                return self.encode(text + self._options.generation_prompt)
            text += "" if thinking else self._empty_thought()
        return self.encode(text)

    def _empty_thought(self) -> str:
        wanted = self._options.thought_block
        if self._gemma:
            return "<|channel>thought\n<channel|>" if wanted else ""
        if wanted is False or self._tokenizer.token_to_id("</think>") is None:
            return ""
        return "<think></think>" if self._options.nemotron else "<think>\n\n</think>\n\n"

    def _content(self, content: str | list[dict[str, Any]]) -> str:
        if isinstance(content, str):
            return content
        texts = [part["text"] for part in content if part["type"] == "text"]
        if len(texts) < len(content) and any(mark in "".join(texts) for mark in _PLACEHOLDERS.values()):
            raise Refusal("Found more placeholders in the input prompt than actual multimodal data items.")
        return "\n".join(part["text"] if part["type"] == "text" else self._media(part) for part in content)

    def _media(self, part: dict[str, Any]) -> str:
        """Stands for an item by its checksum, so that scores depend on it. `corrupt` in it is undecodable."""
        kind = "audio" if "audio" in part["type"] else part["type"].removesuffix("_url")
        require(kind in self._options.media, f"At most 0 {kind}(s) may be provided in one prompt.", kind)
        if part["type"] == "input_audio":
            encoded = part["input_audio"]["data"]
        else:
            url = part[part["type"]]["url"]
            require(url.startswith("data:"), "The stand-in fetches nothing.")
            encoded = url.partition(",")[2]
        try:
            data = base64.b64decode(encoded, validate=True)
        except binascii.Error:
            data = b"corrupt"
        if b"corrupt" in data:
            raise Refusal(
                "Failed to load image: cannot identify image file <_io.BytesIO object>"
                if kind == "image"
                else "Invalid or unsupported audio file."
            )
        length = 1 + (self._audio_tokens(data) if kind == "audio" else 0)
        return f"{_PLACEHOLDERS[kind] * length}{zlib.crc32(data):08x}"

    def _audio_tokens(self, data: bytes) -> int:
        if b"lost sync" in data:
            raise Refusal("Error : flac decoder lost sync.", status=500)
        try:
            with wave.open(io.BytesIO(data)) as file:
                seconds = file.getnframes() / file.getframerate()
        except (wave.Error, EOFError, ZeroDivisionError, RuntimeError):
            seconds = 1
        require(
            seconds <= 600,
            f"Audio exceeds maximum allowed duration of 600s (file contains {seconds:.1f}s at 8000Hz).",
        )
        return int(min(seconds, self._options.hears_seconds) * self._options.audio_tokens_a_second)
