"""Reads a task's splits in order, and hands back to Spark's reader what only it can read."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_gpu.engine.arrow import from_arrow
from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.columns import coalesced, constant_column
from spark_gpu.engine.parquet.decoder import StoredColumn, decode
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.file import open_file
from spark_gpu.engine.parquet.footer import RowGroup, footer_of
from spark_gpu.engine.parquet.library import LibraryReader
from spark_gpu.engine.parquet.nested import NestedReading, nested_reading
from spark_gpu.engine.parquet.rules import Reading, reading_of
from spark_gpu.engine.parquet.statistics import Statistics
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import DataType

_log = logging.getLogger(__name__)

# Spark streams a row group, so it may also read one that does not fit in the device's memory.
_FOR_SPARK = (LeaveToSpark, OSError, pa.ArrowException, UnicodeError, MemoryError)
_MAX_GROUP_ROWS = 1 << 27
_BATCH_BYTES = 256 << 20


def scan(op: Scan, task: Task) -> Iterator[Batch]:
    types = [attribute.type for attribute in op.output]
    # Joining batches copies their rows, which only those of very small files repay.
    return coalesced(task.device, types, _batches(op, task, types), task.device.batch_rows // 8)


def _batches(op: Scan, task: Task, types: Sequence[DataType]) -> Iterator[Batch]:
    for number, split in enumerate(task.inputs.parameters(op.slot)["splits"]):
        reader = _SplitReader(op, task, split)
        try:
            yield from reader.batches()
        except _FOR_SPARK as reason:
            _log.info("Spark's reader takes over %s: %s", split["path"], reason)
        else:
            continue
        for rows in task.inputs.reread(op.slot, number, *reader.unread):
            task.metrics[op.id]["sparkRows"] += rows.num_rows
            yield from_arrow(task.device, types, rows)


class _SplitReader:
    def __init__(self, op: Scan, task: Task, split: Mapping[str, Any]) -> None:
        self._op = op
        self._device = task.device
        self._metrics = task.metrics[op.id]
        self._split = split
        self._readings: dict[int, Reading] = {}
        self._nested: dict[int, NestedReading] = {}
        self._constants: dict[int, Any] = {}
        self.unread: tuple[int, int] = split["start"], split["length"]
        """The start and length of the bytes whose rows have not been given yet."""

    def batches(self) -> Iterator[Batch]:
        split = self._split
        if split["path"] is None:
            raise LeaveToSpark("it is not on the local file system")
        with open_file(self._device, split["path"]) as self._file:
            if self._file.size != split["size"]:
                raise LeaveToSpark("its size has changed since it was listed")
            self._footer = footer_of(self._file)
            self._library = LibraryReader(
                self._file, bool(self._op.options.get("byte_stream_split"))
            )
            self._match_columns()
            groups = self._footer.row_groups_in(split["start"], split["length"])
            if groups:
                end = groups[-1].start + groups[-1].size
                self.unread = groups[0].start, end - groups[0].start
            for run in self._runs([group for group in groups if self._is_needed(group)]):
                self.unread = run[0].start, end - run[0].start
                yield from self._slices(self._decode(run))

    def _match_columns(self) -> None:
        """The output is the file's columns, then the partition's."""
        options, output = self._op.options, self._op.output
        columns = options["columns"]
        for attribute, column in zip(output, columns, strict=False):
            schema, wanted = self._footer.schema, (column["name"], options["case_sensitive"])
            if attribute.type.is_nested and (node := schema.find_nested(*wanted)):
                reading = nested_reading(node, attribute.type, self._footer, options)
                self._nested[attribute.id] = reading
            elif leaf := schema.find(*wanted):
                self._readings[attribute.id] = reading_of(
                    leaf, attribute.type, self._footer, options
                )
            elif attribute.nullable:
                self._constants[attribute.id] = column["default"]
            else:
                raise LeaveToSpark(f"the required column {attribute.name} is missing")
        for attribute, value in zip(output[len(columns) :], self._split["partition"], strict=True):
            self._constants[attribute.id] = value

    def _is_needed(self, group: RowGroup) -> bool:
        statistics = Statistics(self._footer, group, self._readings)
        needed = all(map(statistics.may_satisfy, self._op.filters))
        self._metrics["skippedRowGroups"] += not needed
        return needed

    def _runs(self, groups: Sequence[RowGroup]) -> Iterator[list[RowGroup]]:
        """Small row groups are decoded together, to fill a batch."""
        run: list[RowGroup] = []
        rows = size = 0
        for group in groups:
            if run and (rows + group.rows > self._device.batch_rows or size > _BATCH_BYTES):
                yield run
                run, rows, size = [], 0, 0
            run.append(group)
            rows += group.rows
            size += group.size
        if run:
            yield run

    def _decode(self, groups: Sequence[RowGroup]) -> Batch:
        rows = sum(group.rows for group in groups)
        if rows > _MAX_GROUP_ROWS:
            raise LeaveToSpark(f"a row group claims {rows:,} rows")
        columns: dict[int, Column] = {}
        stored: dict[int, StoredColumn] = {}
        for attribute in self._op.output:
            if attribute.id in self._constants:
                columns[attribute.id] = self._constant(attribute, rows)
                continue
            nested = self._nested.get(attribute.id)
            leaves = [
                StoredColumn(
                    attribute.name, each, [self._footer.chunk(g, each.leaf) for g in groups]
                )
                for each in (nested.leaves if nested else [self._readings[attribute.id]])
            ]
            if not nested and leaves[0].suits_device:
                stored[attribute.id] = leaves[0]
            else:
                column = self._library.decode((nested or attribute).type, leaves, groups)
                columns[attribute.id] = replace(column, type=attribute.type)
                self._metrics["pyarrowBytes"] += sum(leaf.size for leaf in leaves)
        decoded = decode(self._file, list(stored.values()))
        columns.update(zip(stored, decoded, strict=True))
        self._metrics["deviceBytes"] += sum(column.size for column in stored.values())
        return Batch(rows, tuple(columns[attribute.id] for attribute in self._op.output))

    def _constant(self, attribute: Attribute, rows: int) -> Column:
        literal = Expression(
            "Literal", attribute.type, (), {"value": self._constants[attribute.id]}
        )
        return constant_column(self._device, literal, rows)

    def _slices(self, batch: Batch) -> Iterator[Batch]:
        pieces = -(-batch.rows // self._device.batch_rows)
        step = -(-batch.rows // pieces)
        for start in range(0, batch.rows, step):
            yield batch.slice(start, min(step, batch.rows - start))
