"""Decodes a row group a few pages at a time, when there is no room for the whole of it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from spark_gpu.device.base import Device
from spark_gpu.engine.any_column import WORD, download_words, upload_structs
from spark_gpu.engine.batch import INDEX_WIDTH, Column
from spark_gpu.engine.parquet.decoder import StoredColumn, decode, keeps_bodies
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import Extent, upload, verify

_SOURCE = '#include "parquet/outline.h"'
_DICTIONARY, _PLAIN, _INDICES = range(3)
_PAGE_WORDS = 4
_PAGES_IN_WINDOW = 32
_SMALLEST_WINDOW, _LARGEST_WINDOW = 4 << 10, 64 << 10


def decode_in_ranges(
    device: Device, stored: Sequence[StoredColumn], rows: int, other_bytes: int, room: int
) -> Iterator[tuple[range, list[Column]]]:
    """Each column has one chunk. `other_bytes` is what the caller adds, spread over all rows.

    A range holds at least one page of each column, with its dictionary, whatever the room.
    """
    verify(device, (column.extents[0] for column in stored), room)
    chunks = [_PagedChunk(column) for column in stored]
    _outline(device, chunks, room)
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
        columns = decode(device, [chunk.turn_to(span) for chunk in stale], room)
        for chunk in reversed(stale):
            chunk.decoded = columns.pop()
        yield span, [chunk.column(span) for chunk in chunks]
        start = span.stop


class _PagedChunk:
    """Where a chunk's data pages lie, and those of them that are decoded now."""

    def __init__(self, stored: StoredColumn) -> None:
        self._stored = stored
        self._chunk = stored.chunks[0]
        self.data = stored.extents[0].data
        self.dictionary_bytes = 0
        # Each has the total before every data page, and then after the last.
        self.offsets, self.rows, self._costs, self._coded_pages = [0], [0], [0], [0]
        self.decoded: Column | None = None
        self._decoded_rows = range(0)

    @property
    def rows_left(self) -> int:
        return self._chunk.rows - self.rows[-1]

    def add_page(self, kind: int, size: int, body_size: int, count: int) -> None:
        reading, end = self._stored.reading, self.offsets[-1] + size
        is_misplaced = self.offsets[-1] > 0 if kind == _DICTIONARY else count > self.rows_left
        if is_misplaced or end > len(self.data):
            raise self.malformed()
        cost = size + body_size * keeps_bodies(self._chunk, reading)
        cost += count * reading.type.width * (kind != _INDICES)
        if kind == _DICTIONARY:
            self.offsets[0], self.dictionary_bytes = end, cost
        else:
            self.offsets.append(end)
            self.rows.append(self.rows[-1] + count)
            self._costs.append(self._costs[-1] + cost + count * INDEX_WIDTH)
            self._coded_pages.append(self._coded_pages[-1] + (kind == _INDICES))

    def malformed(self) -> LeaveToSpark:
        return LeaveToSpark(f"column {self._stored.name} has a malformed or huge page header")

    def cost(self, span: range) -> int:
        first, end = self._pages(span)
        return self._costs[end] - self._costs[first]

    def holds(self, span: range) -> bool:
        return span.stop <= self._decoded_rows.stop

    def turn_to(self, span: range) -> StoredColumn:
        """Lets go of what is decoded, and gives the pages of these rows as a chunk of their own."""
        first, end = self._pages(span)
        self.decoded, self._decoded_rows = None, range(self.rows[first], self.rows[end])
        data: bytes | memoryview = self.data[self.offsets[first] : self.offsets[end]]
        if self._coded_pages[end] > self._coded_pages[first]:
            data = b"".join((self.data[: self.offsets[0]], data))
        chunk = self._chunk._replace(size=len(data), rows=len(self._decoded_rows))
        return replace(self._stored, chunks=[chunk], extents=[Extent.of(data)])

    def column(self, span: range) -> Column:
        assert self.decoded is not None
        return self.decoded.slice(span.start - self._decoded_rows.start, len(span))

    def _pages(self, span: range) -> tuple[int, int]:
        return bisect_right(self.rows, span.start) - 1, bisect_left(self.rows, span.stop)


def _outline(device: Device, chunks: Sequence[_PagedChunk], room: int) -> None:
    """Finds the pages from a window at each header, so that no chunk goes up whole."""
    while chunks := [chunk for chunk in chunks if chunk.rows_left]:
        size = max(_SMALLEST_WINDOW, min(_LARGEST_WINDOW, room // len(chunks)))
        windows = [Extent.of(chunk.data[chunk.offsets[-1] :][:size]) for chunk in chunks]
        _uploaded, addresses = upload(device, windows)
        table = upload_structs(device, zip(addresses, (w.size for w in windows), strict=True))
        each = _PAGES_IN_WINDOW * _PAGE_WORDS
        pages = device.filled(len(chunks) * each * WORD)
        blocks = device.blocks_for(len(chunks))
        device.load(_SOURCE).launch(
            "outline_pages", blocks, table, len(chunks), _PAGES_IN_WINDOW, pages
        )
        words = download_words(device, pages)
        for first, chunk in zip(range(0, len(words), each), chunks, strict=True):
            if not words[first + 1]:
                raise chunk.malformed()
            for at in range(first, first + each, _PAGE_WORDS):
                if words[at + 1] and chunk.rows_left:
                    chunk.add_page(*words[at : at + _PAGE_WORDS])
