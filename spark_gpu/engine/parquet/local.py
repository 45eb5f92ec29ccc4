"""Reads ranges of a local file, with the checksums that Hadoop may keep beside it."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence

from spark_gpu.device.base import Device
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import CHECKSUM_BYTES, Extent

_CHECKSUM_MAGIC = b"crc\0"
_CHECKSUM_HEADER_BYTES = 8


def read_local(
    device: Device, path: str, listed_size: int, ranges: Sequence[tuple[int, int]]
) -> tuple[Hashable, list[Extent]]:
    """Something that differs once the file has changed, and each range of a start and a size."""
    folder, slash, name = path.rpartition("/")
    file, sums = os.open(path, os.O_RDONLY), None
    try:
        status = os.fstat(file)
        if status.st_size != listed_size:
            raise LeaveToSpark("its size has changed since it was listed")
        version = status.st_ino, status.st_mtime_ns
        try:
            sums = os.open(f"{folder}{slash}.{name}.crc", os.O_RDONLY)
        except FileNotFoundError:
            return version, list(map(Extent.staged, _read(device, file, *ranges)))
        header = os.pread(sums, _CHECKSUM_HEADER_BYTES, 0)
        piece = int.from_bytes(header[4:], "big")
        if header[:4] != _CHECKSUM_MAGIC or not piece:
            raise LeaveToSpark("its checksum file is malformed")
        extents = []
        for start, size in ranges:
            first, end = start // piece, -(-(start + size) // piece)
            widened = min(end * piece, listed_size) - first * piece
            [stored] = _read(device, file, (first * piece, widened))
            at = _CHECKSUM_HEADER_BYTES + first * CHECKSUM_BYTES
            [checksums] = _read(device, sums, (at, (end - first) * CHECKSUM_BYTES))
            extents.append(Extent(stored, start % piece, size, checksums, piece, is_staged=True))
        return version, extents
    finally:
        os.close(file)
        if sums is not None:
            os.close(sums)


def _read(device: Device, descriptor: int, *ranges: tuple[int, int]) -> list[memoryview]:
    memory, parts = device.staging(sum(size for _, size in ranges)), []
    for start, size in ranges:
        part, memory = memory[:size], memory[size:]
        if os.preadv(descriptor, [part], start) != size:
            raise LeaveToSpark("it or its checksum file ends early")
        parts.append(part)
    return parts
