"""The codecs that a library expands on the host, before the device decodes their pages."""

from __future__ import annotations

import pyarrow as pa

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.footer import Codec


def expand(codec: Codec, stored: memoryview, size: int) -> pa.Buffer:
    library = pa.Codec(codec.name.lower())
    body = library.decompress(stored, size)
    # pyarrow does not say how many bytes it wrote, and only zstd checks that it filled the buffer.
    if codec is Codec.GZIP:
        filled = int.from_bytes(stored[-4:], "little") == size
    else:
        filled = codec is Codec.ZSTD or not _fits(library, stored, size - 1)
    if not filled:
        raise LeaveToSpark(f"a page does not expand to the {size} bytes that it claims")
    return body


def _fits(library: pa.Codec, stored: memoryview, size: int) -> bool:
    try:
        library.decompress(stored, size)
    except OSError:
        return False
    return True
