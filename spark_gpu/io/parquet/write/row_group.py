"""Holds a row group's encoded pages on the device until it is whole, then puts them in order."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.io.parquet.write.footer import WrittenGroup
from spark_gpu.io.parquet.write.pages import EncodedSlice, PageEncoder
from spark_gpu.io.parquet.write.schema import Schema
from spark_gpu.io.parquet.write.slices import Slice
from spark_gpu.io.parquet.write.tables import Table, launch_by_block, starts, upload
from spark_gpu.plan.operators import Files
from spark_gpu.runtime.task import Task

_PageMove = declared_struct("io/parquet/write/seal.h", "PageMove")
_StoredSlice = declared_struct("io/parquet/write/seal.h", "StoredSlice")

_MOST_ROWS = 1 << 30
"""Some readers count a row group's rows in 32 bits."""
_WINDOWS_IN_A_BATCH = 8


class RowGroup:
    def __init__(self, task: Task, files: Files, schema: Schema) -> None:
        self._task, self._files = task, files
        self._encoder = PageEncoder(task.device, files, schema)
        self._slices: list[EncodedSlice] = []
        self._rows = self._stored_bytes = 0

    def is_filled_by(self, rows: Slice) -> bool:
        """Like Spark's writer, it counts the rows that wait at their size before encoding."""
        size = self._stored_bytes + sum(rows.column_bytes)
        return (
            size + self._encoder.dictionary_bytes >= self._files.row_group_bytes
            or self._rows >= _MOST_ROWS
            or not self._task.memory.may_hold(self._stored_bytes + self._encoder.held_bytes)
        )

    def add(self, rows: Slice, is_last: bool) -> None:
        encoded = self._encoder.encode(rows, is_last)
        encoded.pages["first_row"] += self._rows
        self._slices.append(encoded)
        self._rows += rows.batch.rows
        self._stored_bytes += encoded.stored.nbytes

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
        written = WrittenGroup(self._rows, pages, bounds[order], self._encoder.chunk_bounds())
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
