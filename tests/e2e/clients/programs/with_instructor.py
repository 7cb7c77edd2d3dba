"""instructor's default mode, which forces one tool."""

import os
from typing import Literal
from unittest import TestCase

import instructor
from output_types import Forward, Plan, Refund, Summary, Ticket

URL, KEY = os.environ["GATEWAY_URL"], os.environ["API_KEY"]
ASKED = {"messages": [{"role": "user", "content": "I was charged twice."}], "max_retries": 0}

client = instructor.from_provider("openai/jev-latest", base_url=f"{URL}/v1", api_key=KEY)
ticket, reply = client.create_with_completion(response_model=Ticket, **ASKED)
assert reply.choices[0].message.tool_calls and "x_ignored" not in reply.model_extra
assert reply.x_probabilities["team"][ticket.team] >= 0.5
assert (reply.x_probabilities["refund"]["true"] > 0.5) == ticket.refund
*_, streamed = client.create_partial(response_model=Ticket, **ASKED)
assert Ticket(**streamed.model_dump())
assert list(client.create(response_model=Plan, **ASKED).mentions) == ["card", "fee"]
assert isinstance(client.create(response_model=Refund | Forward, **ASKED), Refund | Forward)
assert client.create(response_model=Literal["spam", "ham"], **ASKED) in ("spam", "ham")
with TestCase().assertRaisesRegex(Exception, "`text` can.{1,2}t be read"):
    client.create(response_model=Summary, **ASKED)
print("checked")
