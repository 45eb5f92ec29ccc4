"""Reads a task's splits as batches of lines.

As in Hadoop, a range of a file holds the lines that start after its first byte and no later than
its end, and the range at the start of a file also holds the first line. A split is read in smaller
ranges by the same rule, so Spark's line reader can take over at any of them.
"""

from __future__ import annotations

import logging
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from spark_gpu.columnar.any_column import WORD, download_words
from spark_gpu.columnar.arrow import batches_from_arrow
from spark_gpu.columnar.batch import INDEX_WIDTH, Batch, Column, Str
from spark_gpu.device.base import Device
from spark_gpu.io.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.io.extents import MISMATCH, Extents, count_mismatches
from spark_gpu.io.fetch import Fetcher, Ranges
from spark_gpu.io.lines.gzip import LONGEST_LINE, inflated, whole_lines
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import STRING
from spark_gpu.runtime.task import FileRange, Task

_SOURCE = '#include "io/lines/split.h"'
_LINE_END = re.compile(rb"\r\n?|\n")
_OVERHANGS = 16 << 10, LONGEST_LINE
"""How far past a range to read for the end of its last line: at first, and then at most."""
_FIRST_BYTES = 1 << 20
_GROWTH = 4
_FILES_AHEAD = 32
_MOST_INFLATED_BYTES = 8 << 20
"""In one batch, since no budget counts the pieces that zlib gives."""

_log = logging.getLogger(__name__)


class Lines:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._op = op
        self._task = task
        self._fetcher = fetcher
        self._metrics = task.metrics[op.id]
        # The views of very short lines take many times the bytes of their text.
        self._most_bytes = max(1, task.device.batch_bytes // 4)

    def of_split(self, number: int) -> Iterator[Batch]:
        """One column of strings. A null stands for all the rest, which only Spark may parse."""
        split = self._fetcher.splits[number]
        ranges = self._ranges(number)
        if self._is_gzip(split):
            yield from self._of_gzip(number)
        elif not ranges:
            yield from self._by_spark(number, split["start"])
        for at, (_, start, size) in enumerate(ranges):
            self._fetcher.expect("rows", partial(self._upcoming, number, ranges[at + 1 : at + 2]))
            try:
                lines = self._read(number, start, size)
            except FOR_SPARK as reason:
                _log.info("Spark's line reader takes over %s: %s", split["name"], reason)
                yield from self._by_spark(number, start)
                return
            if lines.rows:
                yield lines

    def _is_gzip(self, split: Mapping[str, Any]) -> bool:
        options = self._op.options
        is_whole = split["length"] == split["size"]
        is_wanted = options["splits_lines"] and options.get("inflates_gzip")
        return bool(is_wanted and is_whole and split["name"].endswith(".gz"))

    def _of_gzip(self, number: int) -> Iterator[Batch]:
        """Spark's line reader cannot start in the middle, so it repeats the lines already given."""
        device, given = self._task.device, 0
        try:
            most_bytes = min(self._most_bytes, _MOST_INFLATED_BYTES)
            for text in whole_lines(inflated(self._compressed(number)), most_bytes):
                extents = Extents.joining(self._task.whole_device, text)
                text.clear()
                mark = 0 if given else _mark_size(extents.memory)
                self._metrics["deviceBytes"] += len(extents.memory)
                if (lines := _cut(device, extents, mark, len(extents.memory) - mark)).rows:
                    given += lines.rows
                    yield lines
        except FOR_SPARK as reason:
            _log.info(
                "Spark's line reader takes over %s: %s",
                self._fetcher.splits[number]["name"],
                reason,
            )
            for lines in self._by_spark(number, 0):
                if lines.rows > given:
                    yield lines.slice(given, lines.rows - given)
                given = max(0, given - lines.rows)

    def _compressed(self, number: int) -> Iterator[memoryview]:
        size = self._fetcher.splits[number]["size"]
        step = min(_FIRST_BYTES, self._most_bytes)
        ranges = [(number, start, min(step, size - start)) for start in range(0, size, step)]
        for at, wanted in enumerate(ranges):
            self._fetcher.expect("rows", partial(Ranges.of, ranges[at + 1 : at + 2]))
            yield from self._fetcher.read_verified([wanted])

    def _ranges(self, number: int) -> list[FileRange]:
        """Empty if Spark must find the lines. They start small, as a limit may need no more."""
        split, options = self._fetcher.splits[number], self._op.options
        is_compressed = split["name"].lower().endswith(tuple(options["compressed_suffixes"]))
        if is_compressed or not options["splits_lines"]:
            return []
        ranges, start = [], split["start"]
        end, size = start + split["length"], _FIRST_BYTES if number == 0 else self._most_bytes
        while start < end:
            size = min(size, self._most_bytes, end - start)
            ranges.append((number, start, size))
            start, size = start + size, size * _GROWTH
        return ranges

    def _upcoming(self, number: int, own: list[FileRange]) -> Ranges:
        later = range(number + 1, min(number + _FILES_AHEAD, len(self._fetcher.splits)))
        ranges = own or [first for each in later for first in self._ranges(each)[:1]]
        return Ranges.of(self._with_overhang(*each, _OVERHANGS[0]) for each in ranges)

    def _with_overhang(self, number: int, start: int, size: int, overhang: int) -> FileRange:
        return number, start, min(size + overhang, self._fetcher.splits[number]["size"] - start)

    def _read(self, number: int, start: int, size: int) -> Batch:
        for overhang in _OVERHANGS:
            wanted = self._with_overhang(number, start, size, overhang)
            extents = self._fetcher.read(Ranges.of([wanted]))
            offset = int(extents.offsets[0])
            text = extents.memory[offset : offset + wanted[2]]
            begin = _after_line(text, 0) if start else _mark_size(text)
            end = _after_line(text, size)
            if begin > size and start:
                return Batch(0, ())
            if end < len(text) or start + end == self._fetcher.splits[number]["size"]:
                self._metrics["deviceBytes"] += end - begin
                return _cut(self._task.device, extents, offset + begin, end - begin)
        raise LeaveToSpark("it has a very long line")

    def _by_spark(self, number: int, start: int) -> Iterator[Batch]:
        split = self._fetcher.splits[number]
        length = split["start"] + split["length"] - start
        for lines in self._task.inputs.reread(self._op.slot, number, start, length):
            # Spark has counted each line as a record, and the scan will count the rows.
            self._metrics["inputRecords"] -= lines.num_rows
            yield from batches_from_arrow(self._task.device, [STRING], lines)


def _mark_size(text: memoryview) -> int:
    return len(BOM_UTF8) if bytes(text[: len(BOM_UTF8)]) == BOM_UTF8 else 0


def _after_line(text: memoryview, at: int) -> int:
    """The end of the line that holds this byte, or else of the text."""
    found = _LINE_END.search(text, at)
    return found.end() if found else len(text)


def _cut(device: Device, extents: Extents, offset: int, size: int) -> Batch:
    """The lines in part of the extents, as views of their memory."""
    module, blocks = device.load(_SOURCE), device.blocks_for(-(-size // WORD))
    memory, counts = device.lend(extents.memory), device.filled((1 + blocks) * WORD)
    count_mismatches(device, extents, memory, counts)
    text, by_block = Str.new(data=memory.slice(offset), size=size), counts.slice(WORD)
    module.launch(
        "count_lines", blocks, text=text, lines_by_block=by_block, text_ends=None, next_starts=None
    )
    mismatches, *lines_by_block = download_words(device, counts)
    if mismatches:
        raise LeaveToSpark(MISMATCH)
    count = sum(lines_by_block)
    ends = {name: device.allocate(count * INDEX_WIDTH) for name in ("text_ends", "next_starts")}
    views = device.allocate(count * STRING.width)
    module.launch("find_lines", blocks, text=text, lines_by_block=by_block, **ends)
    module.launch(
        "view_lines",
        device.blocks_for(count),
        text=memory.slice(offset),
        count=count,
        lines=views,
        **ends,
    )
    return Batch(count, (Column(STRING, views, heaps=(memory,)),))
