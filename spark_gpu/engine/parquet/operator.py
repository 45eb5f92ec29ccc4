"""Reads a task's splits in order, and hands back to Spark's reader what only it can read."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from itertools import chain, groupby, pairwise

import numpy as np

from spark_gpu.engine.arrow import from_arrow
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import coalesced
from spark_gpu.engine.parquet.constants import split_columns
from spark_gpu.engine.parquet.errors import FOR_SPARK
from spark_gpu.engine.parquet.failing_rows import refuse_failing_rows
from spark_gpu.engine.parquet.files import Files
from spark_gpu.engine.parquet.odd_floats import refuse_odd_floats
from spark_gpu.engine.parquet.runs import RunDecoder, runs_of
from spark_gpu.engine.parquet.splits import Part, Splits, Unread
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import types_of
from spark_gpu.plan.operators import Scan

_log = logging.getLogger(__name__)


def scan(op: Scan, task: Task) -> Iterator[Batch]:
    # Joining batches copies their rows, which only very small ones repay.
    batches = _Scanner(op, task).batches()
    return coalesced(task.device, types_of(op.output), batches, task.device.batch_rows // 8)


class _Scanner:
    def __init__(self, op: Scan, task: Task) -> None:
        self._op = op
        self._task = task
        self._metrics = task.metrics[op.id]
        self._files = Files(op, task)
        self._decoder = RunDecoder(op, task, self._files)
        self._handed_back = -1

    def batches(self) -> Iterator[Batch]:
        parts = Splits(self._op, self._task, self._files).parts()
        runs = runs_of(self._op, self._task, parts)
        for run, following in pairwise(chain(runs, [[]])):
            upcoming = [] if isinstance(following, Unread) else following
            self._files.expect("rows", (each for part in upcoming for each in part.ranges()))
            if isinstance(run, Unread):
                yield from self._from_spark(run)
            else:
                yield from self._read([p for p in run if p.split.number > self._handed_back])

    def _read(self, run: list[Part]) -> Iterator[Batch]:
        if not run:
            return
        delivered = 0
        try:
            for batch in self._decoder.batches(run):
                refuse_odd_floats(self._op, self._task, run, batch)
                refuse_failing_rows(self._op, self._task, batch)
                delivered += batch.rows
                self._metrics["inputRecords"] += batch.rows
                pieces = -(-batch.rows // self._task.device.batch_rows)
                yield from batch.pieces(-(-batch.rows // pieces))
            return
        except FOR_SPARK as reason:
            unread = run[0].unread(reason, delivered)
        if run[0].split is run[-1].split:
            yield from self._from_spark(unread)
        else:
            # Several files give one batch or none, and only some of them may be at fault.
            for _, own in groupby(run, lambda part: part.split.number):
                yield from self._read(list(own))

    def _from_spark(self, unread: Unread) -> Iterator[Batch]:
        """Spark's rows have the file's columns, and then their positions in the file."""
        if unread.number <= self._handed_back:
            return
        self._handed_back = unread.number
        op, device, split = self._op, self._task.device, self._files.splits[unread.number]
        _log.info("Spark's reader takes over %s: %s", split["name"], unread.reason)
        types = types_of(op.output[: len(op.options["columns"])])
        for batch in self._task.inputs.reread(op.slot, unread.number, unread.start, unread.length):
            given = int(np.searchsorted(batch.column(len(types)).to_numpy(), unread.first_row))
            if rows := batch.num_rows - given:
                self._metrics["sparkRows"] += rows
                read = from_arrow(device, types, batch.slice(given).remove_column(len(types)))
                yield Batch(rows, (*read.columns, *split_columns(device, op, [split], [rows])))
