"""Decodes a row group a few pages at a time, when there is no room for the whole of it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from spark_gpu.columnar.batch import INDEX_WIDTH
from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_enum, declared_struct
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Extents, verify
from spark_gpu.io.parquet.conversions import Form
from spark_gpu.io.parquet.decoder import decode
from spark_gpu.io.parquet.footprint import joined_bytes, keeps_bodies
from spark_gpu.io.parquet.levels import MALFORMED, DecodedLeaf
from spark_gpu.io.parquet.page_table import StoredColumns

_SOURCE = '#include "io/parquet/page_ranges.h"'
_Window = declared_struct("io/parquet/page_ranges.h", "Window")
_PageSummary = declared_struct("io/parquet/page_ranges.h", "PageSummary")
_PageKind = declared_enum("io/parquet/layout.h", "PageKind")
_PAGES_IN_WINDOW = 32
_SMALLEST_WINDOW, _LARGEST_WINDOW = 4 << 10, 64 << 10


def decode_in_ranges(
    device: Device, stored: StoredColumns, rows: int, other_bytes: int, room: int
) -> Iterator[tuple[range, list[DecodedLeaf]]]:
    """Yields ranges of rows, each with its decoded leaves. It takes one row group.

    `other_bytes` is the memory that the caller will add, in total for all rows.

    A range holds at least one page of each column, with its dictionary, whatever the room.
    """
    verify(device, stored.extents, room)
    chunks = [_PagedChunk(stored, column) for column in range(len(stored.names))]
    _locate_pages(device.for_metadata, chunks, room)
    for chunk in chunks:
        if chunk.is_in_list:
            _count_rows(device, stored, chunk, room)
        if chunk.rows[-1] != rows:
            raise LeaveToSpark(MALFORMED)
    room = max(room - sum(chunk.dictionary_bytes for chunk in chunks), room // 4)
    steps = range(0, rows, max(1, room * rows // (2 * other_bytes))) if other_bytes else ()
    cuts = sorted({rows, *steps, *(row for chunk in chunks for row in chunk.rows)})

    def cost(end: int) -> int:
        pages = sum(chunk.cost(range(start, end)) for chunk in chunks)
        return pages + other_bytes * (end - start) // rows

    start = 0
    while start < rows:
        nearest = bisect_right(cuts, start)
        span = range(start, cuts[max(nearest, bisect_right(cuts, room, nearest, key=cost) - 1)])
        stale = [chunk for chunk in chunks if not chunk.holds(span)]
        _decode(device, stored, stale, [chunk.pages_of(span) for chunk in stale], room)
        yield span, [chunk.leaf(span) for chunk in chunks]
        start = span.stop


def _count_rows(device: Device, whole: StoredColumns, chunk: _PagedChunk, room: int) -> None:
    """Only a page's levels tell how many rows start in it, so this decodes every page."""
    counted, costs = [0], chunk.costs
    while (first := len(counted) - 1) < chunk.pages:
        end = max(first + 1, bisect_right(costs, costs[first] + room) - 1)
        _decode(device, whole, [chunk], [range(first, end)], room)
        if first == 0 and chunk.row_starts[0]:
            raise LeaveToSpark(MALFORMED)
        ends = np.array(chunk.entries[first + 1 : end + 1]) - chunk.entries[first]
        counted += (counted[-1] + np.searchsorted(chunk.row_starts[:-1], ends)).tolist()
    chunk.rows = counted
    chunk.turn_to(range(0))


def _decode(
    device: Device,
    whole: StoredColumns,
    chunks: Sequence[_PagedChunk],
    wanted: Sequence[range],
    room: int,
) -> None:
    """Decodes some pages of each chunk, as a row group of their own."""
    pages = [chunk.turn_to(own) for chunk, own in zip(chunks, wanted, strict=True)]
    extents = Extents.joining(device, [part for both in pages for part in both])
    table = whole.chunks[:, np.array([chunk.position for chunk in chunks], np.int64)]
    table["start"] = extents.offsets[::2]
    table["size"] = [len(dictionary) + len(data) for dictionary, data in pages]
    table["values"] = [chunk.decoded_entries for chunk in chunks]
    names, conversions = [each.name for each in chunks], [each.conversion for each in chunks]
    leaves = decode(device, StoredColumns(names, conversions, table, extents), room)
    for chunk, leaf in zip(chunks, leaves, strict=True):
        chunk.decoded = leaf
        if chunk.is_in_list:
            chunk.row_starts = leaf.row_starts(device)


class _PagedChunk:
    """The locations of a chunk's data pages, and the pages that are decoded at present."""

    def __init__(self, stored: StoredColumns, position: int) -> None:
        chunk = stored.chunks[0, position]
        self.position = position
        self.name, self.conversion = stored.names[position], stored.conversions[position]
        self.data = stored.extents.memory[chunk["start"] :][: chunk["size"]]
        self.is_in_list = self.conversion.nesting.lists > 0
        self._all_entries = int(chunk["values"])
        self._keeps_bodies = bool(keeps_bodies(chunk, self.conversion.form is Form.VIEW))
        self.dictionary_bytes = 0
        # Prefix sums over the data pages: item i is the total before page i.
        self.offsets, self.entries, self.costs, self._coded_pages = [0], [0], [0], [0]
        self.rows = self.entries
        """Counts the rows that start in each page. In a list, a row may go on in the next."""
        self.decoded: DecodedLeaf | None = None
        self._decoded_pages = range(0)
        self.row_starts = np.zeros(0, np.int32)

    @property
    def pages(self) -> int:
        return len(self.entries) - 1

    @property
    def entries_left(self) -> int:
        return self._all_entries - self.entries[-1]

    @property
    def decoded_entries(self) -> int:
        return self.entries[self._decoded_pages.stop] - self.entries[self._decoded_pages.start]

    def add_page(self, kind: int, size: int, body_size: int, count: int) -> None:
        end = self.offsets[-1] + size
        is_misplaced = (
            self.offsets[-1] > 0 if kind == _PageKind.DICTIONARY else count > self.entries_left
        )
        if is_misplaced or end > len(self.data):
            raise self.malformed()
        cost = size + body_size * self._keeps_bodies
        cost += count * self.conversion.type.width * (kind != _PageKind.INDICES)
        cost += joined_bytes(body_size, count) * (kind == _PageKind.DELTA_PREFIXES)
        if kind == _PageKind.DICTIONARY:
            self.offsets[0], self.dictionary_bytes = end, cost
        else:
            self.offsets.append(end)
            self.entries.append(self.entries[-1] + count)
            self.costs.append(self.costs[-1] + cost + count * INDEX_WIDTH)
            self._coded_pages.append(self._coded_pages[-1] + (kind == _PageKind.INDICES))

    def malformed(self) -> LeaveToSpark:
        return LeaveToSpark(f"column {self.name} has a malformed or huge page header")

    def pages_of(self, span: range) -> range:
        end = bisect_left(self.rows, span.stop)
        if self.is_in_list:
            # The last row may end in the page in which the next one starts.
            end = min(bisect_right(self.rows, span.stop), self.pages)
        return range(bisect_right(self.rows, span.start) - 1, end)

    def cost(self, span: range) -> int:
        pages = self.pages_of(span)
        return self.costs[pages.stop] - self.costs[pages.start]

    def holds(self, span: range) -> bool:
        return self.pages_of(span).stop <= self._decoded_pages.stop

    def turn_to(self, pages: range) -> tuple[memoryview, memoryview]:
        """Frees the decoded pages. Returns the dictionary if these use it, and their bytes."""
        self.decoded, self._decoded_pages = None, pages
        uses_dictionary = self._coded_pages[pages.stop] > self._coded_pages[pages.start]
        dictionary = self.data[: self.offsets[0] if uses_dictionary else 0]
        return dictionary, self.data[self.offsets[pages.start] : self.offsets[pages.stop]]

    def leaf(self, span: range) -> DecodedLeaf:
        assert self.decoded is not None
        edges = [row - self.rows[self._decoded_pages.start] for row in (span.start, span.stop)]
        return self.decoded.slice(*(self.row_starts[edges].tolist() if self.is_in_list else edges))


def _locate_pages(device: Device, chunks: Sequence[_PagedChunk], room: int) -> None:
    """Finds the pages by uploading a window at each header, so that no chunk is uploaded whole."""
    while chunks := [chunk for chunk in chunks if chunk.entries_left]:
        size = max(_SMALLEST_WINDOW, min(_LARGEST_WINDOW, room // len(chunks)))
        windows = [chunk.data[chunk.offsets[-1] :][:size] for chunk in chunks]
        joined = Extents.joining(device, windows)
        lent = device.lend(joined.memory)
        table = device.upload_records(
            _Window.new(bytes=lent.slice(offset), size=len(window))
            for offset, window in zip(joined.offsets.tolist(), windows, strict=True)
        )
        pages = device.filled(len(chunks) * _PAGES_IN_WINDOW * _PageSummary.size)
        blocks = device.blocks_for(len(chunks))
        device.load(_SOURCE).launch(
            "locate_pages",
            blocks,
            windows=table,
            count=len(chunks),
            room=_PAGES_IN_WINDOW,
            pages=pages,
        )
        summaries = _PageSummary.unpack(device.download(pages))
        for first, chunk in zip(range(0, len(summaries), _PAGES_IN_WINDOW), chunks, strict=True):
            if not summaries[first].size:
                raise chunk.malformed()
            for page in summaries[first : first + _PAGES_IN_WINDOW]:
                if page.size and chunk.entries_left:
                    chunk.add_page(page.kind, page.size, page.body_size, page.count)
