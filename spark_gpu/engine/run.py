"""The engine's entry: turns a fragment's operators into a stream, and the stream into output."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from functools import partial

import pyarrow as pa

from spark_gpu.codegen.fold_functions import needs_folding
from spark_gpu.device.base import Buffer
from spark_gpu.engine.aggregate import aggregate
from spark_gpu.engine.arrow import arrow_batches, from_arrow
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.expand import expand
from spark_gpu.engine.fold import fold
from spark_gpu.engine.generate import generate
from spark_gpu.engine.join import join
from spark_gpu.engine.limit import limit
from spark_gpu.engine.packing import unpack
from spark_gpu.engine.parquet import scan
from spark_gpu.engine.partition import partition
from spark_gpu.engine.range import long_range
from spark_gpu.engine.sort import SortColumn, sort
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.engine.window import window
from spark_gpu.plan import operators as plan
from spark_gpu.plan.expression import types_of, with_computed


def run_fragment(
    fragment: plan.Fragment, task: Task
) -> Generator[pa.RecordBatch | Buffer, None, None]:
    """One task's result, as Arrow batches or as packed chunks. Work is done only on demand."""
    root, device = fragment.root, task.device
    computed = fragment.partitioning.computed() if fragment.partitioning else ()
    batches = collect(task, _open(task, root), fragment, root.output, computed)
    if fragment.partitioning or fragment.format == "packed":
        partitioning = fragment.partitioning or plan.Partitioning(kind="single", count=1)
        yield from partition(task, partitioning, types_of(root.output), batches)
    else:
        for batch in batches:
            yield from arrow_batches(device, types_of(root.output), batch)


def _open(task: Task, operator: plan.Operator) -> Stream:
    """Operators that work row by row only add a step. The others start a new stream."""
    match operator:
        case plan.Filter() | plan.Project():
            return _open(task, operator.child).then(operator)
        case plan.Generate():
            return generate(task, operator, _open(task, operator.child))
        case plan.Join():
            return join(task, operator, partial(_open, task))
    return Stream(operator.output, _counted(task, operator))


def _counted(task: Task, operator: plan.Operator) -> Iterator[Batch]:
    for batch in _batches(task, operator):
        if batch.rows:
            task.metrics[operator.id]["rows"] += batch.rows
            yield batch


def _batches(task: Task, operator: plan.Operator) -> Iterator[Batch]:
    device, types = task.device, types_of(operator.output)
    match operator:
        case plan.Input(format="arrow"):
            return (from_arrow(device, types, batch) for batch in task.inputs.arrow(operator.slot))
        case plan.Input() | plan.Broadcast():
            return (unpack(device, types, chunk) for chunk in task.inputs.packed(operator.slot))
        case plan.Scan():
            return scan(operator, task)
        case plan.Range():
            return long_range(operator, task)
        case plan.Aggregate() if needs_folding(operator):
            return fold(task, operator, _open(task, operator.child))
        case plan.Aggregate():
            return aggregate(task, operator, _open(task, operator.child))
        case plan.Expand():
            return expand(task, operator, _open(task, operator.child))
        case plan.Window():
            return window(task, operator, _open(task, operator.child))
        case plan.Sort():
            return _sorted(task, operator)
        case plan.Limit():
            child = operator.child
            return limit(operator, collect(task, _open(task, child), operator, child.output))
    raise AssertionError(f"no way to run {type(operator).__name__}")


def _sorted(task: Task, operator: plan.Sort) -> Iterator[Batch]:
    columns = operator.child.output
    computed, positions = with_computed(columns, [key.expression for key in operator.keys])
    batches = collect(task, _open(task, operator.child), operator, columns, computed)
    keys = [
        SortColumn(position, key.ascending, key.nulls_first)
        for position, key in zip(positions, operator.keys, strict=True)
    ]
    for batch in sort(task, types_of(columns, computed), batches, keys, operator.limit):
        yield Batch(batch.rows, batch.columns[: len(columns)])
