"""Labels as data sets and labelling tools save them, and the mistakes that people make in them."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway import Gateway, GatewayError
from gateway.data import FileError, open_rows
from gateway.data.limits import Limits
from gateway.jobs.evaluation.examples import Columns, read_examples
from gateway.learn.label_checks import likely_mistakes
from tests.support.labelled import run, write_rows
from tests.support.topics import TEAMS, topic_rows

ROWS = [{"text": row["state"], "label": row["labels"]["team"]} for row in topic_rows(48)]
LABELLED, UNLABELLED = ROWS[:40], ROWS[40:]
QUESTIONS = {"label": {"type": "choice", "criteria": dict.fromkeys(TEAMS)}}
# Not in the options' order.
NAMES = ["support", "billing", "sales"]


def class_label(names):
    return {"names": names, "_type": "ClassLabel"}


def numbered(rows, unlabelled=(), names=NAMES):
    return [
        *(row | {"label": names.index(row["label"])} for row in rows),
        *(row | {"label": -1} for row in unlabelled),
    ]


def save_parquet(path, rows, feature=None):
    features = {"text": {"dtype": "string", "_type": "Value"}, "label": feature or class_label(NAMES)}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), path)
    return path


def save_csv(rows, path="rows.csv"):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


class DataSet(list):
    """What the gateway uses of a `datasets.Dataset`."""

    features = SimpleNamespace(to_dict=lambda: {"label": class_label(NAMES)})


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("q.json").write_text(json.dumps(QUESTIONS))


@pytest.fixture
def fit(capsys):
    def command(path, *flags, status=0):
        """The profile's questions, and all that was printed."""
        assert run("fit", path, "--backend", "none", "--out", "profile", *flags) == status
        return status or json.loads(Path("profile").read_text())["questions"], "".join(capsys.readouterr())

    return command


def test_fit_learns_a_hugging_face_files_names_and_counts_its_unlabelled_rows(fit):
    clean, _ = fit(save_csv(LABELLED))
    found, printed = fit(save_parquet("rows.parquet", numbered(LABELLED, UNLABELLED)))
    assert found == clean
    assert [option["name"] for option in found[0]["options"]] == list(TEAMS)
    assert "Rows with no label are left out: 8." in printed


def test_the_other_commands_read_those_names_too(knowing, capsys):
    flags = ["--questions", "q.json", "--upstream", knowing.url]
    results = []
    for path in (save_csv(LABELLED), save_parquet("rows.parquet", numbered(LABELLED, UNLABELLED))):
        assert run("eval", path, "--json", *flags) == 0
        (figures,) = json.loads(capsys.readouterr().out)["questions"]
        assert run("calibrate", path, "--out", "profile", *flags) == 0
        capsys.readouterr()
        results.append(
            (figures["rows"], figures["accuracy"], json.loads(Path("profile").read_text())["questions"])
        )
    assert results[0] == results[1]
    assert results[1][:2] == (40, 36 / 40)

    labels = [row["label"] for row in LABELLED] + [None] * 8
    for out in ("out.jsonl", "out.parquet"):
        assert run("batch", "rows.parquet", "--state", "text", "--out", out, *flags) == 0
    assert [
        json.loads(line)["input"]["label"] for line in Path("out.jsonl").read_text().splitlines()
    ] == labels
    assert pq.read_table("out.parquet")["input.label"].to_pylist() == labels


def test_python_reads_those_names_from_a_file_or_a_data_set(knowing):
    rows = numbered(LABELLED, UNLABELLED)
    with Gateway(upstream=knowing.url) as gateway:
        for source in (save_parquet("rows.parquet", rows), DataSet(rows)):
            (question,) = gateway.fit(source, out="profile", methods=["head"], progress=False).questions
            assert ([option.name for option in question.options], question.evidence.rows) == (list(TEAMS), 40)
            assert gateway.evaluate(source, QUESTIONS, progress=False).questions[0].accuracy == 36 / 40
        assert gateway.label(DataSet(rows), QUESTIONS, state="text")[0]["label"] == LABELLED[0]["label"]
        # A frame has lost the names.
        with pytest.raises(GatewayError, match="also -1, which often means no label"):
            gateway.fit(pd.read_parquet("rows.parquet"), out="profile")


def labels_in(path, question):
    with open_rows(path) as rows:
        found = read_examples(rows, Columns({"label": question}))
    labels = (example.labels["label"] for example in found.examples)
    return [label.question.options[label.option].name for label in labels], " ".join(found.notes)


@pytest.mark.parametrize(
    ("names", "question", "expected"),
    [
        (["clean", "toxic"], {"type": "noul", "instructions": "Toxic?"}, ["no", "yes"]),
        (["True", "False"], {"type": "noul", "instructions": "Toxic?"}, ["yes", "no"]),
        (["neg", "fair", "pos"], {"type": "score", "criteria": ["bad", "fair", "good"]}, ["bad", "fair"]),
        (["neg", "pos"], {"type": "choice", "criteria": {"1": "Good", "0": "Bad"}}, ["0", "1"]),
    ],
)
def test_a_class_counts_by_its_number_where_its_name_is_no_answer(names, question, expected):
    path = save_parquet(
        "rows.parquet", [{"text": "a", "label": 0}, {"text": "b", "label": 1}], class_label(names)
    )
    found, notes = labels_in(path, question)
    assert found == expected
    assert ("count by their numbers" in notes) == (names[0] != "True")


@pytest.mark.parametrize(
    ("label", "feature", "message"),
    [
        (3, class_label(NAMES), "holds the class 3, and only 0 to 2 have names"),
        (0, class_label(["fair", "neg", "pos"]), "the label 'neg' is not an answer"),
        (0, "ClassLabel", "metadata, which names the labels, is damaged"),
    ],
)
def test_classes_that_do_not_fit_are_refused(label, feature, message):
    path = save_parquet("rows.parquet", [{"text": "a", "label": label}, {"text": "b", "label": 1}], feature)
    with pytest.raises(FileError, match=message):
        labels_in(path, {"type": "score", "criteria": ["bad", "fair", "good"]})


def test_each_shard_has_its_own_numbers():
    save_parquet("data/train-00000-of-00002.parquet", numbered(ROWS[:9]))
    save_parquet("data/train-00001-of-00002.parquet", numbered(ROWS[9:], names=TEAMS), class_label(TEAMS))
    assert labels_in("data", QUESTIONS["label"])[0] == [row["label"] for row in ROWS]


@pytest.mark.parametrize(
    ("train", "test", "pattern"),
    [
        ("train-00000-of-00001.parquet", "test-00000-of-00001.parquet", "'data/train-*'"),
        ("imdb_Train.parquet", "imdb_Test.parquet", "'data/imdb_Train*'"),
        ("en/train/0000.parquet", "en/test/0000.parquet", "data/en/train"),
        ("split=train/part-0.parquet", "split=test/part-0.parquet", "data/split=train"),
    ],
)
def test_a_folders_splits_are_named_and_never_merged_in_silence(fit, train, test, pattern):
    save_parquet(f"data/{train}", numbered(ROWS[:30]))
    save_parquet(f"data/{test}", numbered(ROWS[30:]))
    _, printed = fit("data", status=2)
    assert "it holds the splits 'test', 'train'" in printed
    assert f" or {pattern}. To merge them, name 'data/*'." in printed
    assert len(labels_in(pattern.strip("'"), QUESTIONS["label"])[0]) == 30
    assert len(labels_in("data/*", QUESTIONS["label"])[0]) == 48


def test_batch_labels_every_split_and_says_so(knowing, capsys):
    save_parquet("data/train.parquet", numbered(ROWS[:2]))
    save_parquet("data/test.parquet", numbered(ROWS[2:3]))
    flags = ["--questions", "q.json", "--state", "text", "--upstream", knowing.url]
    assert run("batch", "data", "--out", "out.jsonl", *flags) == 0
    assert "the splits 'test', 'train', and all are labelled" in capsys.readouterr().err
    assert run("batch", "data/train*", "--out", "data/train-out.parquet", *flags) == 2
    assert "it would become a part of the input" in capsys.readouterr().err


def test_a_list_of_one_label_is_that_label(fit):
    clean, _ = fit(save_csv(LABELLED))
    listed = [
        *(row | {"label": [row["label"]]} for row in LABELLED),
        *(row | {"label": []} for row in UNLABELLED),
    ]
    lists = [row | {"label": [row["label"]]} for row in numbered(LABELLED, UNLABELLED)]
    for path in (
        write_rows(Path("rows.jsonl"), listed),
        save_csv(listed),
        save_parquet("rows.parquet", lists, {"feature": class_label(NAMES), "_type": "Sequence"}),
    ):
        found, printed = fit(path)
        assert (found, "no label are left out: 8" in printed) == (clean, True)
    path = write_rows(Path("rows.jsonl"), [{"text": "a", "labels": ["sales"]}, {"text": "b", "labels": []}])
    assert labels_in(path, QUESTIONS["label"])[0] == ["sales"]
    _, printed = fit(write_rows(path, [*listed, {"text": "a", "label": ["sales", "billing"]}]), status=2)
    assert "line 49: 'label': the row has several labels ('sales', 'billing')" in printed


def test_fit_lists_the_options_and_names_those_that_look_like_mistakes(fit):
    odd = ["billing#sales", "billing#sales", "biling", "#N/A"]
    rows = LABELLED + [row | {"label": label} for row, label in zip(UNLABELLED, odd, strict=False)]
    _, printed = fit(save_csv(rows))
    counts = [f"{name!r} {sum(row['label'] == name for row in rows)}" for name in (*TEAMS, *odd)]
    assert all(count in printed for count in counts)
    assert (
        "'billing#sales' is learned as an option of its own, but looks like several labels joined" in printed
    )
    assert "If so, correct line 42 and 1 more." in printed
    assert "looks like a misspelling of 'billing'. If so, correct line 44." in printed
    assert "looks like a spreadsheet's error value. If so, correct line 45." in printed
    assert printed.count("is learned as an option") == 3

    Path("q.json").write_text(
        json.dumps({"label": {"type": "choice", "criteria": dict.fromkeys([*TEAMS, *odd])}})
    )
    assert "is learned as an option" not in fit("rows.csv", "--questions", "q.json")[1]


def test_only_what_looks_like_a_mistake_is_named():
    usual = dict.fromkeys(["billing", "returns", "top_up", "tier 1", "paid", "card", "I/O"], 30)
    mistakes = [
        "billing, returns",
        "['billing', 'returns']",
        "billing|other",
        "retunrs",
        "top up",
        "#DIV/0!",
        "nan",
    ]
    rare = ["tier 2", "unpaid", "card and PIN", "lost/stolen", "c#", "#general", "none"]
    assert list(likely_mistakes(usual | dict.fromkeys(mistakes + rare, 2))) == mistakes


def test_conflicting_labels_are_counted_and_shown(fit):
    others = [row | {"label": TEAMS[TEAMS.index(row["label"]) - 1]} for row in LABELLED[:15]]
    _, printed = fit(save_csv(LABELLED + others + LABELLED[20:25]))
    assert "states with conflicting labels for 'label': 15." in printed
    assert f"is {LABELLED[0]['label']!r} at line 2, and {others[0]['label']!r} at line 42." in printed
    assert "conflict" not in fit(save_csv(LABELLED + LABELLED[20:25]))[1]


def test_a_column_that_is_empty_in_every_row_is_named(knowing, capsys):
    flags = ["--questions", "q.json", "--upstream", knowing.url]
    save_csv([{"id": number, "text": " ", "label": "sales"} for number in range(3)])
    for command in (["batch", "rows.csv", "--out", "out.csv"], ["eval", "rows.csv"]):
        assert run(*command, "--state", "text", *flags) == 2
        assert "there is nothing to read. 'text' is empty in every row." in capsys.readouterr().err
        assert run(*command, *flags) == 0
        assert "'text' is empty in every row." in capsys.readouterr().err
    save_csv([LABELLED[0], LABELLED[1] | {"text": ""}])
    assert run("batch", "rows.csv", "--out", "some.csv", "--state", "text", *flags) == 0
    assert "blank state, whose answers mean nothing: 1. The first is row 2." in capsys.readouterr().err


def test_too_many_options_are_refused(fit):
    _, printed = fit(
        save_csv([{"text": "late", "label": f"team {number}"} for number in range(256)]), status=2
    )
    assert "a question can have at most 255 options" in printed


def test_a_file_past_the_limits_is_refused_unread(fit):
    with open("huge.csv", "wb") as file:
        file.truncate((1 << 30) + 1)
    assert "over the limit of 1,024 MiB for labelled rows" in fit("huge.csv", status=2)[1]
    pq.write_table(
        pa.table({"text": pa.repeat("a", 500_001), "label": pa.repeat("b", 500_001)}), "many.parquet"
    )
    assert "over the limit of 500,000 rows" in fit("many.parquet", status=2)[1]
    with Gateway(backend="none") as gateway, pytest.raises(GatewayError, match="500,000 rows"):
        gateway.fit("many.parquet", out="profile")


@pytest.mark.parametrize("limits", [Limits(rows=47), Limits(characters=1000), Limits(row_characters=20)])
def test_the_limits_hold_in_every_format(limits):
    pd.DataFrame(ROWS).to_excel("rows.xlsx", index=False)
    paths = [
        save_csv(ROWS),
        write_rows(Path("rows.jsonl"), ROWS),
        save_parquet("rows.parquet", ROWS),
        "rows.xlsx",
    ]
    for path in paths:
        with open_rows(path, limits=Limits(rows=48)) as rows:
            assert rows.count == 48
        with pytest.raises(FileError, match="over the limit of"), open_rows(path, limits=limits):
            pass


def test_eval_says_when_the_profile_was_fitted_to_its_rows(fit, capsys):
    fit(save_csv(ROWS[:24]))
    for rows, said in ((ROWS[:24], "about 100% of"), (ROWS, "about 50% of"), (ROWS[24:], "")):
        assert run("eval", save_csv(rows), "--backend", "none", "--profile", "profile", "--json") == 0
        notes = " ".join(json.loads(capsys.readouterr().out)["notes"])
        assert f"fitted to {said}" in notes if said else "fitted to" not in notes
