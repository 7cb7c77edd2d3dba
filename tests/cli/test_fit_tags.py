"""fit --tags, and its profile in the server, `batch`, `eval` and Python."""

import csv
import json
import re
from pathlib import Path

import pandas
import pytest

from gateway import Gateway
from gateway.jobs.evaluation.tag_cells import spellings_in, tags_in
from tests.support import tagged
from tests.support.configs import write_config
from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.requests import answers, noul
from tests.support.serving import served
from tests.support.system_one import hosted
from tests.support.tagged import TAGS, tagged_rows

ROWS = tagged_rows(300)
HEAD = ["--backend", "none"]
SPELLINGS = {
    "semicolons": ";".join,
    "commas": ", ".join,
    "bars": " | ".join,
    "hashes": "#".join,
    "hashtags": lambda tags: " ".join(f"#{tag}" for tag in tags),
    "json": json.dumps,
    "python": repr,
    "numpy": lambda tags: repr(tags).replace(",", ""),
    "postgres": lambda tags: "{" + ",".join(tags) + "}",
    "untidy": lambda tags: "".join(f" {tag} ;" for tag in [*tags[::-1], *tags[:1]]),
    "mixed": lambda tags: (";" if "sales" in tags else ",").join(tags),
}


def write_csv(path, rows, spell=";".join):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([("text", "tags"), *((row["text"], spell(row["tags"])) for row in rows)])
    return path


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    flags = [
        "--max-error",
        0.2,
        "--min-recall",
        "sales=0.8",
        "--min-precision",
        "billing=0.8",
        "--report",
        folder / "fit.html",
    ]
    assert (
        run(
            "fit",
            write_csv(folder / "rows.csv", ROWS),
            "--tags",
            "tags",
            *HEAD,
            *flags,
            "--out",
            folder / "profile",
        )
        == 0
    )
    return folder / "profile"


def test_one_question_is_certified_on_whole_sets_and_served(profile):
    (question,) = report_in(profile).questions
    assert (question.id, question.type, question.certified) == ("tags", "tags", True)
    assert [one.risk.title for one in question.evidence.option_bounds] == [
        "precision of 'billing'",
        "recall of 'sales'",
    ]
    assert "micro F1" in profile.with_name("fit.html").read_text()
    with served(backend="none", profile=profile) as client:
        for row in [row for row in tagged_rows(20, seed=1) if len(row["tags"]) == 2][:3]:
            answer = answers(client, {"q": {"use": "tags"}}, row["text"])["q"]
            assert (answer["tags"], answer["x_review"]) == (row["tags"], False)
        listed = {"type": "tags", "criteria": TAGS["criteria"]}
        assert answers(client, {"q": listed}, row["text"])["q"] == answer | {"tags": row["tags"][::-1]}


def test_eval_counts_a_set_as_wrong_if_any_tag_is(profile, capsys):
    new = [row for row in tagged_rows(100, seed=1) if row["tags"]]
    spoilt = [row | {"tags": sorted({*row["tags"]} ^ {"support"}) or ["sales"]} for row in new[:30]]
    assert (
        run(
            "eval",
            write_csv("new.csv", spoilt + new[30:]),
            *HEAD,
            "--profile",
            profile,
            "--json",
            "--report",
            "page.html",
        )
        == 0
    )
    (found,) = json.loads(capsys.readouterr().out)["questions"]
    assert (
        0.6 < found["accuracy"] <= 1 - 30 / len(new) < found["micro_f1"] and found["automated"]["wrong"] >= 20
    )
    assert "billing; support" in Path("page.html").read_text()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_batch_writes_them_so_that_eval_reads_them_back(profile, suffix, capsys):
    new = tagged_rows(25, seed=1)
    assert run("batch", write_csv("new.csv", new), *HEAD, "--profile", profile, "--out", f"out.{suffix}") == 0
    if suffix == "jsonl":
        found = [
            json.loads(line)["answers"]["tags"]["tags"] for line in Path("out.jsonl").read_text().splitlines()
        ]
        assert sum(one == row["tags"] for one, row in zip(found, new, strict=True)) > 20
        return
    capsys.readouterr()
    flags = ["--state", "input.text", "--tags", "answer.tags", "--json"]
    assert run("eval", f"out.{suffix}", *HEAD, "--profile", profile, *flags) == 0
    (found,) = json.loads(capsys.readouterr().out)["questions"]
    assert (found["rows"], found["accuracy"]) == (25, 1)


def test_python_takes_a_frame_of_lists(profile):
    frame = pandas.DataFrame(ROWS)
    with Gateway(backend="none") as gateway:
        bounds = {"max_error": 0.2, "min_recall": {"sales": 0.8}, "min_precision": {"billing": 0.8}}
        report = gateway.fit(frame, tags="tags", state="text", out="profile", progress=False, **bounds)
    assert report.questions == report_in(profile).questions
    with Gateway(backend="none", profile="profile") as gateway:
        assert gateway.label(frame[:5], progress=False)["answer.tags"].tolist() == frame["tags"][:5].tolist()
        assert (
            gateway.evaluate(tagged_rows(40, seed=1), tags="tags", progress=False).questions[0].micro_f1 > 0.9
        )


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(spelling):
    digests = []
    for spell in (";".join, SPELLINGS[spelling]):
        assert (
            run(
                "fit",
                write_csv("rows.csv", ROWS[:30], spell),
                "--tags",
                "tags",
                *HEAD,
                "--empty-tags",
                "none",
                "--out",
                "profile",
            )
            == 0
        )
        digests.append(report_in("profile").rows_sha256)
    assert digests[0] == digests[1]


def test_a_name_may_hold_a_mark_that_joins_nothing():
    cells = ["C#;food, drink", "F#", "food, drink;travel", "C#"]
    names = sorted(set(spellings_in(cells)))
    assert names == ["C#", "F#", "food, drink", "travel"]
    assert [sorted(tags_in(cell, names)) for cell in [*cells, "c#, TRAVEL"]] == [
        [0, 2],
        [1],
        [2, 3],
        [0],
        [0, 3],
    ]
    assert spellings_in(["C#", "F#"]) == ["C#", "F#"]


def emptied(positions):
    rows = [row for row in ROWS if row["tags"]][:120]
    return write_csv(
        "rows.csv", [row | {"tags": []} if at in positions else row for at, row in enumerate(rows)]
    )


@pytest.mark.parametrize(
    ("empty", "flags", "said", "rows"),
    [
        (
            range(0, 120, 20),
            [],
            "6 of 120 rows have an empty cell for 'tags', and count as having no tags",
            120,
        ),
        (range(0, 120, 2), [], "If those have no tags, pass --empty-tags none", None),
        (range(109, 120), [], "11 of them in a row", None),
        (range(0, 120, 2), ["--empty-tags", "none"], "Rows for each option", 120),
        (range(0, 120, 2), ["--empty-tags", "unlabelled"], "Rows with no label are left out: 60", 60),
    ],
)
def test_a_few_empty_cells_are_no_tags_and_many_must_be_explained(capsys, empty, flags, said, rows):
    assert run("fit", emptied(empty), "--tags", "tags", *HEAD, *flags, "--out", "profile") == (
        0 if rows else 2
    )
    assert said in capsys.readouterr().err
    assert (report_in("profile").questions[0].evidence.rows if Path("profile").exists() else None) == rows


@pytest.mark.parametrize(
    ("cell", "flags", "said"),
    [
        (["sales."], [], "has the labels 'sales', 'sales.'. Correct one"),
        ({"a": 1}, [], "line 3: 'tags': tags must be a list of names"),
        (
            ["legal"],
            ["--questions", "questions.json"],
            "line 3: question 'tags': 'legal' is not one of its tags",
        ),
        (
            [str(number) for number in range(300)],
            [],
            "303 different tags, and a question takes from 1 to 255",
        ),
    ],
)
def test_a_bad_cell_is_named(capsys, cell, flags, said):
    Path("questions.json").write_text(json.dumps({"tags": TAGS}))
    rows = write_rows(Path("rows.jsonl"), [*ROWS[:2], ROWS[2] | {"tags": cell}, *ROWS[3:40]])
    assert run("fit", rows, "--tags", "tags", *HEAD, *flags, "--out", "profile") == 2
    assert said in capsys.readouterr().err


def eager(state, question, outcomes):
    """It says yes to every tag, but more firmly to a right one."""
    tag = re.search(r"about (\w+)", question["instructions"] or "")
    return "yes", 0.97 if tag and tag[1] in tagged.tags_in(state) else 0.7


@pytest.mark.parametrize("method", ["model", "both", "head-first"])
def test_a_language_models_lean_is_corrected(method):
    with hosted(eager) as server:
        model = {"backend": "systemone", "upstream": server.url}
        with Gateway(**model) as gateway:
            report = gateway.fit(
                ROWS[:160], tags="tags", methods=[method], max_error=0.2, out="profile", progress=False
            )
        (question,) = report.questions
        assert question.method == method and question.evidence.without_profile.accuracy == 0
        with Gateway(**model, profile="profile") as gateway:
            (found,) = gateway.evaluate(tagged_rows(40, seed=1), progress=False).questions
            after = noul(ask_if={"q": ["sales"]})
            replies = [
                gateway.decide(text, {"q": {"use": "tags"}, "after": after})
                for text in ("quote demo offer", "crash error bug")
            ]
    assert found.accuracy > 0.9 and found.automated.share > 0.7
    assert [reply.x_skipped for reply in replies] == [None, ["after"]]


def test_a_teacher_gives_the_tags_of_rows_that_have_none():
    def knowing(state, question, outcomes):
        return "yes" if eager(state, question, outcomes)[1] > 0.9 else "no", 0.95

    with hosted(knowing) as server:
        config = write_config(
            Path("gateway.yaml"), {"strong": server.as_model(cost=10), "auto": {"cascade": ["strong"]}}
        )
        with Gateway(config=config) as gateway:
            rows = [{"text": row["text"]} for row in ROWS[:200]]
            report = gateway.fit(
                rows,
                {"tags": TAGS},
                model="auto",
                teacher="strong",
                max_error=0.2,
                out="profile",
                progress=False,
            )
    head, _ = report.questions[0].evidence.stages
    assert head.answered > 0.7
