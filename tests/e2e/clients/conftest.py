import pytest

from tests.e2e.clients.tools import KEY
from tests.support.serving import stack


@pytest.fixture(scope="module")
def gateway():
    with stack(api_key=KEY) as (_, client):
        client.headers["authorization"] = f"Bearer {KEY}"
        yield client


@pytest.fixture(scope="module")
def check_printed(gateway):
    """Every block in docs/clients.md asks the same two questions, and prints their answers."""
    questions = {
        "team": {
            "type": "choice",
            "instructions": "Which team?",
            "criteria": {"billing": None, "shipping": None},
        },
        "refund": {"type": "noul", "instructions": "Is a refund due?"},
    }
    request = {"state": "I was charged twice.", "questions": questions}
    answers = gateway.post("/v1/systemone", json=request).json()["answers"]

    def check(output):
        team, refund = output.split()
        assert (team, float(refund)) == (answers["team"]["choice"], answers["refund"]["noul"])

    return check
