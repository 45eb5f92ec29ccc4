"""Coalesces row groups, of one file or of many small ones, and decodes them into one batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from spark_gpu.columnar.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.io.errors import FOR_SPARK
from spark_gpu.io.extents import Extents
from spark_gpu.io.fetch import Fetcher
from spark_gpu.io.interface import HandBack
from spark_gpu.io.parquet.added_columns import complete_batch
from spark_gpu.io.parquet.assembly import assemble_columns, assemble_in_pieces
from spark_gpu.io.parquet.decoder import decode
from spark_gpu.io.parquet.footprint import NESTED_GROWTH
from spark_gpu.io.parquet.levels import DecodedLeaf
from spark_gpu.io.parquet.page_ranges import decode_in_ranges
from spark_gpu.io.parquet.page_table import StoredColumns
from spark_gpu.io.parquet.splits import SelectedPages, SelectedRowGroup, chunks_of, ranges_of
from spark_gpu.memory import Lease
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task

_MOST_COALESCED_BYTES = 256 << 20
_FIRST_ROW_GROUPS, _MOST_ROW_GROUPS = 16, 512
"""The first batches have few row groups, so that a LIMIT opens few files.

There is an upper limit because each row group may keep a small file in memory.
"""
_BATCHES_DECODED_TOGETHER = 4
"""Python's work for a decoding hardly depends on its size. A task's first is only one batch."""


def coalesce_row_groups(
    task: Task, row_groups: Iterable[SelectedRowGroup | HandBack]
) -> Iterator[list[SelectedRowGroup] | HandBack]:
    groups: list[SelectedRowGroup] = []
    rows = size = room = 0
    most_groups, most_rows = _FIRST_ROW_GROUPS, task.device.batch_rows
    for selected in row_groups:
        own = selected.needed_bytes if isinstance(selected, SelectedRowGroup) else 0
        if groups and not (
            isinstance(selected, SelectedRowGroup)
            and selected.mapping is groups[0].mapping
            and not (selected.pages or groups[0].pages)
            and len(groups) < most_groups
            and rows + selected.group.rows <= most_rows
            and size + own <= room
        ):
            yield groups
            groups, rows, size = [], 0, 0
            most_groups = min(4 * most_groups, _MOST_ROW_GROUPS)
            most_rows = _BATCHES_DECODED_TOGETHER * task.device.batch_rows
        if isinstance(selected, SelectedRowGroup):
            if not groups:
                room = min(task.working_bytes, _MOST_COALESCED_BYTES)
            groups.append(selected)
            rows, size = rows + selected.group.rows, size + own
        else:
            yield selected
    if groups:
        yield groups


def _rows(groups: Sequence[SelectedRowGroup]) -> int:
    return sum(selected.group.rows for selected in groups)


class RowGroupsTooLarge(Exception):
    """The row groups are larger once decoded than their footers showed. Read them one by one."""


class _ReadAhead(NamedTuple):
    groups: Sequence[SelectedRowGroup]
    extents: Extents
    lease: Lease


class RowGroupDecoder:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._op = op
        self._task = task
        self._metrics = task.metrics[op.id]
        self._fetcher = fetcher
        self.upcoming: Sequence[SelectedRowGroup] = ()
        """The row groups that will be decoded next."""
        self._ahead: _ReadAhead | None = None

    def batches(self, groups: Sequence[SelectedRowGroup]) -> Iterator[Batch]:
        """Yields one batch, or several for a single row group that does not fit in memory."""
        if groups[0].pages:
            yield self._decode_pages(groups[0], groups[0].pages)
            return
        stored = self._load(groups)
        if self._op.options.get("ignore_corrupt_files"):
            # Only Spark knows how many rows of a damaged row group it would return, so decode all
            # of them before returning any.
            for batch in self._decode(groups, stored):
                if batch.rows == _rows(groups):
                    yield batch
                    return
        yield from self._decode(groups, stored)

    def _decode(self, groups: Sequence[SelectedRowGroup], stored: StoredColumns) -> Iterator[Batch]:
        device, room = self._task.device, self._task.working_bytes
        mapping, rows = groups[0].mapping, _rows(groups)
        if len(groups) > 1:
            try:
                leaves = decode(device, stored, room, self._read_ahead)
                columns = assemble_columns(device, mapping, leaves, rows, room // 2)
            except MemoryError:
                raise RowGroupsTooLarge from None
            del leaves
            yield self._batch(groups, columns, range(rows))
            return
        for span, leaves in self._leaves_of_one(groups[0], stored, room):
            for piece, columns in assemble_in_pieces(device, mapping, leaves, span, room // 2):
                yield self._batch(groups, columns, piece)

    def _leaves_of_one(
        self, selected: SelectedRowGroup, stored: StoredColumns, room: int
    ) -> Iterable[tuple[range, list[DecodedLeaf]]]:
        device, rows = self._task.device, selected.group.rows
        if selected.needed_bytes <= room:
            return [(range(rows), decode(device, stored, room, self._read_ahead))]
        others = (len(self._op.output) - len(selected.mapping.columns)) * rows * INDEX_WIDTH
        if selected.footprint.has_nested:
            room //= NESTED_GROWTH
        return decode_in_ranges(device, stored, rows, others, room)

    def _decode_pages(self, selected: SelectedRowGroup, pages: SelectedPages) -> Batch:
        """Joins each column's dictionary and selected pages, as if they were a whole chunk."""
        device, mapping = self._task.device, selected.mapping
        ranges, count = ranges_of([selected]), len(mapping.leaves)
        parts = self._fetcher.read_verified(
            list(zip(*(each.tolist() for each in ranges[:3]), strict=True))
        )
        pairs = zip(parts[:count], parts[count:], strict=True)
        extents, chunks = Extents.joining(device, [*chain(*pairs)]), chunks_of([selected])
        chunks["start"], chunks["values"] = extents.offsets[::2], pages.values
        chunks["size"] = pages.dictionary_sizes + pages.sizes
        self._metrics["deviceBytes"] += len(extents.memory)
        attributes = [mapped.attribute for mapped in mapping.columns]
        names = [each.name for each in attributes]
        stored = StoredColumns(names, mapping.leaves, chunks, extents, are_exact=True)
        leaves = decode(device, stored, self._task.working_bytes)
        made = {
            attribute.id: leaf.column.slice(leading, pages.rows)
            for attribute, leaf, leading in zip(
                attributes, leaves, pages.leading.tolist(), strict=True
            )
        }
        return self._batch([selected], made, range(pages.rows))

    def _batch(
        self, groups: Sequence[SelectedRowGroup], made: dict[int, Column], rows: range
    ) -> Batch:
        return complete_batch(self._op, self._task, self._fetcher.splits, groups, made, rows)

    def _read_ahead(self) -> None:
        """Reads the upcoming row groups of local files while a GPU copies and decodes these.

        On `host` the decoding is over by now, and the JVM reads other file systems ahead.
        """
        groups = self.upcoming
        if self._task.device.can_map_files or self._fetcher.has_remote or self._ahead or not groups:
            return
        ranges = ranges_of(groups)
        lease = self._task.memory.budget.reserve_spare(int(ranges.sizes.sum()))
        if lease and not groups[0].pages:
            # An error will come again, when it is these row groups' turn.
            with suppress(*FOR_SPARK):
                self._ahead = _ReadAhead(groups, self._fetcher.read(ranges), lease)

    def _read(self, groups: Sequence[SelectedRowGroup]) -> Extents:
        ahead = self._ahead
        # A retry of the earlier row groups comes in between, and leaves it for its own turn.
        if ahead and ahead.groups is not self.upcoming:
            self._ahead = None
            if list(map(id, ahead.groups)) == list(map(id, groups)):
                return ahead.extents
        return self._fetcher.read(ranges_of(groups))

    def _load(self, groups: Sequence[SelectedRowGroup]) -> StoredColumns:
        mapping, chunks = groups[0].mapping, chunks_of(groups)
        extents = self._read(groups)
        chunks["start"] = extents.offsets.reshape(chunks.shape)
        self._metrics["deviceBytes"] += int(chunks["size"].sum())
        names = [mapped.attribute.name for mapped in mapping.columns for _ in mapped.leaves]
        return StoredColumns(names, mapping.leaves, chunks, extents)
