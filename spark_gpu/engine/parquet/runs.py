"""A run is the row groups, of one file or of many small ones, that are decoded together."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.parquet.constants import default_column, split_columns
from spark_gpu.engine.parquet.decoder import StoredColumn, decode, decoding_bytes
from spark_gpu.engine.parquet.extents import Extent, verify
from spark_gpu.engine.parquet.files import Files
from spark_gpu.engine.parquet.library import library_column, read_with_library
from spark_gpu.engine.parquet.matching import Found
from spark_gpu.engine.parquet.ranges import decode_in_ranges
from spark_gpu.engine.parquet.splits import Part, Unread
from spark_gpu.engine.task import Task
from spark_gpu.plan.operators import Scan

_RUN_BYTES = 256 << 20
_FIRST_RUN_PARTS, _MOST_PARTS = 16, 512
"""Runs start short, so that a LIMIT opens few files. Each part keeps its file's tail."""
_LIBRARY_GROWTH = 4
"""Arrow's buffers go up, become views, and are copied into nested values."""


def runs_of(op: Scan, task: Task, parts: Iterable[Part | Unread]) -> Iterator[list[Part] | Unread]:
    run: list[Part] = []
    rows = size = 0
    most_parts = _FIRST_RUN_PARTS
    for part in parts:
        own = _needed_bytes(op, part) if isinstance(part, Part) else 0
        if run and not (
            isinstance(part, Part)
            and part.matching is run[0].matching
            and len(run) < most_parts
            and rows + part.group.rows <= task.device.batch_rows
            and size + own <= min(task.working_bytes, _RUN_BYTES)
        ):
            yield run
            run, rows, size = [], 0, 0
            most_parts = min(4 * most_parts, _MOST_PARTS)
        if isinstance(part, Part):
            run.append(part)
            rows, size = rows + part.group.rows, size + own
        else:
            yield part
    if run:
        yield run


def _needed_bytes(op: Scan, part: Part) -> int:
    """About the most device memory that decoding a row group whole can take."""
    constants = len(op.output) - len(part.matching.found)
    stored = sum(map(decoding_bytes, part.chunks, part.matching.leaves))
    return stored + constants * part.group.rows * INDEX_WIDTH


class RunDecoder:
    def __init__(self, op: Scan, task: Task, files: Files) -> None:
        self._op = op
        self._task = task
        self._metrics = task.metrics[op.id]
        self._files = files

    def batches(self, run: Sequence[Part]) -> Iterator[Batch]:
        """One batch, unless the run is a single row group that there is no room for."""
        device, rows = self._task.device, sum(part.group.rows for part in run)
        stored, arrays = self._load(run)
        columns, room = list(stored.values()), self._task.working_bytes
        if len(run) > 1 or _needed_bytes(self._op, run[0]) <= room:
            decoded: Iterable[tuple[range, list[Column]]] = [
                (range(rows), decode(device, columns, room))
            ]
        else:
            others = _LIBRARY_GROWTH * sum(array.nbytes for array in arrays.values())
            others += (len(self._op.output) - len(stored)) * rows * INDEX_WIDTH
            in_ranges = partial(decode_in_ranges, device, columns, rows, others, room)
            if self._op.options.get("ignore_corrupt_files"):
                # Spark alone knows how many of a damaged row group's rows it would give.
                deque(in_ranges(), maxlen=0)
            decoded = in_ranges()
        splits = [self._files.splits[part.split.number] for part in run]
        for span, own in decoded:
            made = dict(zip(stored, own, strict=True))
            for found, array in arrays.items():
                made[found.attribute.id] = library_column(device, found, array, span)
            for attribute, value in run[0].matching.defaults:
                made[attribute.id] = default_column(device, attribute, value, len(span))
            counts = [part.group.rows for part in run] if len(run) > 1 else [len(span)]
            from_files = (made[attribute.id] for attribute in self._op.output[: len(made)])
            yield Batch(len(span), (*from_files, *split_columns(device, self._op, splits, counts)))

    def _load(self, run: Sequence[Part]) -> tuple[dict[int, StoredColumn], dict[Found, pa.Array]]:
        """By attribute id the columns for the device to decode, and those that pyarrow has."""
        matching, extents = run[0].matching, self._extents(run)
        stored, arrays = {}, {}
        for found in matching.found:
            leaves = [
                StoredColumn(
                    found.attribute.name,
                    matching.leaves[at],
                    [part.chunks[at] for part in run],
                    [of_part[at] for of_part in extents],
                )
                for at in found.leaves
            ]
            if not found.type.is_nested and leaves[0].suits_device:
                stored[found.attribute.id] = leaves[0]
                self._metrics["deviceBytes"] += leaves[0].size
            else:
                own = [extent for leaf in leaves for extent in leaf.extents]
                verify(self._task.device, own, self._task.working_bytes)
                arrays[found] = read_with_library(run, leaves, self._op.options)
                self._metrics["pyarrowBytes"] += sum(leaf.size for leaf in leaves)
        return stored, arrays

    def _extents(self, run: Sequence[Part]) -> list[list[Extent]]:
        """By part, then by leaf."""
        read = iter(self._files.read([each for part in run for each in part.ranges()]))
        extents = []
        for part in run:
            tail, held = part.split.tail, part.split.tail_start
            extents.append(
                [
                    Extent(tail[start : start + size], 0, size) if start >= 0 else next(read)
                    for start, size in [(chunk.start - held, chunk.size) for chunk in part.chunks]
                ]
            )
        return extents
