"""Completes a batch with the columns that its files do not store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from spark_gpu.columnar.batch import Batch, Column
from spark_gpu.io.constant_columns import default_column, split_columns
from spark_gpu.io.parquet.row_positions import GENERATORS, FileRows
from spark_gpu.io.parquet.splits import SelectedRowGroup
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task


def complete_batch(
    op: Scan,
    task: Task,
    splits: Sequence[Mapping[str, Any]],
    groups: Sequence[SelectedRowGroup],
    decoded: dict[int, Column],
    rows: range,
) -> Batch:
    """`decoded` is by attribute id. `rows` are all of several row groups, or some of one.

    They count from the first selected row of the first row group.
    """
    device = task.device
    for attribute, value in groups[0].mapping.defaults:
        decoded[attribute.id] = default_column(device, attribute, value, len(rows))
    own_splits = [splits[selected.split.number] for selected in groups]
    counts = [each.group.rows for each in groups] if len(groups) > 1 else [len(rows)]
    if generated := groups[0].mapping.generated:
        spans = [
            FileRows(split, _first_row(selected) + rows.start, count)
            for split, selected, count in zip(own_splits, groups, counts, strict=True)
        ]
        for attribute, kind in generated:
            decoded[attribute.id] = GENERATORS[kind](device, spans)
    from_files = [decoded[attribute.id] for attribute in op.output[: len(op.options["columns"])]]
    return Batch(len(rows), (*from_files, *split_columns(device, op, own_splits, counts)))


def _first_row(selected: SelectedRowGroup) -> int:
    return selected.group.first_row + (selected.pages.first_row if selected.pages else 0)
