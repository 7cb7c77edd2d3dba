"""The states and questions that the speed benchmarks send."""

import itertools
import random

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each is one token after a space.
_WORDS = (
    "order parcel late refund card charge broken screen support account wrong size love thanks week "
    "phone cable store price help again never quick please return"
)
_TOPICS = ("delivery", "payment", "product", "service", "website", "price", "packaging", "warranty")
_ASPECTS = ("", " speed", " cost", " quality", " history", " terms", " staff", " records")


def state(number: int, tokens: int) -> str:
    """No two share a first block, so that no cache helps across states."""
    return f"{number} " + " ".join(random.Random(number).choices(_WORDS.split(), k=tokens - len(str(number))))


def questions(count: int) -> dict[str, dict]:
    """Choices, nouls and Scores in turn, all different."""
    datasets = [topic + aspect for aspect in _ASPECTS for topic in _TOPICS]
    kinds = itertools.cycle([_choice, _noul, _score])
    return {f"q{index}": next(kinds)(datasets[index]) for index in range(count)}


def long_choice() -> dict[str, dict]:
    """77 names that share their first words, as intents do."""
    things = ("card", "account", "transfer", "payment", "refund", "order", "pin")
    troubles = ("arrival", "blocked", "declined", "fee", "limit", "lost", "not_working", "pending",
                "wrong_amount", "change", "cancel")  # fmt: skip
    names = [f"{thing}_{trouble}" for thing in things for trouble in troubles]
    return {"q": {"type": "choice", "instructions": "What is it about?", "criteria": dict.fromkeys(names)}}


def _choice(dataset: str) -> dict:
    teams = {"billing": "Charges and refunds", "shipping": "Parcels", "technical": "Faults", "other": None}
    return {"type": "choice", "instructions": f"Who should look at the {dataset}?", "criteria": teams}


def _noul(dataset: str) -> dict:
    return {"type": "noul", "instructions": f"Does it complain about the {dataset}?"}


def _score(dataset: str) -> dict:
    return {
        "type": "score",
        "instructions": f"How good was the {dataset}?",
        "criteria": ["poor", "fair", "good"],
    }
