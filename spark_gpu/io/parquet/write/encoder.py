"""Turns batches into the bytes of one Parquet file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.parquet.write.footer import MAGIC, Footer
from spark_gpu.io.parquet.write.row_group import RowGroup
from spark_gpu.io.parquet.write.schema import Schema
from spark_gpu.io.parquet.write.slices import slices_of
from spark_gpu.plan.operators import Files
from spark_gpu.runtime.task import Task

_SLICES_IN_A_ROW_GROUP = 4
"""At least, so that a row group ends near its limit."""


def write_parquet(task: Task, files: Files, batches: Iterable[Batch]) -> Iterator[pa.Array]:
    schema = task.stage.get((files, Schema), lambda: Schema(files))
    footer, group = Footer(files, schema), None
    yield pa.array([MAGIC])
    slices = slices_of(task, schema, batches, files.row_group_bytes // _SLICES_IN_A_ROW_GROUP)
    following = next(slices, None)
    while rows := following:
        # A row group's last slice also writes its dictionaries, so we look one ahead.
        following = next(slices, None)
        group = group or RowGroup(task, files, schema)
        is_last = following is None or group.is_filled_by(rows)
        group.add(rows, is_last)
        if is_last:
            written, parts = group.finish()
            footer.add(written)
            yield from parts
            group = None
    yield pa.array([footer.ending()])
