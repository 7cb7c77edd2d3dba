"""A Parquet file or a folder of them, streamed."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gateway.core.errors import shorten
from gateway.data.class_labels import about_class_names, class_names, named
from gateway.data.errors import FileError
from gateway.data.folder import Folder, partition_of, require_same_columns
from gateway.data.limits import Limits
from gateway.data.parquet.values import base64, json_values, may_hold_bytes
from gateway.data.row import Row, RowReader, about_unseen, distinct_names, listed
from gateway.data.source import Source, open_source

_BATCH_ROWS = 1024
_BATCH_BYTES = 4 << 20
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_BYTES = "bytes that aren't UTF-8 text"


class Parquet(RowReader):
    def __init__(self, source: Source | Folder, limits: Limits) -> None:
        super().__init__()
        self._source = source
        fields = self._common_fields()
        limits.check_total(source.name, sum(file.metadata.num_rows for _, file, _ in self._parts()), 0)
        self._name_columns([field.name for field in fields])
        self._stored_names = distinct_names([field.name for field in fields])
        self.schema = pa.schema(map(pa.Field.with_name, fields, self.columns))
        self.unseen = {name: "pandas' index" for name in self.columns if _PANDAS_INDEX.fullmatch(name)}
        self._find_bytes()
        if len(self.unseen) == len(self.columns):
            raise FileError(source.name, "it has no column that a model can read.")
        self.notes += [about_unseen(name, what) for name, what in self.unseen.items()]
        self.notes += about_class_names(self.class_names)
        if isinstance(source, Folder) and source.others:
            self.notes.append(f"Files that aren't Parquet are left out: {listed(source.others)}.")

    def widen(self, schema: Any, unseen: dict[str, str]) -> None:
        """Reads the file as a part of a larger table, which has the same columns in any order and wider types."""
        stored = dict(zip(self.columns, self._stored_names, strict=True))
        self.schema, self.unseen, self.columns = schema, unseen, tuple(schema.names)
        self._stored_names = tuple(stored[name] for name in self.columns)

    def rows(self) -> Iterator[Row]:
        name, numbers = self._source.name, count(1)
        for batch in self.batches():
            # A text counts by its own length. All else is spread over the batch's rows.
            other = (array for array in batch.columns if not _is_text(array.type))
            shared = sum(array.nbytes for array in other) // batch.num_rows
            texts = [name for name in self.columns if _is_text(batch[name].type)]
            for values in zip(*map(self._values, self.columns, batch.columns), strict=True):
                number, whole = next(numbers), dict(zip(self.columns, values, strict=True))
                size = shared + sum(len(whole[name] or "") for name in texts)
                if self.unseen:
                    data = {column: value for column, value in whole.items() if column not in self.unseen}
                    yield Row(name, number, number, data, size=size, original=whole)
                else:
                    yield Row(name, number, number, whole, size=size)

    def batches(self) -> Iterator[Any]:
        """Each has `schema`, and at least one row."""
        for name, file, partition in self._parts():
            names = distinct_names(file.schema_arrow.names)
            # Each part may number its classes in its own way.
            classes = _classes_of(name, file.schema_arrow)
            with _explained(name):
                for group in range(file.num_row_groups):
                    about = file.metadata.row_group(group)
                    fitting = _BATCH_BYTES * about.num_rows // max(about.total_byte_size, 1)
                    for batch in file.iter_batches(
                        max(1, min(fitting, _BATCH_ROWS)), [group], use_threads=False
                    ):
                        if batch.num_rows:
                            arrays = dict(zip(names, batch.columns, strict=True))
                            for column, own in classes.items():
                                with _explained(name, f"the column {shorten(column)!r}"):
                                    arrays[column] = _with_names(arrays[column], own)
                            yield self._conformed(arrays, partition, len(batch))

    def _conformed(self, arrays: dict[str, Any], partition: dict[str, str | None], rows: int) -> Any:
        columns = []
        for name, kind in zip(self._stored_names, self.schema.types, strict=True):
            if name not in arrays:
                arrays[name] = pa.repeat(partition[name], rows) if name in partition else pa.nulls(rows, kind)
            columns.append(arrays[name] if arrays[name].type == kind else arrays[name].cast(kind))
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _values(self, column: str, array: Any) -> list[Any]:
        with _explained(self._source.name, f"the column {shorten(column)!r}"):
            return json_values(array, base64 if column in self.unseen else bytes.decode)

    def _parts(self) -> Iterator[tuple[str, Any, dict[str, str | None]]]:
        if isinstance(self._source, Source):
            yield self._source.name, _opened(self._source), self._source.partition
            return
        for path in self._source.parts:
            with open_source(path) as source:
                yield source.name, _opened(source), partition_of(path.relative_to(self._source.path))

    def _common_fields(self) -> Sequence[Any]:
        common = None
        partitions: dict[str, str | None] = {}
        for name, file, partition in self._parts():
            schema = file.schema_arrow
            partitions |= partition
            self.class_names |= (classes := _classes_of(name, schema))
            schema = pa.schema(
                field.with_type(_type_with_names(field.type)) if field.name in classes else field
                for field in schema
            )
            common = common_schema(common, schema, name)
        assert common is not None
        return [*common, *(pa.field(name, pa.string()) for name in partitions if name not in common.names)]

    def _find_bytes(self) -> None:
        """Some writers store text as plain bytes, so only the values tell it from a picture."""
        doubtful = {field.name for field in self.schema if may_hold_bytes(field.type)}
        batches = self.batches()
        while doubtful and (batch := next(batches, None)) is not None:
            for name in sorted(doubtful):
                with _explained(self._source.name, f"the column {shorten(name)!r}"):
                    try:
                        json_values(batch[name])
                    except UnicodeDecodeError:
                        self.unseen[name] = _BYTES
                        doubtful.remove(name)


def common_schema(before: Any, schema: Any, name: str) -> Any:
    """Of the part called `name`, and of those before it. For the first, `before` is None."""
    if before is None or schema.equals(before):
        return schema
    require_same_columns(before.names, schema.names, name)
    # A part in which a column is all empty, or all whole numbers, may give it a narrower type.
    with _explained(name, "its columns don't match those of the parts before it, so it"):
        return pa.unify_schemas([before, schema], promote_options="permissive")


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _classes_of(name: str, schema: Any) -> dict[str, list[str]]:
    try:
        about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        classes = class_names(about.get("info", {}).get("features") or {})
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        raise FileError(
            name, "its Hugging Face metadata, which names the labels, is damaged. Save it again."
        ) from None
    # The metadata outlives a column that is dropped, or turned into text.
    return {
        column: names
        for column, names in classes.items()
        if schema.names.count(column) == 1 and _type_with_names(schema.field(column).type)
    }


def _type_with_names(kind: Any) -> Any:
    """None for a column that can't hold classes' numbers."""
    if pa.types.is_integer(kind):
        return pa.string()
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return pa.list_(pa.string()) if is_list and pa.types.is_integer(kind.value_type) else None


def _with_names(array: Any, names: Sequence[str]) -> Any:
    return pa.array([named(value, names) for value in array.to_pylist()], _type_with_names(array.type))


def _opened(source: Source) -> Any:
    with _explained(source.name):
        return pq.ParquetFile(
            source.binary(),
            # Without these two, a whole row group is held, and one can be the whole file.
            buffer_size=1 << 16,
            pre_buffer=False,
            # Spark's timestamps reach the year 9999, which overflows in nanoseconds.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )


@contextmanager
def _explained(name: str, what: str = "it") -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = shorten(" ".join(str(error).split()), 200).rstrip(".")
        raise FileError(name, f"{what} can't be read as Parquet: {cause}.") from None
