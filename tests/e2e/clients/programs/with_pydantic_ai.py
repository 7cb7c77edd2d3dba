"""Pydantic AI checks each answer's keys and arithmetic itself, so a run that ends has passed them."""

import os
from typing import Annotated, Literal
from unittest import TestCase

from output_types import Forward, Plan, Refund
from pydantic import BaseModel, Field, WithJsonSchema
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.system_one import SystemOneModel
from pydantic_ai.models.typesafe import TypeSafeModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.system_one import SystemOneProvider
from pydantic_ai.providers.typesafe import TypeSafeProvider

URL, KEY = os.environ["GATEWAY_URL"], os.environ["API_KEY"]
LEVELS = [{"const": level, "description": text} for level, text in enumerate(["calm", "annoyed", "angry"])]
expect = TestCase()


class Ticket(BaseModel):
    """Sort a support ticket."""

    team: Literal["billing", "shipping", "other"] = Field(description="Which team?")
    refund: bool = Field(description="Is a refund due?")
    mood: Annotated[int, WithJsonSchema({"type": "integer", "anyOf": LEVELS})] = Field(
        description="How upset?"
    )
    risk: float = Field(ge=0, le=1, description="Will the customer leave?")
    topics: list[Literal["card", "fee"]] = Field(description="What is mentioned?")


for model in (
    SystemOneModel(
        "jev-latest", provider=SystemOneProvider(base_url=URL, api_key=KEY), settings={"temperature": 0}
    ),
    SystemOneModel("typesafe/jev-1.13", provider=SystemOneProvider(base_url=f"{URL}/v1", api_key=KEY)),
    TypeSafeModel("jev-latest", provider=TypeSafeProvider(base_url=URL, api_key=KEY)),
):
    agent = Agent(model, output_type=Ticket, instructions="We sell shoes.")
    results = [agent.run_sync(f"Order {number} was charged twice.") for number in range(10)]
    assert len({result.output.risk for result in results}) == 10
    assert "mood" in results[0].response.provider_details["scores"], results[0].response.provider_details
    assert agent.run_sync("And again.", message_history=results[0].all_messages()).usage.input_tokens > 0
    with expect.assertRaisesRegex(ModelHTTPError, "max_tokens_exceeded"):
        agent.run_sync("Please help. " * 5000)

stranger = SystemOneModel("jev-latest", provider=SystemOneProvider(base_url=URL, api_key="wrong"))
with expect.assertRaisesRegex(ModelHTTPError, "401"):
    Agent(stranger, output_type=Ticket).run_sync("Hello.")

chat = OpenAIChatModel("jev-latest", provider=OpenAIProvider(base_url=f"{URL}/v1", api_key=KEY))
agent = Agent(chat, output_type=Plan, instructions="We sell shoes.", retries=0)
result = agent.run_sync("I was charged twice.")
assert list(result.output.mentions) == ["card", "fee"] and result.response.tool_calls
assert agent.run_stream_sync("I was charged twice.").get_output() == result.output
assert isinstance(agent.run_sync("And again.", message_history=result.all_messages()).output, Plan)
for either in ([Refund, Forward], NativeOutput([Refund, Forward])):
    agent = Agent(chat, output_type=either, retries=0)
    assert {type(agent.run_sync(f"Order {number}").output) for number in range(12)} == {Refund, Forward}
print("checked")
