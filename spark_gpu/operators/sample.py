"""`sample` and `randomSplit`, which draw the numbers that Spark's generator draws."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from functools import cache, reduce
from operator import xor

from spark_gpu.columnar.batch import Batch, Column
from spark_gpu.operators.interface import Fused, OpenChild, nothing_to_check
from spark_gpu.plan.expression import Attribute
from spark_gpu.plan.operators import Filter, Sample
from spark_gpu.plan.types import BOOLEAN
from spark_gpu.runtime.materialize import materialize
from spark_gpu.runtime.stream import Stream
from spark_gpu.runtime.task import Task

_IS_KEPT = Attribute(-300, "is_kept", BOOLEAN, nullable=False)
"""Spark's ids are not negative, and no other operator uses this one."""
_ROWS_FOR_A_JUMP = 64
_ROW_BITS = 48


@cache
def _jumps() -> array[int]:
    """As kernels/operators/sample.h takes them."""

    def stepped(state: int) -> int:
        state ^= state << 21 & 2**64 - 1
        state ^= state >> 35
        return state ^ state << 4 & 2**64 - 1

    matrix, jumps = [stepped(stepped(1 << bit)) for bit in range(64)], array("Q")
    for _ in range(_ROW_BITS):
        jumps.extend(matrix)
        matrix = [
            reduce(xor, (column for bit, column in enumerate(matrix) if state >> bit & 1))
            for state in matrix
        ]
    return jumps


def _with_draws(task: Task, op: Sample, batches: Iterator[Batch]) -> Iterator[Batch]:
    device, first_row = task.device, 0
    seed, jumps = task.inputs.parameters(op.slot)["seed"] % 2**64, device.upload(_jumps())
    for batch in batches:
        is_kept = device.allocate(batch.rows)
        device.load('#include "operators/sample.h"').launch(
            "draw_sample",
            device.blocks_for(-(-batch.rows // _ROWS_FOR_A_JUMP)),
            seed=seed,
            first_row=first_row,
            rows=batch.rows,
            lowest=op.lowest,
            limit=op.limit,
            jumps=jumps,
            is_kept=is_kept,
        )
        first_row += batch.rows
        yield Batch(batch.rows, (*batch.columns, Column(BOOLEAN, is_kept)))


def _open(task: Task, op: Sample, open_child: OpenChild, first_rows: int | None) -> Stream:
    """A row's draw depends on its position, so only the test of the draws is fused."""
    test = task.stage.get(
        (op, "test"),
        lambda: Filter(id=op.id, output=op.output, child=op.child, condition=_IS_KEPT.reference()),
    )
    batches = materialize(task, open_child(op.child, first_rows), op, op.child.output)
    return Stream((*op.child.output, _IS_KEPT), _with_draws(task, op, batches)).then(test)


HANDLER = Fused[Sample](nothing_to_check, _open)
