"""Where a text can be cut. Each pattern matches up to where the next piece begins."""

import re
from collections.abc import Iterator

_NOT_ABBREVIATED = "".join(
    rf"(?<!\b{short}\.)" for short in ("[A-Z]", "(?:Mr|Ms|Dr|St|vs)", r"(?:Mrs|e\.g|i\.e)", "Prof")
)
# A line ends a sentence too, since logs, lists and chats have no other sign of it.
SENTENCE_END = re.compile(
    rf"""[.!?…؟।]{_NOT_ABBREVIATED}(?<!^\d\.)["'”’»)\]]{{0,3}}\s+|[。！？]+[」』”）]{{0,3}}\s*|[\r\n]\s*""",
    re.MULTILINE,
)
CLAUSE_END = re.compile(r"[,;:،؛]\s+|[，、；：]\s*|\s[-–—]\s+|—")
WORD_END = re.compile(r"\s+")
# Chinese and Japanese put no space between words, so each character stands for one.
WORD_OR_CHARACTER_END = re.compile(r"\s+|[\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff](?=\w)")
# One search holds the interpreter, so a search through megabytes would stall the server.
_BLOCK_CHARACTERS = 65_536
_LONGEST_ENDING = 8


def pieces(text: str, start: int, end: int, ending: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """They cover the span, each with the white space that follows it."""
    for block in range(start, end, _BLOCK_CHARACTERS):
        stop = min(block + _BLOCK_CHARACTERS, end)
        for found in ending.finditer(text, max(start, block - _LONGEST_ENDING), stop):
            yield start, found.end()
            start = found.end()
    if start < end:
        yield start, end
