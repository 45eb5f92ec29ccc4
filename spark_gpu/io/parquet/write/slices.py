"""Regroups a file's batches into slices: as many rows as are encoded at one time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from spark_gpu.columnar.batch import Batch
from spark_gpu.columnar.gather import BatchAccumulator, concatenate, measure_strings
from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_constant
from spark_gpu.io.parquet.write.schema import Schema
from spark_gpu.runtime.task import Task

PAGE_ROWS = declared_constant("io/parquet/write/dictionary.h", "PAGE_ROWS")

_LEAST_ROWS = 3 * PAGE_ROWS
"""Smaller batches are joined, since a slice ends its pages and hashes the dictionaries anew."""
_WORK_BYTES_PER_ENTRY = 40
"""For its levels, its value, its share of the hash table, and its code."""
_COPIES = 3
"""A value's bytes are in a page's body, in a compressed fragment, and in the stored page."""
_BYTES_PER_ELEMENT = 8
"""Of a nested value, as an estimate of its entries."""


class Slice(NamedTuple):
    batch: Batch
    column_bytes: list[int]


def slices_of(
    task: Task, schema: Schema, batches: Iterable[Batch], most_bytes: int
) -> Iterator[Slice]:
    pages = task.device.batch_bytes // (_WORK_BYTES_PER_ENTRY * len(schema.leaves) * PAGE_ROWS)
    for number, batch in enumerate(_coalesced(task.device, batches)):
        # The first page shows which columns need no dictionary, so that no more of them is hashed.
        trial = PAGE_ROWS if number == 0 and batch.rows >= _LEAST_ROWS else 0
        rest = batch.slice(trial, batch.rows - trial)
        for piece in chain(batch.slice(0, trial).pieces(PAGE_ROWS), _in_pages(rest, max(1, pages))):
            yield from _cut(task, schema, piece, most_bytes)


def _in_pages(batch: Batch, pages: int) -> Iterator[Batch]:
    """Pieces of so many pages. The last also takes what would be less than half a page."""
    edges = range(0, max(1, batch.rows - PAGE_ROWS // 2), pages * PAGE_ROWS)
    return (batch.slice(start, end - start) for start, end in pairwise([*edges, batch.rows]))


def _coalesced(device: Device, batches: Iterable[Batch]) -> Iterator[Batch]:
    waiting = BatchAccumulator(device)

    def joined() -> Batch:
        nonlocal waiting
        held, waiting = waiting.batches, BatchAccumulator(device)
        return concatenate(device, [column.type for column in held[0].columns], held)

    for batch in batches:
        if batch.rows >= _LEAST_ROWS:
            if waiting.rows:
                yield joined()
            yield batch
        else:
            waiting.add(batch)
            if waiting.rows >= _LEAST_ROWS or waiting.nbytes >= device.batch_bytes:
                yield joined()
    if waiting.rows:
        yield joined()


def _cut(task: Task, schema: Schema, batch: Batch, most_bytes: int) -> Iterator[Slice]:
    """Pieces of one row, or of at most `most_bytes` that the task has the memory to encode."""
    rows, strings = batch.rows, measure_strings(task.device, batch)
    sizes = [
        strings[at].total + 4 * rows if at in strings else rows * column.type.width
        for at, column in enumerate(batch.columns)
    ]
    with_arrays = {leaf.column for leaf in schema.leaves if leaf.max_repetition}
    entries = rows * len(schema.leaves) + sum(sizes[at] for at in with_arrays) // _BYTES_PER_ELEMENT
    work = _COPIES * sum(sizes) + _WORK_BYTES_PER_ENTRY * entries
    fitting = min(rows * task.working_bytes // work, rows * most_bytes // sum(sizes))
    if rows == 1 or rows <= fitting:
        yield Slice(batch, sizes)
        return
    # Rows differ in size, so pieces get some room to spare, and are measured again.
    for piece in batch.pieces(max(1, fitting * 7 // 8)):
        yield from _cut(task, schema, piece, most_bytes)
