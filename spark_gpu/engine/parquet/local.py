"""Reads ranges of a local file, with the checksums that Hadoop may keep beside it."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable

import pyarrow as pa

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import CHECKSUM_BYTES, Extent

_CHECKSUM_MAGIC = b"crc\0"
_CHECKSUM_HEADER_BYTES = 8
_SMALL_BYTES = 128 << 10


def read_local(
    path: str, listed_size: int, ranges: Iterable[tuple[int, int]]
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
            return version, [Extent.of(_read(file, start, size)) for start, size in ranges]
        header = os.pread(sums, _CHECKSUM_HEADER_BYTES, 0)
        piece = int.from_bytes(header[4:], "big")
        if header[:4] != _CHECKSUM_MAGIC or not piece:
            raise LeaveToSpark("its checksum file is malformed")
        extents = []
        for start, size in ranges:
            first, end = start // piece, -(-(start + size) // piece)
            stored = _read(file, first * piece, min(end * piece, listed_size) - first * piece)
            checksums = _read(
                sums,
                _CHECKSUM_HEADER_BYTES + first * CHECKSUM_BYTES,
                (end - first) * CHECKSUM_BYTES,
            )
            extents.append(Extent(stored, start % piece, size, checksums, piece))
        return version, extents
    finally:
        os.close(file)
        if sums is not None:
            os.close(sums)


def _read(descriptor: int, start: int, size: int) -> memoryview:
    # Arrow's allocator reuses large blocks, which the C library would have to map and zero afresh.
    memory = memoryview(bytearray(size) if size <= _SMALL_BYTES else pa.allocate_buffer(size))
    if os.preadv(descriptor, [memory], start) != size:
        raise LeaveToSpark("it or its checksum file ends early")
    return memory.cast("B")
