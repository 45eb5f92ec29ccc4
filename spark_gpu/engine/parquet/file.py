"""Reads ranges of a local file, and checks them against Hadoop's checksums as Spark would."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words, upload_structs
from spark_gpu.engine.parquet.errors import LeaveToSpark

_SOURCE = '#include "parquet/checksums.h"'
_CHECKSUM_MAGIC = b"crc\0"
_CHECKSUM_HEADER_BYTES = 8
_CHECKSUM_BYTES = 4


class Contents(NamedTuple):
    """The same bytes on the host and on the device, and where in them each range starts."""

    host: memoryview
    device: Buffer
    starts: list[int]


class LocalFile:
    def __init__(self, device: Device, path: str, descriptor: int, checksums: int | None) -> None:
        status = os.fstat(descriptor)
        self.device = device
        self.path = path
        self.size = status.st_size
        self.version = path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        self.has_checksums = checksums is not None
        self._descriptor = descriptor
        self._checksums = checksums
        self._piece_size = 1
        if checksums is not None:
            header = os.pread(checksums, _CHECKSUM_HEADER_BYTES, 0)
            self._piece_size = int.from_bytes(header[4:], "big")
            if header[:4] != _CHECKSUM_MAGIC or not self._piece_size:
                raise LeaveToSpark("its checksum file is malformed")

    def tail(self, size: int) -> bytes:
        """Not checked."""
        return os.pread(self._descriptor, size, max(self.size - size, 0))

    def read(self, ranges: Sequence[tuple[int, int]]) -> Contents:
        """Each range is a start and a size, within the file."""
        piece = self._piece_size
        widened = []
        for start, size in ranges:
            first, end = (
                start - start % piece,
                min(self.size, start + size + -(start + size) % piece),
            )
            widened.append((first, end - first))
        host, offsets = _gather(self._descriptor, widened)
        uploaded = self.device.upload(host)
        if self._checksums is not None:
            self._verify(self._checksums, uploaded, widened, offsets)
        starts = [
            offset + start % piece for offset, (start, _) in zip(offsets, ranges, strict=True)
        ]
        return Contents(host, uploaded, starts)

    def _verify(
        self, descriptor: int, data: Buffer, ranges: list[tuple[int, int]], offsets: list[int]
    ) -> None:
        device, piece = self.device, self._piece_size
        counted = [(start // piece, -(-size // piece)) for start, size in ranges]
        stored, places = _gather(
            descriptor,
            [
                (_CHECKSUM_HEADER_BYTES + first * _CHECKSUM_BYTES, count * _CHECKSUM_BYTES)
                for first, count in counted
            ],
        )
        checksums, mismatches = device.upload(stored), device.filled(WORD)
        table = upload_structs(
            device,
            (
                (data.address + offset, size, checksums.address + place)
                for offset, (_, size), place in zip(offsets, ranges, places, strict=True)
            ),
        )
        blocks = device.blocks_for(max(count for _, count in counted))
        device.load(_SOURCE).launch(
            "verify_checksums", blocks, table, len(ranges), piece, mismatches
        )
        if download_words(device, mismatches)[0]:
            raise LeaveToSpark("it does not match its checksum file")


@contextmanager
def open_file(device: Device, path: str) -> Iterator[LocalFile]:
    location = Path(path)
    with ExitStack() as files:
        descriptor = files.enter_context(location.open("rb", buffering=0)).fileno()
        checksums = None
        with suppress(FileNotFoundError):
            beside = location.with_name(f".{location.name}.crc")
            checksums = files.enter_context(beside.open("rb", buffering=0)).fileno()
        yield LocalFile(device, path, descriptor, checksums)


def _gather(descriptor: int, ranges: Sequence[tuple[int, int]]) -> tuple[memoryview, list[int]]:
    """The ranges one after another, and where each starts."""
    # Arrow's allocator reuses large blocks, which the C library would have to map and zero afresh.
    memory = memoryview(pa.allocate_buffer(sum(size for _, size in ranges))).cast("B")
    offsets, at = [], 0
    for start, size in ranges:
        if os.preadv(descriptor, [memory[at : at + size]], start) != size:
            raise LeaveToSpark("it or its checksum file ends early")
        offsets.append(at)
        at += size
    return memory, offsets
