"""Runs a format's kernel over lines, and learns which it has parsed and which it has refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from spark_gpu.columnar.any_column import WORD, download_words
from spark_gpu.columnar.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.columnar.gather import take
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.device.structs import Argument, Record
from spark_gpu.plan.types import DataType
from spark_gpu.runtime.launch import Arena
from spark_gpu.runtime.task import Task

MERGE_SOURCE = '#include "io/lines/merge.h"'
_Records = declared_struct("io/lines/records.h", "Records")
TypeTable = declared_struct("columnar/type_table.h", "TypeTable")

_LEAST_ARENA_BYTES = 64 << 10
_ARENA_GROWTH = 4


@dataclass(frozen=True)
class ParserKernel:
    """A kernel that calls `parse_records` of kernels/io/lines/records.h."""

    source: str
    name: str
    row: DataType
    """A struct with a field for each column."""
    types: Record
    """The `TypeTable` of `row`."""
    arguments: Mapping[str, Argument]
    """All but `records`."""
    heaps: tuple[Buffer, ...] = ()
    """Constants that the parsed strings may point into."""


class Parsed(NamedTuple):
    rows: Batch
    refused: Batch
    """The lines that Spark must parse."""
    rows_before: Buffer | None = None
    """For each of those, an i32: how many of `rows` come before it."""


class DeviceParser:
    def __init__(self, task: Task, kernel: ParserKernel) -> None:
        self._device = task.device
        self._kernel = kernel
        self._line_bytes = 1 + sum(type.width + 1 for type in kernel.row.parts)
        self._arena_bytes_per_line = 1

    def parse(self, lines: Batch) -> Iterator[Parsed]:
        """In as many pieces as keep the columns and the arena to the size of a batch."""
        device, done = self._device, 0
        while done < lines.rows:
            widest = max(self._line_bytes, self._arena_bytes_per_line)
            most = max(1, min(device.batch_rows, device.batch_bytes // widest))
            pieces = -(-(lines.rows - done) // most)
            piece = lines.slice(done, -(-(lines.rows - done) // pieces))
            if parsed := self._attempt(piece):
                done += piece.rows
                yield parsed

    def _attempt(self, lines: Batch) -> Parsed | None:
        """None if the arena was too small. The next one is then larger."""
        device, kernel, count = self._device, self._kernel, lines.rows
        [text], blocks = lines.columns, device.blocks_for(count)
        arena = device.allocate(max(_LEAST_ARENA_BYTES, count * self._arena_bytes_per_line))
        heaps = (*text.heaps, *kernel.heaps, arena)
        columns = tuple(_new_column(device, type, count, heaps) for type in kernel.row.parts)
        status, verdicts = device.filled((1 + 2 * blocks) * WORD), device.allocate(count)
        by_block = {
            "rows_by_block": status.slice(WORD),
            "refused_by_block": status.slice((1 + blocks) * WORD),
        }
        records = _Records.new(
            lines=text.reader(),
            count=count,
            types=kernel.types,
            columns=device.upload_records(column.writer() for column in columns),
            arena=Arena.new(bytes=arena, capacity=arena.nbytes, used=status, outer=None),
            verdicts=verdicts,
            **by_block,
        )
        device.load(kernel.source).launch(kernel.name, blocks, records=records, **kernel.arguments)
        used, *counts = download_words(device, status)
        rows, refused = sum(counts[:blocks]), sum(counts[blocks:])
        if used > arena.nbytes:
            # The rows that did fit tell how much the others will need.
            likely = arena.nbytes * 5 // 4 // rows if rows else 0
            self._arena_bytes_per_line = max(likely, _ARENA_GROWTH * arena.nbytes // count) + 1
            return None
        self._arena_bytes_per_line = used * 5 // 4 // count + 1

        if rows == count:
            return Parsed(Batch(count, columns), Batch(0, ()))
        kept, others, before = (device.allocate(n * INDEX_WIDTH) for n in (rows, refused, refused))
        device.load(MERGE_SOURCE).launch(
            "sort_out_lines",
            blocks,
            verdicts=verdicts,
            count=count,
            rows=kept,
            refused=others,
            rows_before=before,
            **by_block,
        )
        own = take(device, Batch(count, columns), kept, rows)
        return Parsed(own, take(device, lines, others, refused), before)


def _new_column(device: Device, type: DataType, rows: int, heaps: tuple[Buffer, ...]) -> Column:
    values, valid = device.allocate(rows * type.width), device.filled(rows)
    return Column(type, values, valid, heaps=heaps if type.is_view else ())
