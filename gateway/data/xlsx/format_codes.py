"""Number format codes, such as `000` or `d mmm yyyy`, cut into their sections and tokens (ECMA-376, 18.8.31)."""

import operator
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

GENERAL = "General"

# Excel's own limit.
_LONGEST = 255
_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | _(?P<space>.) | \*.
    | \[\$(?P<currency>[^]-]*)[^]]*\]
    | \[(?P<comparison><=|>=|<>|<|>|=)\ *(?P<bound>-?\d+(?:\.\d+)?)\]
    | (?P<code>\[(?:h+|m+|s+)\] | general | am/pm | a/p | e[-+] | y+ | m+ | d+ | h+ | s+ | e+ | g+ | b+ | [0#?.,%/@;])
    | \[[^]]*\]
    | (?P<plain>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne,
}  # fmt: skip


class Token(NamedTuple):
    code: str  # in lower case, and empty for literal text
    text: str


@dataclass
class Section:
    tokens: list[Token] = field(default_factory=list)
    condition: tuple[str, Decimal] | None = None

    def has(self, code: str) -> bool:
        return any(token.code == code for token in self.tokens)

    def admits(self, number: Decimal) -> bool:
        return self.condition is None or bool(_COMPARISONS[self.condition[0]](number, self.condition[1]))


@lru_cache(maxsize=1024)
def sections_of(code: str) -> list[Section]:
    """Colours, locales and fills are dropped."""
    sections = [Section()]
    for found in _TOKEN.finditer(code if 0 < len(code) <= _LONGEST else GENERAL):
        if found["code"] == ";":
            sections.append(Section())
        elif found["code"]:
            sections[-1].tokens.append(Token(found["code"].lower(), found["code"]))
        elif found["comparison"]:
            sections[-1].condition = found["comparison"], Decimal(found["bound"])
        elif found["space"]:
            sections[-1].tokens.append(Token("", " "))
        elif text := found["quoted"] or found["escaped"] or found["currency"] or found["plain"]:
            sections[-1].tokens.append(Token("", text))
    return sections
