"""Publishes, holds or removes each comment. It uses plain HTTP, and the review flag if there is one.

pip install httpx
python examples/moderate.py "Buy cheap watches at my shop!"
"""

import os
import sys

import httpx

QUESTIONS = {
    "kind": {
        "type": "choice",
        "instructions": "What kind of comment is this?",
        "criteria": {
            "discussion": "On topic and civil",
            "spam": "Advertising or a scam",
            "abuse": "Insults or threats",
        },
    }
}
# Used only while no calibration profile covers the question.
LEAST_CONFIDENCE = 0.6

COMMENTS = [
    "Thanks, the second chart made the trade-off clear to me.",
    "Earn $5,000 a week from home! Click the link in my profile.",
]


def moderate(client: httpx.Client, comment: str) -> str:
    response = client.post("/v1/systemone", json={"state": comment, "questions": QUESTIONS})
    kind = response.raise_for_status().json()["answers"]["kind"]
    if kind.get("x_review", kind["confidence"] < LEAST_CONFIDENCE):
        return "hold"
    return "publish" if kind["choice"] == "discussion" else f"remove/{kind['choice']}"


if __name__ == "__main__":
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    headers = {"Authorization": f"Bearer {os.environ.get('API_KEY', 'none')}"}
    with httpx.Client(base_url=url, headers=headers, timeout=120) as client:
        for comment in sys.argv[1:] or COMMENTS:
            print(f"{moderate(client, comment):14}{comment}")
