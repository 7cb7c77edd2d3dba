"""No body, however damaged, gets a 5xx."""

from collections import Counter
from random import Random

import pytest

from gateway.server.routes.table import ROUTES
from tests.support.fuzz.mutations import encoded, json_schema, mutated
from tests.support.fuzz.seeds import SEEDS, constrained
from tests.support.fuzz.target import SCALE, SEED, TARGETS, target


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
    assert SEEDS.keys() == {route.path for route in ROUTES if "POST" in route.methods}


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
