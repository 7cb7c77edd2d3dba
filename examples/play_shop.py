"""Plays the tutorial's shop: its customers send tickets, and its staff label whatever waits for review.

python examples/play_shop.py 400 --merged
"""

import argparse
import csv
from pathlib import Path

import httpx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, help="how many tickets to send")
parser.add_argument("--merged", action="store_true", help="the five teams have become three")
parser.add_argument("--url", default="http://127.0.0.1:8011")
args = parser.parse_args()

with Path(__file__).with_name("tickets.csv").open(encoding="utf-8", newline="") as file:
    team_of = {row["text"]: row["label"] for row in csv.DictReader(file)}
if args.merged:
    merges = {"returns": "shipping", "account": "technical"}
    team_of = {text: merges.get(team, team) for text, team in team_of.items()}

gateway = httpx.Client(base_url=args.url, timeout=120)


def post(path, **body):
    return gateway.post(path, json=body).raise_for_status().json()


def work_through_the_queue():
    turn = post("/v1/review/next")
    while item := turn["item"]:
        labels = {question["id"]: team_of[item["state"]] for question in item["questions"]}
        turn = post(
            "/v1/review/label", session=turn["session"], decision_id=item["decision_id"], labels=labels
        )


tickets = list(team_of)[: args.count]
for start in range(0, len(tickets), 100):
    replies = [
        post("/v1/systemone", state=text, questions={"label": {"use": "label"}})
        for text in tickets[start : start + 100]
    ]
    work_through_the_queue()
    automated = sum(reply["answers"]["label"]["x_review"] is False for reply in replies)
    (quality,) = gateway.get("/v1/quality").raise_for_status().json()["questions"]
    print(
        f"{automated} of {len(replies)} automated.",
        f"Audits so far: {quality['audit_errors']} wrong of {quality['audits']}.",
        *(["ALARM"] if quality["alarm"] else []),
    )
