"""Bytes of files on their way to the device, where Hadoop's checksums of them are verified."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words, upload_structs
from spark_gpu.engine.parquet.errors import LeaveToSpark

_SOURCE = '#include "parquet/checksums.h"'
CHECKSUM_BYTES = 4
_WORTH_A_TRANSFER = 16 << 10


class Extent(NamedTuple):
    """A range of a file, in host memory."""

    stored: memoryview
    """The range, widened to whole pieces if there are checksums."""
    offset: int
    size: int
    checksums: memoryview | None = None
    piece_size: int = 1
    is_staged: bool = False
    """Whether `stored` is from `Device.staging`."""

    @staticmethod
    def of(data: bytes | memoryview) -> Extent:
        return Extent(memoryview(data), 0, len(data))

    @staticmethod
    def staged(data: memoryview) -> Extent:
        return Extent(data, 0, len(data), is_staged=True)

    @property
    def data(self) -> memoryview:
        return self.stored[self.offset : self.offset + self.size]


def upload(device: Device, extents: Sequence[Extent]) -> tuple[list[Buffer], list[int]]:
    """The buffers that hold them, and the address of each extent's data."""
    *offsets, total = accumulate((len(extent.stored) for extent in extents), initial=0)
    if total <= len(extents) * _WORTH_A_TRANSFER:
        buffers = [device.upload(b"".join([extent.stored for extent in extents]))]
        addresses = [buffers[0].address + offset for offset in offsets]
    else:
        buffers = [(device.lend if e.is_staged else device.upload)(e.stored) for e in extents]
        addresses = [buffer.address for buffer in buffers]
    placed = list(zip(addresses, extents, strict=True))
    _check(device, [(address, extent) for address, extent in placed if extent.checksums])
    return buffers, [address + extent.offset for address, extent in placed]


def verify(device: Device, extents: Iterable[Extent], room: int) -> None:
    """Checks extents that are not to be uploaded whole, about `room` bytes at a time."""
    group: list[Extent] = []
    held = 0
    for portion in (portion for extent in extents for portion in _portions(extent, room)):
        if group and held + portion.size > room:
            upload(device, group)
            group, held = [], 0
        group.append(portion)
        held += portion.size
    if group:
        upload(device, group)


def _portions(extent: Extent, room: int) -> Iterator[Extent]:
    if extent.checksums:
        piece = extent.piece_size
        count = max(1, room // piece)
        for first in range(0, len(extent.checksums) // CHECKSUM_BYTES, count):
            data = extent.stored[first * piece : (first + count) * piece]
            checksums = extent.checksums[first * CHECKSUM_BYTES : (first + count) * CHECKSUM_BYTES]
            yield Extent(data, 0, len(data), checksums, piece)


def _check(device: Device, placed: Sequence[tuple[int, Extent]]) -> None:
    if not placed:
        return
    stored = [extent.checksums or b"" for _, extent in placed]
    checksums, mismatches = device.upload(b"".join(stored)), device.filled(WORD)
    *firsts, count = accumulate((len(each) // CHECKSUM_BYTES for each in stored), initial=0)
    table = upload_structs(
        device,
        (
            (address, len(extent.stored), extent.piece_size, first)
            for (address, extent), first in zip(placed, firsts, strict=True)
        ),
    )
    device.load(_SOURCE).launch(
        "verify_checksums",
        device.blocks_for(count),
        table,
        checksums,
        count,
        len(placed),
        mismatches,
    )
    if download_words(device, mismatches)[0]:
        raise LeaveToSpark("it does not match its checksum file")
