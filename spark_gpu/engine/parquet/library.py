"""Decodes through pyarrow the delta encodings, which the kernels lack."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import pyarrow.parquet as pq

from spark_gpu.engine.arrow import column_from_arrow
from spark_gpu.engine.batch import Column
from spark_gpu.engine.parquet.decoder import ENCODINGS, StoredColumn
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.file import LocalFile
from spark_gpu.engine.parquet.footer import RowGroup
from spark_gpu.engine.parquet.rules import Form
from spark_gpu.engine.parquet.statistics import bounds

# Spark 4.1 reads no other, so BYTE_STREAM_SPLIT is left for Spark to read or refuse.
_ENCODINGS = ENCODINGS | {5, 6, 7}


class LibraryReader:
    """pyarrow knows none of Spark's rules, so the values must be right as they are stored."""

    def __init__(self, file: LocalFile) -> None:
        self._file = file

    @cached_property
    def _reader(self) -> pq.ParquetReader:
        return pq.ParquetFile(self._file.path, pre_buffer=False).reader

    def decode(self, stored: StoredColumn, groups: Sequence[RowGroup]) -> Column:
        reading = stored.reading
        for chunk in stored.chunks:
            if not _ENCODINGS.issuperset(chunk.encodings):
                raise LeaveToSpark(f"column {stored.name} has an unusual encoding")
            if reading.form not in (Form.COPY, Form.VIEW) and not bounds(chunk, reading):
                raise LeaveToSpark(f"no statistics show that column {stored.name} is in range")
        if self._file.has_checksums:
            self._file.read([(chunk.start, chunk.size) for chunk in stored.chunks])
        positions = [group.position for group in groups]
        table = self._reader.read_row_groups(positions, [reading.leaf.position], use_threads=False)
        if table.num_rows != sum(group.rows for group in groups):
            raise LeaveToSpark(f"column {stored.name} has fewer values than rows")
        try:
            return column_from_arrow(
                self._file.device, reading.type, table.column(0).combine_chunks()
            )
        except TypeError as mismatch:
            raise LeaveToSpark(str(mismatch)) from None
