"""Both pages on a profile of tags that has bounds on single ones."""

import csv
import random

import pytest
from playwright.sync_api import expect

from tests.e2e.playground.actions import (
    PHONE,
    assert_fits_a_phone,
    assert_legible,
    field,
    fit,
    lines_of,
    submit,
)
from tests.support.recording import ok, quality, review
from tests.support.requests import decide
from tests.support.serving import served
from tests.support.topics import TEAMS, WORDS

pytestmark = pytest.mark.live


def text_about(topics, chance):
    words = [word for topic in topics for word in chance.sample(WORDS[topic].split(), 6)]
    return " ".join(chance.sample(words, len(words)))


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("tags"), random.Random(0)
    sets = [chance.sample(TEAMS, chance.randint(1, 2)) for _ in range(600)]
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("text", "topics"), *((text_about(one, chance), ",".join(one)) for one in sets)]
        )
    flags = ["--state", "text", "--tags", "topics", "--backend", "none", "--max-error", "0.3"]
    bounds = ["--min-recall", "billing=0.9", "--min-precision", "sales=0.8"]
    fit(folder / "rows.csv", *flags, *bounds, "--out", folder / "profile")
    return folder / "profile"


@pytest.fixture
def gateway(profile, tmp_path):
    with served(backend="none", profile=profile, records=tmp_path / "records.db", audit_rate=1) as client:
        yield client


def audit(gateway, chance, topics, missed=()):
    reply = decide(gateway, {"topics": {"use": "topics"}}, text_about(topics, chance))
    ok(review(gateway, reply, topics=[*topics, *missed]))


def test_the_playground_opens_on_the_profiles_tags_and_answers_them(page):
    expect(page.locator(".fitted")).to_contain_text("Tags. The profile's question “topics”")
    assert sorted(page.locator(".criteria li").all_inner_texts()) == sorted(TEAMS)
    field(page, "State").fill(text_about(["billing", "support"], random.Random(1)))
    picked = submit(page).json()["answers"]["topics"]["tags"]
    assert sorted(picked) == ["billing", "support"]
    expect(page.locator(".verdict")).to_have_text(", ".join(picked))
    expect(page.locator(".answer .flag")).to_be_visible()


def test_quality_shows_each_bound_and_the_one_that_raised_the_alarm(context, gateway):
    chance = random.Random(2)
    page = context(gateway, "/review#quality", color_scheme="dark", **PHONE)
    recall, precision = (page.get_by_role("row", name=name) for name in ("Recall of", "Precision of"))
    expect(recall).to_contain_text("No audit counts for it yet.")

    for _ in range(25):
        audit(gateway, chance, ["billing", "sales"])
    page.reload()
    [told] = [one for one in quality(gateway)["option_bounds"] if one["measure"] == "recall"]
    expect(recall.locator("> *")).to_have_text(
        [
            "Recall of “billing”More audits are needed to tell.",
            "90.0%",
            "100.0%25 of 25",
            f"{told['interval'][0]:.1%} to 100.0%",
        ]
    )
    expect(precision).to_contain_text("It is being kept.")
    expect(page.locator(".report")).to_contain_text("needn't add up to 100%")
    mix = page.get_by_role("table").last
    expect(mix.get_by_role("columnheader").first).to_have_text("Tag")
    assert sorted(mix.locator("td:nth-child(3)").all_inner_texts()) == ["0.0%", "100.0%", "100.0%"]

    # Few enough to keep the overall bound.
    for _ in range(40):
        audit(gateway, chance, ["support"], missed=["billing"])
        if alarm := quality(gateway)["alarm"]:
            break
        for _ in range(3):
            audit(gateway, chance, ["sales"])
    page.reload()
    expect(page.locator(".account")).to_contain_text(
        f"It broke the bound on the recall of 'billing'. Of its {alarm['audits']} audited cases of that option, "
        f"{alarm['errors']} were automated without it."
    )
    expect(page.locator(".totals")).to_contain_text("Missed in the bad run")
    expect(recall).to_contain_text("It raised the alarm.")
    expect(precision.get_by_role("rowheader")).to_have_text("Precision of “sales”")
    assert lines_of(precision.get_by_role("cell").nth(1))[0] == "100.0%"
    assert_fits_a_phone(page)
    assert_legible(page, "dark")
