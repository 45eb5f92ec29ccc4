"""Opens a task's splits, many at a time, and finds the row groups that the query needs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spark_gpu.engine.parquet.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.engine.parquet.extents import verify
from spark_gpu.engine.parquet.files import Files
from spark_gpu.engine.parquet.footer import (
    TRAILER_BYTES,
    Chunk,
    Footer,
    RowGroup,
    StoredFooter,
    footer_size,
    parse_footers,
)
from spark_gpu.engine.parquet.matching import Matching
from spark_gpu.engine.parquet.statistics import Statistics
from spark_gpu.engine.task import FileRange, Task
from spark_gpu.plan.operators import Scan

TAIL_BYTES = 128 << 10
"""The first read of a file. It holds most footers, and the whole of a small file."""
_MOST_AT_ONCE = 64
_MAX_GROUP_ROWS = 1 << 27


@dataclass(slots=True)
class OpenSplit:
    number: int
    footer: Footer
    tail: memoryview
    tail_start: int


@dataclass(slots=True)
class Part:
    """A row group to decode."""

    split: OpenSplit
    matching: Matching
    group: RowGroup
    chunks: list[Chunk]
    """For each of the matching's leaves."""
    end: int
    """Of the split's last row group."""

    def ranges(self) -> list[FileRange]:
        """Those of its chunks that did not come with the file's tail."""
        number, held = self.split.number, self.split.tail_start
        return [(number, chunk.start, chunk.size) for chunk in self.chunks if chunk.start < held]

    def unread(self, reason: BaseException, delivered: int = 0) -> Unread:
        """From here to the end of the split, less the rows of this group that have been given."""
        start = self.group.start
        first_row = self.group.first_row + delivered if delivered else 0
        return Unread(self.split.number, start, self.end - start, str(reason), first_row)


class Unread(NamedTuple):
    """The rest of a split, which is for Spark's reader."""

    number: int
    start: int
    length: int
    reason: str
    first_row: int = 0
    """Rows before this position in the file have been given already."""


class Splits:
    def __init__(self, op: Scan, task: Task, files: Files) -> None:
        self._op = op
        self._task = task
        self._metrics = task.metrics[op.id]
        self._files = files
        self._matchings: dict[Hashable, Matching] = {}

    def parts(self) -> Iterator[Part | Unread]:
        numbers = range(len(self._files.splits))
        step = max(1, min(_MOST_AT_ONCE, self._task.working_bytes // TAIL_BYTES))
        for first in numbers[::step]:
            self._files.expect("tails", map(self._tail, numbers[first + step : first + 2 * step]))
            for opened in self._open_some(numbers[first : first + step]):
                yield from self._parts_of(opened) if isinstance(opened, OpenSplit) else [opened]

    def _open_some(self, numbers: Sequence[int]) -> Sequence[OpenSplit | Unread]:
        try:
            return self._open_all(numbers)
        except FOR_SPARK as reason:
            if len(numbers) == 1:
                split = self._files.splits[numbers[0]]
                return [Unread(numbers[0], split["start"], split["length"], str(reason))]
        return [opened for number in numbers for opened in self._open_some([number])]

    def _open_all(self, numbers: Sequence[int]) -> list[OpenSplit]:
        sizes = [self._files.splits[number]["size"] for number in numbers]
        tails = self._read([self._tail(number) for number in numbers])
        stored = []
        for number, size, tail in zip(numbers, sizes, tails, strict=True):
            length = footer_size(tail, size) + TRAILER_BYTES
            holder = tail if length <= len(tail) else self._read([self._tail(number, length)])[0]
            stored.append(StoredFooter(holder[-length:-TRAILER_BYTES], size))
        footers = parse_footers(self._task.device, stored)
        return [
            OpenSplit(number, footer, memoryview(tail), size - len(tail))
            for number, footer, tail, size in zip(numbers, footers, tails, sizes, strict=True)
        ]

    def _tail(self, number: int, length: int = 0) -> FileRange:
        size, length = self._files.splits[number]["size"], length or TAIL_BYTES
        return number, max(0, size - length), min(size, length)

    def _read(self, ranges: Sequence[FileRange]) -> list[bytes]:
        extents = self._files.read(ranges)
        verify(self._task.device, extents, self._task.working_bytes)
        return [bytes(extent.data) for extent in extents]

    def _parts_of(self, opened: OpenSplit) -> Iterator[Part | Unread]:
        footer, split = opened.footer, self._files.splits[opened.number]
        start, end = split["start"], split["start"] + split["length"]
        try:
            if footer.dialect not in self._matchings:
                self._matchings[footer.dialect] = Matching(self._op, footer)
            matching = self._matchings[footer.dialect]
            groups = footer.row_groups_in(start, end - start)
            for group in groups:
                start, end = group.start, groups[-1].start + groups[-1].size
                if group.rows > _MAX_GROUP_ROWS:
                    raise LeaveToSpark(f"a row group claims {group.rows:,} rows")
                statistics = Statistics(footer, group, matching.flat)
                if all(map(statistics.may_satisfy, self._op.filters)):
                    chunks = [footer.chunk(group, each.leaf) for each in matching.leaves]
                    yield Part(opened, matching, group, chunks, end)
                else:
                    self._metrics["skippedRowGroups"] += 1
        except FOR_SPARK as reason:
            yield Unread(opened.number, start, end - start, str(reason))
