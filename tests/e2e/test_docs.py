"""The manual's links and paths lead somewhere, and its examples run."""

import re

import pytest

from gateway import Gateway
from tests.support import ROOT
from tests.support.labelled import TEAM, run, ticket_rows, write_rows
from tests.support.serving import serving
from tests.support.standin import StandIn

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("[!.]*/README.md"))]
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


def test_the_python_examples_run(backend, capsys):
    code = "\n".join(blocks("python.md", "python"))
    # Without an upstream, an example would load the embedded model.
    assert code.count("Gateway(") == code.count('Gateway(upstream="http://127.0.0.1:8000")') > 0
    names = {"__name__": "example"}
    exec(code.replace("http://127.0.0.1:8000", backend.url), names)
    teams = {"billing", "shipping"}
    assert capsys.readouterr().out.split()[0] in teams
    assert set(names["labelled"]["answer.team"]) <= teams
    for app, prefix in (("app", ""), ("site", "/decisions")):
        with serving(names[app]) as client:
            assert client.get(f"{prefix}/team", params={"text": "Charged twice."}).json() in teams
            assert client.get(f"{prefix}/ready").status_code == 200


def test_the_config_example_serves_both_models(backend, tmp_path, monkeypatch):
    (text,) = blocks("models.md", "yaml")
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
