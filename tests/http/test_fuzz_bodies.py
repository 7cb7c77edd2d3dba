"""No body, however damaged, gets a 5xx."""

import json
from collections import Counter
from random import Random

import pytest

from gateway.http.routes.table import ROUTES
from tests.support.fuzz.mutations import encoded, json_schema, mutated
from tests.support.fuzz.seeds import SEEDS, constrained
from tests.support.fuzz.target import SCALE, SEED, TARGETS, target
from tests.support.labelled import hinted_backend
from tests.support.recording import recording, team_profile, unsure

RECORD_FIELDS = {
    "/v1/feedback": ("decision_id", "labels"),
    "/v1/review/next": ("session",),
    "/v1/review/label": ("session", "decision_id", "labels"),
    "/v1/review/skip": ("session", "decision_id"),
    "/v1/review/undo": ("session", "decision_id"),
}


@pytest.fixture(scope="module", params=TARGETS)
def fuzzed(request):
    with target(request.param) as client:
        yield client, f"{SEED} {request.param}"


def assert_survives(client, path, cases):
    statuses, failures = Counter(), []
    for body, headers in cases:
        response = client.post(path, content=body, headers=headers)
        statuses[response.status_code] += 1
        if response.status_code >= 500:
            failures.append((response.status_code, response.json()["error"]["message"], headers, body[:1500]))
        elif response.status_code != 200:
            assert response.json()["error"]["message"]
    print(f"replies by status: {dict(sorted(statuses.items()))}")
    assert not failures, f"{len(failures)} failed, the shortest: {min(failures, key=lambda one: len(one[3]))}"
    # Damage that never got past the decoder, or was never noticed, would prove little.
    assert statuses[200]
    assert statuses[400] + statuses[422]


def test_every_post_route_has_seeds():
    # The last has an empty body.
    seeded = {*SEEDS, *RECORD_FIELDS, "/v1/review/finish"}
    assert seeded == {route.path for route in ROUTES if "POST" in route.methods}


@pytest.mark.parametrize("path", SEEDS)
def test_damaged_bodies(fuzzed, path):
    client, seed = fuzzed
    random = Random(f"{seed} {path}")
    documents = SEEDS[path] * 20 * SCALE
    assert_survives(client, path, (encoded(random, mutated(random, document)) for document in documents))


def test_json_schemas(fuzzed):
    client, seed = fuzzed
    random = Random(seed)
    documents = (constrained(json_schema(random)) for _ in range(100 * SCALE))
    cases = (encoded(random, mutated(random, one) if random.random() < 0.3 else one) for one in documents)
    assert_survives(client, "/v1/chat/completions", cases)


def test_damaged_labels(tmp_path):
    random = Random(SEED)
    location = tmp_path / "records.db"
    with (
        hinted_backend() as backend,
        recording(backend, team_profile(backend), tmp_path, records=location) as client,
    ):

        def cases(fields):
            """Each is about the item that the session holds. The first is whole."""
            for number in range(20 * SCALE):
                unsure(client)
                held = client.post("/v1/review/next", json={"session": "a-session"}).json()
                whole = held | held["item"] | {"labels": {"team": "sales"}}
                body = {name: whole[name] for name in fields}
                yield encoded(random, mutated(random, body)) if number else (json.dumps(body), {})

        for path, fields in RECORD_FIELDS.items():
            assert_survives(client, path, cases(fields))
