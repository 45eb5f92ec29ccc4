"""Cuts batches wherever the keys change, so that each belongs to one folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from spark_gpu.device.base import Device
from spark_gpu.engine.any_column import WORD
from spark_gpu.engine.batch import INDEX_WIDTH, Batch
from spark_gpu.engine.columns import exclusive_sum
from spark_gpu.engine.ordering import SortColumn, upload_keys

_SOURCE = '#include "group_pieces.h"'


def runs_of_one_key(device: Device, batches: Iterable[Batch], first_key: int) -> Iterator[Batch]:
    """The keys are the columns from `first_key` on."""
    for batch in batches:
        keys = [SortColumn(at) for at in range(first_key, len(batch.columns))]
        edges = _edges(device, batch, keys) if keys and batch.rows > 1 else [0, batch.rows]
        for start, end in pairwise(edges):
            yield batch.slice(start, end - start)


def _edges(device: Device, batch: Batch, keys: list[SortColumn]) -> list[int]:
    kernels, places = device.load(_SOURCE), batch.rows + 1
    blocks, marks = device.blocks_for(places), device.allocate(places * WORD)
    # No run is as long as `places`, so none is cut.
    arguments = upload_keys(device, batch, keys), len(keys), batch.rows, places, marks, None
    kernels.launch("mark_pieces", blocks, *arguments)
    edges = device.allocate(exclusive_sum(device, marks, places) * INDEX_WIDTH)
    kernels.launch("list_pieces", blocks, marks, batch.rows, edges)
    return list(device.download(edges).cast("i"))
