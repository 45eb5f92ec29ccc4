"""Puts a fragment's results in a segment, one at a time, and words the reply for each."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from time import perf_counter_ns
from typing import Any

import pyarrow as pa

from spark_gpu.device import Buffer
from spark_gpu.engine.arrow import arrow_type
from spark_gpu.engine.task import RowError, Task
from spark_gpu.engine.write import encode_files
from spark_gpu.plan.operators import Fragment
from spark_gpu.worker.batches import bounded, write_batch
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
            for result in encode_files(results, fragment.files) if fragment.files else results:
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
        where = {"expression": error.expression_id, "attributes": error.attribute_ids}
        yield {"row_error": write_batch(segment, error.row) | where}


def _check_types(batch: pa.RecordBatch, fragment: Fragment) -> None:
    """The JVM takes the bytes for what the plan promised."""
    expected = [arrow_type(column.type) for column in fragment.root.output]
    if batch.schema.types != expected:
        raise TypeError(f"a fragment gave the types {batch.schema.types} instead of {expected}")
