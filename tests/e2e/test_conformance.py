"""Outside judges: jevcompat, the official SDK, and our own published schemas."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import typesafe_sdk

from gateway.cli.generate import generated_files
from gateway.http.app import bare_app
from gateway.http.openapi.operations import BODIES
from gateway.http.routes import records
from gateway.http.routes.table import API_PATHS
from tests.support import ROOT
from tests.support.requests import THREE, answers


def jevcompat(client, folder, *flags):
    report = folder / "report.json"
    command = [Path(sys.executable).with_name("jevcompat"), "test", client.url, "--json", report, *flags]
    subprocess.run(command, capture_output=True, check=False)
    return {rule["id"]: rule["status"] for rule in json.loads(report.read_text())["results"]}


def test_jevcompat_passes_every_rule(shared, tmp_path):
    runs = [
        jevcompat(shared("ar")[1], tmp_path),
        jevcompat(shared("nemotron", api_key="secret")[1], tmp_path, "--key", "secret"),
    ]
    assert {status for run in runs for status in run.values()} == {"pass", "skip"}
    # A run skips the rules for the other way to run a server, so it takes both to pass them all.
    assert (
        len({rule for run in runs for rule, status in run.items() if status == "pass"}) == len(runs[0]) == 48
    )


def test_the_official_sdk(shared):
    backend, client = shared(api_key="secret")
    with typesafe_sdk.TypeSafeClient(base_url=client.url, api_key="secret") as sdk:
        state = "long enough to be compressed " * 50
        response = sdk.system_one(state=state, questions=THREE)
        direct = answers(client, state=state, headers={"authorization": "Bearer secret"})
        assert response.answers["team"].probabilities == direct["team"]["probabilities"]
        assert response.answers["urgent"].noul == direct["urgent"]["noul"]
        assert response.answers["mood"].score == direct["mood"]["score"]
        assert response.request_id.startswith("req_")
        assert [model.name for model in sdk.models.list().models] == [backend.model, "jev-latest"]
        with pytest.raises(typesafe_sdk.TypeSafeError, match="max_tokens_exceeded"):
            sdk.system_one(state=" cat" * 5000, questions=THREE)


def test_generated_files_are_current():
    committed = [ROOT / "openapi.yaml", *(ROOT / "schemas").iterdir()]
    found = {str(path.relative_to(ROOT)): path.read_text(encoding="utf-8") for path in committed}
    assert found == generated_files(), "Run scripts/generate."


def test_every_route_is_described():
    assert bare_app().openapi()["paths"].keys() == API_PATHS


# tests/records checks these, since they need a database with decisions in it.
RECORDS = {route.path for route in records.router.routes}


@pytest.mark.parametrize("path", sorted(API_PATHS - RECORDS - {"/metrics", "/v1/raw/chat/completions"}))
def test_replies_match_their_schemas(shared, path):
    _, client = shared()
    ((method, operation),) = bare_app().openapi()["paths"][path].items()
    if method == "post":
        example = operation["requestBody"]["content"]["application/json"]["example"]
        response = client.post(path, json=example | {"diagnostics": True, "think": 4})
    else:
        response = client.get(path)
    assert response.status_code == 200
    named = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
    schema = next(body for body in BODIES if named.endswith(f"/{body.__name__}")).model_json_schema()
    for part in [schema, *schema.get("$defs", {}).values()]:
        part["additionalProperties"] = False
    jsonschema.validate(response.json(), schema)
