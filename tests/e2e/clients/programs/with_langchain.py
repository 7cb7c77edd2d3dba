"""LangChain's ways in: System One, Decisions, structured output and tools."""

import asyncio
import os
from unittest import TestCase

from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI, decisions
from langchain_typesafe import Choice, Noul, Score, TypeSafeClassifier
from langchain_typesafe.client import TypeSafeAuthenticationError, TypeSafeBadRequestError
from output_types import Forward, Plan, Refund, Ticket

URL, KEY = os.environ["GATEWAY_URL"], os.environ["API_KEY"]
MESSAGES = [HumanMessage("I was charged twice."), AIMessage("Sorry."), HumanMessage("Refund it.")]
expect = TestCase()

classifier = TypeSafeClassifier(base_url=URL, api_key=KEY)
request = {
    "state": MESSAGES,
    "questions": {
        "team": Choice(
            instructions="Which team?", criteria={"billing": {"handles": ["fees"]}, "other": None}
        ),
        "refund": Noul(instructions="Is a refund due?"),
        "mood": Score(instructions="How upset?", criteria=["calm", {"label": "angry"}, 3]),
    },
}
reply = classifier.invoke(request)
assert ([*reply.choices], [*reply.nouls], [*reply.scores]) == (["team"], ["refund"], ["mood"])
assert asyncio.run(classifier.ainvoke(request)).answers == reply.answers
assert reply.request_id.startswith("req_")
with expect.assertRaises(TypeSafeBadRequestError):
    classifier.invoke(request | {"state": "Please help. " * 5000})
with expect.assertRaises(TypeSafeAuthenticationError):
    TypeSafeClassifier(base_url=URL, api_key="wrong").invoke(request)

openai = {"model": "jev-latest", "base_url": f"{URL}/v1", "api_key": KEY}
questions = {
    "team": decisions.Choice(instructions="Which team?", choices={"billing": "Charges", "other": "The rest"}),
    "refund": decisions.Predicate(instructions="Is a refund due?"),
    "mood": decisions.Score(instructions="How upset?", levels=["calm", "angry"]),
}
for given in ("I was charged twice.", MESSAGES):
    reply = decisions.OpenAIDecisions(**openai).invoke({"input": given, "questions": questions})
    assert ([*reply.choices], [*reply.predicates], [*reply.scores]) == (["team"], ["refund"], ["mood"])

chat = ChatOpenAI(**openai)
for method in ({}, {"method": "function_calling"}):
    structured = chat.with_structured_output(Ticket, **method)
    ticket = structured.invoke(MESSAGES)
    assert isinstance(ticket, Ticket)
    assert list(structured.stream(MESSAGES))[-1] == ticket
    assert list(chat.with_structured_output(Plan, **method).invoke(MESSAGES).mentions) == ["card", "fee"]

(call,) = chat.bind_tools([Refund, Forward], tool_choice="any").invoke(MESSAGES).tool_calls
assert {"Refund": Refund, "Forward": Forward}[call["name"]](**call["args"])
optional = chat.bind_tools([Refund])
assert {len(optional.invoke(f"Order {number}").tool_calls) for number in range(12)} == {0, 1}
print("checked")
