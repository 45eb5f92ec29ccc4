"""Holds a row group's encoded pages on the device until it is whole, then puts them in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from spark_gpu.columnar.any_column import upload_columns
from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.io.parquet.write.footer import WrittenGroup
from spark_gpu.io.parquet.write.pages import EncodedSlice, PageEncoder
from spark_gpu.io.parquet.write.schema import Leaf
from spark_gpu.io.parquet.write.slices import SlicedRows
from spark_gpu.io.parquet.write.tables import Table, launch_by_block, starts, upload
from spark_gpu.plan.operators import Files
from spark_gpu.runtime.task import Task

_PageMove = declared_struct("io/parquet/write/seal.h", "PageMove")
_StoredSlice = declared_struct("io/parquet/write/seal.h", "StoredSlice")

_MOST_ROWS = 1 << 30
"""Some readers count a row group's rows in 32 bits."""
_WINDOWS_IN_A_BATCH = 8


class RowGroup:
    def __init__(self, task: Task, files: Files, bands: Sequence[Sequence[Leaf]]) -> None:
        self._task, self._files = task, files
        self._encoders = [PageEncoder(task.device, files, band) for band in bands]
        self._first_leaves = list(accumulate(map(len, bands[:-1]), initial=0))
        self._slices: list[EncodedSlice] = []
        self._rows = self._plain_bytes = self._stored_bytes = 0

    def has_room_for(self, rows: SlicedRows) -> bool:
        """If they shrink as much as the rows so far."""
        size = self._stored_bytes + sum(each.dictionary_bytes for each in self._encoders)
        expected = size + size * sum(rows.column_bytes) // self._plain_bytes
        held = self._stored_bytes + sum(each.held_bytes for each in self._encoders)
        return (
            expected <= self._files.row_group_bytes
            and self._rows < _MOST_ROWS
            and self._task.memory.may_hold(held)
        )

    def add(self, rows: SlicedRows, is_last: bool) -> None:
        """The last slice also writes the dictionaries, and may have no rows."""
        columns = upload_columns(self._task.device, rows.batch.columns)
        for first_leaf, encoder in zip(self._first_leaves, self._encoders, strict=True):
            if rows.batch.rows or encoder.dictionary_bytes:
                encoded = encoder.encode(rows, columns, is_last)
                encoded.pages["leaf"] += first_leaf
                encoded.pages["first_row"] += self._rows
                self._slices.append(encoded)
                self._stored_bytes += encoded.stored.nbytes
        self._rows += rows.batch.rows
        self._plain_bytes += sum(rows.column_bytes)

    def finish(self) -> tuple[WrittenGroup, Iterator[pa.Array]]:
        """What the footer needs to know, and the bytes."""
        pages = np.concatenate([each.pages for each in self._slices])
        bounds = np.concatenate([each.bounds for each in self._slices])
        homes = np.repeat(np.arange(len(self._slices)), [len(each.pages) for each in self._slices])
        order = np.lexsort((pages["rows"] > 0, pages["leaf"]))
        pages = pages[order]
        sizes = pages["header_size"] + pages["stored_size"]
        moves = _PageMove.table_of(
            slice=homes[order],
            source=pages["stored_at"] - pages["header_size"],
            target=starts(sizes),
            size=sizes,
        )
        of_chunks = [each for encoder in self._encoders for each in encoder.chunk_bounds()]
        written = WrittenGroup(self._rows, pages, bounds[order], of_chunks)
        return written, self._joined(self._task.device, moves)

    def _joined(self, device: Device, moves: Table) -> Iterator[pa.Array]:
        """A window of pages at a time, so that the row group is never in memory twice."""
        slices = device.upload_records(_StoredSlice.new(bytes=each.stored) for each in self._slices)
        window = max(1, device.batch_bytes // _WINDOWS_IN_A_BATCH)
        _, firsts = np.unique(moves["target"] // window, return_index=True)
        for first, end in pairwise([*firsts, len(moves)]):
            part = moves[first:end]
            part["target"] -= part["target"][0]
            offsets = np.append(part["target"], part["size"].sum()).astype(np.int32)
            joined = device.allocate(offsets[-1])
            table = upload(device, part)
            launch_by_block(
                device,
                "join_pages",
                len(part),
                moves=table,
                count=len(part),
                slices=slices,
                joined=joined,
            )
            data = pa.allocate_buffer(joined.nbytes)
            device.read(joined, data)
            yield pa.Array.from_buffers(pa.binary(), len(part), [None, pa.py_buffer(offsets), data])
