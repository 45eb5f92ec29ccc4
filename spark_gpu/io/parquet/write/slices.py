"""Regroups a file's batches into slices: as many rows as are encoded at one time.

No page spans two slices, and each slice hashes the dictionaries anew, so a slice should have a
page's worth of rows at least. For that, a wide table is encoded in bands of its leaves.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spark_gpu.columnar.batch import Batch
from spark_gpu.columnar.gather import BatchAccumulator, concatenate, measure_strings
from spark_gpu.device.headers import declared_constant
from spark_gpu.io.parquet.write.schema import Leaf
from spark_gpu.runtime.task import Task

PAGE_ROWS = declared_constant("io/parquet/write/dictionary.h", "PAGE_ROWS")

_LEAST_ROWS = 3 * PAGE_ROWS
"""Smaller batches are joined."""
_LEAST_BAND = 16
_SLICES_IN_A_GROUP = 4
"""At least, if pages allow, so that a row group ends near its limit."""
_WORK_BYTES_PER_ENTRY = 40
"""For its levels, its value, its share of the hash table, and its code."""
_COPIES = 3
"""A value's bytes are in a page's body, in a compressed fragment, and in the stored page."""
_BYTES_PER_ELEMENT = 8
"""Of a nested value, as an estimate of its entries."""


class SlicedRows(NamedTuple):
    batch: Batch
    column_bytes: list[int]


class Slicer:
    def __init__(self, task: Task, leaves: Sequence[Leaf], row_group_bytes: int) -> None:
        self._task, self._row_group_bytes = task, row_group_bytes
        pages = task.device.batch_bytes // (_WORK_BYTES_PER_ENTRY * PAGE_ROWS)
        width = max(_LEAST_BAND, pages)
        self.bands = [leaves[first : first + width] for first in range(0, len(leaves), width)]
        self._most_rows = max(1, pages // len(leaves)) * PAGE_ROWS

    def slices(self, batches: Iterable[Batch]) -> Iterator[SlicedRows]:
        for number, batch in enumerate(self._coalesced(batches)):
            # The first page shows which columns need no dictionary, so no more of them is hashed.
            first = PAGE_ROWS if number == 0 and batch.rows >= _LEAST_ROWS else self._most_rows
            edges = [0, *range(first, batch.rows - PAGE_ROWS // 2, self._most_rows), batch.rows]
            for start, end in pairwise(edges):
                yield from self._cut(batch.slice(start, end - start))

    def _coalesced(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        device = self._task.device
        waiting = BatchAccumulator(device)

        def joined() -> Batch:
            nonlocal waiting
            held, waiting = waiting.batches, BatchAccumulator(device)
            return concatenate(device, [column.type for column in held[0].columns], held)

        for batch in batches:
            if batch.rows >= _LEAST_ROWS:
                if waiting.rows:
                    yield joined()
                yield batch
            else:
                waiting.add(batch)
                if self._is_enough(waiting):
                    yield joined()
        if waiting.rows:
            yield joined()

    def _is_enough(self, waiting: BatchAccumulator) -> bool:
        if waiting.nbytes < self._task.device.batch_bytes:
            return waiting.rows >= _LEAST_ROWS
        has_room = waiting.nbytes < self._row_group_bytes and self._task.memory.may_hold(
            waiting.nbytes
        )
        return waiting.rows >= PAGE_ROWS or not has_room

    def _cut(self, batch: Batch) -> Iterator[SlicedRows]:
        """Pieces of one row, or that fit both a row group and the task's memory."""
        rows, strings = batch.rows, measure_strings(self._task.device, batch)
        sizes = [
            strings[at].total + 4 * rows if at in strings else rows * column.type.width
            for at, column in enumerate(batch.columns)
        ]
        work = max(_work_bytes(band, rows, sizes) for band in self.bands)
        # `working_bytes` allows for three times as much again in work, which is counted here.
        in_memory = rows * 2 * self._task.working_bytes // work
        in_row_group = rows * self._row_group_bytes // sum(sizes)
        fitting = min(
            in_memory, in_row_group, max(2 * PAGE_ROWS, in_row_group // _SLICES_IN_A_GROUP)
        )
        if rows == 1 or rows <= fitting:
            yield SlicedRows(batch, sizes)
            return
        # Rows differ in size, so each piece is measured again.
        pieces = -(-rows // max(1, fitting))
        for piece in batch.pieces(-(-rows // pieces)):
            yield from self._cut(piece)


def _work_bytes(band: Sequence[Leaf], rows: int, column_bytes: list[int]) -> int:
    columns = {leaf.column for leaf in band}
    with_arrays = {leaf.column for leaf in band if leaf.max_repetition}
    entries = rows * len(band) + sum(column_bytes[at] for at in with_arrays) // _BYTES_PER_ELEMENT
    return _COPIES * sum(column_bytes[at] for at in columns) + _WORK_BYTES_PER_ENTRY * entries
