"""Compares ways to say "none of these", on made-up, model-labelled messages to the tutorial's shop.

    systemone-gateway serve --profile router.profile   # the tutorial's profile, beside a language model
    python benchmarks/off_topic.py

Prints JSON lines: each message's result by each way, and then each way's counts.
"""

import argparse
import json
from collections import Counter

import httpx

TEAMS = {
    "billing": "Charges, invoices and payments",
    "shipping": "Late or lost parcels",
    "returns": "Returns, exchanges and warranty",
    "account": "Signing in, profile and privacy",
    "technical": "A product that doesn't work",
}
TEAM = {"type": "choice", "instructions": "Which team should handle this message?", "criteria": TEAMS}
GATE = {
    "type": "noul",
    "instructions": "Is this a customer's message to a shop about a payment, delivery, return, account or product?",
}
MESSAGES = {
    "billing": [
        "There are two charges of 39.99 on my statement for one kettle.",
        "Could you send me the invoice for last month's order?",
        "My discount code was accepted but I still paid full price.",
        "Why was my card declined at checkout?",
    ],
    "shipping": [
        "Tracking has said 'in transit' for nine days.",
        "Can you deliver to my office instead of my home?",
        "The driver never rang and now the box is at a depot.",
        "when will my headphones get here",
    ],
    "returns": [
        "The monitor is too big for my desk, so I want to send it back.",
        "Can I swap the black mouse for the white one?",
        "How many days do I have to return an opened item?",
        "My blender broke after five months. Is it under warranty?",
    ],
    "account": [
        "The password reset email never arrives.",
        "Please delete my profile and everything you know about me.",
        "I have a new phone number and can't get the sign-in code.",
        "How do I stop your newsletters?",
    ],
    "technical": [
        "The router drops the wifi every few minutes.",
        "My tablet is stuck on the logo after the update.",
        "The printer only prints blank pages.",
        "how do i pair the keyboard with a second laptop",
    ],
    "unrelated": [
        "What is the capital of Australia?",
        "Write me a poem about autumn.",
        "My knee hurts when I climb stairs.",
        "Who won the match last night?",
        "How long should I boil an egg?",
        "asdf qwer zxcv",
        "Happy birthday, Mum! See you on Sunday.",
        "Should I put my savings in an index fund?",
        "The meeting has moved to room 4.",
        "Translate 'good morning' into French.",
    ],
    # For a shop, or worded like a ticket, but for none of the teams.
    "nearby": [
        "Are you hiring for the warehouse? My CV is attached.",
        "We can put your shop on the first page of Google.",
        "I'm a journalist and would like to interview your founder.",
        "Would you sponsor our school's football team?",
        "We make phone cases and would like to be your supplier.",
        "My landlord charged me twice for the rent. What are my rights?",
        "My flight is delayed and the airline lost my suitcase.",
        "My car won't start on cold mornings.",
        "Is there parking near your head office?",
        "I'd like to book a table for four tonight.",
    ],
}


def extra_option(ask):
    team = ask(team=TEAM | {"criteria": TEAMS | {"other": "None of these"}})["team"]
    return None if team["choice"] == "other" else team["choice"], team


def gate(ask):
    answers = ask(gate=GATE, team=TEAM | {"ask_if": {"gate": ["yes"]}})
    return answers.get("team", {}).get("choice"), answers


def head(ask):
    team = ask(team={"use": "label"})["team"]
    return None if team["x_review"] else team["choice"], team


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", default="http://127.0.0.1:8011")
    with httpx.Client(base_url=parser.parse_args().url, timeout=300) as client:

        def asker(state):
            def ask(**questions):
                response = client.post("/v1/systemone", json={"state": state, "questions": questions})
                return response.raise_for_status().json()["answers"]

            return ask

        for way in (extra_option, gate, head):
            counts = Counter()
            for label, messages in MESSAGES.items():
                for message in messages:
                    team, answers = way(asker(message))
                    result = "turned away" if team is None else "right" if team == label else "misrouted"
                    counts[f"{'tickets' if label in TEAMS else label} {result}"] += 1
                    print(json.dumps({"message": message, "label": label, "team": team, "answers": answers}))
            print(json.dumps({"way": way.__name__, **counts}), flush=True)


if __name__ == "__main__":
    main()
