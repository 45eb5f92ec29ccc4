"""The column index and the offset index of each chunk, encoded for all pages at once."""

from __future__ import annotations

import numpy as np

from spark_gpu.io.parquet.write import thrift
from spark_gpu.io.parquet.write.tables import Table
from spark_gpu.io.parquet.write.thrift import BINARY, FALSE, I32, I64, STRUCT, TRUE, Value

_UNORDERED = 0
_SHIFTS = np.arange(0, 63, 7)


class _Items:
    """An encoded item for each page. A part is a row of bytes for each, and which are in use."""

    def __init__(self, kind: int, *parts: tuple[Table, Table]) -> None:
        data, is_used = (np.hstack(each) for each in zip(*parts, strict=True))
        self._kind, self._data = kind, data[is_used].tobytes()
        self._ends = [0, *np.cumsum(is_used.sum(1)).tolist()]

    def listed(self, first: int, end: int) -> Value:
        items = self._data[self._ends[first] : self._ends[end]]
        return thrift.encoded_list(self._kind, end - first, items)


class PageIndex:
    """Its methods take the range of one chunk's data pages."""

    def __init__(self, pages: Table, offsets: Table, sizes: Table, bounds: Table) -> None:
        def each(byte: int) -> tuple[Table, Table]:
            return _bytes(np.full(len(pages), byte))

        self._locations = _Items(
            STRUCT,
            *(each(1 << 4 | I64), _varints(offsets)),
            *(each(1 << 4 | I32), _varints(sizes)),
            *(each(1 << 4 | I64), _varints(pages["first_row"])),
            each(0),
        )
        self._is_null = _Items(FALSE, _bytes(np.where(pages["values"], FALSE, TRUE)))
        self._lows, self._highs = (_Items(BINARY, _sized(bounds[:, side])) for side in (0, 1))
        self._nulls = _Items(I64, _varints(pages["entries"] - pages["values"]))

    def offset_index(self, first: int, end: int) -> bytes:
        return thrift.encode({1: self._locations.listed(first, end)})

    def column_index(self, first: int, end: int) -> bytes:
        lists = {1: self._is_null, 2: self._lows, 3: self._highs, 5: self._nulls}
        fields = {id: items.listed(first, end) for id, items in lists.items()}
        return thrift.encode(fields | {4: Value(I32, _UNORDERED)})


def _bytes(numbers: Table) -> tuple[Table, Table]:
    return numbers.astype(np.uint8)[:, None], np.ones((len(numbers), 1), bool)


def _varints(numbers: Table) -> tuple[Table, Table]:
    """Zigzag, for numbers that are not negative."""
    rest = (2 * numbers)[:, None] >> _SHIFTS
    return (rest & 0x7F | (rest > 0x7F) << 7).astype(np.uint8), (rest > 0) | (_SHIFTS == 0)


def _sized(rows: Table) -> tuple[Table, Table]:
    return rows, np.arange(rows.shape[1]) <= rows[:, :1]
