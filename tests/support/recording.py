"""Gateways with records, before the hinted stand-in, with a profile that is written and not fitted."""

import asyncio
import contextlib
import json

from gateway.policy.pins import ProfileIdentity
from tests.support.labelled import TEAM, TEAMS
from tests.support.requests import decide
from tests.support.serving import served

KEYS = "shop:shop-key,bank:bank-key,anna:anna-key:reviewer"
SHOP, BANK, ANNA = ({"authorization": f"Bearer {name}-key"} for name in ("shop", "bank", "anna"))


def team_profile(backend):
    """It automates a strong hint, and flags a weak one."""
    with served(upstream=backend.url) as client:
        identity = ProfileIdentity.within(client.served.identity)
    question = {
        "id": "team",
        "type": "choice",
        "instructions": TEAM["instructions"],
        # The stand-in leans to sales.
        "options": [{"name": name, "bias": -5.0 * (name == "sales")} for name in sorted(TEAMS)],
        "style": {"method": "name", "layout": "state_first", "variants": True, "orders": 1, "prior": 0.0},
        "temperature": 1.0,
        "threshold": 0.9,
    }
    return {
        "format": "systemone-gateway/profile",
        "format_version": 1,
        "created": "2026-01-02T03:04:05Z",
        "identity": identity.model_dump(),
        "max_error": 0.05,
        "confidence": 0.95,
        "questions": [question],
    }


@contextlib.contextmanager
def recording(backend, profile, folder, **settings):
    """`profile` is a document. The records are in `folder`, unless the settings name others."""
    (path := folder / "team.profile").write_text(json.dumps(profile))
    defaults = {"records": folder / "records.db", "audit_rate": 0, "result_cache": 1000}
    with served(upstream=backend.url, profile=path, **defaults | settings) as client:
        client.reload = lambda: asyncio.run(client.gateway.reload())
        yield client


def sure(client, team="billing", **options):
    return decide(client, {"team": TEAM}, f"ticket hint={team}/9", **options)


def unsure(client, team="billing", **options):
    return decide(client, {"team": TEAM}, f"ticket hint={team}/1", **options)


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def feedback(client, reply, headers=None, complaint=None, **labels):
    body = {"decision_id": reply["x_decision_id"], "labels": labels, "complaint": complaint}
    return client.post("/v1/feedback", json=body, headers=headers)


def review(client, reply, headers=None, **labels):
    """Labels it through the queue, whatever its place there."""
    body = {"session": "ses_for_tests", "decision_id": reply["x_decision_id"], "labels": labels}
    return client.post("/v1/review/label", json=body, headers=headers)


def quality(client, headers=None):
    [question] = ok(client.get("/v1/quality", headers=headers))["questions"]
    return question


def metric(client, name):
    """`name` has its labels, and no prefix. None if there is no such series."""
    lines = client.get("/metrics").text.splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(f"systemone_{name} ")), None)


class Reviewer:
    """One session of the review queue. `item` is the one that it holds."""

    def __init__(self, client, headers=None):
        self.client, self.headers, self.session = client, headers, None
        self.next()

    def post(self, action, **body):
        return self.client.post(
            f"/v1/review/{action}", json={"session": self.session, **body}, headers=self.headers
        )

    def act(self, action, **body):
        reply = ok(self.post(action, **body))
        self.session, self.item, self.waiting = reply["session"], reply["item"], reply["waiting"]
        self.id = self.item and self.item["decision_id"]

    def next(self):
        self.act("next")

    def label(self, **labels):
        self.act("label", decision_id=self.id, labels=labels)

    def skip(self):
        self.act("skip", decision_id=self.id)

    def undo(self, decision_id):
        self.act("undo", decision_id=decision_id)
