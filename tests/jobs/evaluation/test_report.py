"""What the report, the terminal and the JSON say of known answers."""

import random
import re

import pytest

from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.automation import suggest
from gateway.jobs.evaluation.figures import percent, probability
from gateway.jobs.evaluation.metrics import Prediction
from tests.jobs.evaluation.reports import Run, row

SURE_THEN_UNSURE = [row(0, 0, 0.99)] * 100 + [row(n % 2, 0, 0.6) for n in range(40)]
MANY = [f"a_long_name_that_starts_like_all_the_others_number_{n}" for n in range(77)]


def test_a_threshold_is_suggested_as_an_estimate_with_its_interval():
    run = Run(SURE_THEN_UNSURE)
    assert run.says("automate the answers whose top probability is 0.99 or more")
    assert run.says("71.4% of these 140 rows, with 0 of 100 wrong: an error of 0% (95% interval 0% to 3.7%)")
    assert run.says("an estimate, not a certificate")
    assert run.page.index("What to do") < run.page.index("macro F1")
    table = [
        (one["threshold"], one["rows"], one["wrong"]) for one in run.question["automation"]["thresholds"]
    ]
    assert table == [(0.99, 100, 0), (0.6, 140, 20)]
    assert Run(SURE_THEN_UNSURE, max_error=0.25).says(
        "under 25%, automate the answers whose top probability is 0.6 "
    )


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([row(0, 0)] * 20, "even with no mistake"),
        ([row(0, 0, 0.99)] * 50 + [row(1, 0)] * 50, "too few to tell"),
        ([row(n % 2, 0) for n in range(100)], "too often wrong"),
        ([row(n % 2, 0) for n in range(20)], "too often wrong"),
    ],
)
def test_nothing_is_suggested_that_the_rows_do_not_show(rows, reason):
    run = Run(rows)
    assert run.question["automation"]["suggested"] is None
    assert run.says("Automate nothing yet.") and run.says(reason)


def test_a_suggested_threshold_seldom_breaks_its_budget():
    """An answer of probability p is right with that chance, so a threshold t has the error (1 - t) / 2."""
    chance, errors = random.Random(0), []
    for _ in range(100):
        drawn = [chance.uniform(0.5, 1) for _ in range(400)]
        cuts = metrics.risk_coverage([Prediction.of((p, 1 - p), int(chance.random() > p)) for p in drawn])
        if cut := suggest(cuts, 0.1):
            errors.append((1 - cut.threshold) / 2)
    assert len(errors) >= 50 and sum(error > 0.1 for error in errors) <= 10


def test_a_printed_threshold_accepts_exactly_its_rows():
    chance = random.Random(1)
    nouls = [0.93, 0.07, 1.0, 0.0, *(1 - 10 ** -chance.uniform(0.4, 15) for _ in range(150))]
    cuts = metrics.risk_coverage([Prediction.of((p, 1 - p), 0) for p in nouls])
    for cut in cuts:
        assert sum(max(p, 1 - p) >= float(str(cut.threshold)) for p in nouls) == cut.rows
    run = Run([row(0, 0, p) for p in (0.99999, 0.99991, 0.9996, 0.7)])
    assert re.findall(r"From ([\d.]+):", run.page) == ["0.9999", "0.99", "0.7"]


def test_a_noul_and_its_complement_are_tied():
    run = Run([row(0, 0, 0.93)] * 10 + [row(0, 0, 0.07)] * 10, kind="noul")
    assert run.question["calibration_error"] == pytest.approx(0.43)
    assert [one["rows"] for one in run.question["automation"]["thresholds"]] == [20]


def test_with_a_profile_the_advice_is_to_act_on_its_flag():
    rows = [row(int(n < 20), 0, x_review=False) for n in range(100)] + [row(0, 0, 0.99, x_review=True)] * 100
    run = Run(rows)
    assert run.question["automation"]["suggested"] is None
    assert run.says("Act on x_review") and run.says("50.0% of these 200 rows, with 20 of 100 wrong")
    broken = Run(rows, max_error=0.05)
    assert broken.says("wrong more than 5% of the time") and "Automate the" not in broken.page
    assert Run(rows[100:]).says("The profile sends every answer to a person.")


def test_advice_rests_only_on_rows_drawn_at_random():
    flagged = [row(1, 0, 0.99, random=False)] * 30
    run = Run(SURE_THEN_UNSURE + flagged)
    assert run.question["accuracy"] == 120 / 170 and run.question["random"]["accuracy"] == 120 / 140
    assert run.says("Not drawn at random: 30 of the 170") and run.says(
        "71.4% of the 140 rows drawn at random"
    )
    alone = Run([row(0, 0, random=False)] * 200)
    assert alone.says("can't say what to automate") and alone.question["automation"]["suggested"] is None
    assert "at random" not in Run(SURE_THEN_UNSURE).printed


def test_options_with_no_rows_are_named_beside_macro_f1():
    run = Run([row(n % 17, n % 17) for n in range(20)], MANY)
    assert run.question["macro_f1"] == 1 and run.says("over only 17 of the 77 options")
    assert "No row here for 60 of the 77 options" in run.page and MANY[76] in run.page
    assert "Fewer than 5 rows here for 17 of the 77" in run.page and "and 55 more" in run.printed


def test_each_option_has_its_figures_and_the_weak_ones_come_first():
    run = Run([row(0, 0)] * 30 + [row(1, 1)] * 4 + [row(1, 0)] * 6 + [row(2, 0)], "abc")
    found = [(one["rows"], one["accuracy"], one["precision"], one["weak"]) for one in run.question["options"]]
    assert found == [(30, 1, 30 / 37, False), (10, 0.4, 1, True), (1, 0, None, False)]
    assert "b is right on 4 of 10 rows, and is most often taken for a." in run.page
    assert "Options that need better examples: 'b'." in run.printed


def test_no_list_is_cut_in_silence():
    rows = [row(n % 77, (n % 77 + 1 + n // 77) % 77, state=f"state {n}.") for n in range(134)]
    run = Run(rows + [row(0, None)] * 13, MANY)
    assert "119 more, of 134 in all" in run.page and "124 more, of 134 in all" in run.page
    assert all(f"state {n}." in run.page for n in range(134)) and run.page.count("fault 1") == 13
    assert "and 8 more, which --json lists" in run.printed
    assert "The page holds the first 500 of 510." in Run([row(0, 1)] * 510).page


def test_a_state_is_shown_whole_by_its_columns_and_in_its_own_direction():
    run = Run([row(0, 1, state={"subject": "שלום, world", "body": "word " * 200 + "the end"})])
    assert '<dt><bdi>subject</bdi></dt><dd><div class="text" dir="auto">שלום, world<' in run.html
    assert "the end" in run.page and '"subject"' not in run.page


def test_long_names_that_start_alike_differ_in_the_matrix():
    matrix = (
        Run([row(0, 1), row(2, 2)], MANY[:3]).html.partition('class="matrix"')[2].partition("</table>")[0]
    )
    headings = re.findall("<th [^>]*>(.*?)</th>", matrix.replace("<wbr>", ""))
    assert len(set(headings)) == 7 and MANY[2] in headings[-1]


@pytest.mark.parametrize(
    ("levels", "first_level", "shown"),
    [("vwxyz", 1, "5: z"), ("vwxyz", None, "4: z"), ("12345", 1, "5"), ("12345", None, "5")],
)
def test_a_level_has_the_number_that_the_file_gave_it(levels, first_level, shown):
    assert f"Label {shown} " in Run([row(4, 0)], levels, "score", first_level=first_level).page


def test_one_wrong_row_at_the_top_leaves_the_risk_chart_its_scale():
    run = Run([row(1, 0, 0.999), *(row(0, 0, 0.6 + n / 1000) for n in range(300))])
    chart = run.html.partition("Risk-coverage curve")[2].partition("</svg>")[0]
    assert re.findall(r'class="end"[^>]*>(\d+)%', chart)[-1] == "8"


def test_each_stage_has_its_share_and_accuracy():
    head = [row(0, 0, x_answered_by="head", x_source="head")] * 6
    run = Run([*head, *(row(n % 2, 0, x_answered_by="big", x_source="model") for n in range(4))])
    found = [(one["name"], one["share"], one["accuracy"]) for one in run.question["stages"]]
    assert found == [("head", 0.6, 1), ("big", 0.4, 0.5)]
    assert (
        "answered by big: 40.0% of the rows, accuracy 0.500" in run.printed and "big40.0%450.0%" in run.page
    )
    assert Run(head).question["stages"] == [] and "Stages" not in Run(head).page
    sources = Run([row(0, 0, x_source=source) for source in ("model", "head", "head")])
    assert [one["name"] for one in sources.question["stages"]] == ["head", "model"]


def test_rounding_never_claims_none_or_all():
    assert list(map(percent, (0, 0.0001, 0.5, 0.9999, 1))) == ["0%", "0.01%", "50.0%", "99.99%", "100%"]
    assert list(map(probability, (0.5, 0.99979, 0.99996, 1))) == ["0.500", "0.9997", "0.99996", "1"]
