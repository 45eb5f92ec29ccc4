"""The kernels' source, and helpers for the NumPy tables with which Python lays out their work."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.structs import Argument, Struct

Table: TypeAlias = NDArray[Any]

SOURCE = "".join(
    f'#include "io/parquet/write/{name}.h"\n'
    for name in ("shred", "dictionary", "bounds", "bodies", "seal")
)


def zeroed(struct: Struct, count: int) -> Table:
    return struct.table(bytearray(count * struct.size))


def upload(device: Device, table: Table) -> Buffer:
    return device.upload(table.view(np.uint8))


def download(device: Device, struct: Struct, table: Buffer) -> Table:
    return struct.table(device.download(table))


def starts(sizes: Table) -> Table:
    """Where each item starts, if they lie end to end."""
    places: Table = np.cumsum(sizes) - sizes
    return places


def numbered(counts: Table) -> tuple[Table, Table]:
    """For groups of these sizes, each member's group and its place in that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - starts(counts)[groups]


def padded(sizes: Table) -> Table:
    """Aligned, and with room for the 16 bytes that a kernel may overwrite past the end."""
    rounded: Table = (sizes + 31) & -16
    return rounded


def launch_by_block(device: Device, kernel: str, items: int, /, **arguments: Argument) -> None:
    device.load(SOURCE).launch(kernel, min(items, device.max_blocks), **arguments)
