"""Sorts a task's rows, or finds the first so many."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from spark_gpu.device.base import Device
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import compact, concatenate, gather_all
from spark_gpu.engine.ordering import SortColumn, rows_before, sorted_batch
from spark_gpu.engine.task import Task
from spark_gpu.plan.types import DataType

__all__ = ["SortColumn", "sort"]

_FIRST_STEP = 4096
_GROWTH = 8


def sort(
    task: Task,
    types: Sequence[DataType],
    batches: Iterable[Batch],
    keys: Sequence[SortColumn],
    limit: int | None,
) -> Iterator[Batch]:
    """Stable, in Spark's order: NaN is the largest number, and the two zeros tie."""
    device = task.device
    if limit == 0:
        return
    if limit is None:
        result = sorted_batch(device, gather_all(device, types, batches), keys)
    else:
        result = _top(device, types, batches, keys, limit)
    for start in range(0, result.rows, device.batch_rows):
        yield result.slice(start, min(device.batch_rows, result.rows - start))


def _top(
    device: Device,
    types: Sequence[DataType],
    batches: Iterable[Batch],
    keys: Sequence[SortColumn],
    limit: int,
) -> Batch:
    """Once `limit` rows are held, most later rows are dropped by one comparison with the last."""

    def best_of(candidates: list[Batch]) -> Batch:
        ordered = sorted_batch(device, concatenate(device, types, candidates), keys)
        return ordered.slice(0, min(limit, ordered.rows))

    held: list[Batch] = []
    last: Batch | None = None
    waiting = 0
    for piece in _growing(batches, max(limit, _FIRST_STEP)):
        if last is not None:
            piece = rows_before(device, piece, last, keys)
        if not piece.rows:
            continue
        waiting += piece.rows
        if waiting < limit:
            held.append(compact(device, piece))
        else:
            held = [compact(device, best_of([*held, piece]))]
            last, waiting = held[0].slice(limit - 1, 1), 0
    return held[0] if held and not waiting else best_of(held)


def _growing(batches: Iterable[Batch], step: int) -> Iterator[Batch]:
    """Cuts the first batches short, so that a small sort finds a limit for the rest."""
    for batch in batches:
        start = 0
        while start < batch.rows:
            rows = min(step, batch.rows - start)
            yield batch.slice(start, rows)
            start += rows
            step = max(step, rows * _GROWTH)
