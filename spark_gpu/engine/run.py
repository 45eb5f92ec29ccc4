"""The engine's entry: turns a fragment's operators into a stream, and the stream into output."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain

import pyarrow as pa

from spark_gpu.codegen.fold_functions import needs_folding
from spark_gpu.device.base import Buffer
from spark_gpu.engine.aggregate import aggregate
from spark_gpu.engine.arrow import arrow_batches, batches_from_arrow
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.expand import expand
from spark_gpu.engine.fold import fold
from spark_gpu.engine.generate import generate
from spark_gpu.engine.join import join
from spark_gpu.engine.limit import limited
from spark_gpu.engine.packing import unpack_in_pieces
from spark_gpu.engine.parquet import scan
from spark_gpu.engine.partition import partition
from spark_gpu.engine.range import long_range
from spark_gpu.engine.sort import SortColumn, sort
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.engine.window import window
from spark_gpu.engine.write import runs_of_one_key
from spark_gpu.plan import operators as plan
from spark_gpu.plan.expression import types_of, with_computed


def run_fragment(
    fragment: plan.Fragment, task: Task
) -> Generator[pa.RecordBatch | Buffer, None, None]:
    """One task's result, as Arrow batches or as packed chunks. Work is done only on demand."""
    with task.running():
        pipeline = [fragment.root.id]
        yield from task.meter.timed(pipeline, _results(fragment, task, pipeline))


def _results(
    fragment: plan.Fragment, task: Task, pipeline: list[int]
) -> Iterator[pa.RecordBatch | Buffer]:
    root, device = fragment.root, task.device
    computed = fragment.partitioning.computed() if fragment.partitioning else ()
    batches = collect(task, _open(task, pipeline, root), fragment, root.output, computed)
    if fragment.files:
        batches = runs_of_one_key(device, batches, len(fragment.files.columns))
    if fragment.partitioning or fragment.format == "packed":
        partitioning = fragment.partitioning or plan.Partitioning(kind="single", count=1)
        yield from partition(task, partitioning, types_of(root.output), batches)
    else:
        for batch in batches:
            yield from arrow_batches(device, types_of(root.output), batch)


def _open(task: Task, pipeline: list[int], operator: plan.Operator) -> Stream:
    """Operators that work row by row only add a step. The others start a new stream.

    `pipeline` gathers the plan nodes that are fused, for their metrics.
    """
    is_step = isinstance(operator, plan.Filter | plan.Project | plan.Generate | plan.Join)
    if is_step and operator.id >= 0 and operator.id not in pipeline:
        pipeline.append(operator.id)
    match operator:
        case plan.Filter() | plan.Project():
            return _open(task, pipeline, operator.child).then(operator)
        case plan.Generate():
            return generate(task, operator, _open(task, pipeline, operator.child))
        case plan.Join():
            return join(task, operator, partial(_open, task, pipeline))
    # An operator that is only part of a node belongs to the node above it.
    own = [operator.id if operator.id >= 0 else pipeline[-1]]
    return Stream(operator.output, task.meter.timed(own, _counted(task, own, operator)))


def _counted(task: Task, pipeline: list[int], operator: plan.Operator) -> Iterator[Batch]:
    for batch in _batches(task, pipeline, operator):
        if batch.rows:
            task.metrics[operator.id]["rows"] += batch.rows
            task.profile["batches"] += isinstance(operator, plan.Scan | plan.Input | plan.Broadcast)
            yield batch


def _batches(task: Task, pipeline: list[int], operator: plan.Operator) -> Iterator[Batch]:
    device, types = task.device, types_of(operator.output)
    opened = partial(_open, task, pipeline)
    match operator:
        case plan.Input(format="arrow"):
            fed = task.meter.timed((), task.inputs.arrow(operator.slot))
            return chain.from_iterable(batches_from_arrow(device, types, batch) for batch in fed)
        case plan.Input() | plan.Broadcast():
            fed = task.meter.timed((), task.inputs.packed(operator.slot))
            return chain.from_iterable(unpack_in_pieces(device, types, chunk) for chunk in fed)
        case plan.Scan():
            return scan(operator, task)
        case plan.Range():
            return long_range(operator, task)
        case plan.Aggregate() if needs_folding(operator):
            return fold(task, operator, opened(operator.child))
        case plan.Aggregate():
            return aggregate(task, operator, opened(operator.child))
        case plan.Expand():
            return expand(task, operator, opened(operator.child))
        case plan.Window():
            return window(task, operator, opened(operator.child))
        case plan.Sort():
            return _sorted(task, operator, opened(operator.child))
        case plan.Limit():
            batches = collect(task, opened(operator.child), operator, operator.child.output)
            return limited(batches, operator.offset, operator.limit)
    raise AssertionError(f"no way to run {type(operator).__name__}")


def _sorted(task: Task, operator: plan.Sort, stream: Stream) -> Iterator[Batch]:
    columns = operator.child.output
    computed, positions = with_computed(columns, [key.expression for key in operator.keys])
    batches = collect(task, stream, operator, columns, computed)
    keys = [
        SortColumn(position, key.ascending, key.nulls_first)
        for position, key in zip(positions, operator.keys, strict=True)
    ]
    for batch in sort(task, types_of(columns, computed), batches, keys, operator.limit):
        yield Batch(batch.rows, batch.columns[: len(columns)])
