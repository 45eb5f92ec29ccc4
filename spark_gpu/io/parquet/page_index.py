"""Narrows a row group to the pages in which a sorted column can satisfy a filter.

A column index gives each page's bounds, and an offset index its place and first row. As with
statistics, only pages that Spark's reader skips too are skipped.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_gpu.io.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.io.fetch import Fetcher
from spark_gpu.io.interface import HandBack
from spark_gpu.io.parquet.column_mapping import ColumnMapping
from spark_gpu.io.parquet.conversions import Conversion
from spark_gpu.io.parquet.footer_parser import parse_structs
from spark_gpu.io.parquet.patience import Patience
from spark_gpu.io.parquet.pushdown import column_test
from spark_gpu.io.parquet.splits import SelectedPages, SelectedRowGroup, chunks_of
from spark_gpu.io.parquet.statistics import bounds, decoded_bounds
from spark_gpu.io.parquet.thrift import Struct
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import FLOATING
from spark_gpu.runtime.task import FileRange, Task

_WORTH_NARROWING, _WORTH_NARROWING_REMOTE = 512 << 10, 8 << 20
"""In stored bytes. A narrowed row group costs two more reads in a row, and shares no batch."""
_MOST_INDEX_BYTES = 4 << 20
_PATIENCE = 8
"""A stage pauses its reads of indexes once so many in a row have ruled out no page."""

# From the format's parquet.thrift. In a ColumnChunk, each index has its length in the next field.
_OFFSET_INDEX, _COLUMN_INDEX = 4, 6
_NULL_PAGES, _MINIMA, _MAXIMA, _ORDER, _NULL_COUNTS = 1, 2, 3, 4, 5
_ASCENDING, _DESCENDING = 1, 2
_LOCATIONS = 1
_TRUE = 1


class _Interval(NamedTuple):
    """Holds every value of a column that satisfies a condition. An end that is None is open."""

    leaf: int
    low: Any
    high: Any

    def is_above(self, value: Any) -> bool:
        return self.low is not None and value < self.low

    def is_below(self, value: Any) -> bool:
        return self.high is not None and value > self.high


class PageIndex:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._filters = op.filters
        self._task = task
        self._metrics = task.metrics[op.id]
        self._fetcher = fetcher
        self._intervals: dict[ColumnMapping, list[_Interval]] = {}
        self._patience = task.stage.get((op, "page indexes"), lambda: Patience(_PATIENCE))

    def narrow(
        self, row_groups: Iterable[SelectedRowGroup | HandBack]
    ) -> Iterator[SelectedRowGroup | HandBack]:
        for each in row_groups:
            if isinstance(each, SelectedRowGroup) and self._patience.allows_a_try():
                try:
                    if not (rows := self._matching_rows(each)):
                        # Spark skips no page unless every column has an offset index.
                        _index_ranges(each, chunks_of([each])[0], [_OFFSET_INDEX])
                        self._metrics["skippedRowGroups"] += 1
                        continue
                    if len(rows) <= each.group.rows // 2:
                        each.pages = self._pages(each, rows)
                except FOR_SPARK:
                    # The whole row group gives the same rows, or shows its own damage.
                    self._intervals[each.mapping] = []
            yield each

    def _matching_rows(self, selected: SelectedRowGroup) -> range:
        mapping, rows = selected.mapping, range(selected.group.rows)
        if mapping not in self._intervals:
            self._intervals[mapping] = _intervals(self._filters, mapping)
        intervals = self._intervals[mapping]
        if not intervals or not self._is_large(selected):
            return rows
        for interval in [each for each in intervals if _cuts(each, selected)]:
            own = self._rows_within(interval, selected)
            self._patience.note(len(own) < selected.group.rows)
            if len(own) == selected.group.rows:
                # An index that saves nothing here is unlikely to in later row groups.
                intervals.remove(interval)
            rows = range(max(rows.start, own.start), min(rows.stop, own.stop))
        return rows

    def _is_large(self, selected: SelectedRowGroup) -> bool:
        is_local = self._fetcher.splits[selected.split.number]["path"] is not None
        least = _WORTH_NARROWING if is_local else _WORTH_NARROWING_REMOTE
        return bool(chunks_of([selected])["size"].sum() >= least)

    def _rows_within(self, interval: _Interval, selected: SelectedRowGroup) -> range:
        chunks = chunks_of([selected])[0, [interval.leaf]]
        index, offsets = self._indexes(selected, chunks, _COLUMN_INDEX, _OFFSET_INDEX)
        if index.number(_ORDER) not in (_ASCENDING, _DESCENDING):
            return range(selected.group.rows)
        _, first_rows = _locations(offsets, chunks[0])
        conversion = selected.mapping.leaves[interval.leaf]
        pages = _matching_pages(index, len(first_rows) - 1, interval, conversion)
        return range(first_rows[pages.start], first_rows[pages.stop])

    def _pages(self, selected: SelectedRowGroup, rows: range) -> SelectedPages | None:
        [chunks] = chunks_of([selected])
        if selected.footprint.has_nested:
            return None
        found = []
        for chunk, index in zip(
            chunks, self._indexes(selected, chunks, _OFFSET_INDEX), strict=True
        ):
            starts, first_rows = _locations(index, chunk)
            first = np.searchsorted(first_rows, rows.start, "right") - 1
            end = np.searchsorted(first_rows, rows.stop)
            sizes = starts[0] - chunk["start"], starts[first], starts[end] - starts[first]
            found.append(
                (*sizes, first_rows[end] - first_rows[first], rows.start - first_rows[first])
            )
        pages = SelectedPages._make((len(rows), *np.array(found, np.int64).T, rows.start))
        share = max(
            (pages.values / chunks["values"]).max(),
            (pages.dictionary_sizes + pages.sizes).sum() / chunks["size"].sum(),
        )
        return pages if share * selected.needed_bytes <= self._task.working_bytes else None

    def _indexes(
        self, selected: SelectedRowGroup, chunks: NDArray[Any], *kinds: int
    ) -> list[Struct]:
        ranges = _index_ranges(selected, chunks, kinds)
        return parse_structs(self._task.device, self._fetcher.read_verified(ranges))


def _index_ranges(
    selected: SelectedRowGroup, chunks: NDArray[Any], kinds: Sequence[int]
) -> list[FileRange]:
    """By chunk, and then by kind."""
    footer, ranges = selected.split.footer, []
    for chunk in map(footer.column_chunk, chunks["token"].tolist()):
        for kind in kinds:
            start, size = chunk.required(kind), chunk.required(kind + 1)
            if start <= 0 or not 0 < size <= footer.file_size - start:
                raise LeaveToSpark("a page index lies outside it")
            ranges.append((selected.split.number, start, size))
    if sum(size for _, _, size in ranges) > _MOST_INDEX_BYTES:
        raise LeaveToSpark("its page indexes are too large")
    return ranges


def _intervals(conditions: Sequence[Expression], mapping: ColumnMapping) -> list[_Interval]:
    """One for each column that the conditions bound."""
    lows: dict[int, list[Any]] = {}
    highs: dict[int, list[Any]] = {}
    for test in (column_test(each, mapping.flat) for each in _conjuncts(conditions)):
        if not test or not test.values or test.nulls or test.name == "StartsWith":
            continue
        if test.conversion.type.kind in FLOATING:
            continue
        leaf = mapping.leaves.index(test.conversion)
        if not test.name.startswith("Less"):
            lows.setdefault(leaf, []).append(min(test.values))
        if not test.name.startswith("Greater"):
            highs.setdefault(leaf, []).append(max(test.values))
    return [
        _Interval(
            leaf, max(lows.get(leaf, []), default=None), min(highs.get(leaf, []), default=None)
        )
        for leaf in sorted({*lows, *highs})
    ]


def _conjuncts(conditions: Sequence[Expression]) -> Iterator[Expression]:
    for condition in conditions:
        yield from _conjuncts(condition.children) if condition.name == "And" else [condition]


def _cuts(interval: _Interval, selected: SelectedRowGroup) -> bool:
    """Whether the chunk's statistics show a value outside the interval."""
    found = bounds(selected.chunk(interval.leaf), selected.mapping.leaves[interval.leaf])
    return found is not None and (interval.is_above(found[0]) or interval.is_below(found[1]))


def _locations(offset_index: Struct, chunk: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each data page's start and first row, followed by the end of the last one."""
    offsets, sizes, first_rows = offset_index.records(_LOCATIONS, 3).T
    starts = np.append(offsets, chunk["start"] + chunk["size"])
    first_rows = np.append(first_rows, chunk["values"])
    is_in_order = (first_rows[1:] > first_rows[:-1]).all() and (starts[1:] > starts[:-1]).all()
    is_whole = first_rows[0] == 0 and starts[0] >= chunk["start"]
    if not (is_in_order and is_whole and (np.diff(starts) == sizes).all()):
        raise LeaveToSpark("an offset index does not describe its chunk")
    return starts, first_rows


def _matching_pages(
    index: Struct, count: int, interval: _Interval, conversion: Conversion
) -> range:
    """Searches the column index of a sorted column."""
    is_null, null_counts = index.numbers(_NULL_PAGES) == _TRUE, index.numbers(_NULL_COUNTS)
    minimum, maximum = index.binaries(_MINIMA), index.binaries(_MAXIMA)

    def page_bounds(page: int) -> tuple[Any, Any]:
        found = decoded_bounds((minimum(page), maximum(page)), conversion)
        if found is None:
            raise LeaveToSpark("a page has no usable bounds")
        return found

    if len(is_null) != count or len(null_counts) not in (0, count):
        raise LeaveToSpark("its two indexes list different pages")
    # Some writers have marked pages as null when they only lacked bounds.
    if len(null_counts) and (null_counts[is_null] <= 0).any():
        raise LeaveToSpark("a page of nulls has none")
    rising = np.flatnonzero(~is_null).tolist()
    if index.number(_ORDER) == _DESCENDING:
        rising.reverse()
    first = bisect_left(rising, True, key=lambda page: not interval.is_above(page_bounds(page)[1]))
    end = bisect_left(rising, True, key=lambda page: interval.is_below(page_bounds(page)[0]))
    matching = rising[first:end]
    return range(min(matching), max(matching) + 1) if matching else range(0)
