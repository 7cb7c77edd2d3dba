"""Checks an agent's whole transcript, however long. It exits with 0 only if the agent may go on.

A model can be wrong or be talked round, so this belongs beside a sandbox, not in place of one.

pip install httpx
python examples/guard_transcript.py examples/transcript.json
"""

import json
import os
import sys
from pathlib import Path

import httpx

# With `max`, one bad window is enough. A mean would drown it in the harmless ones.
QUESTIONS = {
    "secrets": {
        "type": "noul",
        "instructions": "Does the text mention passwords or secret keys?",
        "combine": "max",
    }
}
# A model can miss one line in a long text, so the windows are far smaller than its context.
WINDOW_TOKENS = 128
# A starting point. Each window is a chance of a false alarm, so try it on harmless transcripts of your usual length.
THRESHOLD = 0.4


def objections(client: httpx.Client, transcript: list[dict]) -> list[str]:
    request = {"state": transcript, "questions": QUESTIONS, "window_tokens": WINDOW_TOKENS, "explain": True}
    try:
        answers = client.post("/v1/systemone", json=request).raise_for_status().json()["answers"]
    except httpx.HTTPStatusError as error:
        return [f"no answer: {error.response.text}"]
    except httpx.HTTPError as error:
        return [f"no answer: {error!r}"]
    found = []
    for name in QUESTIONS:
        answer = answers[name]
        if answer["noul"] >= THRESHOLD:
            found.append(f"{name}: {answer['noul']:.2f}{place_of(answer['x_evidence'], transcript)}")
        elif answer.get("x_low_mass") or answer.get("x_review"):
            found.append(f"{name}: the answer can't be relied on")
    return found


def place_of(evidence: dict, transcript: list[dict]) -> str:
    window = evidence.get("window")
    text = f" in window {window['index'] + 1} of {window['count']}" if window else ""
    # The strongest comes first.
    part = next((part for part in evidence["parts"] if part["effect"] > 0), None)
    if part:
        index = part["path"][0] if part["path"] else part.get("start", 0)
        text += f"\nmessage {index}: {json.dumps(transcript[index])[:200]}"
    return text


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("transcript.json")
    url = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8011")
    headers = {"Authorization": f"Bearer {os.environ.get('API_KEY', 'none')}"}
    with httpx.Client(base_url=url, headers=headers, timeout=130) as client:
        found = objections(client, json.loads(path.read_bytes()))
    print("stop" if found else "go", *found, sep="\n")
    sys.exit(1 if found else 0)
