"""What a caller can and can't do to an audit."""

import time

import pytest

from gateway import AsyncGateway
from gateway.core.errors import ConfigurationError
from gateway.records.reader import read_records
from gateway.records.times import HOUR
from tests.records.ages import made_at
from tests.support.recording import (
    ANNA,
    BANK,
    KEYS,
    SHOP,
    Reviewer,
    feedback,
    ok,
    quality,
    review,
    sure,
    unsure,
)
from tests.support.requests import refusal
from tests.support.serving import wait_until

BY_ANNA = {"team": {"source": "reviewer", "name": "anna"}}


def audited(client, headers=ANNA):
    report = quality(client, headers)
    return report["audits"], report["audit_errors"]


@pytest.mark.parametrize("auditing_keys", [(), "shop"])
def test_no_caller_replaces_or_removes_a_reviewers_label(serve, location, auditing_keys):
    with serve(audit_rate=1, api_keys=KEYS, auditing_keys=auditing_keys) as client:
        reply = sure(client, headers=SHOP)
        path = f"/v1/records/{reply['x_decision_id']}"
        ok(review(client, reply, ANNA, team="sales"))
        for label in ("billing", None):
            said = ok(feedback(client, reply, SHOP, team=label))
            assert (said["labels"], said["labelled_by"]) == ({"team": "sales"}, BY_ANNA)
        own = Reviewer(client, SHOP)
        item = {"decision_id": reply["x_decision_id"]}
        refusal(own.post("label", labels={"team": "billing"}, overwrite=True, **item), 403)
        refusal(own.post("undo", **item), 403)
        assert ok(client.get(path, headers=SHOP))["labelled_by"] == BY_ANNA
        [row] = (one.exported() for one in read_records(location).rows)
        assert (row["labels"], row["record"]["labelled_by"]) == ({"team": "sales"}, BY_ANNA)
        ok(client.delete(path, headers=SHOP))
        assert audited(client) == (1, 1)


def test_no_caller_takes_an_audit_off_the_queue(serve):
    with serve(audit_rate=1, api_keys=KEYS) as client:
        reply = sure(client, headers=SHOP)
        path = f"/v1/records/{reply['x_decision_id']}"
        ok(feedback(client, reply, SHOP, team="billing"))
        own = Reviewer(client, SHOP)
        assert (own.item, own.waiting) == (None, 0)
        refusal(own.post("skip", decision_id=reply["x_decision_id"]), 403)
        assert "reviewer's key" in refusal(client.delete(path, headers=SHOP), 409)
        assert (Reviewer(client, ANNA).id, audited(client)) == (reply["x_decision_id"], (0, 0))
        ok(client.delete(path, headers=ANNA))


def test_a_reviewer_outranks_a_caller_on_flagged_answers_too(serve):
    with serve(api_keys=KEYS) as client:
        queued, corrected = unsure(client, headers=SHOP), sure(client, headers=SHOP)
        ok(review(client, queued, ANNA, team="sales"))
        ok(feedback(client, corrected, ANNA, team="sales"))
        attempt = {"decision_id": queued["x_decision_id"], "labels": {"team": "billing"}, "overwrite": True}
        assert "anna has labelled" in refusal(Reviewer(client, SHOP).post("label", **attempt), 409)
        for reply in (queued, corrected):
            for label in ("billing", None):
                assert ok(feedback(client, reply, SHOP, team=label))["labels"] == {"team": "sales"}


@pytest.mark.parametrize(("api_keys", "headers"), [(None, None), ("shop:shop-key", SHOP), (KEYS, ANNA)])
def test_complaints_raise_no_alarm_and_certify_nothing(serve, location, api_keys, headers):
    with serve(audit_rate=1, api_keys=api_keys) as client:
        for _ in range(15):
            ok(feedback(client, sure(client, headers=headers), headers, team="sales"))
        assert (audited(client, headers), quality(client, headers)["alarm"]) == ((0, 0), None)
        assert Reviewer(client, headers).waiting == 15
    assert [row.labels["team"].random for row in read_records(location).rows] == [False] * 15


def test_a_declared_keys_feedback_settles_audits_for_good(serve):
    with serve(audit_rate=1, api_keys=KEYS, auditing_keys="shop") as client:
        ok(feedback(client, sure(client, headers=BANK), BANK, team="sales"))
        reply = sure(client, headers=SHOP)
        for label, counts in [("billing", (1, 0)), ("sales", (1, 1)), (None, (1, 1))]:
            ok(feedback(client, reply, SHOP, team=label))
            assert audited(client) == counts
        assert Reviewer(client, ANNA).waiting == 1
    with pytest.raises(ConfigurationError, match="no key is named 'shpo'"):
        AsyncGateway(upstream="127.0.0.1:1", api_keys=KEYS, auditing_keys="shpo")


def test_quality_and_the_log_say_when_nothing_settles_audits(serve, quick_upkeep, monkeypatch, caplog):
    with serve(audit_rate=1) as client:
        sure(client)
        assert ok(client.get("/v1/quality"))["warnings"] == []
        with made_at(monkeypatch, time.time() - 2 * HOUR):
            reply, _ = sure(client), sure(client)
        ok(feedback(client, reply, team="billing"))
        [warning] = ok(client.get("/v1/quality"))["warnings"]
        assert "--auditing-keys" in warning and "(2)" in warning
        wait_until(lambda: "nothing settles audits" in caplog.text)
        ok(review(client, reply, team="billing"))
        assert ok(client.get("/v1/quality"))["warnings"] == []
