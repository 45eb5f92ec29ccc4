"""Reads stripes, and decodes them into batches that fit in the task's memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.constant_columns import default_column, split_columns
from spark_gpu.io.extents import verify
from spark_gpu.io.failing_rows import refuse_failing_rows
from spark_gpu.io.fetch import Fetcher
from spark_gpu.io.orc.codecs import TOO_LARGE
from spark_gpu.io.orc.columns import ColumnDecoder
from spark_gpu.io.orc.splits import Stripe
from spark_gpu.io.orc.streams import Streams, StreamTable
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task

_RANGES_IN_MEMORY = 8
"""A range of rows aims at this part of the working memory, since nested rows are hard to guess."""
_LEAST_RANGE_ROWS = 256
"""With fewer, the launches would take longer than Spark's reader does."""


class StripeDecoder:
    """For some stripes of one layout, codec and time zone. It reads them when it is made."""

    def __init__(self, op: Scan, task: Task, fetcher: Fetcher, stripes: Sequence[Stripe]) -> None:
        self._op = op
        self._task = task
        self._stripes = stripes
        self._splits = [fetcher.splits[each.split.number] for each in stripes]
        self._layout = stripes[0].split.layout
        self._room = task.working_bytes
        table = StreamTable(stripes)
        self.stored_bytes = int(table.sizes.sum())
        # No operator works on the streams, so they may take more than a batch may.
        room = 2 * self._room
        if self.stored_bytes > room:
            raise MemoryError(TOO_LARGE)
        extents = fetcher.read(table.ranges())
        verify(task.device, extents, self._room)
        with task.memory.refusing():
            self._streams = Streams(task.device, table, extents, room)

    def whole(self) -> Batch:
        rows = [each.entry.rows for each in self._stripes]
        if sum(rows) * self._layout.row_bytes > self._room:
            raise MemoryError(TOO_LARGE)
        batch = self._checked_batch(self._decoder(in_ranges=False), rows)
        self._streams.check_ends()
        return batch

    def in_ranges(self) -> Iterator[Batch]:
        """For one stripe. Whatever would leave it to Spark is raised by this call, and none later.

        Spark's reader can take over only at the start of a stripe, so the stripe is decoded twice.
        """
        [rows] = (each.entry.rows for each in self._stripes)
        affordable = self._room // (_RANGES_IN_MEMORY * max(1, self._layout.row_bytes))
        if affordable < _LEAST_RANGE_ROWS:
            raise MemoryError(TOO_LARGE)
        step = max(1, min(affordable, self._task.device.batch_rows, rows // _RANGES_IN_MEMORY))
        counts = range(rows, 0, -step)
        trial = self._decoder(in_ranges=True)
        deque((self._checked_batch(trial, [min(step, left)]) for left in counts), maxlen=0)
        self._streams.check_ends()
        decoder = self._decoder(in_ranges=True)
        return (self._batch(decoder, [min(step, left)]) for left in counts)

    def _decoder(self, in_ranges: bool) -> ColumnDecoder:
        self._streams.rewind(in_ranges)
        spark_batch_rows = self._op.options["batch_rows"]
        return ColumnDecoder(self._task.device, self._stripes, self._streams, spark_batch_rows)

    def _checked_batch(self, decoder: ColumnDecoder, rows: Sequence[int]) -> Batch:
        with self._task.memory.refusing():
            batch = self._batch(decoder, rows)
        buffers = (one for each in batch.columns for one in (each.values, each.index, *each.heaps))
        if sum(each.nbytes for each in buffers if each) > self._room:
            raise MemoryError(TOO_LARGE)
        refuse_failing_rows(self._op, self._task, batch)
        return batch

    def _batch(self, decoder: ColumnDecoder, rows: Sequence[int]) -> Batch:
        op, device, fields = self._op, self._task.device, self._layout.fields
        decoded = iter(
            decoder.decode(list(filter(None, fields.values())), np.array(rows, np.int64))
        )
        columns = [
            next(decoded)
            if fields[attribute.id]
            else default_column(device, attribute, column["default"], sum(rows))
            for attribute, column in zip(op.output, op.options["columns"], strict=False)
        ]
        return Batch(sum(rows), (*columns, *split_columns(device, op, self._splits, rows)))
