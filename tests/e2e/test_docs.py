"""The manual's links and paths lead somewhere, and its examples run."""

import contextlib
import json
import re
import shlex

import pytest

from gateway import Gateway
from gateway.core.tags import noul_for
from gateway.dialects.shared.questions import parse_question
from tests.support import ROOT
from tests.support.labelled import TEAM, run, ticket_rows, write_rows
from tests.support.profiles import report_in
from tests.support.recording import ok
from tests.support.serving import gateway_process, serving
from tests.support.standin import StandIn

PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("[!.]*/README.md")),
]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_FOLDERS = "benchmarks|docker|docs|examples|gateway|schemas|scripts|tests|vllm-plugin"
_PATH = re.compile(rf"(?<![\w/.-])(?:{_FOLDERS})/[\w./-]*[\w/]")
_MODULE = re.compile(r"python -m ([\w.]+)")
# The reader writes these.
_NOT_SHIPPED = {"docker/.env"}


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def blocks(name, language):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    return [code for kind, code in _BLOCK.findall(text) if kind == language]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []
    text = page.read_text(encoding="utf-8")
    assert [path for path in set(_PATH.findall(text)) - _NOT_SHIPPED if not (ROOT / path).exists()] == []
    modules = [ROOT / name.replace(".", "/") for name in _MODULE.findall(text)]
    assert [path for path in modules if not (path.is_dir() or path.with_suffix(".py").exists())] == []


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder where the examples find their files, and may write."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1", prepend=",")
    return tmp_path


def command(text, start):
    """The arguments of the one command that starts so."""
    (line,) = re.findall(rf"^(?:\$ )?systemone-gateway ({start} .*)", text, re.MULTILINE)
    return shlex.split(line)


def test_the_fit_example_certifies_and_answers(clone, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    # tests/records/test_story.py runs the last chapter.
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8").partition("## Keep the promise")[0]
    fit, serve = command(readme, "fit"), command(readme, "serve --backend")
    assert (fit, serve) == (command(tutorial, "fit"), command(tutorial, "serve"))
    assert run(*fit) == 0
    assert int(re.search(r"(\d+)% can be automated", capsys.readouterr().out)[1]) >= 70

    with gateway_process(*serve[1:]) as client:
        (body,) = [body for body in re.findall(r"-d '(.*?)'", readme, re.DOTALL) if '"use"' in body]
        answer = client.post("/v1/systemone", json=json.loads(body)).json()["answers"]["team"]
        assert (answer["choice"], answer["x_review"], answer["x_source"]) == ("billing", False, "head")

        (code,) = blocks("tutorial.md", "python")
        exec(code.replace("http://127.0.0.1:8011", client.url), {})
        assert capsys.readouterr().out.split() == re.findall(r"# (\w+)$", code, re.MULTILINE)

        for name in ("batch", "eval"):
            assert run(*command(tutorial.replace("http://127.0.0.1:8011", client.url), name)) == 0
    assert "review.label" in (clone / "routed.csv").read_text(encoding="utf-8")
    assert "error if automated" in capsys.readouterr().out


def follow(page):
    """Runs the page's recipes in order. Gives the reply to each request."""
    lines = "".join(code for code in blocks(page, "sh") if "examples/" in code).replace("\\\n", "")
    replies, client = [], None
    with contextlib.ExitStack() as running:
        for program, *arguments in map(shlex.split, re.split(r"\n(?=systemone-gateway|curl)", lines)):
            if program == "curl":
                url, _, body = arguments
                body = body.replace("dec_…", replies[-1].get("x_decision_id", "")) if replies else body
                replies.append(
                    ok(client.post(url.removeprefix("http://127.0.0.1:8011"), json=json.loads(body)))
                )
            elif arguments[0] == "serve":
                client = running.enter_context(gateway_process(*arguments[1:]))
            else:
                assert run(*arguments) == 0
    return replies


def test_the_recipe_for_bounds_certifies_all_three(clone, capsys):
    follow("guarantee.md")
    said = capsys.readouterr().out.rpartition("Format version")[2]
    assert (
        "the recall of 'returns' is at least 0.8" in said
        and "the precision of 'technical' is at least 0.8" in said
    )


def test_the_recipe_for_tags_gives_the_answer_that_it_shows(clone):
    ((reply,), (shown, unlabelled)) = follow("tags.md"), map(json.loads, blocks("tags.md", "json"))
    answer = reply["answers"]["topics"]
    assert (answer["tags"], answer["x_review"]) == (shown["tags"], False)
    assert answer["probabilities"] == pytest.approx(shown["probabilities"], abs=0.05)
    question = parse_question("", unlabelled)
    assert blocks("tags.md", "") == [f"{noul_for(question, question.options[0]).instructions}\n"]


def test_the_recipe_for_fields_finds_them_and_explains_by_them(clone, capsys):
    answer = follow("fields.md")[0]["answers"]["refund"]
    assert (answer["choice"], answer["x_review"]) == ("check", False)
    assert {part["path"][0] for part in answer["x_evidence"]["parts"][:2]} == {"amount", "plan"}
    assert blocks("fields.md", "")[0] in capsys.readouterr().out


def test_the_recipe_for_changing_options_adds_merges_and_compares(clone, capsys):
    follow("changing-options.md")
    (question,) = report_in("merged.profile").questions
    assert [option.name for option in question.options] == [
        "account",
        "billing",
        "orders",
        "privacy",
        "technical",
    ]
    assert (question.id, question.evidence.rows, question.certified) == ("label", 601, True)
    assert float(re.search(r"agreement +([\d.]+)", capsys.readouterr().out)[1]) > 0.9


def test_the_python_examples_run(backend, clone, capsys):
    code = "\n".join(blocks("python.md", "python"))
    # Any other example would load the embedded model.
    light = re.findall(r'Gateway\((?:upstream="http://127.0.0.1:8000"|backend="none")', code)
    assert code.count("Gateway(") == len(light) > 0
    names = {"__name__": "example"}
    exec(code.replace("http://127.0.0.1:8000", backend.url), names)
    teams = {"billing", "shipping"}
    assert capsys.readouterr().out.split()[0] in teams
    assert set(names["labelled"]["answer.team"]) <= teams
    assert (names["answer"].choice, names["answer"].x_review) == ("billing", False)
    assert list(names["routed"]["answer.label"]) == ["billing", "shipping"]
    assert names["report"].questions[0].certified and names["evaluation"].questions[0].accuracy > 0.8
    for app, prefix in (("app", ""), ("site", "/decisions")):
        with serving(names[app]) as client:
            assert client.get(f"{prefix}/team", params={"text": "Charged twice."}).json() in teams
            assert client.get(f"{prefix}/ready").status_code == 200


def test_the_config_example_serves_both_models(backend, tmp_path, monkeypatch):
    (text,) = blocks("configuration.md", "yaml")
    rows = write_rows(tmp_path / "rows.jsonl", ticket_rows(20))
    assert (
        run("calibrate", rows, "--upstream", backend.url, "--no-cache", "--out", tmp_path / "fast.json") == 0
    )
    (tmp_path / "keys.txt").write_text("shop:secret\n")
    monkeypatch.setenv("STRONG_KEY", "strong-secret")
    with StandIn(key="strong-secret") as strong:
        urls = {"http://127.0.0.1:8000": backend.url, "http://127.0.0.1:8001": strong.url}
        (config := tmp_path / "gateway.yaml").write_text(
            re.sub(r"http://\S+", lambda url: urls[url[0]], text)
        )
        with Gateway(config=config) as gateway:
            replies = [gateway.decide("A ticket.", {"team": TEAM}, model=name) for name in (None, "strong")]
    assert [(reply.model, reply.answers["team"].x_review) for reply in replies] == [
        ("fast", True),
        ("strong", None),
    ]
