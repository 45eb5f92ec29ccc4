"""Finds the rows on which a filter fails, but which Spark's reader may never have given it.

In `cast(text AS int) > 0 AND kind = 'number'`, Spark's reader skips data by `kind`, with more means
than the scan has. Only that reader knows whether the cast meets a given row.
"""

from __future__ import annotations

from collections import deque

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.support import may_fail
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import RowError, Task
from spark_gpu.plan.operators import Scan


def refuse_failing_rows(op: Scan, task: Task, batch: Batch) -> None:
    """Raises `LeaveToSpark` if the batch may hold such a row."""
    condition = op.leading_filter
    if condition is None:
        return
    try:
        if task.stage.get((op, "may fail"), lambda: may_fail(condition, op, task.settings)):
            stream = Stream(op.output, batch.pieces(task.device.batch_rows))
            deque(collect(task, stream, condition, (), [condition]), maxlen=0)
    except (RowError, Unsupported) as reason:
        raise LeaveToSpark(f"a filter may fail on rows that Spark skips: {reason}") from None
