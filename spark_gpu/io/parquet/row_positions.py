"""The columns that follow from a row's position in its file: that, and whether it is deleted."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from spark_gpu.columnar.batch import Column
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.plan.types import LONG, DataType

_SOURCE = '#include "io/parquet/row_positions.h"'
_Span = declared_struct("io/parquet/row_positions.h", "PositionSpan")
_BYTE = DataType("byte")
_INVERTED = bytes(range(255, -1, -1))


class FileRows(NamedTuple):
    """Consecutive rows of a split's file. A batch is made of one or more of these."""

    split: Mapping[str, Any]
    first: int
    rows: int


def row_indexes(device: Device, spans: Sequence[FileRows]) -> Column:
    rows = sum(span.rows for span in spans)
    values = device.allocate(rows * LONG.width)
    device.load(_SOURCE).launch(
        "fill_row_indexes",
        device.blocks_for(rows),
        spans=_table(device, spans, [span.first for span in spans]),
        count=len(spans),
        rows=rows,
        values=values,
    )
    return Column(LONG, values)


def deleted_flags(device: Device, spans: Sequence[FileRows]) -> Column:
    """One for each row that a deletion vector of Delta Lake's drops. A filter above drops them."""
    rows = sum(span.rows for span in spans)
    if not any("deleted" in span.split for span in spans):
        return Column(_BYTE, device.filled(rows))
    pieces = [_deleted_bits(span) for span in spans]
    starts = accumulate(map(len, pieces), initial=0)
    positions = [8 * start + span.first % 8 for span, start in zip(spans, starts, strict=False)]
    values = device.allocate(rows)
    device.load(_SOURCE).launch(
        "fill_deleted_flags",
        device.blocks_for(rows),
        spans=_table(device, spans, positions),
        count=len(spans),
        rows=rows,
        bits=device.upload(b"".join(pieces)),
        values=values,
    )
    return Column(_BYTE, values)


def _deleted_bits(span: FileRows) -> bytes:
    """The bytes of the file's bitmap that hold these rows. It ends with its last set bit."""
    start, end = span.first // 8, -(-(span.first + span.rows) // 8)
    if not (vector := span.split.get("deleted")):
        return bytes(end - start)
    stored = zlib.decompressobj().decompress(base64.b64decode(vector["bits"]), end)
    bits = stored[start:].ljust(end - start, b"\0")
    return bits.translate(_INVERTED) if vector["inverted"] else bits


def _table(device: Device, spans: Sequence[FileRows], positions: Sequence[int]) -> Buffer:
    firsts = accumulate((span.rows for span in spans), initial=0)
    return device.upload_records(
        _Span.new(first_row=first, position=position)
        for position, first in zip(positions, firsts, strict=False)
    )


GENERATORS = {"row_index": row_indexes, "is_deleted": deleted_flags}
"""By the kind that the bridge gives a column as `generated`."""
