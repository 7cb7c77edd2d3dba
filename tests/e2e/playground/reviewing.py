"""A gateway whose answers wait for review, and what a reviewer does on its page."""

import contextlib
import sqlite3

from playwright.sync_api import expect

from gateway.records.schema import review_queue
from tests.e2e.clients.steering import steered
from tests.e2e.playground.actions import MARKUP
from tests.support.requests import choice, decide, noul, score

INTENTS = [f"intent_{number}" for number in range(72)] + [
    "card_not_working",
    "top_up",
    "card",
    "Café_" + "long" * 20,
    MARKUP,
]
QUESTIONS = {
    "team": choice("billing", "sales", "support", instructions="Which team?"),
    "urgent": noul("Is it urgent?"),
    "mood": score("calm", "angry"),
    "intent": choice(*INTENTS, instructions=MARKUP),
    "sure": choice("keep", "drop"),
}
# Only the last is over the threshold.
PROBABILITIES = {
    "team": [0.3, 0.6, 0.1],
    "urgent": [0.4, 0.6],
    "mood": [0.6, 0.4],
    "intent": [20 if name == "intent_40" else 1 for name in INTENTS],
    "sure": [0.99, 0.01],
}
LABEL = "**/v1/review/label"


@contextlib.contextmanager
def steered_records(folder, **settings):
    with steered(QUESTIONS, PROBABILITIES, records=str(folder / "records.db"), **settings) as client:
        client.database = folder / "records.db"
        yield client


def ask(gateway, state, *ids, **fields):
    return decide(gateway, {key: QUESTIONS[key] for key in ids or ["team"]}, state, **fields)["x_decision_id"]


def labels_of(gateway, decision_id):
    return gateway.get(f"/v1/records/{decision_id}").raise_for_status().json()["labels"]


def execute(gateway, statement):
    with contextlib.closing(sqlite3.connect(gateway.database, timeout=60)) as database, database:
        database.execute(statement)


def empty_the_queue(gateway):
    execute(gateway, f"delete from {review_queue.name}")


def end_leases(gateway):
    execute(gateway, f"update {review_queue.name} set leased_until = 0")


def shows(page, state):
    expect(page.locator("#state")).to_have_text(state)
    takes_keys(page)


def takes_keys(page):
    """The page ignores an answer that comes before its question could have been read."""
    expect(page.locator("#item")).to_have_attribute("aria-busy", "false")


def answer(page, *keys):
    for key in keys:
        takes_keys(page)
        page.keyboard.press(key)
