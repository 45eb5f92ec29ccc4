"""Sorts a task's rows, or finds the first so many."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from spark_gpu.device.base import Device
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import compact, concatenate
from spark_gpu.engine.limit import limited
from spark_gpu.engine.merge import head_bytes, merged
from spark_gpu.engine.ordering import SortColumn, rows_before, sorted_batch
from spark_gpu.engine.stash import Stash, hold, resumed
from spark_gpu.engine.task import Task
from spark_gpu.plan.types import DataType

__all__ = ["SortColumn", "sort"]

_FIRST_STEP = 4096
_GROWTH = 8
_TOP_COPIES = 2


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
    width = sum(type.width for type in types)
    if limit is not None and _TOP_COPIES * limit * width <= task.working_bytes:
        yield from _top(device, types, batches, keys, limit).pieces(device.batch_rows)
    else:
        yield from limited(_all(task, types, iter(batches), keys), 0, limit)


def _all(
    task: Task, types: Sequence[DataType], batches: Iterator[Batch], keys: Sequence[SortColumn]
) -> Iterator[Batch]:
    """As many rows as fit are sorted into a run. If there are more, the runs are spilled."""
    device = task.device
    runs: list[Stash] = []
    whole = False
    while not whole:
        held, whole = hold(task, batches)
        run = sorted_batch(device, concatenate(device, types, resumed(held)), keys)
        if whole and not runs:
            yield from run.pieces(device.batch_rows)
            return
        rows = max(1, head_bytes(task) // (1 + 2 * sum(type.width for type in types)))
        runs.append(Stash.of(task, types, run.pieces(rows), head_bytes(task)))
        del run
    yield from merged(task, types, runs, keys)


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
