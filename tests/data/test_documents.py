"""Files that are read whole: questions, one JSON document, plain text."""

import json

import pytest

from gateway.data import FileError, read_document, read_questions
from gateway.data.documents import read_named

QUESTIONS = {"ok": {"type": "noul", "instructions": "Is the café open?"}}
YAML = "ok:\n  type: noul\n  instructions: Is the café open?\n"


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="questions.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends_change_nothing(saved, encoding):
    as_json = json.dumps(QUESTIONS, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert read_document(saved(as_json, "q.json", encoding)) == QUESTIONS
    assert read_questions(saved(as_json, "q", encoding)) == QUESTIONS
    assert read_questions(saved(YAML.replace("\n", "\r\n"), "q.YML", encoding)) == QUESTIONS
    assert read_named(saved("café:1\r\nb:2", "keys", encoding))[1] == "café:1\nb:2"


def test_yaml_keeps_text_as_typed_and_settings_as_values(saved):
    text = """
007: &base
  type: choice
  instructions: true
  criteria: {yes: no, no: 1.10, true: , null: 2024-01-01, 1:30: "null"}
  orders: 2
  alone: true
stars:
  <<: *base
  type: score
  criteria: [1, 02, off]
"""
    criteria = {"yes": "no", "no": "1.10", "true": None, "null": "2024-01-01", "1:30": "null"}
    base = {"type": "choice", "instructions": "true", "criteria": criteria, "orders": 2, "alone": True}
    assert read_questions(saved(text)) == {
        "007": base,
        "stars": base | {"type": "score", "criteria": ["1", "02", "off"]},
    }


def test_questions_under_their_own_key_are_unwrapped(saved):
    assert read_questions(saved(json.dumps({"questions": QUESTIONS}))) == QUESTIONS
    assert read_questions(saved(json.dumps({"questions": QUESTIONS["ok"]}))) == {"questions": QUESTIONS["ok"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.yaml", YAML + "'ok': {}\n", "line 4: the key 'ok' appears twice"),
        ("q.yaml", YAML.replace("  type", "\ttype"), "line 2: .* tab"),
        ("q.yaml", YAML.replace(": noul", ":\xa0noul"), "line 2: .* no-break space"),
        ("q.yaml", YAML.replace("Is the", "Say: is the"), "line 3: .* needs quotes"),
        ("q.yaml", YAML.replace("Is the", "!urgent"), "line 3: .* tag"),
        ("q.yaml", "a: &a [*a]\n", "refers to itself"),
        ("q.yaml", "", "no map of questions"),
        ("q.yaml", "type: noul\n", "'type' is not a question"),
        ("q.json", '{"a": {"x": 1},\n"b": {"x": 1},\n"a": {}}', "line 3: the key 'a' appears twice"),
        ("q.json", '{"a": {},\n}', "comma after the last item"),
        ("q.json", "// mine\n{}", "line 1: .* comments"),
        ("q.json", "{“a”: {}}", "straight double quotes"),
        ("q.json", '{"a":\n{"x": -Infinity}}', "line 2: -Infinity"),
        ("q.json", json.dumps({"state": "x", "questions": QUESTIONS}), "whole request"),
    ],
)
def test_a_fault_is_named(saved, name, content, message):
    with pytest.raises(FileError, match=message):
        read_questions(saved(content, name))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"nothing\.json: can't read it: No such file"):
        read_document(tmp_path / "nothing.json")
