"""Decodes through pyarrow the delta encodings, which the kernels lack."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.device.base import Device
from spark_gpu.engine.arrow import column_from_arrow
from spark_gpu.engine.batch import Column
from spark_gpu.engine.parquet.codecs import HOST_CODECS
from spark_gpu.engine.parquet.footer import Footer, LeaveToSpark, RowGroup
from spark_gpu.engine.parquet.rules import Form, Reading
from spark_gpu.engine.parquet.statistics import bounds

_CODECS = frozenset({"UNCOMPRESSED", "SNAPPY", *HOST_CODECS})
_ENCODINGS = frozenset(
    {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}
    | {"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"}
)


def decode_with_pyarrow(
    device: Device,
    file: pa.NativeFile,
    footer: Footer,
    groups: Sequence[RowGroup],
    reading: Reading,
) -> Column:
    """pyarrow knows none of Spark's rules, so the values must be right as they are stored."""
    for group in groups:
        chunk = footer.chunk(group, reading.leaf)
        if chunk.codec not in _CODECS or not _ENCODINGS.issuperset(chunk.encodings):
            raise LeaveToSpark(f"a column uses {chunk.codec} and {', '.join(chunk.encodings)}")
        if reading.form not in (Form.COPY, Form.VIEW) and not bounds(footer, group, reading):
            raise LeaveToSpark(
                "a delta-encoded column has no statistics to show that it is in range"
            )
    reader = pq.ParquetFile(file, metadata=footer.metadata, pre_buffer=False).reader
    positions = [group.position for group in groups]
    table = reader.read_row_groups(positions, [reading.leaf.position], use_threads=False)
    if table.num_rows != sum(group.rows for group in groups):
        raise LeaveToSpark("a column has fewer values than its row group has rows")
    try:
        return column_from_arrow(device, reading.type, table.column(0).combine_chunks())
    except TypeError as mismatch:
        raise LeaveToSpark(str(mismatch)) from None
