"""Decodes through pyarrow what the kernels do not: the delta encodings, and nested columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import pyarrow.parquet as pq

from spark_gpu.engine.arrow_nested import nested_from_arrow
from spark_gpu.engine.batch import Column
from spark_gpu.engine.parquet.decoder import ENCODINGS, StoredColumn
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.file import LocalFile
from spark_gpu.engine.parquet.footer import RowGroup
from spark_gpu.engine.parquet.rules import Form
from spark_gpu.engine.parquet.statistics import bounds
from spark_gpu.plan.types import DataType

_DELTA_ENCODINGS = {5, 6, 7}
_BYTE_STREAM_SPLIT = 9


class LibraryReader:
    """pyarrow knows none of Spark's rules, so the values must be right as they are stored."""

    def __init__(self, file: LocalFile, byte_stream_split: bool) -> None:
        self._encodings = {*ENCODINGS, *_DELTA_ENCODINGS}
        if byte_stream_split:
            self._encodings.add(_BYTE_STREAM_SPLIT)
        self._file = file

    @cached_property
    def _reader(self) -> pq.ParquetReader:
        return pq.ParquetFile(
            self._file.path, pre_buffer=False, coerce_int96_timestamp_unit="us"
        ).reader

    def decode(
        self, type: DataType, leaves: Sequence[StoredColumn], groups: Sequence[RowGroup]
    ) -> Column:
        """One column, of which only these leaves are read."""
        name = leaves[0].name
        for stored in leaves:
            _check(stored, self._encodings)
            if self._file.has_checksums:
                self._file.read([(chunk.start, chunk.size) for chunk in stored.chunks])
        positions = sorted(stored.reading.leaf.position for stored in leaves)
        row_groups = [group.position for group in groups]
        table = self._reader.read_row_groups(row_groups, positions, use_threads=False)
        if table.num_rows != sum(group.rows for group in groups):
            raise LeaveToSpark(f"column {name} has fewer values than rows")
        try:
            return nested_from_arrow(self._file.device, type, table.column(0).combine_chunks())
        except TypeError as mismatch:
            raise LeaveToSpark(str(mismatch)) from None


def _check(stored: StoredColumn, encodings: set[int]) -> None:
    reading = stored.reading
    # INT96 has no statistics, but needs none unless old values are to be rebased.
    is_plain_int96 = reading.form is Form.JULIAN and reading.lowest == -(2**63)
    is_as_stored = reading.form in (Form.BITS, Form.COPY, Form.VIEW) or is_plain_int96
    for chunk in stored.chunks:
        if not encodings.issuperset(chunk.encodings):
            raise LeaveToSpark(f"column {stored.name} has an unusual encoding")
        if not (is_as_stored or chunk.nulls == chunk.rows or bounds(chunk, reading)):
            raise LeaveToSpark(f"no statistics show that column {stored.name} is in range")
