"""Divides a task's rows among the partitions of a shuffle, as packed chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import coalesced, gather_all, literal_column
from spark_gpu.engine.ordering import SortColumn, sorted_batch, upload_keys
from spark_gpu.engine.packing import ChunkLayout, Division
from spark_gpu.engine.radix import radix_sort
from spark_gpu.engine.round_robin import first_partition
from spark_gpu.engine.task import Task
from spark_gpu.plan.operators import Partitioning
from spark_gpu.plan.types import INTEGER, LONG, DataType

_SOURCE = '#include "partition.h"'

CHUNK_BYTES = 256 << 20
"""The most that a chunk's blocks hold, unless it has a single row."""
_BLOCK_ROWS = 1024
"""The JVM works for each block, so batches are joined until blocks are about this large."""
_MAX_JOINED_ROWS = 1 << 21

_SAME_BITS = {"float": INTEGER, "double": LONG}


def partition(
    task: Task, partitioning: Partitioning, types: Sequence[DataType], batches: Iterable[Batch]
) -> Iterator[Buffer]:
    """Chunks with a block for each partition, in which rows keep their order.

    After the columns of `types`, a batch has those that decide a row's partition: its id for hash
    partitioning, and the sort keys for range partitioning.
    """
    device, count = task.device, partitioning.count
    rows = max(device.batch_rows, min(count * _BLOCK_ROWS, _MAX_JOINED_ROWS))
    if partitioning.kind == "round_robin" and partitioning.sort_first and count > 1:
        joined = _in_repeatable_order(device, types, batches, rows)
    else:
        deciding = [expression.type for expression in partitioning.computed()]
        joined = coalesced(device, [*types, *deciding], batches, rows)
    dealt = 0
    for batch in joined:
        ids = _partition_ids(task, partitioning, batch, len(types), dealt) if count > 1 else None
        yield from _chunks(device, Batch(batch.rows, batch.columns[: len(types)]), ids, count)
        dealt += batch.rows


def _in_repeatable_order(
    device: Device, types: Sequence[DataType], batches: Iterable[Batch], rows: int
) -> Iterator[Batch]:
    """An order that depends only on which rows there are, so a retried task deals them alike."""
    whole = gather_all(device, types, batches)
    # As integers, floats tie only when they are identical. Packing moves bits, whatever the type.
    columns = [replace(c, type=_SAME_BITS.get(c.type.kind, c.type)) for c in whole.columns]
    # Numbers go first because they fit the sort's prefix better.
    positions = sorted(range(len(types)), key=lambda position: types[position].is_view)
    keys = [SortColumn(position) for position in positions]
    ordered = sorted_batch(device, Batch(whole.rows, tuple(columns)), keys)
    for start in range(0, ordered.rows, rows):
        yield ordered.slice(start, min(rows, ordered.rows - start))


def _partition_ids(
    task: Task, partitioning: Partitioning, batch: Batch, payload: int, dealt: int
) -> Buffer:
    """A u64 for each row. `dealt` counts the task's earlier rows."""
    device, count = task.device, partitioning.count
    ids = device.allocate(batch.rows * WORD)

    def launch(kernel: str, *arguments: Argument) -> None:
        blocks = device.blocks_for(batch.rows)
        device.load(_SOURCE).launch(kernel, blocks, *arguments, ids, batch.rows)

    deciding = Batch(batch.rows, batch.columns[payload:])
    if partitioning.kind == "hash":
        launch("hash_ids", *deciding.columns[0].arguments())
    elif partitioning.kind == "range":
        keys = [
            SortColumn(position, key.ascending, key.nulls_first)
            for position, key in enumerate(partitioning.keys)
        ]
        bounds = task.stage.get((partitioning, "bounds"), lambda: _bounds(device, partitioning))
        tables = upload_keys(device, deciding, keys), upload_keys(device, bounds, keys)
        launch("range_ids", *tables, len(keys), bounds.rows)
    else:
        first = first_partition(task.inputs.partition, count)
        launch("round_robin_ids", (first + dealt) % count, count)
    return ids


def _bounds(device: Device, partitioning: Partitioning) -> Batch:
    columns = tuple(
        literal_column(device, key.expression.type, [row[at] for row in partitioning.bounds])
        for at, key in enumerate(partitioning.keys)
    )
    device.synchronize()
    return Batch(len(partitioning.bounds), columns)


def _chunks(device: Device, batch: Batch, ids: Buffer | None, count: int) -> Iterator[Buffer]:
    layout = ChunkLayout(device, batch, _division(device, ids, batch.rows, count))
    if layout.block_bytes <= CHUNK_BYTES or batch.rows == 1:
        yield layout.write()
        return
    step = max(1, batch.rows // (layout.block_bytes // CHUNK_BYTES + 2))
    for start in range(0, batch.rows, step):
        piece = batch.slice(start, min(step, batch.rows - start))
        yield from _chunks(device, piece, ids and ids.slice(start * WORD), count)


def _division(device: Device, ids: Buffer | None, rows: int, count: int) -> Division:
    if ids is None:
        return Division.whole(device, rows)
    sorted_ids, order = radix_sort(device, ids, rows, (count - 1).bit_length())
    starts = device.allocate((count + 1) * WORD)
    blocks = device.blocks_for(count + 1)
    device.load(_SOURCE).launch("find_starts", blocks, sorted_ids, rows, starts, count)
    return Division(count, starts, order)
