"""Profiles of every method, as a release wrote them, and the answers that it gave with them."""

import json
import logging
from pathlib import Path

import pytest

from gateway import Gateway
from gateway.policy.store import ProfileStore
from tests.cli.test_fit_cascade import USE, config_of, half_sure, knowing
from tests.support.configs import model_on
from tests.support.labelled import run
from tests.support.system_one import hosted
from tests.support.topics import knowing_backend, topic_rows

PROFILES = [
    pytest.param(path.with_name(f"{name}.json"), then, id=f"{path.parents[1].name}-{name}")
    for path in sorted(Path(__file__).parent.glob("*/profiles/answers.json"))
    for name, then in json.loads(path.read_text()).items()
]


@pytest.fixture(scope="module")
def backends():
    with knowing_backend() as own, hosted(half_sure, "small") as fast, hosted(knowing, "large") as strong:
        own.configure(root="standin")
        yield own, fast, strong


@pytest.mark.parametrize(("profile", "then"), PROFILES)
def test_it_gives_the_answers_that_it_gave(backends, tmp_path, profile, then):
    own, *stages = backends
    settings, model = model_on(own, profile=profile), None
    if profile.stem in ("cascade", "teacher"):
        settings, model = {"config": config_of(tmp_path, *stages, profile=str(profile))}, "auto"
    with Gateway(**settings) as gateway:
        replies = [gateway.decide(row["state"], USE, model=model) for row in topic_rows(8, 1, 0.6)]
        identity = next(one for one in gateway.models() if model in (None, one.name)).x_identity
        guarantees = ProfileStore([str(profile)]).guarantees.values()
    for reply, (probabilities, *rest) in zip(replies, then["answers"], strict=True):
        answer = reply.answers["team"]
        assert list(answer.probabilities.values()) == pytest.approx(probabilities, abs=1e-4)
        assert [answer.x_review, answer.x_source or "model", answer.x_answered_by] == [
            rest[0],
            rest[1] or "model",
            rest[2],
        ]
    # Resumed batches and stored alarms know it by these.
    assert identity["profile"] == then["identity"]
    assert [guarantee.key for guarantee in guarantees] == then["guarantees"]


@pytest.mark.parametrize(
    ("profile", "had_repeats"),
    [("e2e/released/dee56b1/profiles/head.json", True), ("policy/profile-v2.json", False)],
)
def test_a_refit_is_due_if_its_repeats_were_left_out_of_the_test(profile, had_repeats, caplog, capsys):
    path = Path(__file__).parents[2] / profile
    with caplog.at_level(logging.WARNING), Gateway(backend="none", profile=path):
        assert ("refit due" in caplog.messages) == had_repeats
    assert run("inspect", path) == 0
    assert ("A refit is due" in capsys.readouterr().out) == had_repeats
