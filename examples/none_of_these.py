"""Routes a message to a team, or to none if it is unlike the tickets that the profile learned from.

docs/tutorial.md shows how to fit that profile.

systemone-gateway serve --backend none --profile router.profile
pip install httpx
python examples/none_of_these.py "How long should I boil an egg?"
"""

import os
import sys

import httpx

QUESTIONS = {"team": {"use": "label"}}

MESSAGES = [
    "The password reset email never arrives.",
    "How long should I boil an egg?",
    "Is there parking near your head office?",
]


def route(client: httpx.Client, message: str) -> str:
    response = client.post("/v1/systemone", json={"state": message, "questions": QUESTIONS})
    team = response.raise_for_status().json()["answers"]["team"]
    # The probabilities won't do: a head can be sure of a team for a text that is about none.
    return team["choice"] if team.get("x_review") is False else "none"


if __name__ == "__main__":
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    headers = {"Authorization": f"Bearer {os.environ.get('API_KEY', 'none')}"}
    with httpx.Client(base_url=url, headers=headers, timeout=120) as client:
        for message in sys.argv[1:] or MESSAGES:
            print(f"{route(client, message):10}{message}")
