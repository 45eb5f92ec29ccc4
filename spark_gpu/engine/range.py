"""The rows of `spark.range`."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.task import Task
from spark_gpu.plan.operators import Range
from spark_gpu.plan.types import LONG


def long_range(op: Range, task: Task) -> Iterator[Batch]:
    device = task.device
    parameters = task.inputs.parameters(op.slot)
    start, count = parameters["start"], parameters["count"]
    module = device.load('#include "range.h"')
    for done in range(0, count, device.batch_rows):
        rows = min(device.batch_rows, count - done)
        values = device.allocate(rows * LONG.width)
        first = start + done * op.step
        module.launch("fill_range", device.blocks_for(rows), first, op.step, values, rows)
        yield Batch(rows, (Column(LONG, values),))
