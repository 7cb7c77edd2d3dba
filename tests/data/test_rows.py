"""Files of rows, as people save them."""

import csv
import gzip
import io
import json
import random
import sys
import unicodedata

import pytest

from gateway.data import FileError, ReadOptions, open_rows
from gateway.data.limits import MAX_ROW_CHARACTERS, Limits
from gateway.data.row import fold_name
from gateway.policy.states import composed

CLEAN = 'id,text\n007,"Soaked, again.\nSecond time"\n8,Café “fermé” – 5 €\n'
ROWS = [{"id": "007", "text": "Soaked, again.\nSecond time"}, {"id": "8", "text": "Café “fermé” – 5 €"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_rows(path, ReadOptions(**options)) as file:
            return list(file)

    return read


def separated(delimiter):
    return (
        CLEAN.replace("id,", f"id{delimiter}").replace("7,", f"7{delimiter}").replace("8,", f"8{delimiter}")
    )


SAME = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "bars": separated("|"),
    "space after commas": separated(", "),
    "excel's hint": "sep=;\n" + separated(";"),
    "empty rows": "\n" + CLEAN.replace("\n8", "\n\n,\n  \n8") + ",\n\n\x1a",
    "title": "Tickets\n" + CLEAN,
    "title and gap": "Tickets of March\n\n" + CLEAN,
    "padded title": "Tickets,\n,\n" + CLEAN,
    "title with a comma": "Tickets, March\n\n" + CLEAN,
    "title with a comma over semicolons": "Tickets, March\n" + separated(";"),
    "export details": "Exported:,2024-01-31\nBy:,Ann\n\n" + CLEAN,
    "spaces in the header": CLEAN.replace("id,text", "id ,text "),
    "empty last column": 'id,text,\n007,"Soaked, again.\nSecond time",\n8,Café “fermé” – 5 €,\n',
    "empty first column": ',id,text\n,007,"Soaked, again.\nSecond time"\n,8,Café “fermé” – 5 €\n',
    "two files joined": CLEAN.replace("\n8", "\n\ufeffid,text\n8"),
    "json lines": LINES,
    "json lines from powershell": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "as jq prints": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert [(row.number, row.data) for row in read(content, "rows.txt")] == list(enumerate(ROWS, 1))


@pytest.mark.parametrize(
    ("content", "lines"),
    [(SAME["title and gap"], [4, 6]), (SAME["indented array"], [2, 6]), ("\n" + LINES, [2, 3])],
)
def test_rows_know_their_lines(read, content, lines):
    assert [row.line for row in read(content, "rows.txt")] == lines


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text\nHello, world\nYes, please\n", [{"text": "Hello, world"}, {"text": "Yes, please"}]),
        ('text\n"a, b"\nplain\nI paid 1,000\n', [{"text": t} for t in ("a, b", "plain", "I paid 1,000")]),
        ("My tickets\n\ntext\nlate again\n", [{"text": "late again"}]),
        ("# exported by Ann, 3 May\n# from the desk\ntext\nlate\n", [{"text": "late"}]),
        ("# exported by Ann\n\nthe text of each ticket\nlate\n", [{"the text of each ticket": "late"}]),
        ("# text\nlate\nearly\n", [{"# text": "late"}, {"# text": "early"}]),
        ("#tag\n#late\nsad\nglad\n", [{"#tag": t} for t in ("#late", "sad", "glad")]),
        ("# of items\n3\n4\n", [{"# of items": "3"}, {"# of items": "4"}]),
        ("text\n# one\n# two\n", [{"text": "# one"}, {"text": "# two"}]),
        (",text\n0,late\n", [{"column 1": "0", "text": "late"}]),
        ("a;b\n1,5;x, y, z\n2,5;x, y, z\n", [{"a": n, "b": "x, y, z"} for n in ("1,5", "2,5")]),
        ("a,b\r\r\nx,y\r\r\nz,w\r\r\n", [{"a": "x", "b": "y"}, {"a": "z", "b": "w"}]),
        ("a,b\n 1.50 ,=1+1\n", [{"a": " 1.50 ", "b": "=1+1"}]),
        ("a,b,note\nx,y,\nz,w,\n", [{"a": "x", "b": "y", "note": ""}, {"a": "z", "b": "w", "note": ""}]),
        ("Who,,What,\na,b,c,d\n1,2,3,4\n", [{"a": "1", "b": "2", "c": "3", "d": "4"}]),
        (
            "Name:,Comment:\nAnn,late\nBo,early\n",
            [{"Name:": n, "Comment:": c} for n, c in (("Ann", "late"), ("Bo", "early"))],
        ),
        ("Tickets,\ntext,label\nlate,\nearly,\n", [{"text": t, "label": ""} for t in ("late", "early")]),
        ("[id],[text]\n1,x\n", [{"[id]": "1", "[text]": "x"}]),
        ('a\tb\n1\t"Hi" she said\n2\t"Bye"\n', [{"a": "1", "b": '"Hi" she said'}, {"a": "2", "b": '"Bye"'}]),
        ("a,b\n1," + "x" * 200_000 + "\n", [{"a": "1", "b": "x" * 200_000}]),
        ('["a"]\n["b"]\n', [["a"], ["b"]]),
        ('{"id": 123456789012345678901234567890}\n', [{"id": 123456789012345678901234567890}]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_shapes_that_are_easily_misread(read, content, expected):
    assert [row.data for row in read(content)] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("id,text\n", "no rows"),
        ("[]", "no rows"),
        (b"PK\x03\x04rest", "workbook"),
        ("```csv\n" + CLEAN + "```\n", "line 1: this is a Markdown code fence"),
        ("1,late\n2,early\n", "line 1: this looks like data .* --header-line"),
        ("My parcel was late.\nIt was soaked.\n", "line 1: this looks like data"),
        ("# exported by Ann\ntext\nlate\n", "line 1: this could be the header, or a comment .* line 2"),
        ("a,b;c\nx,y;z\n", "line 1: .* semicolons or by commas.* --delimiter"),
        ("Report,March\n\nname,text\nAnn,late\n", "line 1: the header could be this line or line 3"),
        ("name,text\nAnn,late,sad\nBo,early,glad\n", "line 1: the header could be this line or line 2"),
        ('id,text\n1,fine\n2,"open\n3,swallowed\n', "line 3: a quote opens"),
        ('id,text\n1,"open\n2,swallowed\n3,"next"\n', "line 2: a quote opens"),
        ('a\tb\n1\t"open\n2\tshut"\n', "line 2: .* --quotes"),
        pytest.param(gzip.compress(LINES.encode() * 9, mtime=0), "it looks like application/gzip", id="gzip"),
        pytest.param(
            (CLEAN + "9,late\n" * 2000).encode() + "9,café\n".encode("cp1252"),
            "line 2005: .* not valid UTF-8",
            id="mixed",
        ),
        (CLEAN.encode("utf-16")[:-1], "line 4: this is not valid UTF-16"),
        ('[{"a": 1},\n{"a": 2}\n{"a": 3}]', "line 3: .* a comma is missing"),
        ('[{"a": 1},\n{"a": 2', "line 2: .* ends too soon"),
        ('{"data": [{"a": 1}, {"a": 2}]}', "one row, or 2 rows under 'data'"),
        ("{'a': 1}\n{'a': 2}\n", "line 1: .* double quotes"),
    ],
)
def test_what_is_ambiguous_or_unreadable_is_named_with_its_line(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,late\n", {"header_line": 0}, {"column 1": "1", "column 2": "late"}),
        ("id,2024\n1,x\n", {"header_line": 1}, {"id": "1", "2024": "x"}),
        ("Report,March\n\nname,text\nAnn,late\n", {"header_line": 3}, {"name": "Ann", "text": "late"}),
        ("text\nyes,please\nno,thanks\n", {"header_line": 1}, {"text": "yes,please"}),
        ("a,b;c\nx,y;z\n", {"delimiter": ";"}, {"a,b": "x,y", "c": "z"}),
        ('a\tb\n1\t"open\n2\tshut"\n', {"quotes": False}, {"a": "1", "b": '"open'}),
        ('a\tb\n1\t"open\n2\tshut"\n', {"quotes": True}, {"a": "1", "b": "open\n2\tshut"}),
        ("a,b\n2,Привет\n".encode("cp1251"), {"encoding": "cp1251"}, {"a": "2", "b": "Привет"}),
        ('"just text"\n', {"format": "jsonl"}, "just text"),
    ],
)
def test_the_option_that_a_message_names_settles_it(read, content, options, expected):
    assert read(content, **options)[0].data == expected


@pytest.mark.parametrize(
    ("good", "bad", "problem"),
    [
        ("a,b\n1,x", "2", "1 of the header's 2"),
        ("a,b\n1,x", "2,x,y", "3 cells for 2"),
        ("a,b\n1,x", '2,"x" y', "quotes"),
        ('\n{"a": 1}', '{"a": 1, "a": 2}', "'a' appears twice"),
        ('\n{"a": 1}', '{"a": NaN}', "NaN"),
        ('\n{"a": 1}', '{"a": 1e400}', "1e400"),
        ('\n{"a": 1}', '{"a": "\\ud83d"}', "half of a character"),
        ('\n{"a": 1}', '{"a": 1,}', "comma"),
        ('\n{"a": 1}', '{"a": "cut', "ends too soon"),
        ('\n{"a": 1}', "[" * 300 + "]" * 300, "nested"),
    ],
)
def test_a_bad_row_spoils_no_other(read, good, bad, problem):
    before, row, after = read(f"{good}\n{bad}\n{good.splitlines()[1]}\n")
    assert (before.problem, after.problem, after.data) == (None, None, before.data)
    assert (row.line, row.data) == (3, bad)
    with pytest.raises(FileError, match=f"line 3: .*{problem}"):
        row.state()


def test_a_comment_above_json_is_named(read):
    with pytest.raises(FileError, match=r"line 1: .* comments"):
        read('// exported\n[\n"a",\n"b"\n]', "rows.json")


@pytest.mark.parametrize(
    ("content", "notes"),
    [
        ("item,weight\ntea,3\nrice,4\n", []),
        ("item,weight\n,kg\ntea,3\n", ["Line 2 looks like units"]),
        ("item,weight\ntea,3\nTotal,3\n", ["Line 3 looks like totals"]),
        ("Stock\nitem,weight\ntea,3\n", ["The header is on line 2"]),
        ("a,a\nx,y\n", ["The header repeats 'a'"]),
        ("text\nYes, please\n", ["It is read as one column"]),
    ],
)
def test_what_was_inferred_is_said(tmp_path, content, notes):
    (tmp_path / "rows.csv").write_text(content)
    with open_rows(tmp_path / "rows.csv") as file:
        assert [note.replace(";", ",").split(",")[0] for note in file.notes] == notes


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It’s late, and I paid £5 for it"),
        ("cp1252", "Die Größe stimmt nicht, ich möchte es zurückgeben"),
        ("cp1250", "Proszę o zwrot pieniędzy, paczka nie dotarła"),
        ("cp1251", "Здравствуйте, посылка не пришла"),
        ("cp932", "請求書が届きません"),
        ("gbk", "我的包裹还没有到，请退款"),
        ("mac_roman", "Le colis n’est pas arrivé, je suis très déçu"),
    ],
)
def test_what_excel_saves_in_other_countries_is_read(read, encoding, text):
    assert read(f'id,text\r\n1,"{text}"\r\n'.encode(encoding))[0].data == {"id": "1", "text": text}


def test_a_named_encoding_overrides_the_guess_and_must_fit(read):
    assert read("a,b\n1,café\n".encode("cp850"), encoding="cp850")[0].data["b"] == "café"
    assert read(json.dumps(ROWS).encode("utf-8-sig"), encoding="utf8")[0].data == ROWS[0]
    for encoding, message in [
        ("utf-8", "line 4: .* not valid UTF-8"),
        ("hex", "no text encoding"),
        ("x", "no text"),
    ]:
        with pytest.raises(FileError, match=message):
            read(CLEAN.encode("cp1252"), encoding=encoding)


def test_an_accent_far_into_the_file_decides_the_encoding(read):
    content = "a,b\n" + f"1,{'x' * 1000}\n" * 600 + "2,café\n"
    assert read(content.encode("cp1252"))[-1].data["b"] == "café"


def test_columns_are_found_in_any_case(read):
    (row,) = read("ID,Cafe\u0301,Text,TEXT\n007,x,a,b\n")
    assert row.state(["id"]) == "007"
    assert row.state(["CAFÉ", "TEXT"]) == {"CAFÉ": "x", "TEXT": "b"}
    with pytest.raises(FileError, match="could be any of 'Text', 'TEXT'"):
        row.get("text")
    with pytest.raises(FileError, match=r"no column 'body'\. The columns are: 'ID'"):
        row.get("body")


def test_repeated_columns_are_all_kept_and_must_be_named_by_number(read):
    (row,) = read("Summary,Labels,Labels,Sprint,Sprint,Labels (1)\nNo login,bug,ui,S1,S2,own\n")
    assert row.state() == {
        "Summary": "No login", "Labels (2)": "bug", "Labels (3)": "ui",
        "Sprint (1)": "S1", "Sprint (2)": "S2", "Labels (1)": "own",
    }  # fmt: skip
    assert row.state(["summary", "sprint (2)"]) == {"summary": "No login", "sprint (2)": "S2"}
    with pytest.raises(FileError, match=r"2 columns are called 'sprint'.* 'Sprint \(1\)', 'Sprint \(2\)'"):
        row.state(["sprint"])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_inside_a_cell_are_kept_as_typed(read, end):
    typed = "a\r\nb\rc\nd"
    first, bad = read(f'id,"long{end}text"{end}1,"{typed}"{end}id,"long{end}text"{end}2{end}')
    assert first.as_typed == {"id": "1", "long\ntext": typed}
    assert first.state(["long text"]) == "a\nb\nc\nd"
    assert (bad.line, bad.as_typed) == (9, "2")


LONG_ROWS = {
    "a cell": "id,text\n1,a\n2,{0}{0}\n3,c\n",
    "cells together": "id,text\n1,a\n{0},{0}\n",
    "lines of a cell": 'id,text\n1,a\n2,"{0}\n{0}"\n',
    "a line of json": '{{"a": 1}}\n{{"a": 2}}\n{{"a": "{0}{0}"}}\n',
    "an item": '[\n{{"a": 1}},\n{{"a": "{0}",\n"b": "{0}"}}]',
}


@pytest.mark.parametrize("content", LONG_ROWS.values(), ids=LONG_ROWS)
def test_a_row_over_the_limit_is_refused_with_its_line(tmp_path, content):
    (path := tmp_path / "rows").write_text(content.format("x" * 60))
    with open_rows(path, limits=Limits(row_characters=200)) as file:
        assert not any(row.problem for row in file)
    with (
        pytest.raises(FileError, match=r"line 3: this (row|value) is over the limit of 100 characters"),
        open_rows(path, limits=Limits(row_characters=100)),
    ):
        pass


def test_an_endless_line_or_quote_is_refused_at_the_limit(read):
    half = "x" * (MAX_ROW_CHARACTERS // 2 + 1)
    for cell in (half * 2, f'"{half}\n{half}\n4,d'):
        with pytest.raises(FileError, match="line 3: this row is over the limit of 33,554,432 characters"):
            read(f"id,text\n1,a\n2,{cell}\n")


@pytest.mark.parametrize(("fold", "form"), [(fold_name, "NFKD"), (composed, "NFD")])
def test_no_long_run_of_combining_marks_is_normalised_whole(monkeypatch, fold, form):
    normalize, lengths = unicodedata.normalize, []
    characters = map(chr, range(sys.maxunicode + 1))
    marks = [one for one in characters if unicodedata.combining(normalize(form, one)[0])]
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text)
    )
    fold("".join(mark * 100 for mark in marks))
    assert sum(lengths) == 100 * len(marks) and max(lengths) <= 32


def test_standard_input_is_read_like_a_file(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("cp1252"))))
    with open_rows("-") as file:
        assert (file.count, [row.data for row in file]) == (2, ROWS)
        assert "Read as cp1252, it has '8,Café'" in file.notes[0]


def test_an_array_reads_the_same_wherever_the_chunks_end(read):
    values = [{"a": 'é\\"]', "b": [True, None, -1.5e-7]}, 12345678901234567890123, "😀" * 9, {}] * 3
    text = json.dumps(values, indent=1)
    # It is read 64 KiB at a time, so the first chunk ends at each place in the first values.
    for shift in range(len(text) // 3):
        assert [row.data for row in read(f"[{' ' * (65_535 - shift)}{text[1:]}", "rows.json")] == values


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_whatever_a_csv_writer_wrote_is_read_back(read, delimiter):
    rng = random.Random(1)
    pieces = ["late", "7", " ", ", ", ",", ";", "|", '"', "\n", "é", ":", "."]
    for _ in range(150):
        names = ["id", "text", "note"][: rng.randint(2, 3)]
        rows = [
            {name: "".join(rng.choices(pieces, k=rng.randint(0, 5))) for name in names} | {"id": f"r{n}"}
            for n in range(rng.randint(1, 6))
        ]
        text = io.StringIO()
        writer = csv.DictWriter(text, names, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
        assert [row.data for row in read(text.getvalue())] == rows, text.getvalue()


@pytest.mark.parametrize("accent", ["", "é"])
def test_a_log_with_terminal_colours_is_text(tmp_path, accent):
    line = f"\x1b[31mfailed{accent}\x1b[0m"
    (path := tmp_path / "log.csv").write_text("id,text\n" + f"1,{line}\n" * 50, encoding="utf-8")
    with open_rows(path) as rows:
        assert {row.data["text"] for row in rows} == {line}


@pytest.mark.parametrize("title", ["Tickets\n", "# Exported: 2024-01-31\n# Source: Shop\n"])
def test_a_title_above_rows_that_mostly_have_no_label(read, title):
    table = (
        "text,label\nWhere is my parcel?,\nI was charged twice.,billing\nThe app crashes.,\nIt is late.,\n"
    )
    assert [row.data for row in read(title + table)] == [row.data for row in read(table)]
    assert read(table)[1].data == {"text": "I was charged twice.", "label": "billing"}
