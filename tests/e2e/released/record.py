"""Records a release's interface, and files that it writes, for `test_released.py` to hold every later one to.

python -m tests.e2e.released.record . tests/e2e/released/COMMIT
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

import gateway
from gateway.config.settings import CascadeSettings, Settings
from tests.support.labelled import TEAM, hinted_backend, ticket_rows, write_rows
from tests.support.requests import THREE
from tests.support.serving import gateway_process, wait_until

COMMANDS = ("serve", "ask", "doctor", "batch", "eval", "calibrate", "fit", "inspect", "records export")
ASKED = {"state": "ticket hint=billing/7", "questions": {**THREE, "team": TEAM}, "diagnostics": True}
BATCH_ROWS = 12


def backend_and_flags():
    """A profile names its checkpoint, which must not be a temporary folder's path."""
    backend = hinted_backend()
    backend.configure(root="standin")
    return backend, lambda: ["--upstream", backend.url, "--tokenizer", str(backend.tokenizer_dir)]


def flags_in(help_text):
    return sorted(set(re.findall(r"(?:^  |, )(--[\w-]+)", help_text, re.MULTILINE)))


def shape_of(value, path=""):
    """Each path into a JSON value, with the type that stands there."""
    if isinstance(value, dict):
        return {line for key, child in value.items() for line in shape_of(child, f"{path}.{key}")}
    if isinstance(value, list):
        return {line for child in value for line in shape_of(child, f"{path}[]")}
    return (
        set()
        if value is None
        else {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}
    )


def reply_to(client, method, path, body=None):
    response = client.request(method, path, json=body)
    is_json = response.headers["content-type"] == "application/json" and method != "HEAD"
    return {
        "status": response.status_code,
        "headers": sorted(set(response.headers) - {"date", "transfer-encoding", "content-length"}),
        "shape": sorted(shape_of(response.json())) if is_json and path != "/openapi.json" else [],
    }


def metrics_of(client):
    return sorted(
        {
            f"{sample.name}{sorted(sample.labels)}"
            for family in text_string_to_metric_families(client.get("/metrics").text)
            for sample in family.samples
        }
    )


def names_in(openapi):
    """What a generated client is made of."""
    operations = [
        f"{method} {path} {operation['operationId']} {status}"
        for path, methods in openapi["paths"].items()
        for method, operation in methods.items()
        for status in operation["responses"]
    ]
    schemas = openapi["components"]["schemas"]
    return sorted(
        [
            *operations,
            *schemas,
            *(f"{name}.{key}" for name in schemas for key in schemas[name].get("properties", ())),
        ]
    )


def python_names():
    """The exported names, and the parameters of the gateways' public methods."""
    methods = (
        "open",
        "close",
        "decide",
        "decide_many",
        "rerank",
        "label",
        "fit",
        "evaluate",
        "models",
        "reload",
    )
    parameters = [
        f"{kind.__name__}.{method}({parameter})"
        for kind in (gateway.Gateway, gateway.AsyncGateway)
        for method in methods
        for parameter in inspect.signature(getattr(kind, method)).parameters
    ]
    return sorted([*gateway.__all__, *parameters])


def _requests(openapi):
    for path, methods in openapi["paths"].items():
        if "post" in methods:
            example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
            yield from [
                ("POST", path, example),
                ("POST", f"{path}/", example),
                ("POST", path, {}),
                ("GET", path, None),
            ]
        else:
            yield from [("GET", path, None), ("HEAD", path, None)]
    yield "POST", "/v1/systemone", ASKED | {"show_prompts": True}
    yield "POST", "/v1/systemone", ASKED | {"model": "another"}
    yield from [("GET", path, None) for path in ("/", "/openapi.json", "/static/main.js", "/nowhere")]


def record(checkout, folder):
    def command(*arguments):
        return [sys.executable, "-m", "gateway", *map(str, arguments)]

    def run(*arguments):
        return subprocess.run(
            command(*arguments), cwd=checkout, capture_output=True, text=True, check=True
        ).stdout

    backend, flags = backend_and_flags()
    folder.mkdir(parents=True)
    with backend, tempfile.TemporaryDirectory() as name:
        scratch, profile = Path(name), folder / "profile.json"
        run(
            "calibrate",
            write_rows(scratch / "fit.jsonl", ticket_rows(300)),
            "--out",
            profile,
            "--no-cache",
            *flags(),
        )

        rows = write_rows(folder / "rows.jsonl", ticket_rows(BATCH_ROWS, seed=1))
        (folder / "questions.json").write_text(json.dumps({"team": TEAM}))
        figures = json.loads(run("eval", rows, "--json", "--cache-dir", scratch, *flags()))
        shutil.copy(scratch / "reads-v1.sqlite", folder)
        for output in ("out.jsonl", "out.csv"):
            batch = [
                "batch",
                rows,
                "--questions",
                folder / "questions.json",
                "--state",
                "state",
                "--profile",
                profile,
            ]
            run(*batch, "--out", scratch / output, *flags())
            shutil.copy(scratch / output, folder / f"whole-{output}")
            backend.delay = 0.3
            with subprocess.Popen(
                command(*batch, "--out", folder / output, "--concurrency", 1, *flags()), cwd=checkout
            ) as job:
                wait_until(partial(_has_rows, folder / output))
                job.kill()
            backend.delay = 0

        with chdir(checkout), gateway_process(*flags(), "--profile", profile) as client:
            openapi = client.get("/openapi.json").json()
            replies = [{"request": request, **reply_to(client, *request)} for request in _requests(openapi)]
            answers = client.post("/v1/systemone", json=ASKED).json()["answers"]
            backend.fault = "500"
            client.post("/v1/systemone", json=ASKED)
            metrics = metrics_of(client)
    interface = {
        "variables": [
            f"SYSTEMONE_{name.upper()}"
            for name in Settings.model_fields
            if name not in CascadeSettings.model_fields
        ],
        "python": python_names(),
        "flags": {command: flags_in(run(*command.split(), "--help")) for command in COMMANDS},
        "openapi": names_in(openapi),
        "replies": replies,
        "metrics": metrics,
        "fitted answer": answers["team"],
        "prompt version": Settings().prompt_version,
        "eval": sorted(shape_of(figures)),
    }
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")


def _has_rows(output):
    return output.exists() and output.read_bytes().count(b"\n") > 3


if __name__ == "__main__":
    record(*(Path(argument).resolve() for argument in sys.argv[1:]))
