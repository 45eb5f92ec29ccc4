"""Batches that wait off the device, as packed blocks in host memory or else on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa

from spark_gpu.device.base import Buffer
from spark_gpu.engine.any_column import WORD, aligned
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.columns import Pile
from spark_gpu.engine.memory.disk import SpillFile
from spark_gpu.engine.memory.pool import Lease
from spark_gpu.engine.packing import block_rows, chunks, unpack
from spark_gpu.engine.task import Task
from spark_gpu.plan.types import DataType

_MOST_HELD_ROWS = 1 << 30
"""Well within an index, which is an i32."""


def hold(task: Task, batches: Iterator[Batch]) -> tuple[list[Batch], bool]:
    """As many of the next batches as there is room to work on, and whether they were the last."""
    pile = Pile(task.device)
    for batch in batches:
        if batch.rows:
            pile.add(batch)
            if pile.rows > _MOST_HELD_ROWS or not task.memory.may_hold(pile.nbytes):
                return pile.batches, False
    return pile.batches, True


def resumed(held: list[Batch], rest: Iterable[Batch] = ()) -> Iterator[Batch]:
    """Empties `held` as it goes, so that each batch's memory is freed once it has been used."""
    held.reverse()
    while held:
        yield held.pop()
    yield from rest


@dataclass(frozen=True, slots=True)
class _Block:
    rows: int
    nbytes: int
    place: pa.Buffer | SpillFile
    start: int
    lease: Lease | None = None

    def read(self, into: memoryview) -> None:
        if isinstance(self.place, SpillFile):
            self.place.read(self.start, into)
        else:
            source = np.frombuffer(self.place, np.uint8, self.nbytes, self.start)
            np.frombuffer(into, np.uint8)[:] = source


class Stash:
    """Rows in the order in which they were added. They can be read many times."""

    def __init__(self, task: Task, types: Sequence[DataType]) -> None:
        self.rows = 0
        self._task = task
        self._types = types
        self._blocks: list[_Block] = []

    @staticmethod
    def of(
        task: Task, types: Sequence[DataType], batches: Iterable[Batch], block_bytes: int = 0
    ) -> Stash:
        stash, store = Stash(task, types), Store(task, block_bytes)
        for batch in batches:
            store.add(batch, [stash])
        return stash

    def append(self, block: _Block) -> None:
        self._blocks.append(block)
        self.rows += block.rows

    def batches(self, nbytes: int = 0) -> Iterator[Batch]:
        """Joins small blocks into batches that take about `nbytes` on the device."""
        device = self._task.device
        width = sum(type.width for type in self._types)
        joined: list[_Block] = []
        rows = size = 0
        for block in self._blocks:
            rows, size = rows + block.rows, size + block.nbytes + block.rows * width
            if joined and (rows > device.batch_rows or size > (nbytes or device.batch_bytes)):
                yield self._unpacked(joined)
                joined, rows, size = [], block.rows, block.nbytes + block.rows * width
            joined.append(block)
        if joined:
            yield self._unpacked(joined)

    def _unpacked(self, blocks: Sequence[_Block]) -> Batch:
        header = aligned(WORD * (len(blocks) + 2))
        bounds = list(accumulate((block.nbytes for block in blocks), initial=header))
        chunk = memoryview(pa.allocate_buffer(bounds[-1])).cast("B")
        np.frombuffer(chunk, np.int64)[: len(bounds) + 1] = len(blocks), *bounds
        for block, start in zip(blocks, bounds, strict=False):
            block.read(chunk[start : start + block.nbytes])
        return unpack(self._task.device, self._types, chunk)


class Store:
    """Writes to stashes. Its file goes when the last of them does."""

    def __init__(self, task: Task, chunk_bytes: int = 0) -> None:
        self._task = task
        self._chunk_bytes = chunk_bytes

    @cached_property
    def _file(self) -> SpillFile:
        return self._task.memory.new_file()

    def add(self, batch: Batch, stashes: Sequence[Stash], ids: Buffer | None = None) -> None:
        """`ids` holds a u64 for each row: which of several stashes it goes to."""
        device, host = self._task.device, self._task.memory.budget.host
        most = self._chunk_bytes or device.batch_bytes
        for chunk in chunks(device, batch, ids, len(stashes), most) if batch.rows else ():
            data = pa.allocate_buffer(chunk.nbytes)
            device.read(chunk, data)
            self._task.meter.add("spillBytes", data.size)
            # The other half is for what cannot go to disk.
            lease = Lease.of(data.size, host) if 2 * (host.used + data.size) < host.limit else None
            bounds = np.frombuffer(data, np.int64, len(stashes) + 1, WORD).tolist()
            counts = block_rows(memoryview(data)).tolist()
            for stash, rows, start, end in zip(stashes, counts, bounds, bounds[1:], strict=False):
                if rows and lease:
                    stash.append(_Block(rows, end - start, data, start, lease))
                elif rows:
                    at = self._file.append(data[start:end])
                    stash.append(_Block(rows, end - start, self._file, at))
