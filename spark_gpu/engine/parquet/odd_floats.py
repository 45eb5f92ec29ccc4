"""Finds the rows that Spark's reader may lose, so that it decides what becomes of them.

Spark pushes comparisons into Parquet's library, which skips row groups and pages by them. That
library tells 0.0 from -0.0, and trusts statistics that leave NaN out, though SQL does neither.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from enum import IntFlag

from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.collect import collect
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.splits import Part
from spark_gpu.engine.parquet.statistics import bounds, literal_value
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.operators import Scan

_SOURCE = '#include "parquet/odd_floats.h"'


class _Odd(IntFlag):
    """kernels/parquet/odd_floats.h has the same numbers."""

    NOT_A_NUMBER = 1
    PLUS_ZERO = 2
    MINUS_ZERO = 4


def refuse_odd_floats(op: Scan, task: Task, run: Sequence[Part], batch: Batch) -> None:
    """Raises `LeaveToSpark` if the batch holds such a row."""
    device, found = task.device, None
    for test in op.float_tests:
        [subject] = (child for child in test.children if child.name != "Literal")
        wanted = _mistaken_by(test, subject)
        if _has_bounds(subject, run):
            wanted |= _Odd.NOT_A_NUMBER
        if not wanted:
            continue
        found = found or device.filled(WORD)
        for rows, column in _columns(op, task, subject, batch):
            arguments = *column.arguments(), rows, int(wanted), found
            kernel = f"find_odd_{subject.type.kind}"
            device.load(_SOURCE).launch(kernel, device.blocks_for(rows), *arguments)
    if found and download_words(device, found)[0]:
        raise LeaveToSpark("a filter meets NaN, or a zero of the other sign")


def _mistaken_by(test: Expression, subject: Expression) -> _Odd:
    """What equals one of the test's literals in SQL, but perhaps not in Parquet."""
    literals = [child.fields["value"] for child in test.children if child is not subject]
    odd = _Odd(0)
    for literal in (*literals, *test.fields.get("values", ())):
        value = None if literal is None else literal_value(literal, subject.type)
        if value == 0:
            odd |= _Odd.PLUS_ZERO if math.copysign(1, value) < 0 else _Odd.MINUS_ZERO
        elif value != value:
            odd |= _Odd.NOT_A_NUMBER
    return odd


def _has_bounds(subject: Expression, run: Sequence[Part]) -> bool:
    """Spark's own writer leaves no usable bounds where it has met NaN."""
    matching, column_id = run[0].matching, subject.references()[0].column_id
    return any(
        bounds(part.chunks[at], matching.leaves[at])
        for found in matching.found
        if found.attribute.id == column_id
        for at in found.leaves
        if matching.leaves[at].leaf.physical in ("FLOAT", "DOUBLE")
        for part in run
    )


def _columns(
    op: Scan, task: Task, subject: Expression, batch: Batch
) -> Iterator[tuple[int, Column]]:
    """The subject is a column, or a field of one."""
    pieces = batch.pieces(task.device.batch_rows)
    for each in collect(task, Stream(op.output, pieces), subject, (), [subject]):
        yield each.rows, each.columns[0]
