"""Pydantic AI checks each answer's keys and arithmetic itself, so a run that ends has passed them."""

import os
from typing import Annotated, Literal
from unittest import TestCase

from pydantic import BaseModel, Field, WithJsonSchema
from pydantic_ai import Agent
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.system_one import SystemOneModel
from pydantic_ai.models.typesafe import TypeSafeModel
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
    SystemOneModel("any-name", provider=SystemOneProvider(base_url=f"{URL}/v1", api_key=KEY)),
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
print("checked")
