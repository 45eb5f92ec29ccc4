"""`monotonically_increasing_id()`: a row's partition, and below that its position there."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.columnar.batch import Batch
from spark_gpu.operators.interface import OpenChild, Source, nothing_to_check
from spark_gpu.operators.range import long_column
from spark_gpu.plan.operators import RowIds
from spark_gpu.runtime.materialize import materialize
from spark_gpu.runtime.task import Task

_POSITION_BITS = 33


def _batches(task: Task, op: RowIds, open_child: OpenChild) -> Iterator[Batch]:
    next_id = task.inputs.parameters(op.slot)["partition"] << _POSITION_BITS
    for batch in materialize(task, open_child(op.child), op, op.output[:-1]):
        yield Batch(batch.rows, (*batch.columns, long_column(task.device, next_id, 1, batch.rows)))
        next_id += batch.rows


HANDLER = Source[RowIds](nothing_to_check, _batches)
