"""`systemone-gateway calibrate` as it is typed, and its profile in use."""

import json
import random
import sys

import pytest

from gateway.core.decision import Option, Question, ScoringConfig
from gateway.models.scoring_search import Search
from tests.e2e.deploy.programs import run as run_program
from tests.support.labelled import TEAMS, hinted_backend, row_reads, run, ticket_rows, write_rows
from tests.support.profiles import report_in, watch_certifying
from tests.support.requests import answers, choice, noul, score
from tests.support.serving import served, stack
from tests.support.standin import StandIn


@pytest.fixture(scope="module")
def hinted():
    with hinted_backend() as backend:
        yield backend


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def calibrate(hinted, cache, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(rows, *flags, status=0, backend=hinted):
        """The profile's report, and all that was printed."""
        path, out = write_rows(tmp_path / "rows.jsonl", rows), tmp_path / "profile.json"
        where = ["--upstream", backend.url, "--cache-dir", cache]
        assert run("calibrate", path, "--out", out, *where, *flags) == status
        return report_in(out) if status == 0 else None, "".join(capsys.readouterr())

    return command


ROWS = ticket_rows(120)
LOOSE = ("--max-error", "10%", "--confidence", "0.9")


def test_a_profile_improves_new_rows_and_keeps_its_budget(calibrate, hinted, cache, tmp_path, capsys):
    profile, printed = calibrate(ROWS, *LOOSE)
    (entry,) = profile.questions
    assert entry.policy.stages[0].calibration.scoring.method == "name" and entry.certified
    assert f"{entry.automated:.0%} can be automated" in printed
    assert "at most 10%, with 90% confidence" in printed

    def evaluate(*flags):
        path = write_rows(tmp_path / "new.jsonl", ticket_rows(60, seed=1))
        assert run("eval", path, "--upstream", hinted.url, "--cache-dir", cache, "--json", *flags) == 0
        return json.loads(capsys.readouterr().out)["questions"][0]

    before, after = evaluate(), evaluate("--profile", "profile.json")
    assert after["log_loss"] < before["log_loss"] / 2
    assert 0.5 < after["automated"]["share"] < 1
    assert after["automated"]["error"] <= 0.1 < 1 - after["accuracy"]


def test_serving_gives_the_very_answers_that_were_certified(calibrate, hinted, monkeypatch):
    tests, rows = watch_certifying(monkeypatch), {row["state"]: row for row in ROWS}
    trial = calibrate(ROWS, *LOOSE)[0].questions[0].evidence.trial
    with served(upstream=hinted.url, profile=("profile.json",)) as client:
        given = [(answers(client, ROWS[0]["questions"], state)["team"], rows[state]) for state in tests[0][1]]
    wrong = [answer["choice"] != row["labels"]["team"] for answer, row in given if not answer["x_review"]]
    assert (len(wrong), sum(wrong)) == (trial.accepted, trial.errors)


def test_it_needs_no_extra_and_stores_no_row(hinted, tmp_path):
    extras = ["onnxruntime", "sklearn", "threadpoolctl", "pandas", "sqlalchemy"]
    program = (
        f"import sys; sys.modules |= dict.fromkeys({extras}); import gateway.cli.main as m; exit(m.main())"
    )
    rows, out = write_rows(tmp_path / "rows.jsonl", ROWS + ROWS[:1] * 40), tmp_path / "profile"
    flags = ["--upstream", hinted.url, "--no-cache", "--out", out, *LOOSE]
    run_program(sys.executable, "-c", program, "calibrate", rows, *flags)
    assert report_in(out).questions[0].certified
    assert "ticket" not in out.read_text() and out.stat().st_size < 8000


def test_a_score_whose_labels_follow_the_mean_level_is_smoothed(calibrate):
    questions = {"q": score("dire", "poor", "fair", "good", "superb")}
    with StandIn(mode="ar") as backend:
        with served(upstream=backend.url) as client:
            means = {f"row {n}": answers(client, questions, f"row {n}")["q"]["score"] for n in range(60)}
        rows = [
            {"state": state, "questions": questions, "labels": {"q": round(means[state])}} for state in means
        ]
        profile, printed = calibrate(rows, "--read", "name", "--prior", "0", backend=backend)
    smoothing = profile.questions[0].policy.stages[0].calibration.smoothing
    assert smoothing > 0 and f"smoothing {smoothing:.2f}" in printed


def test_order_and_ids_change_nothing_and_cost_nothing(calibrate, hinted):
    (first,) = calibrate(ROWS, *LOOSE)[0].questions
    hinted.calls.clear()
    relisted = choice(*TEAMS[::-1], instructions="Which team?")
    rows = [
        {"state": row["state"], "questions": {"desk": relisted}, "labels": {"desk": row["labels"]["team"]}}
        for row in random.Random(0).sample(ROWS, len(ROWS))
    ]
    assert calibrate(rows, *LOOSE)[0].questions == [first.model_copy(update={"id": "desk"})]
    assert not row_reads(hinted)


def test_a_frequent_message_that_people_disagree_about_goes_to_review(calibrate, hinted):
    state, questions = "a plain ticket, hint=billing/9", ROWS[0]["questions"]
    mixed = [ROWS[0] | {"state": state, "labels": {"team": team}} for team in ("billing", "sales") * 20]
    assert calibrate(ROWS + mixed, *LOOSE)[0].questions[0].evidence.withheld_rows == 40
    with served(upstream=hinted.url, profile=("profile.json",)) as client:
        assert answers(client, questions, state)["team"]["x_review_code"] == "ambiguous"
        assert answers(client, questions, "another ticket hint=billing/9")["team"]["x_review"] is False


def test_too_few_rows_say_how_many_are_needed(calibrate):
    profile, printed = calibrate(ROWS[:40] * 10)
    assert not profile.questions[0].certified
    assert "40 different messages are too few" in printed and printed.count("it needs") == 1
    assert "at least 118 rows" in calibrate(ROWS[:5], status=2)[1]


def test_an_option_without_rows_is_warned_of_and_keeps_its_chance(calibrate, hinted):
    profile, printed = calibrate([row for row in ROWS if row["labels"]["team"] != "support"])
    assert "'support'" in printed
    assert abs(profile.questions[0].policy.stages[0].calibration.bias[2]) < 0.01
    with served(upstream=hinted.url, profile=("profile.json",)) as client:
        assert answers(client, ROWS[0]["questions"], "hint=support/9")["team"]["choice"] == "support"


def test_a_profile_that_is_replaced_can_be_had_back(calibrate, tmp_path):
    versions = [calibrate(ROWS, *LOOSE)[0], calibrate(ROWS, "--limit", "30")[0]]
    printed = calibrate(ROWS, "--limit", "40")[1]
    backups = sorted(tmp_path.glob("*.bak"))
    assert list(map(report_in, backups)) == versions
    assert backups[1].name in printed
    assert versions[0].created and versions[0].rows_sha256 != versions[1].rows_sha256


def test_a_question_that_changes_in_every_row_is_explained(calibrate):
    rows = [{"state": "s", "questions": {"q": noul(f"Is it {n}?")}, "labels": {"q": True}} for n in range(30)]
    assert "'q' is 30 different questions" in calibrate(rows, status=2)[1]


def test_what_a_profile_cannot_cover_is_said(calibrate):
    assert (
        "line 1: a profile doesn't cover requests with `think`"
        in calibrate([row | {"think": 8} for row in ROWS], status=2)[1]
    )
    questions = ROWS[0]["questions"] | {"next": noul(depends_on=["team"])}
    rows = [
        row | {"questions": questions, "labels": row["labels"] | {"next": True}, "joint": False}
        for row in ROWS[:20]
    ]
    profile, printed = calibrate(rows)
    assert [entry.id for entry in profile.questions] == ["team"]
    assert "'next' depends on other questions" in printed
    assert "--upstream" in calibrate(ROWS, "--url", "http://127.0.0.1:1", status=2)[1]
    assert "line 21" in calibrate([*ROWS[:20], ROWS[0] | {"state": "long " * 9000}], status=2)[1]


@pytest.mark.parametrize("mode", ["nemotron", "gemma"])
def test_canvas_models_calibrate_every_type(calibrate, mode):
    questions = {"a": noul(), "b": score("low", {"level": "high"}), "c": choice("red", "blue")}
    usual, rare = {"a": False, "b": 1, "c": "red"}, {"a": True, "b": 0, "c": "blue"}
    rows = [{"state": {"n": n}, "questions": questions, "labels": usual if n else rare} for n in range(30)]
    with StandIn(mode=mode) as backend:
        calibrate(rows, "--prior", "0", "--max-error", "0.4", backend=backend)
        with served(upstream=backend.url, profile=("profile.json",)) as client:
            a, b, c = answers(client, questions, {"n": 99}).values()
    assert a["noul"] < 0.3 and b["score"] > 0.7 and c["choice"] == "red"
    assert all("x_review" in answer for answer in (a, b, c))


def test_the_usual_styles_cost_two_prompts_and_flags_widen_or_narrow_them():
    with stack() as (_, client):
        few, many = (
            Question("choice", None, tuple(Option(f"o{n}") for n in range(size))) for size in (3, 40)
        )
        assert set(client.served.scorings(few, Search())) == {
            ScoringConfig(method, prior=prior, prompt_version=2)
            for method in ("name", "label")
            for prior in (0, 0.5, 1)
        }
        assert {scoring.method for scoring in client.served.scorings(many, Search())} == {"name"}
        assert client.served.scorings(few, Search(methods=["label"], orders=[1, 3], priors=[0])) == [
            ScoringConfig("name", prompt_version=2),
            ScoringConfig("label", prompt_version=2),
            ScoringConfig("label", orders=3, prompt_version=2),
        ]
