"""Decodes through pyarrow what the kernels do not: the delta encodings, and nested columns."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.device.base import Device
from spark_gpu.engine.arrow_nested import nested_from_arrow
from spark_gpu.engine.batch import Column
from spark_gpu.engine.parquet.decoder import ENCODINGS, StoredColumn
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.matching import Found
from spark_gpu.engine.parquet.rules import Form
from spark_gpu.engine.parquet.splits import Part
from spark_gpu.engine.parquet.statistics import bounds

_DELTA_ENCODINGS = {5, 6, 7}
_BYTE_STREAM_SPLIT = 9


def read_with_library(
    run: Sequence[Part], leaves: Sequence[StoredColumn], options: Mapping[str, Any]
) -> pa.Array:
    """One column, of which only these leaves are read.

    pyarrow knows none of Spark's rules, so the values must be right as they are stored.
    """
    encodings = {*ENCODINGS, *_DELTA_ENCODINGS}
    if options.get("byte_stream_split"):
        encodings.add(_BYTE_STREAM_SPLIT)
    for stored in leaves:
        _check(stored, encodings)
    positions = sorted(stored.reading.leaf.position for stored in leaves)
    pieces = []
    for nth, part in enumerate(run):
        footer = part.split.footer
        chunks = {leaf.chunks[nth].start: leaf.extents[nth].data for leaf in leaves}
        source = _FileOfChunks(footer.file_size, chunks)
        reader = pq.ParquetFile(source, metadata=footer.for_pyarrow, pre_buffer=False).reader
        table = reader.read_row_groups([part.group.position], positions, use_threads=False)
        if table.num_rows != part.group.rows:
            raise LeaveToSpark(f"column {leaves[0].name} has fewer values than rows")
        pieces += table.column(0).chunks
    return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)


def library_column(device: Device, found: Found, array: pa.Array, rows: range) -> Column:
    if len(rows) < len(array):
        # A copy, since a slice of a list keeps all its elements.
        array = pa.concat_arrays([array.slice(rows.start, len(rows))])
    try:
        return replace(nested_from_arrow(device, found.type, array), type=found.attribute.type)
    except TypeError as mismatch:
        raise LeaveToSpark(str(mismatch)) from None


class _FileOfChunks(io.RawIOBase):
    """A file of which only some column chunks have been read. They are found by their starts."""

    def __init__(self, size: int, chunks: Mapping[int, memoryview]) -> None:
        self._size = size
        self._chunks = chunks
        self._position = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self._position not in self._chunks:
            raise LeaveToSpark("pyarrow looks for a column chunk elsewhere")
        # pyarrow reads a little past the chunks of early writers, which misstated their sizes.
        return bytes(self._chunks[self._position][:size]).ljust(size, b"\0")


def _check(stored: StoredColumn, encodings: set[int]) -> None:
    reading = stored.reading
    is_as_stored = reading.form in (Form.BITS, Form.COPY, Form.VIEW)
    for chunk in stored.chunks:
        if not encodings.issuperset(chunk.encodings):
            raise LeaveToSpark(f"column {stored.name} has an unusual encoding")
        # INT96 has no bounds. Spark takes its day and its time as signed, and pyarrow does not.
        if not (is_as_stored or chunk.nulls == chunk.rows or bounds(chunk, reading)):
            raise LeaveToSpark(f"no statistics show that column {stored.name} is in range")
