"""`systemone-gateway eval` as it is typed."""

import json
import math
import re

import httpx
import pytest

from gateway.cli.number_types import share
from gateway.jobs.evaluation.asking import ExampleAsker, RunStoppedError
from gateway.jobs.evaluation.examples import Example
from gateway.jobs.retrying import RetryingClient
from gateway.models.read_cache.replies import ReplyCache
from gateway.models.read_cache.store import open_store
from tests.jobs.evaluation.reports import Page
from tests.support.labelled import row_reads, run, ticket_rows, write_rows
from tests.support.requests import THREE, answers, choice, noul, score
from tests.support.serving import served
from tests.support.system_one import client_to

LABELS = {"team": "sales", "urgent": False, "mood": 2}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def evaluate(tmp_path, capsys):
    def command(rows, *flags, status=0):
        assert run("eval", write_rows(tmp_path / "rows.jsonl", rows), "--json", *flags) == status
        return json.loads(capsys.readouterr().out)

    return command


def test_the_figures_are_those_of_the_servers_answers(evaluate, backend, gateway):
    rows = [{"state": f"ticket {n}", "questions": THREE, "labels": LABELS} for n in range(6)]
    given = [answers(gateway, THREE, row["state"]) for row in rows]
    for target in (["--upstream", backend.url], ["--url", gateway.url]):
        summary = evaluate(rows, *target)
        assert (summary["format_version"], summary["model"], summary["rows"]) == (1, "standin", 6)
        team, urgent, mood = summary["questions"]
        assert team["accuracy"] == sum(one["team"]["choice"] == "sales" for one in given) / 6
        assert team["log_loss"] == pytest.approx(
            -sum(math.log(one["team"]["probabilities"]["sales"]) for one in given) / 6
        )
        assert urgent["brier"] == pytest.approx(sum(one["urgent"]["noul"] ** 2 for one in given) / 6)
        assert mood["mean_error"] == pytest.approx(sum(2 - one["mood"]["score"] for one in given) / 6)
        assert team["mean_error"] is None and team["automated"] is None and team["input_tokens"] > 0


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_run_is_cached_and_claims_no_latency_for_that(evaluate, backend, gateway, remote):
    target = ["--url", gateway.url] if remote else ["--upstream", backend.url]
    rows = ticket_rows(5)
    (first,) = evaluate(rows[:4], *target)["questions"]
    assert first["latency_ms"]["rows"] == 4
    backend.calls.clear()
    (second,) = evaluate(rows[:4], *target)["questions"]
    # A server is asked for one row, to see that its model is the same.
    assert len({re.search(r"ticket \S+", prompt)[0] for prompt in row_reads(backend)}) == remote
    assert second == first | {"latency_ms": None}
    longer = evaluate(rows, *target)
    assert (longer["cached_rows"], longer["questions"][0]["latency_ms"]["rows"]) == (4, 1)
    assert evaluate(rows, *target, "--no-cache")["cached_rows"] == 0
    assert evaluate(rows, *target, "--cache-dir", "elsewhere")["cached_rows"] == 0


def test_style_flags_replace_a_rows_own_fields(evaluate, backend, gateway):
    rows = [row | {"read": "label", "orders": 3} for row in ticket_rows(1)]
    flags = ["--read", "name", "--layout", "options_first", "--no-variants", "--prior", "0.5"]
    fields = {"read": "name", "orders": 3, "layout": "options_first", "variants": False, "prior": 0.5}
    (figures,) = evaluate(rows, "--upstream", backend.url, *flags)["questions"]
    direct = answers(gateway, rows[0]["questions"], rows[0]["state"], **fields)["team"]["probabilities"]
    assert figures["log_loss"] == pytest.approx(-math.log(direct[rows[0]["labels"]["team"]]))


def test_questions_are_grouped_by_id_and_by_a_wording_that_recurs(evaluate, backend):
    asked = [noul(f"Is it {n}?") for n in range(4)] + [noul("The same?")] * 10
    rows = [{"state": "s", "questions": {"q": question}, "labels": {"q": True}} for question in asked]
    groups = evaluate(rows, "--upstream", backend.url)["questions"]
    assert [(one["rows"], one["wordings"], one["instructions"]) for one in groups] == [
        (4, 4, None),
        (10, 1, "The same?"),
    ]


def test_failed_and_skipped_rows_are_counted_apart(evaluate, backend):
    questions = {
        "a": choice("only"),
        "b": noul(),
        "yes": noul(ask_if={"b": [True]}),
        "no": noul(ask_if={"b": [False]}),
    }
    rows = [
        {"state": state, "questions": questions, "labels": {"a": "only", "yes": True, "no": True}}
        for state in ("short", "long " * 9000)
    ]
    summary = evaluate(rows, "--upstream", backend.url, "--report", "r.html", status=1)
    assert [failure["line"] for failure in summary["failures"]] == [2]
    counts = [(one["rows"], one["skipped"], one["failed"]) for one in summary["questions"]]
    assert sorted(counts) == [(0, 1, 1), (1, 0, 1), (1, 0, 1)]


def test_warnings_reach_the_report_and_the_json_on_a_cached_run_too(evaluate, gateway, tmp_path):
    questions = {"q": score("calm", "cross", "livid", examples=["a"])}
    rows = [{"state": "s", "questions": questions, "labels": {"q": label}} for label in [1, 2] * 10 + [None]]
    for _ in range(2):
        notes = evaluate(rows, "--url", gateway.url, "--report", "r.html")["notes"]
        page = Page((tmp_path / "r.html").read_text()).text
        for warning in ("left out: 1", "pass --first-level 1", "no effect: questions.q.examples"):
            assert warning in " ".join(notes) and warning in page
    evaluate(rows, "--url", gateway.url, "--report", "r.html", "--first-level", "1")
    assert "2: cross" in Page((tmp_path / "r.html").read_text()).text


def test_a_percentage_is_the_share_that_it_spells():
    assert share(0, 1)("99.9%") == 999 / 1000


def test_a_run_that_every_row_fails_stops_with_the_reason(backend, tmp_path, capsys):
    path = write_rows(tmp_path / "rows.jsonl", [row | {"samples": 3} for row in ticket_rows(30)])
    assert run("eval", path, "--upstream", backend.url) == 2
    assert "samples above 1" in capsys.readouterr().err


@pytest.mark.parametrize("report", ["rows.jsonl", "missing/r.html", "."])
def test_a_report_with_nowhere_to_go_is_refused_before_any_read(backend, tmp_path, report):
    path = write_rows(tmp_path / "rows.jsonl", ticket_rows(1))
    assert run("eval", path, "--upstream", backend.url, "--report", report) == 2
    assert not backend.calls


@pytest.mark.parametrize("options", [2, 14])
def test_callers_text_stays_text(backend, tmp_path, capsys, options):
    odd = '<img src="x">[bold]\x1b[2J'
    names = [f"{odd}{number}" for number in range(options)]
    questions = {odd: choice(*names, instructions=f"{odd}?")}
    rows = [{"state": f"{odd} & more", "questions": questions, "labels": {odd: name}} for name in names[:2]]
    path = write_rows(tmp_path / "<img>.jsonl", rows)
    assert run("eval", path, "--upstream", backend.url, "--report", "r.html") == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and "[bold]\\x1b[2J" in printed and "macro F1" in printed
    page = Page((tmp_path / "r.html").read_text())
    assert page.tags.count("svg") == 2
    assert not {"img", "script", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert f"{odd} & more" in page.text


def test_a_server_with_other_defaults_shares_no_cached_replies(backend):
    identities = []
    for family in ("generic", "smollm2"):
        with served(upstream=backend.url, family=family) as client:
            identities.append(client.get("/v1/models").json()["x_identity"])
    assert identities[0]["styles"] != identities[1]["styles"]


@pytest.mark.parametrize("where", ["--upstream", "--url"])
def test_a_prompt_that_the_backend_always_fails_is_one_failed_row(evaluate, backend, gateway, where):
    rows = [{"state": f"ticket {n}", "questions": THREE, "labels": LABELS} for n in range(4)]
    backend.prompt_faults = {"ticket 2": "504"}
    summary = evaluate(rows, where, backend.url if where == "--upstream" else gateway.url, status=1)
    assert (len(summary["failures"]), summary["questions"][0]["rows"]) == (1, 3)


class Other:
    """Another System One server, with no usage and perhaps no identity."""

    def __init__(self, models, identities=(None,), noul=1):
        self.noul = noul
        self.models, self.identities, self.asked = list(models), list(identities), 0

    def __call__(self, request):
        if request.method == "GET":
            identity = self.identities.pop(0) if len(self.identities) > 1 else self.identities[0]
            return httpx.Response(200, json={"x_identity": identity}) if identity else httpx.Response(404)
        model = self.models[min(self.asked, len(self.models) - 1)]
        self.asked += 1
        return httpx.Response(
            200, json={"model": model, "answers": {"q": {"type": "noul", "noul": self.noul}}}
        )

    async def requests_for_three_rows(self, folder):
        examples = [Example(n, {"state": str(n), "questions": {"q": noul()}}, {}) for n in range(3)]
        with open_store(folder, pytest.fail) as store:
            await ExampleAsker(RetryingClient(client_to(self)), ReplyCache(store, "")).ask_all(
                examples, {}, 2
            )
        return self.asked


async def test_another_servers_replies_are_cached_by_the_model_that_answers(tmp_path):
    for model, requests in (("v1", 3), ("v1", 2), ("v2", 3)):
        assert await Other([model]).requests_for_three_rows(tmp_path) == requests
    with pytest.raises(RunStoppedError, match="changed from 'v3' to 'v4'"):
        await Other(["v3", "v4"]).requests_for_three_rows(tmp_path)


async def test_new_weights_under_an_old_name_share_no_cached_replies(tmp_path):
    for answer, requests in ((0.7, 3), (0.71, 1), (0.5, 4), (0.5, 1)):
        assert await Other(["m"], [{"profile": None}], answer).requests_for_three_rows(tmp_path) == requests


async def test_replies_from_a_server_that_changed_midway_are_not_kept(tmp_path):
    old, new = {"profile": None}, {"profile": "a"}
    with pytest.raises(RunStoppedError, match=r"changed .* during the run"):
        await Other(["m"], [old, new]).requests_for_three_rows(tmp_path)
    for identity, requests in ((old, 3), (old, 1), (new, 3)):
        assert await Other(["m"], [identity]).requests_for_three_rows(tmp_path) == requests


class Restarted(Other):
    """Comes back with another profile after one row, and the user stops the run at the last."""

    def __call__(self, request):
        if request.method == "POST" and self.asked == 1:
            self.asked, self.identities = 2, [{"profile": "other"}]
            raise httpx.ConnectError("refused")
        if request.method == "POST" and self.asked == 3:
            raise InterruptedRunError
        return super().__call__(request)


class InterruptedRunError(Exception):
    pass


async def test_replies_from_a_restarted_server_are_not_kept_by_a_run_that_is_interrupted(tmp_path):
    usual = {"profile": None}
    with pytest.raises((RunStoppedError, InterruptedRunError)):
        await Restarted(["m"], [usual]).requests_for_three_rows(tmp_path)
    # Only the first row was answered by the usual server.
    assert await Other(["m"], [usual]).requests_for_three_rows(tmp_path) >= 2
