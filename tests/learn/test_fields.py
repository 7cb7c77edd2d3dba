"""Numbers, categories, dates and ids: how they are told apart, learned and served."""

import csv
import datetime
import json
import random
from pathlib import Path

import pytest

from gateway import ConfigurationError, Gateway
from gateway.learn.shapes import shape_of
from tests.support.labelled import run, write_rows
from tests.support.profiles import report_in
from tests.support.requests import answers
from tests.support.serving import served
from tests.support.tagged import orders
from tests.support.topics import WORDS

FIELDS = ["order_id", "date", "amount", "plan", "note"]
ORDER = {
    "order_id": 99_999,
    "date": "2040-05-06",
    "amount": 350,
    "plan": "free",
    "note": "hello again thanks today",
}
ASKED = {"q": {"use": "label"}}
DAYS = [datetime.date(2030, 1, 1) + datetime.timedelta(number) for number in range(60)]
AMOUNTS = [round(random.Random(number).uniform(1, 5000), 2) for number in range(60)]


def field_of(name, values, kind=None, notes=None):
    states = [{name: value, "body": "a text of several words"} for value in values]
    return shape_of(states, None, {name: kind} if kind else {}, [] if notes is None else notes).fields[0]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("rating", ["4", 4, 4.0, "5", "n/a", 1] * 10, "number"),
        ("amount", AMOUNTS, "number"),
        ("amount", [int(one) for one in AMOUNTS], "number"),
        ("house price", [250_000 + 977 * number for number in range(60)], "number"),
        ("plan", ["free", "Plus", "plus ", "NA"] * 15, "category"),
        ("is_new", [True, "FALSE", "true"] * 20, "category"),
        ("zip", ["02134", "10115", "75001"] * 20, "category"),
        ("created", [str(day) for day in DAYS], "date"),
        ("when", [f"{day}T08:30:00Z" for day in DAYS], "date"),
        ("created_at", [1_900_000_000 + 9999 * number for number in range(60)], "date"),
        ("customerId", [number % 7 for number in range(60)], "id"),
        ("column 1", list(range(60)), "id"),
        ("order", [random.Random(number).randrange(10**7, 10**8) for number in range(60)], "id"),
        ("ticket", [f"AB-{number}" for number in range(60)], "id"),
        ("subject", [f"{first} {second}" for first in WORDS["sales"].split() for second in WORDS], "text"),
        ("customer", [{"tier": "gold"}] * 60, "text"),
    ],
)
def test_a_field_is_known_by_its_name_and_values(name, values, kind):
    assert field_of(name, values).kind == kind


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "write",
    [
        "{:.2f}".format,
        "{:,.2f}".format,
        "${:,.2f}".format,
        german,
        lambda one: f"{german(one)} €",
        "{:.6E}".format,
    ],
)
def test_numbers_are_read_however_a_sheet_writes_them_and_json_means_the_same(write):
    field = field_of("amount", list(map(write, AMOUNTS)))
    assert [field.conform(write(one)) for one in AMOUNTS] == AMOUNTS == list(map(field.conform, AMOUNTS))
    assert {
        json.dumps(field.conform(one)) for one in ("4", 4, 4.0, "4.0", " 4 ", "\N{FULLWIDTH DIGIT FOUR}")
    } == {"4"}


@pytest.mark.parametrize(
    "form", ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%m/%d/%Y %H:%M", "%b %d, %Y", "%Y%m%d"]
)
def test_so_are_dates(form):
    field = field_of("date", [day.strftime(form) for day in DAYS])
    assert (
        [field.conform(day.strftime(form)) for day in DAYS]
        == list(map(str, DAYS))
        == [field.conform(str(day)) for day in DAYS]
    )


def test_a_sheets_count_of_days_is_a_date_where_the_name_says_so():
    counts = [(day - datetime.date(1899, 12, 30)).days for day in DAYS[::2] * 2]
    assert list(map(field_of("order date", counts).conform, counts)) == list(map(str, DAYS[::2] * 2))
    assert field_of("salary", counts).kind == "number"


def test_what_could_be_read_in_two_ways_is_named():
    notes = []
    assert field_of("date", [day.strftime("%d/%m/%Y") for day in DAYS[:12]], notes=notes).kind == "id"
    assert field_of("amount", ["1,200", "7", "350"] * 9, notes=notes).conform("1,200") == 1200
    assert "the day can't be told from the month" in notes[0] and "1,200 is read as 1200" in notes[1]
    with pytest.raises(
        ConfigurationError, match=r"such as 'free', which can't be read as a number\. Write them as"
    ):
        field_of("plan", ["free", "plus"] * 9, "number")


def accuracy(rows, new, folder, **options):
    with Gateway(backend="none") as gateway:
        gateway.fit(rows, state=FIELDS, out=folder / "profile", progress=False, **options)
    with Gateway(backend="none", profile=folder / "profile") as gateway:
        return gateway.evaluate(new, progress=False).questions[0].accuracy


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    assert accuracy(orders(1200), orders(400, seed=1), folder, max_error=0.05) >= 0.98
    return folder / "profile"


@pytest.fixture(scope="module")
def client(profile):
    with served(backend="none", profile=profile) as running:
        yield running


def test_a_value_is_the_same_however_it_is_sent_and_ids_change_nothing(client):
    usual = answers(client, ASKED, ORDER)["q"]
    assert (usual["choice"], usual["x_review"]) == ("check", False)
    for changed in (
        {"amount": "350"},
        {"amount": 350.0},
        {"plan": " Free"},
        {"order_id": "7"},
        {"order_id": None},
    ):
        assert answers(client, ASKED, ORDER | changed)["q"] == usual


@pytest.mark.parametrize(
    ("changed", "code", "reason"),
    [
        ({"plan": "platinum"}, "unfamiliar", "'plan' is a category that the profile has not seen"),
        ({"plan": ["free"]}, "unfamiliar", "'plan' is a category"),
        ({"amount": 35_000}, "unfamiliar", "'amount' is far outside"),
        ({"amount": -5}, "unfamiliar", "'amount' is far outside"),
        ({"amount": 1e300}, "fields", "has no number in 'amount'"),
        ({"amount": "lots"}, "fields", "has no number in 'amount'"),
        ({"amount": True}, "fields", "has no number in 'amount'"),
        ({"amount": "N/A"}, "fields", "lacks 'amount'"),
        ({"date": "soon"}, "fields", "has no date in 'date'"),
        ({"amount": 1050}, None, ""),
    ],
)
def test_what_the_rows_never_had_needs_review(client, changed, code, reason):
    answer = answers(client, ASKED, ORDER | changed)["q"]
    assert answer.get("x_review_code") == code and reason in answer.get("x_review_reason", "")


@pytest.mark.parametrize(("amount", "named"), [(990, {"amount"}), (5, {"amount"}), (350, {"amount", "plan"})])
def test_explain_names_the_fields_that_decide(client, amount, named):
    parts = answers(client, ASKED, ORDER | {"amount": amount}, explain=True)["q"]["x_evidence"]["parts"]
    assert parts[0]["effect"] > 0.1 and parts[0]["path"][0] in named


def test_the_profile_holds_no_category(profile):
    assert "gold" not in profile.read_text()


def test_a_date_teaches_its_weekday(tmp_path):
    def label(row):
        return "weekend" if datetime.date.fromisoformat(row["date"]).weekday() > 4 else "weekday"

    assert accuracy(orders(200, label=label), orders(100, 1, label), tmp_path) == 1


def test_an_id_and_how_late_it_is_teach_nothing(tmp_path):
    rows = orders(300, label=lambda row: "late" if row["order_id"] >= 150 else "early")
    accuracy(rows, rows[:1], tmp_path)
    assert report_in(tmp_path / "profile").questions[0].accuracy < 0.7


def test_a_text_and_a_number_are_learned_together(tmp_path):
    def rows(count, seed):
        chance = random.Random(seed)
        for row in orders(count, seed):
            team = chance.choice(["billing", "support"])
            label = (
                "urgent"
                if (team == "billing") == (row["amount"] > 500)
                else "usual"
                if team == "billing"
                else "other"
            )
            yield row | {"note": " ".join(chance.sample(WORDS[team].split(), 4)), "label": label}

    assert accuracy(list(rows(400, 0)), list(rows(100, 1)), tmp_path, keep_text=True) > 0.93


def test_a_category_that_only_the_certifying_rows_have_counts_as_unseen(tmp_path):
    rare = [row | {"plan": f"trial {'abcdefgh'[at]}"} for at, row in enumerate(orders(8, seed=2))]
    accuracy(orders(300) + rare, rare, tmp_path, max_error=0.2)
    with served(backend="none", profile=tmp_path / "profile") as client:
        codes = [
            answers(client, ASKED, ORDER | {"plan": row["plan"]})["q"].get("x_review_code") for row in rare
        ]
    assert 0 < codes.count("unfamiliar") < len(rare)


def test_csv_and_json_give_one_profile_and_the_user_can_correct_a_kind(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows, flags = orders(80), ["--backend", "none", "--state", *FIELDS]
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [rows[0], *((row | {"amount": f"{row['amount']}.0"}).values() for row in rows)]
        )
    for source in ("rows.csv", write_rows(Path("rows.jsonl"), rows)):
        assert run("fit", source, *flags, "--out", f"{source}.profile") == 0
    first, second = (
        json.loads(Path(f"rows.{kind}.profile").read_text())["questions"] for kind in ("csv", "jsonl")
    )
    assert first == second
    said = "text in 'note'; numbers in 'amount'; categories in 'plan'; dates in 'date'"
    assert f"{said}; nothing to learn in the ids 'order_id'" in capsys.readouterr().err
    assert (
        run("fit", "rows.csv", *flags, "--field", "Amount=category", "--field", "note=id", "--out", "profile")
        == 0
    )
    assert "Fields: categories in 'amount', 'plan'; dates" in capsys.readouterr().out
    assert run("fit", "rows.csv", *flags, "--field", "price=number", "--out", "profile") == 2
    assert "'price', which is no field of the state. They are: 'order_id'" in capsys.readouterr().err
