"""Parquet, with the types and layouts that its writers use."""

import datetime as dt
import io
import os
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway.data import FileError, ReadOptions, open_rows

NOON = 1_706_702_400
ID = uuid.UUID(int=7)
# Each column's first value, as Arrow holds it and as the model sees it. The second row is null throughout.
COLUMNS = {
    "text": (pa.string(), "007\r\n", "007\r\n"),
    "large": (pa.large_string(), "é", "é"),
    "id": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "flag": (pa.bool_(), True, True),
    "single": (pa.float32(), 0.1, 0.1),
    "double": (pa.float64(), 0.1 + 0.2, 0.1 + 0.2),
    "nan": (pa.float64(), float("nan"), None),
    "infinite": (pa.float32(), float("-inf"), "-Infinity"),
    "price": (pa.decimal128(30, 10), Decimal("1E-10"), "0.0000000001"),
    "day": (pa.date32(), dt.date(2024, 1, 31), "2024-01-31"),
    "clock": (pa.time64("ns"), 34_200 * 10**9 + 1, "09:30:00.000000001"),
    "moment": (pa.timestamp("ms"), NOON * 1000 + 500, "2024-01-31T12:00:00.500000"),
    "utc": (pa.timestamp("us", "UTC"), NOON * 10**6, "2024-01-31T12:00:00+00:00"),
    "zoned": (pa.timestamp("ns", "Asia/Kolkata"), NOON * 10**9 + 1, "2024-01-31T17:30:00.000000001+05:30"),
    "never": (pa.timestamp("us"), 2**63 - 1, f"<value out of range: {2**63 - 1}>"),
    "wait": (pa.duration("ms"), -90_500, "-PT90.5S"),
    "team": (pa.dictionary(pa.int32(), pa.string()), "billing", "billing"),
    "nothing": (pa.null(), None, None),
    "old text": (pa.binary(), "é".encode(), "é"),
    "uuid": (pa.uuid(), ID.bytes, str(ID)),
    "half": (pa.float16(), np.float16(0.5), 0.5),
    "pair": (pa.list_(pa.int8()), [1, None], [1, None]),
    "tags": (pa.map_(pa.int8(), pa.date32()), [(1, dt.date(2024, 1, 31))], {"1": "2024-01-31"}),
    "twice": (pa.map_(pa.string(), pa.int8()), [("a", 1), ("a", 2)], [["a", 1], ["a", 2]]),
    "chat": (
        pa.large_list(pa.struct([("role", pa.string()), ("at", pa.timestamp("ns"))])),
        [{"role": "user", "at": NOON * 10**9}, None],
        [{"role": "user", "at": "2024-01-31T12:00:00"}, None],
    ),
}


def every_type():
    return pa.table({name: pa.array([value, None], kind) for name, (kind, value, _) in COLUMNS.items()})


def rows_of(path, **options):
    with open_rows(path, ReadOptions(**options)) as file:
        return [row.data for row in file]


@pytest.fixture
def save(tmp_path):
    def save(table, name="rows.parquet", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), tmp_path / name, **options)
        return tmp_path / name

    return save


def test_every_type_has_a_json_form(save):
    seen = {name: value for name, (_, _, value) in COLUMNS.items()}
    path = save(pa.concat_tables([every_type()] * 3), row_group_size=3)
    assert rows_of(path) == [seen, dict.fromkeys(COLUMNS)] * 3


def test_sparks_last_day_does_not_overflow(save):
    path = save(
        {"until": [dt.datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert rows_of(path) == [{"until": "9999-12-31T00:00:00"}]


def test_pictures_and_a_nameless_index_are_kept_from_the_model(tmp_path):
    frame = pd.DataFrame({"text": list("abc"), "photo": [b"ok", b"\x89PNG", None]}, index=[5, 9, 2])
    frame.to_parquet(tmp_path / "rows.parquet")
    with open_rows(tmp_path / "rows.parquet") as file:
        first = next(iter(file))
        assert (file.columns, first.state()) == (("text",), {"text": "a"})
        assert first.as_typed == {"text": "a", "photo": "b2s=", "__index_level_0__": 5}
        assert len(file.notes) == 2
        with pytest.raises(FileError, match="'photo' holds bytes that aren't UTF-8 text"):
            file.select(["Photo"])
    frame.rename_axis("id").to_parquet(tmp_path / "rows.parquet")
    assert rows_of(tmp_path / "rows.parquet")[0] == {"text": "a", "id": 5}


def test_repeated_names_are_numbered(save):
    table = pa.Table.from_arrays([pa.array([n]) for n in range(4)], names=["a", "a", "A", ""])
    assert rows_of(save(table)) == [{"a (1)": 0, "a (2)": 1, "A": 2, "column 4": 3}]


def test_one_large_row_group_is_not_held_whole(save):
    path = save({"text": [os.urandom(1000).hex() for _ in range(30_000)]}, compression="none")
    before = pa.total_allocated_bytes()
    with open_rows(path) as file:
        held = max(pa.total_allocated_bytes() for _ in file.reader.batches()) - before
    assert pq.read_metadata(path).num_row_groups == 1
    assert 0 < held < path.stat().st_size / 3


def test_a_folder_is_one_table(save, tmp_path):
    save({"text": ["b"], "n": [1.5]}, "all/team=a%2Fb/part.10.parquet")
    save({"n": [None], "text": ["a"]}, "all/team=a%2Fb/part.9.parquet")
    last = save({"text": ["c"], "n": [2]}, "all/team=__HIVE_DEFAULT_PARTITION__/000000_0")
    save({"text": ["draft"]}, "all/_temporary/part.0.parquet")
    (tmp_path / "all/README.md").write_text("Tickets")
    with open_rows(tmp_path / "all") as file:
        assert [(row.number, row.data) for row in file] == [
            (1, {"text": "c", "n": 2.0, "team": None}),
            (2, {"text": "a", "n": None, "team": "a/b"}),
            (3, {"text": "b", "n": 1.5, "team": "a/b"}),
        ]
        assert file.notes == ["Files that aren't Parquet are left out: 'README.md'."]
        before = file.source.sha256()
        pq.write_table(pa.table({"text": ["changed"], "n": ["two"]}), last)
        assert file.source.sha256() != before
        with pytest.raises(FileError, match="changed while"):
            file.source.check_unchanged()
    with pytest.raises(FileError, match=r"part\.10\.parquet: its columns don't match"):
        rows_of(tmp_path / "all")
    pq.write_table(pa.table({"text": ["c"]}), last)
    with pytest.raises(FileError, match=r"differs from the parts before it in the columns 'n'"):
        rows_of(tmp_path / "all")
    (tmp_path / "all/_delta_log").mkdir()
    with pytest.raises(FileError, match="Delta"):
        rows_of(tmp_path / "all")
    with pytest.raises(FileError, match="a folder with no Parquet files"):
        rows_of(tmp_path / "all/_delta_log")


def test_it_may_be_piped_or_misnamed(save, monkeypatch):
    path = save({"text": ["late"]}, "rows.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert rows_of(path) == rows_of("-", format="parquet") == [{"text": "late"}]
    path.write_text("PAR1,PARE\nlate,lost\n")
    assert rows_of(path) == [{"PAR1": "late", "PARE": "lost"}]


def test_what_cannot_be_read_is_named(save):
    with pytest.raises(FileError, match="it has no rows"):
        rows_of(save({"text": pa.array([], pa.string())}))
    with pytest.raises(FileError, match="no column that a model can read"):
        rows_of(save({"photo": [b"\x89PNG"]}))
    path = save({"text": ["late"]}, compression="none", write_page_checksum=True)
    with pytest.raises(FileError, match="it is Parquet, so --header-line doesn't apply"):
        rows_of(path, header_line=0)
    whole = path.read_bytes()
    for content, message in [
        (whole[:-20], "can't be read as Parquet"),
        (whole.replace(b"late", b"lost", 1), "checksum"),
        (b"PARE....PARE", "encrypted"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "git lfs pull"),
    ]:
        path.write_bytes(content)
        with pytest.raises(FileError, match=message):
            rows_of(path)
