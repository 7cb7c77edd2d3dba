"""What a release promised. Never edit a recorded folder: `record.py` adds one for each release."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cli.test_commands import parse
from tests.e2e.released.record import (
    ASKED,
    BATCH_ROWS,
    backend_and_flags,
    flags_in,
    metrics_of,
    names_in,
    python_names,
    reply_to,
    shape_of,
)
from tests.support.labelled import row_reads, run
from tests.support.serving import gateway_process

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
# A value for each variable that doesn't take a plain number, other than its default.
VALUES = {
    "UPSTREAM": "http://127.0.0.1:9", "BACKEND": "ar", "MEDIA": "image,audio", "SCORES": "ids", "WARM_PREFIX": "on",
    "DTYPE": "float16", "FAMILY": "smollm2", "PROMPT_VERSION": "1", "COMPAT": "vllm-example", "LOG_LEVEL": "debug",
    "RECORDS_STATE": "none", "AUDIT_RATE": "0.5", "ROOT_PATH": "/a", "CORS_ORIGINS": "*",
    **dict.fromkeys(("NARROW_CANVAS", "CONSTRAINED", "ONE_PROMPT_PER_CALL", "JOINT", "OTEL", "NO_AUTH"), "true"),
}  # fmt: skip


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def interface(release):
    return json.loads((release / "interface.json").read_text())


@pytest.fixture(scope="module")
def standin():
    backend, flags = backend_and_flags()
    with backend:
        yield backend, flags()


@pytest.fixture(scope="module")
def server(release, standin):
    with gateway_process(*standin[1], "--profile", release / "profile.json") as client:
        yield client


@pytest.fixture
def files(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "files"))
    return tmp_path / "files"


def test_routes_give_the_same_statuses_headers_and_fields(server, interface):
    for then in interface["replies"]:
        if (then["request"][0], then["status"]) == ("HEAD", 405):
            # Newer releases of FastAPI answer HEAD wherever they answer GET.
            continue
        now = reply_to(server, *then["request"])
        assert now["status"] == then["status"], then["request"]
        for part in ("headers", "shape"):
            assert set(then[part]) - set(now[part]) == set(), then["request"]


def test_generated_clients_keep_their_names(server, interface):
    assert set(interface["openapi"]) - set(names_in(server.get("/openapi.json").json())) == set()


def test_metrics_keep_their_names_and_labels(server, standin, interface):
    server.post("/v1/systemone", json=ASKED)
    standin[0].faults = ["500"]
    server.post("/v1/systemone", json=ASKED)
    assert set(interface["metrics"]) - set(metrics_of(server)) == set()


def test_every_flag_is_still_there(interface, capsys):
    for command, flags in interface["flags"].items():
        with pytest.raises(SystemExit, match="0"):
            run(*command.split(), "--help")
        assert set(flags) - set(flags_in(capsys.readouterr().out)) == set(), command


def test_python_keeps_its_names_and_parameters(interface):
    # The first release exported nothing.
    assert set(interface.get("python", ())) - set(python_names()) == set()


def test_every_variable_still_sets_its_setting(interface, monkeypatch):
    for variable in [*interface["variables"], "API_KEY"]:
        name = variable.removeprefix("SYSTEMONE_")
        default = getattr(parse(), name.lower())
        with monkeypatch.context() as patched:
            patched.setenv(variable, VALUES.get(name, "77"))
            assert getattr(parse(), name.lower()) != default, variable


def test_exit_statuses(files, standin):
    _, flags = standin
    (files / "request.json").write_text(json.dumps(ASKED))
    (files / "ragged.csv").write_text("a,b\n1,2\n3\n4,5\n")
    assert run("ask", "request.json", *flags) == 0
    assert run("doctor", *flags) == 1
    assert run("batch", "ragged.csv", "--questions", "questions.json", "--out", "new.csv", *flags) == 1
    assert run("ask", "missing.json", *flags) == 2
    assert run("serve", "--port", "many") == 2
    assert run("eval", "rows.jsonl", "--no-cache", *flags, "--backend", "gemma") == 2


def test_the_profile_gives_the_answer_that_it_gave(server, interface):
    now, then = server.post("/v1/systemone", json=ASKED).json()["answers"]["team"], interface["fitted answer"]
    assert {key: now[key] for key in then} == then | {
        "probabilities": pytest.approx(then["probabilities"]),
        "confidence": pytest.approx(then["confidence"]),
    }


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_half_finished_batch_resumes(files, standin, output):
    backend, flags = standin
    backend.calls.clear()
    batch = [
        "batch",
        "rows.jsonl",
        "--questions",
        "questions.json",
        "--state",
        "state",
        "--profile",
        "profile.json",
    ]
    assert run(*batch, "--out", output, *flags) == 0
    # An answer may gain fields, and these have.
    written, whole = (
        re.sub(
            rb',"x_low_mass":true|,"x_source":"model"|,"x_review_(code|reason)":"[^"]*"',
            b"",
            (files / name).read_bytes(),
        )
        for name in (output, f"whole-{output}")
    )
    assert written == whole
    assert not row_reads(backend, "ticket 1-0 ") and row_reads(backend, f"ticket 1-{BATCH_ROWS - 1} ")


def test_the_read_cache_is_used_and_eval_keeps_its_fields(files, standin, interface, capsys):
    backend, flags = standin
    evaluate = [
        "eval",
        "rows.jsonl",
        "--json",
        "--prompt-version",
        interface.get("prompt version", 1),
        *flags,
    ]
    backend.calls.clear()
    assert run(*evaluate, "--cache-dir", files) == 0
    assert row_reads(backend) == []
    capsys.readouterr()
    assert run(*evaluate, "--no-cache") == 0
    assert set(interface["eval"]) - shape_of(json.loads(capsys.readouterr().out)) == set()
