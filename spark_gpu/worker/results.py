"""Puts a fragment's results in a segment, one at a time, and builds the reply for each."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from time import perf_counter_ns
from typing import Any

import pyarrow as pa

from spark_gpu.columnar.arrow import arrow_type
from spark_gpu.device import Buffer
from spark_gpu.plan.operators import Fragment
from spark_gpu.runtime.task import RowError, Task
from spark_gpu.worker.batches import bounded, write_batch, write_failing_row
from spark_gpu.worker.segments import Segment

Reply = dict[str, Any]


def replies(
    results: Generator[pa.RecordBatch | Buffer, None, None],
    fragment: Fragment,
    task: Task,
    segment: Segment,
) -> Generator[Reply, None, None]:
    try:
        with closing(results):
            for result in results:
                if isinstance(result, Buffer):
                    segment.reserve(result.nbytes)
                    task.device.read(result, segment.memory)
                    handed_over = perf_counter_ns()
                    yield {}
                    if fragment.partitioning:
                        task.profile["shuffleWrite"] += perf_counter_ns() - handed_over
                else:
                    if not fragment.files:
                        _check_types(result, fragment)
                    yield from (write_batch(segment, part) for part in bounded(result))
    except RowError as error:
        yield {"row_error": write_failing_row(segment, error)}


def _check_types(batch: pa.RecordBatch, fragment: Fragment) -> None:
    """The JVM reads the bytes as the plan's types without checking them, so check them here."""
    expected = [arrow_type(column.type) for column in fragment.root.output]
    if batch.schema.types != expected:
        raise TypeError(f"a fragment gave the types {batch.schema.types} instead of {expected}")
