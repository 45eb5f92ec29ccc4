"""Turns batches into the bytes of one Parquet file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.parquet.write.footer import MAGIC, Footer
from spark_gpu.io.parquet.write.row_group import RowGroup
from spark_gpu.io.parquet.write.schema import Schema
from spark_gpu.io.parquet.write.slices import SlicedRows, Slicer
from spark_gpu.plan.operators import Files
from spark_gpu.runtime.task import Task


def write_parquet(task: Task, files: Files, batches: Iterable[Batch]) -> Iterator[pa.Array]:
    schema = task.stage.get((files, Schema), lambda: Schema(files))
    footer, slicer = Footer(files, schema), Slicer(task, schema.leaves, files.row_group_bytes)
    yield pa.array([MAGIC])
    slices = slicer.slices(batches)
    rows = next(slices, None)
    while rows:
        group = RowGroup(task, files, slicer.bands)
        rows = _fill(group, rows, slices)
        written, parts = group.finish()
        footer.add(written)
        yield from parts
    yield pa.array([footer.ending()])


def _fill(group: RowGroup, rows: SlicedRows, slices: Iterator[SlicedRows]) -> SlicedRows | None:
    """Adds `rows` and then as many slices as fit. Returns the first that does not."""
    while following := next(slices, None):
        group.add(rows, is_last=False)
        rows = following
        if not group.has_room_for(rows):
            group.add(
                SlicedRows(rows.batch.slice(0, 0), [0] * len(rows.column_bytes)), is_last=True
            )
            return rows
    group.add(rows, is_last=True)
    return None
