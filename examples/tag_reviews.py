"""Gives each review all the tags that apply to it, which may be none.

pip install typesafe-sdk
python examples/tag_reviews.py "Cheap, and it came the next day."
"""

import os
import sys

from typesafe_sdk import Noul, TypeSafeClient

# A Choice's probabilities sum to 1, so its options would compete. Each noul is answered by itself.
QUESTIONS = {
    "price": Noul(instructions="Does the review mention the price?"),
    "delivery": Noul(instructions="Does the review mention delivery?"),
    "battery": Noul(instructions="Does the review mention the battery?"),
    "sound": Noul(instructions="Does the review mention the sound?"),
}
# A starting point. With labelled reviews, `systemone-gateway fit --tags` certifies whole sets.
THRESHOLD = 0.65

REVIEWS = [
    "Great sound, but the battery dies after two hours.",
    "Arrived a week late, and far too expensive for what it is.",
    "I like the colour.",
]


def tags_of(client: TypeSafeClient, review: str) -> list[str]:
    answers = client.system_one(review, QUESTIONS).nouls
    return [tag for tag, answer in answers.items() if answer.noul >= THRESHOLD]


if __name__ == "__main__":
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    with TypeSafeClient(base_url=url, api_key=os.environ.get("API_KEY", "none"), timeout=120) as client:
        for review in sys.argv[1:] or REVIEWS:
            print(f"{','.join(tags_of(client, review)) or '-':15} {review}")
