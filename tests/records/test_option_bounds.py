"""Each bound on one option is watched in service."""

import json
import shlex

import pytest

from gateway.policy.profile import Profile
from gateway.policy.profile_file import read_profile, write_profile
from gateway.records.change_detection import find_breach
from tests.support.recording import ok, quality, review, sure, unsure
from tests.support.serving import served

# In canonical order, billing is first. Callers list it second.
RISKS = [
    {"bound": 0.05, "measure": "precision", "option": 1, "name": "sales"},
    {"bound": 0.05, "measure": "recall", "option": 0, "name": "billing"},
]


@pytest.fixture
def client(hinted, profile, tmp_path, location):
    (path := tmp_path / "profile").write_text(json.dumps(profile | {"max_error": 0.9}))
    document = read_profile(path).model_dump(mode="json") | {"format_version": 5}
    cuts = zip(RISKS, (0.5, 0.5), strict=True)
    document["questions"][0]["policy"]["option_thresholds"] = [
        {"risk": risk, "probability": cut} for risk, cut in cuts
    ]
    write_profile(path, Profile.model_validate_json(json.dumps(document)))
    with served(
        upstream=hinted.url, profile=path, records=location, audit_rate=1, result_cache=1000
    ) as running:
        yield running


def counts(client):
    return [(one["rows"], one["missed"]) for one in quality(client)["option_bounds"]]


def until_alarm(client, answer, label, most=40):
    for count in range(1, most):
        ok(review(client, sure(client, answer), team=label))
        if alarm := quality(client)["alarm"]:
            return count, alarm
    return None, None


def test_recall_counts_reviewed_draws_and_precision_only_audits(client):
    ok(review(client, unsure(client, "sales"), team="billing"))
    ok(review(client, sure(client, "billing"), team="billing"))
    ok(review(client, reply := sure(client, "sales"), team="billing"))
    ok(review(client, sure(client, "support"), team="sales"))
    assert counts(client) == [(1, 1), (3, 1)] and quality(client)["audits"] == 3
    ok(review(client, reply, team="sales"))
    assert counts(client) == [(1, 0), (2, 0)]


@pytest.mark.parametrize(
    ("answer", "label", "bound"),
    [("support", "billing", "recall of 'billing'"), ("sales", "support", "precision of 'sales'")],
)
def test_the_alarm_says_which_bound_broke_and_the_refit_keeps_them_all(client, answer, label, bound):
    count, alarm = until_alarm(client, answer, label)
    assert (
        alarm["bound"] == bound
        and f"the {bound} below its bound of 0.95: {count} of {count}" in alarm["reason"]
    )
    assert count == find_breach([True] * 40, 0.05, bounds=3).after > find_breach([True] * 40, 0.05).after
    assert [one["measure"] for one in quality(client)["option_bounds"] if one["broken"]] == bound.split()[:1]
    assert sure(client)["answers"]["team"]["x_review_code"] == "alarm"
    flags = {"--min-precision=team:sales=0.95", "--min-recall=team:billing=0.95"}
    assert flags < set(shlex.split(alarm["next_steps"][0]))


def test_flagged_draws_that_wait_hold_off_the_alarm_on_recall_but_not_for_good(client, monkeypatch):
    """Audits may be labelled at once and flagged draws later. The first alone would show only the misses."""
    for _ in range(16):
        for _ in range(12):
            unsure(client)
        ok(review(client, sure(client, "support"), team="billing"))
    assert counts(client)[1] == (16, 16) and quality(client)["alarm"] is None
    monkeypatch.setattr("gateway.records.audits._PATIENCE_SECONDS", 0)
    assert until_alarm(client, "support", "billing")[0] == 1
