"""Tools whose parameters are closed schemas."""

import json
from typing import Literal

import openai
import pydantic
import pytest

from tests.dialects.test_structured import MESSAGES, Ticket, likeliest, sdk
from tests.support.requests import refusal, texts


class Refund(pydantic.BaseModel):
    """Pay them back."""

    whole: bool


class Forward(pydantic.BaseModel):
    team: Literal["billing", "shipping"]


def tool(name, **more):
    return {"type": "function", "function": {"name": name, **more}}


TOOLS = [*map(openai.pydantic_function_tool, (Refund, Forward)), tool("close")]


def ask(client, state="USER", tools=TOOLS, **fields):
    messages = [{"role": "user", "content": state}]
    return client.post("/v1/chat/completions", json={"messages": messages, "tools": tools, **fields})


def called(reply):
    (call,) = reply["choices"][0]["message"]["tool_calls"]
    return call["function"]["name"], json.loads(call["function"]["arguments"])


@pytest.mark.parametrize("forced", ["required", tool("Ticket")], ids=["required", "named"])
@pytest.mark.parametrize("mode", ["ar", "gemma"])
def test_a_forced_tool_is_filled_as_a_response_format_is(shared, mode, forced):
    completions = sdk(shared(mode)[1]).chat.completions
    expected = completions.parse(model="m", messages=MESSAGES, response_format=Ticket)
    request = {"model": "m", "messages": MESSAGES, "tool_choice": forced}
    request["tools"] = [openai.pydantic_function_tool(Ticket)]
    with completions.stream(**request) as stream:
        streamed = stream.get_final_completion()
    for reply in (completions.parse(**request), streamed):
        (choice,) = reply.choices
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, choice.message.content, call.function.name) == (
            "tool_calls",
            None,
            "Ticket",
        )
        assert call.function.parsed_arguments == expected.choices[0].message.parsed
    assert completions.create(**request).x_probabilities == expected.x_probabilities


@pytest.mark.parametrize("mode", ["ar", "nemotron"])
def test_several_tools_are_a_choice_and_then_only_that_tools_fields(shared, mode):
    backend, client = shared(mode)
    seen = set()
    for number in range(20):
        backend.calls.clear()
        reply = ask(client, f"state {number}", tool_choice="required").json()
        (name, arguments), odds = called(reply), reply["x_probabilities"]
        assert list(odds["$"]) == ["Refund", "Forward", "close"] and name == likeliest(odds["$"])
        assert list(odds) == ["$", *(f"{name}.{field}" for field in arguments)]
        assert list(arguments) == {"Refund": ["whole"], "Forward": ["team"], "close": []}[name]
        assert all(
            json.dumps(value).strip('"') == likeliest(odds[f"{name}.{key}"])
            for key, value in arguments.items()
        )
        assert "Refund: Pay them back." in texts(backend)[0]
        assert any("`Refund.whole`" in text for text in texts(backend)) == (name == "Refund")
        seen.add(name)
    assert len(seen) == 3


def test_unless_a_call_is_required_there_may_be_none(shared):
    _, client = shared()
    seen = set()
    for number in range(12):
        reply = ask(client, f"state {number}", TOOLS[:1]).json()
        picked, (choice,) = likeliest(reply["x_probabilities"]["$"]), reply["choices"]
        if picked == "none":
            assert (choice["message"], choice["finish_reason"]) == (
                {"role": "assistant", "content": ""},
                "stop",
            )
        else:
            assert called(reply)[0] == picked
        seen.add(picked)
    assert seen == {"Refund", "none"}


def test_only_the_tools_that_may_be_called_must_be_closed(shared):
    _, client = shared()
    tools = [*TOOLS, tool("search", parameters={"properties": {"query": {"type": "string"}}})]
    assert called(ask(client, tools=tools, tool_choice=tool("close")).json()) == ("close", {})
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": TOOLS[1:]}}
    assert list(ask(client, tools=tools, tool_choice=allowed).json()["x_probabilities"]["$"]) == [
        "Forward",
        "close",
    ]
    message = refusal(ask(client, tools=tools), 400)
    assert message.startswith("tools.3.function.parameters") and "`search.query`" in message


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tool_choice": tool("other")}, "Refund, Forward, close"),
        ({"tool_choice": "sometimes"}, "tool_choice"),
        ({"tool_choice": "none"}, "/v1/raw/chat/completions"),
        ({"tools": [tool("a"), tool("a")]}, "twice"),
        ({"tools": [{"type": "web_search"}]}, "tools.0.type"),
        ({"tools": [tool(str(number)) for number in range(255)]}, "fewer than 255"),
        ({"guided_choice": ["a"]}, "one constraint"),
        ({"tools": None, "functions": [{"name": "a"}]}, "in `tools`"),
    ],
)
def test_bad_tools_are_refused_unread(shared, fields, named):
    backend, client = shared()
    assert named in refusal(ask(client, **fields), 400)
    assert backend.reads == []
