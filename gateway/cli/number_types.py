"""Types for flags that take a number."""

import argparse
import math
from collections.abc import Callable


def whole_number(least: int, most: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            limits = f"{least} or more" if most == math.inf else f"from {least} to {most}"
            raise argparse.ArgumentTypeError(f"must be a whole number, {limits}")
        return int(text)

    return parse


def share(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            # Rounded, or 99.9% would be more than 999 in 1,000.
            value = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be a number from {least:g} to {most:g}")
        return value

    return parse
