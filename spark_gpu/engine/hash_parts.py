"""Spills rows into parts by their keys, so that joins and aggregates can take one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spark_gpu.engine.any_column import WORD
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.columns import coalesced
from spark_gpu.engine.stash import Stash, Store
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.types import LONG, ORDERED, DataType

_BITS = 4
DEEPEST = 8
"""A part that is still too large is divided by the next bits of the hash, down to this depth."""


def hash_parts(
    task: Task,
    types: Sequence[DataType],
    batches: Iterable[Batch],
    keys: Sequence[int],
    depth: int,
) -> list[Stash]:
    """Rows whose columns at the positions `keys` are equal go to one part, in their order."""
    device, store = task.device, Store(task)
    parts = [Stash(task, types) for _ in range(1 << _BITS)]
    columns = tuple(Attribute(at, "", type) for at, type in enumerate(types))
    hashed = [columns[at].reference() for at in keys if _can_hash(types[at])]
    hash = Expression("XxHash64", LONG, tuple(hashed), {"seed": 0}, nullable=False)
    stream = Stream(columns, coalesced(device, types, batches, device.batch_rows))
    for batch in collect(task, stream, ("parts", *types, *keys), columns, [hash]):
        ids = device.allocate(batch.rows * WORD)
        arguments = *batch.columns[-1].arguments(), depth * _BITS, _BITS, ids, batch.rows
        module = device.load('#include "partition.h"')
        module.launch("digit_ids", device.blocks_for(batch.rows), *arguments)
        store.add(Batch(batch.rows, batch.columns[:-1]), parts, ids)
    return parts


def depths_of(parts: Sequence[Stash], depth: int) -> list[int]:
    """Where to go on with each part. One that kept most rows has one key, which no hash divides."""
    total = sum(part.rows for part in parts)
    return [DEEPEST if 4 * part.rows > 3 * total and depth else depth + 1 for part in parts]


def _can_hash(type: DataType) -> bool:
    return type.kind in ORDERED and not type.holds({"map"})
