"""Profiles that are fitted to answers in windows."""

import pytest

from gateway.policy.policy import Windowing
from tests.support import ROOT
from tests.support.configs import model_on
from tests.support.labelled import run, write_rows
from tests.support.needles import FOUND, haystack, needle_backend
from tests.support.profiles import report_in
from tests.support.requests import answers, noul
from tests.support.serving import served

LOOSE = ("--max-error", "0.2", "--confidence", "0.8", "--prior", "0")
USE = {"found": {"use": "found"}}
ROWS = [
    {
        "state": [
            haystack(4, mark=f"{row}-{row * 7919}-"),
            haystack(4, 1 if row % 2 else None, f"{row**3}-"),
        ],
        "questions": FOUND,
        "labels": {"found": bool(row % 2)},
    }
    for row in range(60)
]


@pytest.fixture(scope="module")
def backend():
    with needle_backend(root="standin") as standin:
        yield standin


@pytest.fixture
def fit(backend, tmp_path):
    def command(name, *flags, rows=ROWS):
        where = ["--upstream", backend.url, "--tokenizer", backend.tokenizer_dir, "--no-cache"]
        return run(
            name,
            write_rows(tmp_path / "rows.jsonl", rows),
            "--out",
            tmp_path / "profile",
            *where,
            *LOOSE,
            *flags,
        )

    return command


def test_it_certifies_the_windows_that_it_was_fitted_to_and_no_others(fit, backend, tmp_path, capsys):
    assert fit("calibrate", "--window-tokens", 100) == 0
    assert '"window_tokens": 100 and "combine": "max"' in capsys.readouterr().out
    state = [haystack(8), haystack(8, 5)]
    with served(**model_on(backend), profile=str(tmp_path / "profile")) as client:
        fitted = answers(client, USE, state, window_tokens=100)["found"]
        assert fitted["x_review"] is False and fitted["x_evidence"]["window"]["count"] > 1
        assert (
            answers(client, USE, "There is a needle.", window_tokens=100)["found"]["noul"] == fitted["noul"]
        )
        later = USE | {"then": noul(depends_on=["found"])}
        assert (
            answers(client, later, "There is a needle.", window_tokens=100)["found"]["noul"] == fitted["noul"]
        )
        for questions, fields in (
            (USE, {}),
            (USE, {"window_tokens": 101}),
            (USE, {"window_tokens": 100, "instructions": "Be strict."}),
            ({"found": {"use": "found", "combine": "mean"}}, {"window_tokens": 100}),
        ):
            other = answers(client, questions, state, **fields)["found"]
            assert other["x_review"] is True and '"window_tokens": 100' in other["x_review_reason"]


def test_fit_reads_the_model_and_learns_no_head(fit, tmp_path, capsys):
    rows = [
        row | {"state": f"{row['state']} {chr(97 + at % 26) * (at // 26 + 3)}"} for at, row in enumerate(ROWS)
    ]
    assert fit("fit", "--window-tokens", 100, rows=rows) == 0
    policy = report_in(tmp_path / "profile").questions[0].policy
    assert (policy.windowing, policy.method, len(policy.stages)) == (Windowing(100, "max"), "model", 1)
    assert fit("fit", "--window-tokens", 100, "--method", "head") == 2
    assert "no head, cascade or teacher" in capsys.readouterr().err


def test_rows_that_ask_for_windows_need_the_flag(fit, capsys):
    assert fit("calibrate", rows=[row | {"overflow": "windows"} for row in ROWS]) == 2
    assert "unless it is fitted with --window-tokens" in capsys.readouterr().err
    mixed = [*ROWS, ROWS[0] | {"questions": {"found": FOUND["found"] | {"combine": "min"}}}]
    assert fit("calibrate", "--window-tokens", 100, rows=mixed) == 2
    assert "another `combine`" in capsys.readouterr().err


def test_a_profile_of_version_4_still_answers_as_it_did(backend):
    with served(**model_on(backend), profile=str(ROOT / "tests/policy/profile-v4.json")) as client:
        answer = answers(client, USE, haystack(30, 20), window_tokens=100)["found"]
    assert (answer["noul"], answer["x_review"]) == (pytest.approx(0.996197, abs=1e-6), False)
