"""The codecs that a library expands on the host, before the device decodes their pages."""

from __future__ import annotations

from functools import cache

import pyarrow as pa

from spark_gpu.engine.parquet.footer import LeaveToSpark

HOST_CODECS = {"ZSTD": "zstd", "GZIP": "gzip", "LZ4": "lz4_raw", "LZ4_RAW": "lz4_raw"}
"""By pyarrow's name in a footer. Its LZ4 is the raw kind: it has no name for Hadoop's."""

_shared_codec = cache(pa.Codec)


def expand(codec: str, stored: memoryview, size: int) -> pa.Buffer:
    name = HOST_CODECS[codec]
    # A gzip codec has state, so threads cannot share one.
    library = pa.Codec(name) if name == "gzip" else _shared_codec(name)
    body = library.decompress(stored, size)
    # pyarrow does not say how many bytes it wrote, and only zstd checks that it filled the buffer.
    if name == "gzip":
        filled = int.from_bytes(stored[-4:], "little") == size
    else:
        filled = name == "zstd" or not _fits(library, stored, size - 1)
    if not filled:
        raise LeaveToSpark(f"a page does not expand to the {size} bytes that it claims")
    return body


def _fits(library: pa.Codec, stored: memoryview, size: int) -> bool:
    try:
        library.decompress(stored, size)
    except OSError:
        return False
    return True
