"""Decompresses streams: Snappy by a kernel, and zstd and zlib by libraries on the host."""

from __future__ import annotations

import zlib
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_gpu.columnar.any_column import WORD, download_words
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_enum, declared_struct
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Numbers
from spark_gpu.io.orc.faults import REASONS, Fault, check_faults

_SOURCE = '#include "io/orc/chunks.h"'
Compression = declared_enum("io/orc/chunks.h", "Compression")
Stream = declared_struct("io/orc/chunks.h", "Stream")
_Amounts = declared_struct("io/orc/chunks.h", "Amounts")
_Chunk = declared_struct("io/orc/chunks.h", "Chunk")

_SLAB_BYTES = 4 << 20
"""About the most that one call expands, since no budget counts the host memory that it takes."""
TOO_LARGE = "a stripe needs more memory than the task has to spare"


class Expanded(NamedTuple):
    """Streams, end to end."""

    data: Buffer
    offsets: Numbers
    """Where each stream starts, and where the last ends."""


def expand(
    device: Device, compression: int, stored: memoryview, streams: NDArray[Any], room: int
) -> Expanded:
    """`streams` is a table of `Stream`. They may expand to `room` bytes."""
    cpu = device.for_metadata
    lent = cpu.lend(stored)
    chunks, starts = _list_chunks(cpu, compression, lent, streams, room)
    if compression == Compression.ZLIB:
        return _inflate(device, stored, chunks, streams, starts["chunks"], room)
    data = device.allocate(starts["bytes"][-1].item())
    if compression == Compression.ZSTD:
        _expand_zstd(device, lent, chunks, starts["frame_bytes"][-1].item(), data)
    elif len(chunks):
        faults = device.filled(WORD)
        device.load(_SOURCE).launch(
            "expand_chunks",
            min(len(chunks), device.max_blocks),
            stored=lent if cpu is device else device.lend(stored),
            chunks=device.upload(chunks.tobytes()),
            count=len(chunks),
            expanded=data,
            faults=faults,
        )
        check_faults(download_words(device, faults)[0])
    return Expanded(data, starts["bytes"])


def _list_chunks(
    cpu: Device, compression: int, stored: Buffer, streams: NDArray[Any], room: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Tables of `Chunk`, and of the `Amounts` before each stream and after the last."""
    table, report = cpu.upload(streams.tobytes()), cpu.filled(WORD + len(streams) * _Amounts.size)

    def walk(amounts: Buffer, chunks: Buffer | None) -> None:
        cpu.load(_SOURCE).launch(
            "list_chunks",
            cpu.blocks_for(len(streams)),
            stored=stored,
            streams=table,
            count=len(streams),
            compression=Compression(compression),
            amounts=amounts,
            chunks=chunks,
            faults=report,
        )

    walk(report.slice(WORD), None)
    words = np.frombuffer(cpu.download(report), np.int64)
    check_faults(int(words[0]))
    sums = np.zeros((len(streams) + 1, _Amounts.size // WORD), np.int64)
    np.cumsum(words[1:].reshape(-1, sums.shape[1]), axis=0, out=sums[1:])
    starts = _Amounts.table(sums.tobytes())
    listed_bytes = starts["chunks"][-1].item() * _Chunk.size
    if starts["bytes"][-1] + listed_bytes > room:
        raise MemoryError(TOO_LARGE)
    chunks = cpu.allocate(listed_bytes)
    walk(cpu.upload(starts.tobytes()), chunks)
    return _Chunk.table(cpu.download(chunks)), starts


def _expand_zstd(
    device: Device, stored: Buffer, chunks: NDArray[Any], frame_bytes: int, data: Buffer
) -> None:
    cpu = device.for_metadata
    table = cpu.upload(chunks.tobytes())
    _, firsts = np.unique(chunks["offset"] // _SLAB_BYTES, return_index=True)
    cuts = [(at, *chunks[["frame_offset", "offset"]][at].tolist()) for at in firsts.tolist()]
    cuts.append((len(chunks), frame_bytes, data.nbytes))
    for (first, frame, start), (last, next_frame, end) in pairwise(cuts):
        frames, joined = cpu.allocate(next_frame - frame), cpu.staging(next_frame - frame)
        cpu.load(_SOURCE).launch(
            "join_frames",
            min(last - first, cpu.max_blocks),
            stored=stored,
            chunks=table.slice(first * _Chunk.size),
            count=last - first,
            frames=frames,
        )
        cpu.read(frames, joined)
        device.write(data.slice(start), pa.Codec("zstd").decompress(joined, end - start))


def _inflate(
    device: Device,
    stored: memoryview,
    chunks: NDArray[Any],
    streams: NDArray[Any],
    first_chunks: Numbers,
    room: int,
) -> Expanded:
    """A call for each chunk, since raw deflate streams cannot be joined and state no size."""
    limits = np.repeat(streams["block_size"], np.diff(first_chunks)).tolist()
    slab, slabs, ends = bytearray(), [], [0]
    for chunk, limit in zip(_Chunk.unpack(chunks.tobytes()), limits, strict=True):
        body = stored[chunk.stored_offset : chunk.stored_offset + chunk.stored_size]
        part = body if chunk.is_original else _inflated(body, limit)
        ends.append(ends[-1] + len(part))
        if ends[-1] > room:
            raise MemoryError(TOO_LARGE)
        if len(slab) >= _SLAB_BYTES:
            slabs.append(device.upload(slab))
            slab.clear()
        slab += part
    data, start = device.allocate(ends[-1]), 0
    for each in slabs:
        device.copy(data.slice(start), each)
        start += each.nbytes
    device.write(data.slice(start), slab)
    return Expanded(data, np.array(ends, np.int64)[first_chunks])


def _inflated(body: memoryview, limit: int) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        data = inflater.decompress(body, limit + 1)
    except zlib.error:
        raise LeaveToSpark(REASONS[Fault.BAD_CHUNK]) from None
    if not inflater.eof or not 0 < len(data) <= limit:
        raise LeaveToSpark(REASONS[Fault.BAD_CHUNK])
    return data
