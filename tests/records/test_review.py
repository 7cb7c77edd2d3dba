"""The review queue."""

from concurrent.futures import ThreadPoolExecutor

from gateway.records import queue
from tests.support.labelled import TEAM
from tests.support.recording import Reviewer, feedback, ok, quality, sure, unsure
from tests.support.requests import decide, noul, refusal


def flagged(client, count):
    return [unsure(client)["x_decision_id"] for _ in range(count)]


def labels_of(client, decision_id):
    return ok(client.get(f"/v1/records/{decision_id}"))["labels"]


def test_only_flagged_answers_wait_oldest_first_and_with_a_suggestion(serve):
    with serve() as client:
        sure(client)
        first = decide(client, {"other": noul(), "team": TEAM}, {"text": "hint=support/1"})
        second = unsure(client)
        reviewer = Reviewer(client)
        [question] = reviewer.item["questions"]
        assert (reviewer.id, reviewer.waiting) == (first["x_decision_id"], 2)
        assert (reviewer.item["state"], reviewer.item["blind"]) == ({"text": "hint=support/1"}, False)
        assert (question["id"], question["suggestion"]) == ("team", "support")
        shown = {option["label"]: option["probability"] for option in question["options"]}
        assert shown == first["answers"]["team"]["probabilities"]
        ok(feedback(client, second, team="sales"))
        reviewer.label(team="billing")
        assert (reviewer.item, reviewer.waiting) == (None, 0)
        ok(feedback(client, second, team=None))
        assert Reviewer(client).id == second["x_decision_id"]


def test_random_draws_come_first_and_blind_whether_automated_or_flagged(serve):
    with serve() as client:
        [old] = flagged(client, 1)
    with serve(audit_rate=1) as client:
        automated, doubtful = sure(client), unsure(client)
        unfitted = decide(client, {"other": noul()})
        assert automated["answers"]["team"]["x_audit"] is True
        assert "x_audit" not in doubtful["answers"]["team"] | unfitted["answers"]["other"]
        reviewer, seen = Reviewer(client), []
        while reviewer.item:
            [question] = reviewer.item["questions"]
            hints = {
                question["suggestion"],
                question["reason"],
                *(one["probability"] for one in question["options"]),
            }
            seen.append((reviewer.id, reviewer.item["blind"], hints == {None}))
            reviewer.label(team="billing")
    assert seen == [
        (automated["x_decision_id"], True, True),
        (doubtful["x_decision_id"], True, True),
        (old, False, False),
    ]


def test_reviewers_on_two_gateways_are_never_given_the_same_item(serve):
    def work(client):
        reviewer, seen = Reviewer(client), []
        while reviewer.item:
            seen.append(reviewer.id)
            reviewer.label(team="sales")
        return seen

    with serve() as one, serve() as other, ThreadPoolExecutor(6) as pool:
        ids = [decision for part in pool.map(flagged, [one, other] * 3, [5] * 6) for decision in part]
        seen = [decision for part in pool.map(work, [one, other] * 3) for decision in part]
    assert sorted(seen) == sorted(ids)


def test_skip_and_undo_and_every_action_sent_twice(serve):
    with serve() as client:
        a, b, c = flagged(client, 3)
        reviewer = Reviewer(client)
        reviewer.next()
        assert reviewer.id == a
        for _ in range(2):
            reviewer.act("skip", decision_id=a)
            assert (reviewer.id, reviewer.waiting) == (b, 3)
        for _ in range(2):
            reviewer.act("label", decision_id=b, labels={"team": "sales"})
            assert (reviewer.id, reviewer.waiting, labels_of(client, b)) == (c, 2, {"team": "sales"})
        for _ in range(2):
            reviewer.undo(b)
            assert (reviewer.id, reviewer.waiting, labels_of(client, b)) == (b, 3, {})
        reviewer.undo(a)
        assert [reviewer.id, Reviewer(client).id, Reviewer(client).id, Reviewer(client).id] == [a, b, c, None]
        assert "labels.team" in refusal(reviewer.post("label", decision_id=a, labels={"team": "legal"}))
        assert "null is no label" in refusal(reviewer.post("label", decision_id=a, labels={"team": None}))


def test_a_question_that_is_left_out_goes_on_waiting(serve):
    with serve() as client:
        both = decide(client, {"one": TEAM, "two": TEAM}, "hint=sales/1")["x_decision_id"]
        [later] = flagged(client, 1)
        reviewer = Reviewer(client)
        reviewer.label(one="sales")
        assert reviewer.id == later
        reviewer.label(team="sales")
        assert (reviewer.id, [question["id"] for question in reviewer.item["questions"]]) == (both, ["two"])


def test_a_lease_that_has_run_out_holds_until_another_takes_the_item(serve, monkeypatch):
    with serve() as client:
        a, b = flagged(client, 2)
        with monkeypatch.context() as patch:
            patch.setattr(queue, "LEASE_SECONDS", -1)
            slow = Reviewer(client)
            slow.label(team="sales")
        assert (labels_of(client, a), slow.id) == ({"team": "sales"}, b)
        quick = Reviewer(client)
        assert quick.id == b
        slow.act("skip", decision_id=b)
        assert slow.item is None
        for labelled in (False, True):
            if labelled:
                quick.label(team="support")
            reason = "labelled this item already (team: support)" if labelled else "has this item now"
            assert reason in refusal(slow.post("label", decision_id=b, labels={"team": "sales"}), 409)
            assert reason in refusal(slow.post("undo", decision_id=b), 409)
        assert labels_of(client, b) == {"team": "support"}


def test_undoing_a_label_that_overwrote_another_brings_that_one_back(serve):
    with serve(audit_rate=1) as client:
        decision = sure(client)["x_decision_id"]
        first, second = Reviewer(client), Reviewer(client)
        first.label(team="sales")
        for _ in range(2):
            second.act("label", decision_id=decision, labels={"team": "billing"}, overwrite=True)
        assert (labels_of(client, decision), quality(client)["audit_errors"]) == ({"team": "billing"}, 0)
        refusal(first.post("undo", decision_id=decision), 409)
        second.undo(decision)
        assert (labels_of(client, decision), quality(client)["audit_errors"]) == ({"team": "sales"}, 1)
        first.undo(decision)
        assert (labels_of(client, decision), first.id) == ({}, decision)


def test_a_reviewer_still_labels_an_item_that_feedback_took_off_the_queue(serve):
    with serve() as client:
        reply = unsure(client)
        reviewer = Reviewer(client)
        ok(feedback(client, reply, team="sales"))
        reviewer.label(team="support")
        assert labels_of(client, reply["x_decision_id"]) == {"team": "support"}
        reviewer.undo(reply["x_decision_id"])
        assert labels_of(client, reply["x_decision_id"]) == {"team": "sales"}
