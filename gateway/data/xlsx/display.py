"""A cell as its number format shows it, which is what a spreadsheet saves in a CSV."""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from openpyxl.utils.datetime import WINDOWS_EPOCH

from gateway.data.xlsx.dates import is_date, show_date
from gateway.data.xlsx.format_codes import GENERAL, Section, Token, sections_of

MAX_CELL = 32_767  # Excel's limit, in units of UTF-16

# What each placeholder shows where the number has no digit.
_PADDING = {"0": "0", "?": " ", "#": ""}
_INTEGER = re.compile(r"-?[1-9][0-9]{0,30}")
# Of a section's shape: the whole part, the numerator, and the denominator's placeholders or digits.
_FRACTION = re.compile(r"(.*?)(#+)/(#+|9[9#]*)")
# Room for the largest float, with the most decimals that a code can ask for.
_EXACT = Context(prec=1200, rounding=ROUND_HALF_UP)


def show_text(text: str, code: str) -> str:
    sections = sections_of(code)
    if len(text) > MAX_CELL or (len(sections) < 4 and not sections[-1].has("@")):
        return text
    return "".join(text if token.code in ("@", "general") else token.text for token in sections[-1].tokens)


def show_number(stored: str, code: str, epoch: datetime = WINDOWS_EPOCH) -> str:
    """`stored` is a finite number as the file spells it."""
    # Spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3. A longer id that a program wrote stays whole.
    number = Decimal(stored if _INTEGER.fullmatch(stored) else f"{float(stored):.15g}")
    if code == GENERAL:
        return _general(number)
    section, signed = _section_for(number, sections_of(code))
    if section is None:
        return _general(number)
    tokens, size = section.tokens, number.copy_abs()
    if section.has("general"):
        shown = "".join(_general(size) if token.code == "general" else token.text for token in tokens)
    elif is_date(tokens):
        if number < 0 and epoch == WINDOWS_EPOCH and not any(one.code.startswith("[") for one in tokens):
            # Excel has no dates before 1900, but others write them.
            days, signed = float(stored), False
        else:
            days = abs(float(stored))
        try:
            shown = show_date(days, tokens, epoch)
        except OverflowError:
            return _general(number)
    else:
        shown = _digits(size, tokens)
        signed = signed and any(digit in shown for digit in "123456789")
    return f"-{shown}" if signed and number < 0 else shown


def _section_for(number: Decimal, sections: Sequence[Section]) -> tuple[Section | None, bool]:
    """Also whether a minus is still to be added: a section for negative numbers spells its own."""
    sections = [section for section in sections[:3] if not section.has("@")]
    if any(section.condition for section in sections):
        chosen = next((section for section in sections if section.admits(number)), None)
        return chosen, not (chosen and chosen.condition and not chosen.admits(number.copy_abs()))
    if number < 0 and len(sections) > 1:
        return sections[1], False
    if number == 0 and len(sections) > 2:
        return sections[2], False
    return next(iter(sections), None), True


def _general(number: Decimal) -> str:
    if not number:
        return "0"
    if number.as_tuple().exponent == 0 or -10 < number.adjusted() < 15:
        return f"{number:f}"
    return f"{float(number):.15G}"


def _digits(size: Decimal, tokens: Sequence[Token]) -> str:
    # One character for each token, so that patterns can find the parts.
    shape = "".join(map(_shape, tokens))
    if "#" not in shape:
        return "".join(token.text for token in tokens)
    if fraction := _FRACTION.match(shape):
        return _fraction(size, tokens, fraction)
    size = size.scaleb(2 * shape.count("%"), _EXACT)
    if "e" not in shape:
        return _fixed(size, tokens, shape)
    at = shape.index("e")
    whole, _, decimals = (part.count("#") for part in shape[:at].partition("."))
    step = max(whole, 1)
    exponent = size.adjusted() // step * step if size else 0
    if _rounded(size.scaleb(-exponent, _EXACT), decimals) >= 10**step:
        exponent += step
    sign = "-" if exponent < 0 else "+" * (tokens[at].code == "e+")
    mantissa = _fixed(size.scaleb(-exponent, _EXACT), tokens[:at], shape[:at])
    return mantissa + tokens[at].text[0] + sign + _whole(str(abs(exponent)), tokens[at + 1 :])


def _shape(token: Token) -> str:
    if token.code in _PADDING:
        return "#"
    return token.code[:1] or ("9" if token.text.isascii() and token.text.isdigit() else " ")


def _fixed(size: Decimal, tokens: Sequence[Token], shape: str) -> str:
    # A comma between placeholders groups the thousands, and one after them divides by a thousand.
    thousands = sum(len(commas) for commas in re.findall(r"(?<=#),++(?!#)", shape))
    point = shape.index(".") if "." in shape else len(shape)
    number = _rounded(size.scaleb(-3 * thousands, _EXACT), shape[point:].count("#"))
    whole, _, decimals = f"{number:f}".partition(".")
    shown = _whole(whole.lstrip("0"), tokens[:point], bool(re.search("#,+#", shape[:point])))
    digits = iter(decimals.rstrip("0"))
    for token in tokens[point:]:
        if token.code != ",":
            shown += next(digits, _PADDING[token.code]) if token.code in _PADDING else token.text
    return shown


def _whole(digits: str, tokens: Sequence[Token], grouped: bool = False) -> str:
    """Fills the placeholders from the right. The first takes all the digits that are left."""
    first = next((index for index, token in enumerate(tokens) if token.code in _PADDING), None)
    if first is None:
        return "".join(token.text for token in tokens) + digits
    left, shown, placed = list(digits), [], 0
    for index, token in reversed(list(enumerate(tokens))):
        if token.code not in _PADDING:
            shown.append("" if token.code == "," else token.text)
            continue
        for _ in range(max(len(left), 1) if index == first else 1):
            digit = left.pop() if left else _PADDING[token.code]
            shown.append(digit + "," * (grouped and digit.isdigit() and placed > 0 and placed % 3 == 0))
            placed += 1
    return "".join(reversed(shown))


def _fraction(size: Decimal, tokens: Sequence[Token], parts: re.Match[str]) -> str:
    before, above, below = (tokens[slice(*parts.span(group))] for group in (1, 2, 3))
    after = "".join(token.text for token in tokens[parts.end() :])
    if parts[3].startswith("9"):
        denominator = int("".join(token.text for token in below if token.text.isdigit())) or 1
    else:
        denominator = Fraction(size).limit_denominator(10 ** len(below) - 1).denominator
    whole, numerator = 0, int(_rounded(_EXACT.multiply(size, denominator), 0))
    if "#" in parts[1]:
        whole, numerator = divmod(numerator, denominator)
        if not numerator:
            return _whole(str(whole), before) + " " * (len(above) + 1 + len(below)) + after
    fraction = (
        f"{_whole(str(numerator), above)}/{denominator:<{sum(token.code == '?' for token in below) or 1}}"
    )
    return _whole(str(whole or ""), before) + fraction + after


def _rounded(number: Decimal, decimals: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)
