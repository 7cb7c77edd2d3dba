"""Numbers and dates as their formats show them."""

import random

import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from gateway.data.xlsx.display import show_number, show_text

ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'
PHONE = "[<=9999999]###-####;(###) ###-####"
SHOWN = [
    ("7", "General", "7"),
    ("7.0", "General", "7"),
    ("100", "GENERAL", "100"),
    ("0.30000000000000004", "General", "0.3"),
    ("1E-5", "General", "0.00001"),
    ("1.5E-12", "General", "1.5E-12"),
    ("123456789012345", "General", "123456789012345"),
    ("1234567890123456789", "General", "1234567890123456789"),
    ("1.23456789012345E+18", "General", "1.23456789012345E+18"),
    ("-0.0", "General", "0"),
    ("-7.5", 'General" kg"', "-7.5 kg"),
    ("7", "@", "7"),
    ("7", "000", "007"),
    ("1234", "000", "1234"),
    ("21391234", "00000-0000", "02139-1234"),
    ("7", '"ID-"0000', "ID-0007"),
    ("5551234", PHONE, "555-1234"),
    ("2125551234", PHONE, "(212) 555-1234"),
    ("2.675", "0.00", "2.68"),
    ("-0.001", "0.00", "0.00"),
    ("0.5", "0.0#", "0.5"),
    ("12.5", ".00", "12.50"),
    ("0.125", "0.0%", "12.5%"),
    ("-1234567.891", "#,##0.00", "-1,234,567.89"),
    ("1234567", '0.0,,"M"', "1.2M"),
    ("1234.5", r"#,##0.00\ [$€-407]", "1,234.50 €"),
    ("-5", "$#,##0_);[Red]($#,##0)", "($5)"),
    ("1234.5", ACCOUNTING, " $1,234.50 "),
    ("0", ACCOUNTING, " $-   "),
    ("0", '"yes";"yes";"no"', "no"),
    ("7", ";;;", ""),
    ("999999.5", "0.00E+00", "1.00E+06"),
    ("0.00012", "##0.0E+0", "120.0E-6"),
    ("1.75", "# ?/?", "1 3/4"),
    ("0.5", "?/8", "4/8"),
    ("0.3", "# ?/10", " 3/10"),
    ("45322", "yyyy-mm-dd", "2024-01-31"),
    ("45322", r"[$-409]dddd\,\ mmmm\ d;@", "Wednesday, January 31"),
    ("45322", "d-mmm-yy", "31-Jan-24"),
    ("45322.395833333336", "DD/MM/YYYY HH:MM", "31/01/2024 09:30"),
    ("45322.99999999999", "yyyy-mm-dd h:mm:ss", "2024-02-01 0:00:00"),
    ("0.5", "h:mm AM/PM", "12:00 PM"),
    ("0.0007002314814814815", "mm:ss.0", "01:00.5"),
    ("1.5", "[h]:mm:ss", "36:00:00"),
    ("-0.25", "[h]:mm", "-6:00"),
    ("59", "yyyy-mm-dd", "1900-02-28"),
    ("-1", "yyyy-mm-dd", "1899-12-29"),
    ("45322", '[$-411]ggge"年"m"月"d"日"', "2024-01-31"),
    ("1E+12", "yyyy-mm-dd", "1000000000000"),
]


def test_a_number_is_shown_as_a_spreadsheet_shows_it():
    assert [(stored, code, show_number(stored, code)) for stored, code, _ in SHOWN] == SHOWN


def test_dates_may_count_from_1904():
    assert show_number("43860", "yyyy-mm-dd", MAC_EPOCH) == "2024-01-31"


@pytest.mark.parametrize(("code", "shown"), [("000", "Ann"), ('"Dr "@', "Dr Ann"), (ACCOUNTING, " Ann ")])
def test_text_takes_only_the_section_for_text(code, shown):
    assert show_text("Ann", code) == shown


def test_no_code_raises():
    rng = random.Random(1)
    pieces = [*'0#?.,%/@;" \\_*-9ymdhse[]', "E+", "[h]", "[<5]", "AM/PM", "General", "/0", "?/?"]
    for _ in range(5000):
        code = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        stored = rng.choice(["0", "7", "-1234.5", "0.001", "1.7e308", "5e-324", "45322.5"])
        assert isinstance(show_number(stored, code), str), (stored, code)
