"""Flags, `ask` and `doctor`."""

import argparse
import io
import json
import re
from typing import get_args

import pytest
from rich.console import Console

from gateway.cli.ask import show
from gateway.cli.flags import ALL_GROUPS, add_setting_flags, source_from
from gateway.cli.main import main
from gateway.config.settings import CascadeSettings, Settings
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.engines.families import FAMILIES
from gateway.jobs.doctor.checks import CASES
from gateway.jobs.replies import CheckedReply
from tests.support import ROOT
from tests.support.requests import THREE, answers, choice
from tests.support.standin import StandIn


def parse(*flags):
    parser = argparse.ArgumentParser()
    add_setting_flags(parser, ALL_GROUPS)
    return source_from(parser.parse_args(flags)).load().server


def test_a_flag_wins_over_the_environment(monkeypatch):
    for name, value in {
        "PORT": "1",
        "JOINT": "true",
        "MEDIA": "image, audio",
        "MODEL": "",
        "TIMEOUT": "2.5",
    }.items():
        monkeypatch.setenv(f"SYSTEMONE_{name}", value)
    monkeypatch.setenv("API_KEY", "secret")
    assert parse() == Settings(port=1, joint=True, media=("image", "audio"), timeout=2.5, api_key="secret")
    chosen = parse("--port", "2", "--no-joint", "--upstream", "127.0.0.1:9/v1/")
    assert (chosen.port, chosen.joint, chosen.upstream) == (2, False, "http://127.0.0.1:9")
    assert "secret" not in repr(chosen)


def test_settings_offer_what_exists_and_are_documented():
    fields = Settings.model_fields
    assert set(get_args(get_args(fields["family"].annotation)[0])) == set(FAMILIES)
    assert set(get_args(fields["prompt_version"].annotation)) == set(PROMPT_TEMPLATES)
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    spellings = {name: (f"--{name.replace('_', '-')}", name.upper()) for name in fields}
    spellings |= {name: (f"`{name}`",) for name in CascadeSettings.model_fields}
    assert [name for name, forms in spellings.items() if not any(form in manual for form in forms)] == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 192.0.2.1", "--no-auth"),
        ("--tls-port 8443", "--tls-cert"),
        ("--cert-dir certs", "--tls-cert"),
        ("--tls-cert nowhere --tls-key nowhere", "PEM"),
        ("--port many", "--port must be a whole number"),
        ("--timeout nan", "--timeout"),
        ("--media video", "image, audio"),
        ("--upstream ftp://127.0.0.1", "--upstream"),
    ],
)
def test_bad_flags_name_the_fix(capsys, flags, cause):
    assert main(["serve", *flags.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("where", ["--upstream", "--url"])
def test_ask_prints_json_in_a_pipe(shared, tmp_path, capsys, where):
    backend, client = shared()
    request = tmp_path / "request.json"
    request.write_text(json.dumps({"state": "é", "questions": THREE}, ensure_ascii=False), encoding="utf-16")
    flags = [where, backend.url if where == "--upstream" else client.url]
    assert main(["ask", str(request), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["answers"] == answers(client, state="é")

    request.write_text(json.dumps({"state": "s", "questions": {"q": choice()}}))
    assert main(["ask", str(request), *flags]) == 2
    assert "questions.q.choice.criteria" in capsys.readouterr().err


def test_bars_show_callers_text_as_text(shared):
    reply = answers(shared()[1], THREE | {"[bold]id": choice("[red]a", "\x1b[2J")})
    console = Console(file=io.StringIO(), width=100)
    show(CheckedReply("m", reply, (), {}, 0.1), console)
    shown = console.file.getvalue()
    assert all(piece in shown for piece in ("[bold]id", "[red]a", "\\x1b[2J", "2 angry", "█"))
    assert f"{reply['urgent']['noul']:.1%}" in shown and "\x1b" not in shown


def test_doctor_tells_a_good_model_from_a_poor_one(capsys):
    def knowing(prompt, canvas, position, token):
        text = backend.decode(prompt)
        right = next((right for question, right in CASES if question.instructions in text), "")
        label = re.search(rf"^(\w)\. {right}$", text, re.MULTILINE)
        return -0.1 if backend.decode([token]) == (label[1] if label else right) else -9.0 - token % 97 / 50

    with StandIn("nemotron-ar") as backend:
        assert main(["doctor", "--upstream", backend.url]) == 1
        assert "FAIL  twelve at once" in capsys.readouterr().out
        backend.configure(scorer=knowing)
        assert main(["doctor", "--upstream", backend.url]) == 0
        report = capsys.readouterr().out
        assert "nemotron-ar" in report and "12 of 12 right" in report
    assert main(["doctor", "--upstream", backend.url]) == 2
    assert backend.url in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("ask", "--json"),
        ("batch", "--sheet"),
        ("eval", "--prior"),
        ("fit", "--keep-text"),
        ("calibrate", "--orders"),
    ],
)
def test_help_has_a_commands_own_flags_first_and_the_backends_last(capsys, command, own):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    usage, _, rest = capsys.readouterr().out.partition("\n\n")
    assert "\n" not in usage
    marks = [f"\n  {own}", "\nwhich model answers:", "\n  --upstream", "\nbackends (", "\n  --canvas"]
    assert sorted(marks, key=rest.index) == marks
