"""--min-recall and --min-precision, from the flags to the answers that are served."""

import json
import random
import re
from pathlib import Path

import pytest

from gateway import ConfigurationError, Gateway
from tests.support.configs import write_config
from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.requests import answers, choice, noul, score
from tests.support.serving import served
from tests.support.system_one import hosted

NAMES = ["fine", "rude", "threat"]
KIND = choice(*NAMES)


def rows(count, question=KIND, seed=0, labels=NAMES):
    """Most threats read like the rest, but leave the model a little less sure."""
    chance, found = random.Random(seed), []
    for _ in range(count):
        label = chance.choices(range(3), [45, 45, 10])[0]
        is_veiled = label == 2 and chance.random() < 0.7
        seen = chance.randrange(2) if is_veiled else label
        is_doubtful = is_veiled or chance.random() < 0.3
        words = " ".join("".join(chance.sample("abcdefghijklmnopqrstuvwxyz", 5)) for _ in range(3))
        state = f"{'abc'[seen]} {'doubtful' if is_doubtful else 'plain'} {words}"
        found.append({"state": state, "questions": {"q": question}, "labels": {"q": labels[label]}})
    return found


def believe(state, question, outcomes):
    seen, sureness = state.split()[:2]
    if question["type"] == "noul":
        return "yes" if seen == "c" else "no", 0.8 if sureness == "doubtful" else 0.98
    return sorted(outcomes)["abc".index(seen)], 0.8 if sureness == "doubtful" else 0.98


@pytest.fixture(scope="module")
def server():
    with hosted(believe) as running:
        yield running


@pytest.fixture
def fit(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.reset()

    def fitted(labelled, *flags, command="calibrate"):
        model = ["--backend", "systemone", "--upstream", server.url, "--no-cache"]
        return run(
            command,
            write_rows(Path("rows.jsonl"), labelled),
            *model,
            "--max-error",
            0.15,
            "--out",
            "profile",
            *flags,
        )

    return fitted


def evaluate(server, labelled, *flags):
    model = ["--backend", "systemone", "--upstream", server.url, "--no-cache", "--profile", "profile"]
    assert run("eval", write_rows(Path("new.jsonl"), labelled), *model, *flags) == 0


def test_with_no_flag_an_option_that_is_mostly_missed_is_named_with_its_flag(fit, server, capsys):
    assert fit(rows(700)) == 0
    fitted = capsys.readouterr().out
    assert re.match(r"q: .*\n  Mostly missed, with no review: 'threat' .* --min-recall threat=0.9\.", fitted)
    evaluate(server, new := rows(300, seed=1), "--report", "report.html")
    evaluated = capsys.readouterr().out
    threats = [row["state"] for row in new if row["labels"]["q"] == "threat"]
    missed = sum(not state.startswith("c") for state in threats)
    assert re.search(rf"threat +{len(threats)} +100% +100% +{missed} \(", evaluated)
    assert re.search(r"option +rows +automated +precision +missed\n +threat", fitted)
    for text in (" ".join(evaluated.split()), Path("report.html").read_text()):
        assert "--min-recall threat=0.9" in text


@pytest.mark.parametrize(
    ("question", "labels", "name"),
    [(KIND, NAMES, "q:Threat"), (noul(), [False, False, True], "q"), (score(*NAMES), [0, 1, 2], "2")],
    ids=["choice", "noul", "score"],
)
def test_recall_is_certified_and_holds_on_new_rows(fit, server, capsys, question, labels, name):
    assert fit(rows(700, question, labels=labels), "--min-recall", f"{name}=80%") == 0
    assert re.search(r"the recall of '(threat|yes)' is at least 0.8: 0 of", capsys.readouterr().out)
    evaluate(server, rows(300, question, 1, labels), "--json")
    (found,) = json.loads(capsys.readouterr().out)["questions"]
    assert [(one["measure"], one["least"], one["missed"]) for one in found["option_bounds"]] == [
        ("recall", 0.8, 0)
    ]
    assert 0.5 < found["automated"]["share"] < 0.8


def test_each_bound_stops_its_own_answers_however_the_options_are_listed(fit, server):
    assert fit(rows(900), "--min-precision", "fine=0.95") == 0
    with served(backend="systemone", upstream=server.url, profile="profile") as client:
        for listed in (NAMES, NAMES[::-1]):
            found = {
                state: answers(client, {"q": choice(*listed)}, state)["q"]
                for state in ("a plain", "a doubtful", "b doubtful")
            }
            assert [one["x_review"] for one in found.values()] == [False, True, False]
            assert "'fine', which has a bound on its precision" in found["a doubtful"]["x_review_reason"]
        (bound,) = client.get("/v1/models").json()["models"][0]["x_bounds"]
    assert bound["options"] == [{"measure": "precision", "option": "fine", "least": 0.95}]


def test_an_answer_that_is_never_precise_enough_always_needs_review_and_the_rest_do_not(fit, capsys):
    noisy = [
        row | {"labels": {"q": "rude"}} if at % 5 == 0 and row["state"][0] == "a" else row
        for at, row in enumerate(rows(700))
    ]
    assert fit(noisy, "--min-precision", "fine=0.95") == 0
    assert "The answer 'fine' always needs review" in capsys.readouterr().out
    (question,) = report_in("profile").questions
    assert question.automated > 0.4 and question.evidence.options[0].answered == 0


def test_eval_warns_of_a_bound_that_new_rows_break(fit, server, capsys):
    assert fit(rows(700), "--min-recall", "threat=0.8") == 0
    evaluate(
        server, [row | {"state": row["state"].replace("doubtful", "plain")} for row in rows(300, seed=1)]
    )
    assert re.search(
        r"Warning: The recall of 'threat' in q is 0\.\d+, and its profile's bound is 0.8",
        capsys.readouterr().err,
    )


def test_in_a_cascade_what_may_be_the_option_goes_on_to_the_next_stage(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled = rows(900)
    truth = {row["state"]: row["labels"]["q"] for row in labelled}
    with hosted(lambda state, *_: (truth.get(state, "threat"), 0.99)) as strong:
        models = {
            "fast": server.as_model(cost=1),
            "strong": strong.as_model(cost=10),
            "auto": {"cascade": ["fast", "strong"]},
        }
        flags = [
            "--model",
            "auto",
            "--method",
            "model",
            "--max-error",
            0.15,
            "--min-recall",
            "threat=0.8",
            "--no-cache",
        ]
        config = write_config(tmp_path / "gateway.yaml", models)
        assert (
            run(
                "fit",
                write_rows(Path("rows.jsonl"), labelled),
                "--config",
                config,
                *flags,
                "--out",
                "profile",
            )
            == 0
        )
        write_config(config, models | {"auto": models["auto"] | {"profile": "profile"}})
        with Gateway(config=config) as gateway:
            found = [
                gateway.decide(state, {"q": KIND}, model="auto").answers["q"]
                for state in ("a plain", "a doubtful")
            ]
    assert [(one.choice, one.x_answered_by, one.x_review) for one in found] == [
        ("fine", "fast", False),
        ("threat", "strong", False),
    ]


def test_too_few_rows_of_an_option_stop_it_before_any_read(fit, server, capsys):
    assert fit(rows(300), "--min-recall", "threat=0.9") == 2
    said = re.search(
        r"'threat' has (\d+) different rows, and a recall of 0.9 takes about (\d+)", capsys.readouterr().err
    )
    assert not server.requests and not Path("profile").exists()
    assert fit(rows(300 * int(said[2]) // int(said[1]) + 50), "--min-recall", "threat=0.9") == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-recall", "threat"], "write [ID:]OPTION=SHARE, as in hate=0.9"),
        (["--min-recall", "threat=90"], "must be a number from 0.01 to 0.9999"),
        (["--min-precision", "threat=1"], "must be a number from 0.01 to 0.9999"),
        (["--min-recall", "threat=0.9", "--min-recall", "threat=0.8"], "named twice"),
        (["--min-recall", "threat=0.9", "--min-recall", "q:THREAT=0.8"], "the recall of 'threat' twice"),
        (
            ["--min-recall", "thread=0.9"],
            "'thread', which is no single option. 'q' has 'fine', 'rude', 'threat'",
        ),
    ],
)
def test_a_bad_flag_gets_its_fix(fit, capsys, flags, message):
    try:
        status = fit(rows(60), *flags)
    except SystemExit as stop:
        status = stop.code
    assert status == 2 and message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_recall": {"threat": 0.9}}, "Pass --max-error too"),
        (
            {"min_precision": {"threat": 90}, "max_error": 0.1},
            "min_precision must map options' names to shares",
        ),
        ({"min_recall": 0.9, "max_error": 0.1}, "min_recall must map"),
        ({"field_kinds": {"a": "float"}}, "field_kinds must map"),
        ({"rename": {"a": " "}}, "rename must map"),
        ({"empty_tags": "skip"}, "empty_tags must be one of: none, unlabelled"),
    ],
)
def test_python_checks_them_too(tmp_path, options, message):
    with Gateway(backend="none") as gateway, pytest.raises(ConfigurationError, match=message):
        gateway.fit(rows(60), out=tmp_path / "profile", **options)
