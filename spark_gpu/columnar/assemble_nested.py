"""Makes a column of arrays, structs or maps out of the columns of their parts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from spark_gpu.columnar.any_column import WORD, upload_columns
from spark_gpu.columnar.batch import Column
from spark_gpu.columnar.gather import exclusive_sum
from spark_gpu.device.base import Buffer, Device
from spark_gpu.plan.types import DataType, array_of

_SOURCE = '#include "columnar/assemble_nested.h"'
MOST_HEAP_BYTES = 2**31 - 1
_OFFSET_BYTES = 4


def assemble(
    device: Device,
    type: DataType,
    parts: Sequence[Column],
    rows: int,
    valid: Buffer | None,
    offsets: Buffer | None = None,
    most_bytes: int = MOST_HEAP_BYTES,
) -> Column:
    """`parts` are a struct's fields, or all the elements, or all the keys and all the values.

    `offsets` has an i32 for where each row's elements start, and one for the end of the last.
    Raises MemoryError if the values would take more than `most_bytes`.
    """
    if type.kind == "map" and offsets is not None:
        sides = [
            assemble(device, array_of(part.type), [part], rows, valid, offsets, most_bytes)
            for part in parts
        ]
        return assemble(device, type, sides, rows, valid, None, most_bytes)
    module, blocks = device.load(_SOURCE), device.blocks_for(rows)
    starts = device.allocate(rows * WORD)
    varying = [part for part in parts if part.type.is_view or part.may_have_nulls]
    fixed_bytes = sum(_OFFSET_BYTES + part.type.width for part in parts)
    fixed_bytes -= sum(part.type.width for part in varying)
    launch = partial(
        module.launch,
        fixed_bytes=fixed_bytes,
        offsets=offsets,
        valid=valid,
        rows=rows,
        starts=starts,
    )
    measured = upload_columns(device, varying)
    launch("measure_nested", blocks, parts=measured, part_count=len(varying), heap=None, views=None)
    size = exclusive_sum(device, starts, rows)
    if size > min(most_bytes, MOST_HEAP_BYTES):
        raise MemoryError(f"{size:,} bytes of {type} are too many for one batch")
    heap, views = device.allocate(size), device.allocate(rows * type.width)
    table = upload_columns(device, parts)
    launch("assemble_nested", blocks, parts=table, part_count=len(parts), heap=heap, views=views)
    return Column(type, views, valid, heaps=(heap,))
