"""Labelled files as people write them."""

import json

import pytest

from gateway.data import FileError, open_rows
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, read_examples
from tests.support.requests import choice, noul, score

TEAM = choice("billing", "Sales")
MOOD = score("calm", "cross", "livid")
STARS = score("1", "2", "3")


@pytest.fixture
def read(tmp_path):
    def reader(content, questions=None, name="rows.csv", **columns):
        if not isinstance(content, str):
            content, name = "".join(json.dumps(row) + "\n" for row in content), "rows.jsonl"
        (tmp_path / name).write_text(content)
        with open_rows(tmp_path / name) as rows:
            return read_examples(rows, Columns(questions, **columns))

    return reader


def options(labelled):
    return [label.option for example in labelled.examples for label in example.labels.values()]


def cell(text):
    return f"text;label\nsome words;{text}\n"


@pytest.mark.parametrize(
    "question, text, option",
    [
        (TEAM, " sales ", 1),
        (choice("a", "A"), "A", 1),
        (choice("7", "8"), "8.0", 1),
        (choice("none", "some"), "None", 0),
        *((noul(), text, 0) for text in ("TRUE", "Yes", "y", "1", "1.0", "WAHR")),
        *((noul(), text, 1) for text in ("False", "no", "0", "0,0", "FAUX")),
        *((MOOD, text, 2) for text in ("2", "2.0", "2,00", "2.000E+00", "Livid")),
        (score("10", "20"), "20", 1),
    ],
)
def test_a_label_in_a_cell(read, question, text, option):
    assert options(read(cell(text), {"q": question})) == [option]


@pytest.mark.parametrize(
    "question, text, advice",
    [
        (TEAM, "support", "'billing', 'Sales'"),
        (TEAM, "0", "'billing', 'Sales'"),
        (TEAM, "N/A", "Leave it empty"),
        (choice("ab", "AB"), "Ab", "more than one"),
        (noul(), "2", "true or false"),
        (MOOD, "3", "0 to 2"),
        (MOOD, "-1", "0 to 2"),
        (MOOD, "1.5", "'calm'"),
        (STARS, "2", "--first-level"),
    ],
)
def test_a_doubtful_label_stops_the_run_at_its_line(read, question, text, advice):
    with pytest.raises(FileError, match="line 2") as raised:
        read(cell(text), {"q": question})
    assert advice in raised.value.message


def test_levels_may_count_from_one(read):
    assert options(read(cell("2"), {"q": STARS}, first_level=1)) == [1]
    assert options(read(cell("2"), {"q": STARS}, first_level=0)) == [2]
    assert options(read([{"state": "s", "questions": {"q": STARS}, "labels": {"q": 2}}])) == [2]
    assert "--first-level 1" in read("text,label\n" + "words,1\n" * 20, {"q": MOOD}).notes[-1]


def test_the_model_never_sees_a_label(read):
    table = "subject,body,Team,is urgent\nHi,Pay me,billing,yes\nHo,Buy,,no\nHm,Eh,,\n"
    questions = {"team": TEAM, "urgent": noul()}
    labelled = read(table, questions, labels=["team", "urgent=IS URGENT"])
    first, second = labelled.examples
    assert first.request == {"state": {"subject": "Hi", "body": "Pay me"}, "questions": questions}
    assert (list(first.labels), list(second.labels)) == (["team", "urgent"], ["urgent"])
    assert "no label are left out: 1" in labelled.notes[-1]
    assert read(table, questions, state=["body"]).examples[0].request["state"] == "Pay me"
    with pytest.raises(FileError, match="would show the model the labels"):
        read(table, questions, state=["body,team"])


def test_a_column_labelling_another_question_is_hidden_too(read):
    table = "body,team,urgent\nPay me,billing,yes\n"
    (example,) = read(table, {"team": TEAM, "urgent": noul()}, labels=["team"]).examples
    assert example.request["state"] == "Pay me"


def test_a_row_keeps_its_own_fields(read):
    row = {"id": 4, "State": {"a": 1}, "questions": {"q": noul()}, "Labels": {"q": False}, "orders": 2}
    (example,) = read([row]).examples
    assert example.request == {"state": {"a": 1}, "questions": {"q": noul()}, "orders": 2}
    (example,) = read([row], {"q": noul("Reworded?")}).examples
    assert example.request["questions"] == {"q": noul("Reworded?")}


def test_json_rows_can_be_read_by_column(read):
    labelled = read([{"text": "a", "label": True}, {"Text": "b", "Label": 0}], {"q": noul()})
    assert [example.request["state"] for example in labelled.examples] == ["a", "b"]
    assert options(labelled) == [0, 1]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"state": None}, "no `state`"),
        ({"questions": []}, "no map of `questions`"),
        ({"questions": {"q": {"type": "choice"}}}, "criteria"),
        ({"questions": {"q": {"type": []}}}, "`type`"),
        ({"labels": {"other": True}}, "'other' has no question"),
        ({"labels": "sales"}, "must map ids"),
    ],
)
def test_a_faulty_row_names_its_line(read, change, message):
    row = {"state": "s", "questions": {"q": noul()}, "labels": {"q": True}}
    with pytest.raises(FileError, match=f"line 2: .*{message}"):
        read([row, row | change])


@pytest.mark.parametrize(
    "questions, columns, message",
    [
        (None, {}, "--questions"),
        ({"q": TEAM}, {}, "--label"),
        ({"q": TEAM}, {"labels": ["gold"]}, "no column 'gold'"),
        ({"q": TEAM, "r": TEAM}, {"labels": ["truth"]}, "ID=COLUMN"),
    ],
)
def test_a_table_says_which_flag_it_needs(read, questions, columns, message):
    with pytest.raises(FileError, match=message):
        read("text,truth\nwords,billing\n", questions, **columns)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.csv", "text,Label,q\nfirst,nonsense,1\nsecond,,\n"),
        ("rows.csv", "text\nfirst\nsecond\n"),
        ("rows.jsonl", '{"state": "first", "id": 1, "labels": {"q": "nonsense"}}\n{"state": "second"}\n'),
    ],
)
def test_rows_for_a_teacher_need_no_labels_and_show_none(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with open_rows(str(tmp_path / name)) as rows:
        found = read_examples(rows, Columns({"q": noul()}, unlabelled=True)).examples
    assert [(one.request["state"], one.labels["q"].option) for one in found] == [
        ("first", NO_LABEL),
        ("second", NO_LABEL),
    ]


def exported(**mark):
    record = {
        "version": 1,
        "id": "dec_1",
        "random": {"a": True, "b": False},
        "by_teacher": {"a": True},
    } | mark
    return {"state": "s", "questions": {"a": MOOD, "b": MOOD}, "labels": {"a": 0, "b": 2}, "record": record}


@pytest.mark.parametrize("questions", [None, {"a": MOOD, "b": MOOD}])
def test_an_exported_row_keeps_its_mark_and_does_not_send_it(read, questions):
    (example,) = read([exported()], questions, first_level=1).examples
    assert [(one.option, one.random, one.by_teacher) for one in example.labels.values()] == [
        (0, True, True),
        (2, False, False),
    ]
    assert (example.record, example.random, set(example.request)) == ("dec_1", False, {"state", "questions"})


def test_the_mark_is_found_in_any_case_like_the_other_keys(read):
    (example,) = read([{name.title(): value for name, value in exported().items()}]).examples
    assert (example.random, set(example.request)) == (False, {"state", "questions"})


def test_a_record_of_another_kind_is_no_mark_and_a_damaged_one_is_refused(read):
    assert read([exported() | {"record": {"id": 7}}]).examples[0].random
    for mark, reason in (({"version": 2}, "later release"), ({"random": None}, "damaged")):
        with pytest.raises(FileError, match=reason):
            read([exported(**mark)])
