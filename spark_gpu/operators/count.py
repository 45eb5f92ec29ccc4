"""Counts the rows that meet a condition, for the metrics in a Delta table's history."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.columnar.batch import Batch
from spark_gpu.operators.checks import check_expressions
from spark_gpu.operators.interface import OpenChild, Source
from spark_gpu.plan.environment import Environment
from spark_gpu.plan.operators import Count, Filter
from spark_gpu.runtime.materialize import materialize
from spark_gpu.runtime.stream import Stream
from spark_gpu.runtime.task import Task


def _batches(task: Task, op: Count, open_child: OpenChild) -> Iterator[Batch]:
    """Is not fused, since an aggregate's kernel may see a row twice and these counts are kept."""
    test = task.stage.get(
        (op, "test"), lambda: Filter(output=op.output, child=op.child, condition=op.condition)
    )
    for batch in materialize(task, open_child(op.child), op, op.output):
        matches = materialize(task, Stream(op.output, iter([batch])).then(test), test, ())
        task.metrics[op.counter]["rows"] += sum(each.rows for each in matches)
        yield batch


def _check(op: Count, environment: Environment) -> None:
    check_expressions([op.condition], [op.child], environment)


HANDLER = Source(_check, _batches)
