"""Workbooks, as people and programs save them."""

import datetime as dt
import io
import random
import sys
import zipfile

import openpyxl
import pytest
import xlsxwriter

from gateway.core.errors import ConfigurationError
from gateway.data import FileError, ReadOptions, open_rows
from gateway.data.limits import Limits

SHEET = "xl/worksheets/sheet1.xml"
PLAIN = [["id", "text"], [1, "late"], [2, "soaked"]]
PLAIN_ROWS = [{"id": "1", "text": "late"}, {"id": "2", "text": "soaked"}]
CSV = """Tickets of March,,,,,
,,,,,
id,day,text,share,paid,team
007,2024-01-31,"Soaked,
again",12.5%,TRUE,shipping
,,,,,
007,2024-01-31 09:30:00,=1+1,0.3,FALSE,
123456789012,,Café,#N/A,,billing
"""


def book(fill=None, *, rows=PLAIN, **options):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, options) as workbook:
        sheet = workbook.add_worksheet("Tickets")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        if fill:
            fill(workbook, sheet)
    return data.getvalue()


def edited(data, part, change, compression=zipfile.ZIP_DEFLATED):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return result.getvalue()


def replaced(data, old, new, part=SHEET):
    assert old in zipfile.ZipFile(io.BytesIO(data)).read(part)
    return edited(data, part, lambda xml: xml.replace(old, new))


def zipped(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr(name, "x")
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.xlsx", limits=None, **options):
        (tmp_path / name).write_bytes(content)
        with open_rows(tmp_path / name, ReadOptions(**options), limits=limits) as file:
            read.notes = " ".join(file.notes)
            read.rows = list(file)
        return [row.problem or row.data for row in read.rows]

    return read


def tickets(workbook, sheet):
    def shown(code):
        return workbook.add_format({"num_format": code})

    sheet.merge_range("A1:F1", "Tickets of March")
    sheet.write_row("A3", ["id", "day", "text", "share", "paid", "team"])
    sheet.write("A4", 7, shown("000"))
    sheet.write("B4", dt.date(2024, 1, 31), shown(14))
    sheet.write("C4", "Soaked,\r\nagain")
    sheet.write("D4", 0.125, shown("0.0%"))
    sheet.write("E4", True)
    sheet.write("F4", "shipping")
    sheet.write_blank("H5", None, shown("0"))
    sheet.write_string("A6", "007")
    sheet.write("B6", dt.datetime(2024, 1, 31, 9, 30), shown("dd/mm/yyyy hh:mm"))
    sheet.write_string("C6", "=1+1")
    sheet.write_formula("D6", "=0.1+0.2", None, 0.1 + 0.2)
    sheet.write("E6", False)
    sheet.write("A7", 123456789012)
    sheet.write_rich_string("C7", "Caf", workbook.add_format({"bold": True}), "é")
    sheet.write_formula("D7", "=NA()", None, "#N/A")
    sheet.write("F7", "billing")


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
def test_a_sheet_gives_the_same_rows_as_its_csv(read, options):
    expected = read(CSV.encode(), "rows.csv")
    assert expected[0]["id"] == "007"
    assert read(book(tickets, rows=[], **options)) == expected
    assert [row.line for row in read.rows] == [4, 6, 7]
    assert read.rows[0].as_typed["text"] == "Soaked,\r\nagain"
    assert "The header is on line 3" in read.notes
    assert "such as #N/A, are read as that text: 1" in read.notes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'<dimension ref="A1:B3"/>', b'<dimension ref="A1"/>'),
        (b'<dimension ref="A1:B3"/>', b'<dimension ref="A1:XFD1048576"/>'),
        (b' r="', b' x="'),
        (b"</sheetData>", b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'),
        (b'"A2"><v>1</v>', b'"A2" t="n"><v>1.0</v>'),
    ],
)
def test_other_writers_quirks_change_nothing(read, old, new):
    assert read(replaced(book(), old, new)) == PLAIN_ROWS


@pytest.mark.parametrize("table", [[["text"], ["late"], ["lost"]], [["text", "team"], ["late", "shipping"]]])
def test_a_table_may_start_anywhere_in_a_sheet_or_its_csv(tmp_path, table):
    (tmp_path / "rows.xlsx").write_bytes(book(rows=[[], *([None] * 3 + row for row in table)]))
    (tmp_path / "rows.csv").write_text("".join(f",,,{','.join(row)}\n" for row in table))
    for path in (tmp_path / "rows.xlsx", tmp_path / "rows.csv"):
        with open_rows(path) as file:
            assert [list(file.columns), *([row.get(name) for name in file.columns] for row in file)] == table


SHOWN = [
    (7, "General", "7"),
    (0.1 + 0.2, "General", "0.3"),
    (0.00001, "General", "0.00001"),
    (123456789012345, "0", "123456789012345"),
    (7, "000", "007"),
    (1234, "000", "1234"),
    (21391234, "00000-0000", "02139-1234"),
    (7, '"ID-"0000', "ID-0007"),
    (0.125, "0.0%", "12.5%"),
    (0.07, "0%", "7%"),
    (12, '0"%"', "12"),
    (-1234.567, "#,##0.00;[Red](#,##0.00)", "-1234.567"),
    (45322, "d-mmm-yy", "2024-01-31"),
    (45322, 31, "2024-01-31"),
    (45322.395833333336, "DD/MM/YYYY HH:MM", "2024-01-31 09:30:00"),
    (0.5, "h:mm AM/PM", "12:00:00"),
    (1.5, "[h]:mm", "36:00:00"),
    ("007", "0.00", "007"),
]


def test_a_format_counts_only_where_it_changes_the_meaning(read):
    def fill(workbook, sheet):
        for line, (value, code, _) in enumerate(SHOWN, 1):
            sheet.write(line, 0, value, workbook.add_format({"num_format": code}))

    assert [row["cell"] for row in read(book(fill, rows=[["cell"]]))] == [text for _, _, text in SHOWN]


def test_a_phonetic_guide_is_not_part_of_the_text(read):
    guide = b'<t>late</t><rPh sb="0" eb="1"><t>leit</t></rPh>'
    assert read(replaced(book(), b"<t>late</t>", guide, "xl/sharedStrings.xml")) == PLAIN_ROWS


def test_the_content_decides_the_format_and_it_may_be_piped(read, monkeypatch):
    assert read(book(), "rows.csv") == PLAIN_ROWS
    assert read(b"id,text\n1,late\n2,soaked\n", "rows.xlsx") == PLAIN_ROWS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(book())))
    with open_rows("-") as file:
        assert [row.data for row in file] == PLAIN_ROWS


def test_what_is_hidden_is_read_and_a_merged_label_is_each_rows(read):
    def fill(workbook, sheet):
        sheet.set_row(1, options={"hidden": True})
        sheet.set_column("A:A", options={"hidden": True})
        sheet.write("C1", "team")
        sheet.merge_range("C2:C4", "shipping")

    assert read(book(fill)) == [PLAIN_ROWS[0] | {"team": "shipping"}, PLAIN_ROWS[1] | {"team": "shipping"}]
    assert all(words in read.notes for words in ("Hidden rows", "Hidden columns"))


def test_a_sheet_is_chosen_only_if_there_is_no_doubt(read):
    def beside_lists(workbook, sheet):
        workbook.add_worksheet("Empty")
        lists = workbook.add_worksheet("Lists")
        lists.write_column("A1", ["team", "billing"])
        lists.hide()

    def beside_april(workbook, sheet):
        workbook.add_worksheet("April").write_column("A1", ["text", "lost"])

    assert read(book(beside_lists)) == PLAIN_ROWS
    assert "The sheet is 'Tickets'" in read.notes
    assert read(book(beside_lists), sheet="Lists") == [{"team": "billing"}]
    assert (
        read(book(beside_april), sheet="april") == read(book(beside_april), sheet="2") == [{"text": "lost"}]
    )
    for content, sheet, message in [
        (book(beside_april), None, "Name one with --sheet: 'Tickets', 'April'"),
        (book(beside_april), "May", "no sheet 'May'. The sheets are: 'Tickets', 'April'"),
        (book(beside_lists), "Empty", "the sheet 'Empty' is empty"),
    ]:
        with pytest.raises(FileError, match=message):
            read(content, sheet=sheet)


def test_the_header_can_be_named(read):
    numbers = book(rows=[[], ["id", 2024], [1, "late"]])
    with pytest.raises(FileError, match=r"line 2: this looks like data .* --header-line"):
        read(numbers)
    assert read(numbers, header_line=2) == [{"id": "1", "2024": "late"}]
    assert read(numbers, header_line=0)[0] == {"column 1": "id", "column 2": "2024"}


def test_a_cell_beyond_the_header_fails_its_row_only(read):
    first, second = read(book(lambda _, sheet: sheet.write("D3", "stray")), header_line=1)
    assert (first, second) == (PLAIN_ROWS[0], "cell D3 is beyond the header. Give its column a name.")


def test_a_formula_that_was_never_calculated_is_not_read_as_empty_or_zero(read):
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [*PLAIN, [3, "=B2"]]:
        workbook.active.append(row)
    workbook.save(saved)
    placeholder = book(rows=[*PLAIN, [3, "=B2"]])
    for content in (saved.getvalue(), placeholder):
        assert read(content)[2].startswith("cell B4 holds a formula that was never calculated")
    calculated = replaced(placeholder, b' fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert read(calculated)[2] == {"id": "3", "text": "0"}
    empty = replaced(calculated, b'"B4"><f>B2</f><v>0</v>', b'"B4" t="str"><f>B2</f><v></v>')
    assert read(empty)[2] == {"id": "3", "text": ""}
    with pytest.raises(FileError, match="line 1: the header holds a formula"):
        read(book(rows=[["id", "=A1"], [1, "late"]]))


OLD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
LAUGHS = b"".join(b'<!ENTITY e%d "%b">' % (n + 1, b"&e%d;" % n * 10) for n in range(10))
ENTITIES = b'standalone="yes"?><!DOCTYPE x [<!ENTITY e0 "ha">%b]>' % LAUGHS
REFUSED = {
    r"old format \(.xls\)": OLD,
    "password": OLD + "EncryptedPackage".encode("utf-16-le"),
    r"\.xlsb": zipped("xl/workbook.bin"),
    r"\.ods": zipped("content.xml"),
    "not a workbook. Unpack it": zipped("rows.csv"),
    "cut short": book()[:-100],
    "HTML or XML": b"<html><table><tr><td>id</td></tr></table></html>",
    "it is empty": book(rows=[]),
    "it has no rows": book(rows=PLAIN[:1]),
    "can't be read .*mismatched tag": replaced(book(), b"</row>", b"</wor>"),
    "amplification": replaced(
        replaced(book(), b'standalone="yes"?>', ENTITIES), b"<v>1</v>", b"<v>&e10;</v>"
    ),
    "not compressed as": edited(book(), SHEET, bytes, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_named(read, message):
    with pytest.raises(FileError, match=message):
        read(REFUSED[message])


def test_a_flag_for_another_format_is_refused(read):
    with pytest.raises(FileError, match="it is a workbook, so --delimiter doesn't apply"):
        read(book(), delimiter=";")
    with pytest.raises(FileError, match="it is text, so --sheet doesn't apply"):
        read(b"id,text\n1,late\n", sheet="Tickets")
    with pytest.raises(FileError, match="it is text, so --format xlsx doesn't apply"):
        read(b"id,text\n1,late\n", format="xlsx")


def test_a_workbook_that_inflates_too_far_is_refused(read):
    padded = replaced(book(), b"<sheetData>", b"<sheetData>" + b" " * (1 << 20))
    one_text_everywhere = book(rows=[["text"], *[["a" * 30_000]] * 40])
    far_apart = book(lambda _, sheet: sheet.write("XFD1", "far"), rows=PLAIN * 4)
    for content in (padded, one_text_everywhere, far_apart):
        assert len(content) < 10_000
        with pytest.raises(FileError, match="inflates past the limit of 1 MiB"):
            read(content, limits=Limits(workbook_bytes=1 << 20))

    # The size stands 22 bytes before the name in the archive's directory.
    at = padded.rindex(SHEET.encode()) - 22
    with pytest.raises(FileError, match="Bad CRC"):
        read(padded[:at] + (1000).to_bytes(4, "little") + padded[at + 4 :])


def test_a_row_that_repeats_one_long_text_is_refused(read):
    with pytest.raises(FileError, match="line 2: this row is over the limit"):
        read(book(rows=[["text"], ["a" * 30_000] * 1200]))


def test_damage_anywhere_is_read_or_named(read):
    rng, whole = random.Random(1), book(tickets, rows=[])
    parts = [
        SHEET,
        SHEET,
        "xl/styles.xml",
        "xl/workbook.xml",
        "xl/_rels/workbook.xml.rels",
        "[Content_Types].xml",
    ]

    def damage(data):
        at = rng.randrange(len(data))
        return data[:at] + bytes([rng.choice(b"09-azZ")]) + data[at + 1 :]

    refusals = 0
    for turn in range(90):
        try:
            read(edited(whole, rng.choice(parts), damage) if turn % 3 else damage(whole))
        except FileError:
            refusals += 1
    assert 0 < refusals < 90


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "gateway.data.xlsx.sheet", None)
    with pytest.raises(ConfigurationError, match=r"pip install 'systemone-gateway\[tables\]'"):
        read(book())
