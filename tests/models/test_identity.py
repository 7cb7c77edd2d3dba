"""Whatever changes the answers changes the identity."""

import json

import pytest

from gateway import ConfigurationError
from gateway.policy.pins import ProfileIdentity
from tests.support.configs import write_profile
from tests.support.requests import answers
from tests.support.serving import served, stack


@pytest.mark.parametrize(
    ("mode", "options", "settings"),
    [
        ("gemma", {}, {"canvas_step": 8}),
        ("gemma", {}, {"canvas": 8}),
        ("nemotron-ar", {}, {"mask_token_id": 99}),
        ("nemotron", {"canvas": 16}, {}),
        ("nemotron", {"narrow": True}, {"narrow_canvas": True}),
        ("ar", {"thought_block": False}, {}),
        ("ar", {}, {"family": "smollm2"}),
    ],
)
def test_other_answers_have_another_identity(mode, options, settings):
    def seen(*arguments, **more):
        with stack(*arguments, **more) as (_, client):
            return answers(client), client.get("/v1/models").json()["x_identity"]

    (usual, identity), (changed, other) = seen(mode), seen(mode, options, **settings)
    assert usual != changed and identity != other
    assert seen(mode) == (usual, identity)


@pytest.mark.parametrize(
    ("mode", "setting"), [("gemma", {"canvas_step": 8}), ("nemotron-ar", {"mask_token_id": 99})]
)
def test_a_profile_is_refused_on_another_canvas_or_mask(tmp_path, mode, setting):
    path = write_profile(tmp_path / "profile.json", 0.5)
    with stack(mode) as (backend, client):
        identity = ProfileIdentity.within(client.served.identity).model_dump()
        path.write_text(json.dumps(json.loads(path.read_text()) | {"identity": identity}))
        with served(upstream=backend.url, profile=path):
            pass
        with (
            pytest.raises(ConfigurationError, match=r"fitted with (canvas|mask) token"),
            served(upstream=backend.url, profile=path, **setting),
        ):
            pass
