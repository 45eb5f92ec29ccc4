"""Compresses pages' bodies, and gives each its header. Snappy is a kernel; pyarrow has the rest."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_constant, declared_struct
from spark_gpu.io.parquet.write.schema import LAYOUT
from spark_gpu.io.parquet.write.tables import (
    Table,
    download,
    launch_by_block,
    numbered,
    padded,
    starts,
    upload,
    zeroed,
)

_SNAPPY = "io/parquet/write/snappy.h"
_Page = declared_struct(LAYOUT, "PageState")
_Fragment = declared_struct(_SNAPPY, "Fragment")
_FRAGMENT_BYTES = declared_constant(_SNAPPY, "FRAGMENT_BYTES")
_HEADER_ROOM = declared_constant("io/parquet/write/seal.h", "HEADER_ROOM")

# pyarrow's name for each of Spark's codecs, and the level that Spark's library uses.
_ON_HOST = {"GZIP": ("gzip", 6), "ZSTD": ("zstd", 3), "LZ4_RAW": ("lz4_raw", None)}


def compress_and_seal(
    device: Device, codec: str, pages: Table, bodies: Buffer
) -> tuple[Buffer, Table]:
    """The pages as a file stores them, with gaps between, and the table that says where."""
    pages["fragments"] = 1
    if codec == "SNAPPY":
        compressed, fragments = _with_snappy(device, pages, bodies)
    elif codec == "UNCOMPRESSED":
        compressed, fragments = bodies, _whole_pages(pages["body_at"], pages["body_size"])
    else:
        compressed, fragments = _on_host(device, pa.Codec(*_ON_HOST[codec]), pages, bodies)
    pages["first_fragment"] = starts(pages["fragments"])
    pages["stored_size"] = np.add.reduceat(fragments["size"], pages["first_fragment"])
    sizes = _HEADER_ROOM + ((pages["stored_size"] + 7) & -8)
    pages["stored_at"] = starts(sizes) + _HEADER_ROOM
    stored, table = device.allocate(sizes.sum()), upload(device, pages)
    launch_by_block(
        device,
        "seal_pages",
        len(pages),
        pages=table,
        count=len(pages),
        fragments=upload(device, fragments),
        compressed=compressed,
        stored=stored,
    )
    return stored, download(device, _Page, table)


def _with_snappy(device: Device, pages: Table, bodies: Buffer) -> tuple[Buffer, Table]:
    pages["fragments"] = -(-pages["body_size"] // _FRAGMENT_BYTES)
    page, nth = numbered(pages["fragments"])
    page_size, skipped = pages["body_size"][page], nth * _FRAGMENT_BYTES
    fragments = zeroed(_Fragment, len(page))
    fragments["body_at"] = pages["body_at"][page] + skipped
    fragments["body_size"] = sizes = np.minimum(page_size - skipped, _FRAGMENT_BYTES)
    fragments["page_size"] = page_size * (nth == 0)
    # A copy saves at least a byte, which pays for the tag of any literal up to 60 bytes.
    room = padded(sizes + sizes // 60 + 8)
    fragments["at"] = starts(room)
    compressed, table = device.allocate(room.sum()), upload(device, fragments)
    launch_by_block(
        device,
        "compress_snappy",
        len(page),
        fragments=table,
        count=len(page),
        bodies=bodies,
        compressed=compressed,
    )
    return compressed, download(device, _Fragment, table)


def _on_host(device: Device, codec: pa.Codec, pages: Table, bodies: Buffer) -> tuple[Buffer, Table]:
    """pyarrow takes one page in a call, and lets go of the GIL for it."""
    plain = pa.allocate_buffer(bodies.nbytes)
    device.read(bodies, plain)
    parts = [
        codec.compress(plain.slice(*span)) for span in pages[["body_at", "body_size"]].tolist()
    ]
    sizes = np.array([part.size for part in parts])
    return device.upload(b"".join(parts)), _whole_pages(starts(sizes), sizes)


def _whole_pages(places: Table, sizes: Table) -> Table:
    fragments = zeroed(_Fragment, len(places))
    fragments["at"], fragments["size"] = places, sizes
    return fragments
