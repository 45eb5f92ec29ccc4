"""Cuts sorted rows into batches of whole partitions, and adds each call's columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spark_gpu.codegen.window_functions import measures_of
from spark_gpu.device.base import Device
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.columns import concatenate
from spark_gpu.engine.ordering import SortColumn
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.engine.window.frames import Partitions, last_partition_start
from spark_gpu.engine.window.measures import Measurer
from spark_gpu.plan.expression import types_of, with_computed
from spark_gpu.plan.operators import Window
from spark_gpu.plan.types import DataType


def window(task: Task, operator: Window, stream: Stream) -> Iterator[Batch]:
    device, columns = task.device, operator.child.output
    measures = task.stage.get((operator, "measures"), lambda: measures_of(operator))
    computed, found_at = with_computed(columns, measures.inputs)
    positions = dict(zip(measures.inputs, found_at, strict=True))
    keys = [SortColumn(positions[key]) for key in operator.partition_keys]

    batches = collect(task, stream, operator, columns, computed)
    for batch in _whole_partitions(device, types_of(columns, computed), batches, keys):
        partitions = Partitions(device, operator, batch, positions)
        measurer = Measurer(partitions)
        added = map(measurer.column, measures.results, operator.output[len(columns) :])
        result = Batch(batch.rows, (*batch.columns[: len(columns)], *added))
        # Spark would have delivered the rows before one that fails, and a limit may want no more.
        failure = partitions.failures.first()
        yield from result.slice(0, failure.row if failure else batch.rows).pieces(device.batch_rows)
        if failure:
            raise failure.error(failure.row)


def _whole_partitions(
    device: Device, types: Sequence[DataType], batches: Iterator[Batch], keys: Sequence[SortColumn]
) -> Iterator[Batch]:
    """A batch's last partition may go on in the next batches, so it waits for them."""
    held: list[Batch] = []
    for batch in batches:
        if not batch.rows:
            continue
        if held and keys and (start := last_partition_start(device, held[-1], keys)):
            last = held.pop()
            yield concatenate(device, types, [*held, last.slice(0, start)])
            held = [last.slice(start, last.rows - start)]
        held.append(batch)
    if held:
        yield concatenate(device, types, held)
