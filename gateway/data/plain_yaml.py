"""YAML in which every scalar is the text that was typed, so an option `no` or `007` keeps its name."""

import re
from typing import Any

import yaml

from gateway.core.errors import shorten
from gateway.data.errors import FileError
from gateway.strict_json import FENCE

_NULLS = ("", "~", "null")
# Aliases can make a short file expand without end.
_MAX_VALUES = 500_000
_NO_BREAK_SPACE = re.compile(r"^ *(?:[\w-]+:|-)?\xa0", re.MULTILINE)


class Unquoted(str):
    """A scalar without quotes, which a reader that expects a number or a flag there may convert."""


def parse(name: str, text: str) -> Any:
    if found := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise FileError(name, "there is a no-break space where YAML needs a plain one.", line)
    try:
        node = yaml.compose(text, yaml.BaseLoader)
        return None if node is None else _Builder(name).value(node)
    except yaml.MarkedYAMLError as error:
        raise _explain(name, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise FileError(name, "not valid YAML: there is a control character.", line) from None
    except RecursionError:
        raise FileError(name, "the YAML is nested too deeply, or an alias refers to itself.") from None


def lines_of_keys(text: str, depth: int = 3) -> dict[tuple[str, ...], int]:
    """Where each path of keys stands, in a text that `parse` has accepted."""
    lines: dict[tuple[str, ...], int] = {(): 1}
    level: list[tuple[tuple[str, ...], Any]] = [((), yaml.compose(text, yaml.BaseLoader))]
    for _ in range(depth):
        pairs = [
            (path, pair) for path, node in level if isinstance(node, yaml.MappingNode) for pair in node.value
        ]
        lines |= {(*path, key.value): key.start_mark.line + 1 for path, (key, _) in pairs}
        level = [((*path, key.value), child) for path, (key, child) in pairs]
    return lines


def _explain(name: str, text: str, error: yaml.MarkedYAMLError) -> FileError:
    mark = error.problem_mark
    rest = text[mark.index :] if mark else ""
    if rest.startswith("```"):
        reason = FENCE
    elif rest.startswith("\t"):
        reason = "not valid YAML: there is a tab where it needs spaces."
    else:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        reason = f"not valid YAML: {problem}. Text that holds ': ' or starts with a sign needs quotes."
    return FileError(name, reason, mark.line + 1 if mark else None)


class _Builder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._values = 0

    def value(self, node: yaml.Node) -> Any:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise FileError(self._name, f"the YAML expands to more than {_MAX_VALUES:,} values.")
        if node.tag.startswith("!"):
            raise self._error(node, f"YAML reads {shorten(node.tag)!r} as a tag. Put the text in quotes.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if not isinstance(node, yaml.ScalarNode):
            return [self.value(item) for item in node.value]
        # PyYAML leaves a pair of \u escapes as two halves.
        try:
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise self._error(node, "a \\u escape holds half of a character.") from None
        if node.style is not None:
            return text
        return None if text in _NULLS else Unquoted(text)

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be text. Put it in quotes.")
            value = self.value(child)
            if key.value == "<<" and key.style is None:
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise self._error(key, "<< merges maps only.")
                    merged = base | merged
                continue
            text = str(self.value(key) or key.value)
            if text in own:
                raise self._error(key, f"the key {shorten(text)!r} appears twice.")
            own[text] = value
        return merged | own

    def _error(self, node: yaml.Node, reason: str) -> FileError:
        return FileError(self._name, reason, node.start_mark.line + 1)
