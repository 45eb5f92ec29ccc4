"""Opens a task's splits, many at a time, and finds the row groups that the query needs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_gpu.io.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.io.extents import Numbers
from spark_gpu.io.fetch import Fetcher, Ranges
from spark_gpu.io.interface import HandBack
from spark_gpu.io.parquet.column_mapping import ColumnMapping
from spark_gpu.io.parquet.footer import Chunk, ChunkRecord, Footer, RowGroup, refusal
from spark_gpu.io.parquet.footer_parser import (
    TRAILER_BYTES,
    StoredFooter,
    footer_size,
    parse_footers,
)
from spark_gpu.io.parquet.footprint import Footprint
from spark_gpu.io.parquet.statistics import Statistics
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import FileRange, Task

TAIL_BYTES = 128 << 10
"""The first read of a file. It holds most footers, and the whole of a small file."""
_MOST_AT_ONCE = 64
_MOST_LAYOUTS = 16
"""A stage outlives its query in the worker's cache, and so keeps only a few."""
_MAX_GROUP_ROWS = 1 << 27


@dataclass(slots=True)
class OpenSplit:
    number: int
    footer: Footer
    contents: memoryview | None
    """All the bytes of a small file."""


class SelectedPages(NamedTuple):
    """The part of a row group that a page index has not ruled out. Arrays are by leaf."""

    rows: int
    dictionary_sizes: Numbers
    starts: Numbers
    sizes: Numbers
    values: Numbers
    """The pages' rows. Each column's pages are cut in other places, so they hold some more."""
    leading: Numbers
    """How many of those come before the selected rows."""
    first_row: int
    """Of the selected rows, within the row group."""


@dataclass(slots=True)
class SelectedRowGroup:
    """A row group that the statistics have not ruled out, with the chunks that the query reads."""

    split: OpenSplit
    mapping: ColumnMapping
    footprint: Footprint
    group: RowGroup
    records: bytes
    """A `ChunkRecord` for each of the mapping's leaves."""
    needed_bytes: int
    end: int
    """The byte offset at which the split's last row group ends."""
    has_bloom_filter: bool
    """False for a small file, which has been read already."""
    pages: SelectedPages | None = None

    def chunk(self, leaf: int) -> Chunk:
        return self.split.footer.chunk(self.group, self.mapping.leaves[leaf].leaf)

    def hand_back(self, reason: BaseException, delivered: int = 0) -> HandBack:
        """Hands back the split from this row group on, except for its first `delivered` rows."""
        start = self.group.start
        first_row = self.group.first_row + delivered if delivered else 0
        return HandBack(self.split.number, start, self.end - start, str(reason), first_row)


def chunks_of(groups: Sequence[SelectedRowGroup]) -> NDArray[Any]:
    """A new table, by row group and then by leaf. The row groups must have one mapping."""
    table = ChunkRecord.table(bytearray().join([each.records for each in groups]))
    return table.reshape(len(groups), len(groups[0].mapping.leaves))


def ranges_of(groups: Sequence[SelectedRowGroup]) -> Ranges:
    """In the order of `chunks_of`."""
    if not groups:
        return Ranges.of([])
    chunks, splits = chunks_of(groups), [each.split for each in groups]
    if pages := groups[0].pages:
        # All the dictionaries, and then all the data pages.
        starts = np.concatenate([chunks["start"][0], pages.starts])
        sizes = np.concatenate([pages.dictionary_sizes, pages.sizes])
        return Ranges(np.full(len(starts), splits[0].number), starts, sizes)
    numbers = np.repeat([split.number for split in splits], chunks.shape[1])
    contents = {split.number: split.contents for split in splits if split.contents is not None}
    return Ranges(numbers, chunks["start"].ravel(), chunks["size"].ravel(), contents)


class _Layout(NamedTuple):
    """What the stage's tasks work out once for all files of one `Footer.schema_key`."""

    mapping: ColumnMapping
    footprint: Footprint
    statistics: Statistics


class Splits:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._op = op
        self._task = task
        self._metrics = task.metrics[op.id]
        self._fetcher = fetcher
        self._jvm = task.environment.jvm
        self._layouts: dict[Hashable, _Layout] = task.stage.get((op, "layouts"), dict)

    def row_groups(self) -> Iterator[SelectedRowGroup | HandBack]:
        numbers = range(len(self._fetcher.splits))
        step = max(1, min(_MOST_AT_ONCE, self._task.working_bytes // TAIL_BYTES))
        for first in numbers[::step]:
            upcoming = map(self._tail, numbers[first + step : first + 2 * step])
            self._fetcher.expect("tails", partial(Ranges.of, upcoming))
            for opened in self._open_some(numbers[first : first + step]):
                yield from self._select(opened) if isinstance(opened, OpenSplit) else [opened]

    def _open_some(self, numbers: Sequence[int]) -> Sequence[OpenSplit | HandBack]:
        try:
            return self._open_all(numbers)
        except FOR_SPARK as reason:
            if len(numbers) == 1:
                split = self._fetcher.splits[numbers[0]]
                return [HandBack(numbers[0], split["start"], split["length"], str(reason))]
        return [opened for number in numbers for opened in self._open_some([number])]

    def _open_all(self, numbers: Sequence[int]) -> list[OpenSplit]:
        sizes = [self._fetcher.splits[number]["size"] for number in numbers]
        tails = self._fetcher.read_verified([self._tail(number) for number in numbers])
        stored = []
        for number, size, tail in zip(numbers, sizes, tails, strict=True):
            length = footer_size(tail, size) + TRAILER_BYTES
            holder = tail
            if length > len(tail):
                [holder] = self._fetcher.read_verified([self._tail(number, length)])
            stored.append(StoredFooter(holder[-length:-TRAILER_BYTES], size))
        footers = parse_footers(self._task.device, stored)
        return [
            OpenSplit(number, footer, memoryview(bytes(tail)) if len(tail) == size else None)
            for number, footer, tail, size in zip(numbers, footers, tails, sizes, strict=True)
        ]

    def _tail(self, number: int, length: int = 0) -> FileRange:
        size, length = self._fetcher.splits[number]["size"], length or TAIL_BYTES
        return number, max(0, size - length), min(size, length)

    def _select(self, opened: OpenSplit) -> Iterator[SelectedRowGroup | HandBack]:
        footer, split = opened.footer, self._fetcher.splits[opened.number]
        start, end = split["start"], split["start"] + split["length"]
        try:
            if refused := split.get("refused"):
                raise LeaveToSpark(refused)
            mapping, footprint, statistics = self._layout(footer)
            groups = footer.row_groups_in(start, end - start)
            if not groups:
                return
            chunks = footer.chunks(groups, mapping.positions)
            flaws = chunks["flaw"] * (chunks["flaw"] > mapping.harmless_flaws)
            worst_flaws = flaws.max(axis=1, initial=0).tolist()
            needs = footprint.needed_bytes(chunks, [group.rows for group in groups])
            bloom_filters = chunks["bloom_filter"].max(axis=1, initial=0).tolist()
            records, width = chunks.tobytes(), len(mapping.leaves) * ChunkRecord.size
            end = groups[-1].start + groups[-1].size
            for at, group in enumerate(groups):
                start = group.start
                if group.rows > _MAX_GROUP_ROWS:
                    raise LeaveToSpark(f"a row group claims {group.rows:,} rows")
                if not statistics.may_satisfy(footer, group):
                    self._metrics["skippedRowGroups"] += 1
                elif worst_flaws[at]:
                    raise refusal(group, worst_flaws[at])
                else:
                    own = records[at * width : (at + 1) * width]
                    has_filter = bloom_filters[at] > 0 and opened.contents is None
                    yield SelectedRowGroup(
                        opened, mapping, footprint, group, own, needs[at], end, has_filter
                    )
        except FOR_SPARK as reason:
            yield HandBack(opened.number, start, end - start, str(reason))

    def _layout(self, footer: Footer) -> _Layout:
        if layout := self._layouts.get(footer.schema_key):
            return layout
        op, mapping = self._op, ColumnMapping(self._op, footer, self._jvm)
        statistics = Statistics(op.filters, mapping.flat, op.options.get("in_filter_threshold", 10))
        layout = _Layout(mapping, Footprint(op, mapping), statistics)
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        return self._layouts.setdefault(footer.schema_key, layout)
