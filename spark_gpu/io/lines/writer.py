"""Writes CSV and JSON files. The bridge has each row projected to its line, so this only joins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from spark_gpu.columnar.any_column import WORD, download_words
from spark_gpu.columnar.batch import Batch, Str
from spark_gpu.device.base import Device
from spark_gpu.device.structs import Argument, Record
from spark_gpu.plan.operators import Files
from spark_gpu.runtime.task import Task

_SOURCE = '#include "io/lines/join.h"'
_WINDOWS_IN_A_BATCH = 8
_PART_BYTES = 256 << 10
"""The JVM copies each part to its heap, where a large array is costly."""


def write_lines(task: Task, files: Files, batches: Iterable[Batch]) -> Iterator[pa.Array]:
    text = files.line_separator.encode()
    separator = Str.new(data=task.device.upload(text), size=len(text))
    for batch in batches:
        yield from _joined(task.device, batch, separator)


def _joined(device: Device, batch: Batch, separator: Record) -> Iterator[pa.Array]:
    module, blocks = device.load(_SOURCE), device.blocks_for(batch.rows)
    block_bytes = device.allocate(blocks * WORD)
    arguments: dict[str, Argument] = {
        "lines": batch.columns[0].reader(),
        "rows": batch.rows,
        "separator": separator,
        "block_bytes": block_bytes,
    }
    module.launch("measure_lines", blocks, text=None, **arguments)
    size = sum(download_words(device, block_bytes))
    windows = size * _WINDOWS_IN_A_BATCH // device.batch_bytes
    if windows > 1 and batch.rows > 1:
        for piece in batch.pieces(-(-batch.rows // windows)):
            yield from _joined(device, piece, separator)
    elif size:
        text, data = device.allocate(size), pa.allocate_buffer(size)
        module.launch("join_lines", blocks, text=text, **arguments)
        device.read(text, data)
        offsets = np.array([*range(0, size, _PART_BYTES), size], np.int32)
        yield pa.Array.from_buffers(
            pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data]
        )
