"""Sends each ticket to a team's queue, or to a person when the model is unsure.

pip install typesafe-sdk
python examples/route_tickets.py "My parcel never came."
"""

import os
import sys

from typesafe_sdk import Choice, Noul, TypeSafeClient

QUESTIONS = {
    "team": Choice(
        instructions="Which team should handle this ticket?",
        criteria={
            "billing": "Charges, invoices and refunds",
            "shipping": "Late, lost or damaged parcels",
            "technical": "Bugs, outages and signing in",
        },
    ),
    "urgent": Noul(instructions="Does the customer say that it is urgent?"),
}
# A starting point. With labelled tickets, `systemone-gateway fit` certifies a threshold: see x_review.
LEAST_CONFIDENCE = 0.5

TICKETS = [
    "I was charged twice for my order.",
    "Urgent: the app crashes when I sign in, and we launch in an hour.",
]


def route(client: TypeSafeClient, ticket: str) -> str:
    reply = client.system_one(ticket, QUESTIONS)
    team = reply.choices["team"]
    queue = team.choice if team.confidence >= LEAST_CONFIDENCE else "triage"
    return f"{queue}/urgent" if reply.nouls["urgent"].noul >= 0.5 else queue


if __name__ == "__main__":
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    with TypeSafeClient(base_url=url, api_key=os.environ.get("API_KEY", "none"), timeout=120) as client:
        for ticket in sys.argv[1:] or TICKETS:
            print(f"{route(client, ticket):18}{ticket}")
