"""The tools that a chat request lets the model call."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from gateway.core.decision import MAX_OPTIONS
from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.shared.chat import ChatRequest
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import Wire, optional_text, validate


class _Function(Wire):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: dict[str, Any] | None = None
    # Arguments always fit their schema.
    strict: bool | None = None


class _Tool(Wire):
    type: Literal["function"] = "function"
    function: _Function


class Tool(NamedTuple):
    name: str
    description: str | None
    parameters: Json
    # Where the parameters stand in the request.
    at: Location


def offers_tools(document: Json) -> bool:
    return bool(document.get("tools")) and document.get("tool_choice") != "none"


def callable_tools(request: ChatRequest, ignored: IgnoredFields) -> list[Tool | None]:
    """None is among them where the model may also call no tool."""
    listed = request.tools or []
    if len(listed) >= MAX_OPTIONS:
        raise InvalidRequestError(("tools",), f"send fewer than {MAX_OPTIONS} tools.", "too_long")
    tools: dict[str, Tool] = {}
    for index, given in enumerate(listed):
        function = validate(_Tool, given, ("tools", index)).function
        at = ("tools", index, "function")
        ignored.check(given, fields_of(_Tool), at[:2])
        ignored.check(given["function"], fields_of(_Function), at)
        if function.name in tools:
            raise InvalidRequestError((*at, "name"), "this name is given twice. Rename one.")
        parameters = function.parameters or {"type": "object", "properties": {}}
        tools[function.name] = Tool(
            function.name, optional_text(function.description), parameters, (*at, "parameters")
        )
    match request.tool_choice:
        case None | "auto":
            return [*tools.values(), None]
        case "required":
            return [*tools.values()]
        case {"function": _} as named:
            return [_named(named, tools)]
        case {"allowed_tools": {"mode": "auto" | "required" as mode, "tools": [_, *_] as allowed}}:
            chosen = {tool.name: tool for tool in (_named(one, tools) for one in allowed)}
            return [*chosen.values(), *([None] if mode == "auto" else [])]
    raise InvalidRequestError(
        ("tool_choice",), 'send "required", "auto", "none", a function or `allowed_tools`.'
    )


def _named(choice: Any, tools: dict[str, Tool]) -> Tool:
    match choice:
        case {"function": {"name": str(name)}} if name in tools:
            return tools[name]
    raise InvalidRequestError(
        ("tool_choice",), f"name a function in `tools`: {shorten(', '.join(tools), 400)}."
    )
