"""Which head `fit` makes of many rows, and that it is served as it was certified."""

import json
import random
import subprocess
import sys

import numpy
import pytest

from gateway import Gateway
from gateway.core.decision import Option, Question
from gateway.core.errors import ConfigurationError
from gateway.learn import procedure
from gateway.learners import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from gateway.learners.blending import blend
from gateway.learners.encoders import tuning
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.learner import TrainingSet
from gateway.learners.logits import losses, probabilities_of
from tests.support.encoders import two_layers
from tests.support.labelled import run, write_rows
from tests.support.topics import FILLER, TEAMS, WORDS, topic_rows

JOBS = "vacancy salary career interview resume recruiter internship hiring"


def table(count, seed=0):
    return [{"text": row["state"], "label": row["labels"]["team"]} for row in topic_rows(count, seed)]


def by_word_order(count, seed=0):
    """The first of two topics is the label. Their words stand too far apart for any n-gram."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        teams = chance.sample(TEAMS[:2], 2)
        first, last = (chance.choice(WORDS[team].split()[:3]) for team in teams)
        a, b, c, d, e = chance.sample(FILLER.split(), 5)
        rows.append({"text": f"{a} {first} {b} {c} {d} {last} {e}", "label": teams[0]})
    return rows


def fit(rows, out, **options):
    with Gateway(backend="none", encoder=two_layers()) as gateway:
        return gateway.fit(rows, state="text", out=out, progress=False, **options).questions[0]


@pytest.fixture(autouse=True)
def fewer_rows_are_many(monkeypatch):
    monkeypatch.setattr("gateway.learners.learner._MANY_ROWS", 200)


def test_an_easy_question_is_answered_by_tokens_and_only_the_doubtful_reach_the_encoder(
    tmp_path, monkeypatch
):
    report = fit(table(500), tmp_path / "profile", max_error=0.1)
    assert (list(report.evidence.learners), report.learner) == (["tokens", "ngrams"], "ngrams")
    assert report.evidence.passed_to_encoder < 0.3 and not report.evidence.tuning_may_help
    encoded, embed = [], Encoder.embed
    texts = [*(row["text"] for row in table(100, seed=1)), "The central bank raised the price of money"]
    with Gateway(backend="none", profile=tmp_path / "profile") as gateway:
        monkeypatch.setattr(
            Encoder, "embed", lambda self, windows: encoded.extend(windows) or embed(self, windows)
        )
        *usual, foreign = gateway.label(texts, progress=False)
    assert 0 < len(encoded) < 40 and foreign["review.label"]
    assert sum(not one["review.label"] for one in usual) > 85


def test_judgement_gets_a_tuned_encoder_that_is_served_as_certified_and_with_no_torch(tmp_path, monkeypatch):
    certified, certify = {}, procedure.certify

    async def watched(policies, router, samples, *rest):
        found = await certify(policies, router, samples, *rest)
        states = (router.cases[row].state for row in samples[0].rows)
        certified.update(
            zip(states, zip(found.routed[0].answers, found.routed[0].verdicts, strict=True), strict=True)
        )
        return found

    monkeypatch.setattr(procedure, "certify", watched)
    report = fit(by_word_order(900), tmp_path / "profile", max_error=0.2)
    tried = report.evidence.learners
    assert (report.learner, report.certified) == ("tuned", True)
    assert (
        tried["tuned"].accuracy > 0.9 > tried["ngrams"].accuracy
        and report.tuned_on_rows < report.evidence.fitting_rows
    )

    write_rows(tmp_path / "rows.jsonl", [{"text": state} for state in certified])
    program = "import sys; sys.modules['torch'] = None; from gateway.cli.main import main; sys.exit(main(sys.argv[1:]))"
    flags = ["--backend", "none", "--profile", tmp_path / "profile", "--out", tmp_path / "out.jsonl"]
    subprocess.run([sys.executable, "-c", program, "batch", tmp_path / "rows.jsonl", *flags], check=True)
    served = [
        json.loads(line)["answers"]["label"] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ]
    assert [(tuple(one["probabilities"].values()), not one["x_review"]) for one in served] == [
        (pytest.approx(answer.probabilities, abs=1e-6), verdict.automated)
        for answer, verdict in certified.values()
    ]


def test_without_the_extra_it_says_that_tuning_may_help(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gateway.learn.heads.find_spec", lambda name: None)
    rows = [row | {"label": TEAMS[at % 3]} for at, row in enumerate(table(250))]
    flags = ["--state", "text", "--backend", "none", "--encoder", two_layers(), "--out", tmp_path / "profile"]
    assert run("fit", write_rows(tmp_path / "rows.jsonl", rows), *flags) == 0
    assert "tuning the encoder would probably help" in capsys.readouterr().out


def test_a_tuning_that_is_stopped_leaves_the_earlier_profile(tmp_path, monkeypatch):
    fit(table(60), tmp_path / "profile")
    before = (tmp_path / "profile").read_bytes()

    def stop(*_):
        raise InterruptedError

    monkeypatch.setattr(tuning.Trainer, "step", stop)
    with pytest.raises(InterruptedError):
        fit(table(60), tmp_path / "profile", learners=["tuned"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_tuning_keeps_within_its_limits_and_cuts_no_row():
    texts = [[[0] * length] * count for length, count in [(10, 1)] * 100 + [(50, 3)] * 10 + [(50, 5), (0, 1)]]
    batches = list(tuning._batches(texts, 200, 6000))
    assert {row for batch in batches for row in batch} == set(range(110))
    windows = [[window for row in batch for window in texts[row]] for batch in batches]
    assert max(len(own) * max(map(len, own)) for own in windows) <= 200
    assert 5800 < sum(len(window) for own in windows for window in own) <= 6000


def test_a_learner_that_cannot_do_the_job_is_refused(tmp_path):
    with pytest.raises(ConfigurationError, match=r"fields can't learn 'label'.*some of: tokens, logistic"):
        fit(table(40), tmp_path / "profile", learners=["fields"])
    with pytest.raises(ConfigurationError, match="learners must be"):
        fit(table(40), tmp_path / "profile", learners=["forest"])


def job_rows(count, seed=0):
    """But for two words, they are tickets for billing."""
    chance = random.Random(seed)
    billing = [row for row in table(6 * count, seed + 5) if row["label"] == "billing"][:count]
    return [
        {"text": f"{row['text']} {' '.join(chance.sample(JOBS.split(), 2))}", "label": "Other"}
        for row in billing
    ]


@pytest.mark.parametrize("count", [200, 500])
def test_rows_that_are_marked_out_of_scope_teach_what_to_turn_away_and_count_as_errors(tmp_path, count):
    automated = {}
    for marked in (0, count // 5):
        options = {"out_of_scope": "other"} if marked else {}
        report = fit(table(count) + job_rows(marked), tmp_path / "profile", max_error=0.15, **options)
        assert [one.name for one in report.options] == list(
            TEAMS
        ) and report.evidence.out_of_scope_rows == marked
        with Gateway(backend="none", profile=tmp_path / "profile") as gateway:
            rows = table(50, seed=1) + job_rows(50, seed=1)
            found = gateway.evaluate(rows, out_of_scope="other", progress=False)
        automated[marked], figures = found.questions[0].automated, found.questions[0]
        assert (figures.rows, figures.accuracy) == (
            50,
            1,
        ) and f"{figures.automated.wrong} were automated" in " ".join(found.notes)
    assert automated[0].wrong > 20 and automated[count // 5].wrong < 5 and automated[count // 5].rows > 40


def test_a_bound_that_rows_out_of_scope_would_break_is_not_certified(tmp_path):
    # Nothing tells them from the others.
    rows = [row | {"label": "other"} if at % 3 == 0 else row for at, row in enumerate(table(240))]
    assert not fit(rows, tmp_path / "profile", max_error=0.15, out_of_scope="other").certified


def test_the_mark_works_for_any_kind_and_must_be_some_rows_label(tmp_path, capsys):
    rows = write_rows(tmp_path / "rows.jsonl", table(60) + job_rows(10))
    flags = ["--state", "text", "--backend", "none", "--encoder", two_layers(), "--out", tmp_path / "profile"]
    assert (
        run(
            "fit", rows, *flags, "--tags", "label", "--out-of-scope", "other", "--report", tmp_path / "r.html"
        )
        == 0
    )
    said = capsys.readouterr().out
    assert "tags with 3 options" in said and "10 rows are out of scope" in said
    assert run("fit", rows, *flags, "--out-of-scope", "others") == 2
    assert "'others', which labels no row" in capsys.readouterr().err


def test_a_head_leans_to_a_rare_option_only_as_far_as_costs_next_to_nothing():
    random = numpy.random.default_rng(0)
    labels = (random.random(5000) < 0.08).astype(numpy.intp)
    true = numpy.column_stack(
        [0 * labels, 1.5 * (random.normal(size=5000) + 1.5 * labels - 0.75) + numpy.log(0.08 / 0.92)]
    )
    found = {}
    for kind in ("choice", "noul"):
        rows = TrainingSet(Question(kind, None, (Option("a"), Option("b"))), [], labels, numpy.arange(5000))
        found[kind] = probabilities_of(blend([3 * true], rows).logits([3 * true]))
    # A noul's probability is itself the answer.
    assert found["noul"][:, 1].mean() == pytest.approx(labels.mean(), abs=0.003)
    assert found["choice"].argmax(1).sum() > 1.2 * found["noul"].argmax(1).sum()
    assert losses(found["choice"], labels).mean() < losses(found["noul"], labels).mean() + 0.0051


GERMAN = ["Wo bleibt mein Paket mit den {} Büchern?", "Ich möchte die Rechnung über {} Euro nicht bezahlen."]
CHINESE = ["我的包裹已经{}天没有到了，请帮我查一下。", "为什么我的银行卡被多扣了{}元？"]


@pytest.mark.parametrize(
    ("others", "count", "encoder"),
    [(GERMAN, 2, DEFAULT_ENCODER), (GERMAN, 15, MULTILINGUAL_ENCODER), (CHINESE, 60, MULTILINGUAL_ENCODER)],
)
def test_rows_that_are_not_english_get_the_multilingual_encoder(
    tmp_path, monkeypatch, others, count, encoder
):
    def named(source):
        raise LookupError(source)

    monkeypatch.setattr("gateway.learners.encoders.files.find_encoder", named)
    rows = table(60) + [{"text": others[at % 2].format(at), "label": TEAMS[at % 2]} for at in range(count)]
    with Gateway(backend="none") as gateway, pytest.raises(LookupError, match=encoder):
        gateway.fit(rows, state="text", out=tmp_path / "profile", progress=False)
