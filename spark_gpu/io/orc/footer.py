"""The end of a file: its postscript, and its footer with the schema and the list of stripes."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.orc.codecs import Compression
from spark_gpu.io.orc.messages import FOOTER, POSTSCRIPT
from spark_gpu.io.orc.protobuf import parse

MOST_VALUES = 1 << 27
"""Of one column in one batch."""
_FIRST_COMMON_VERSION = 6
"""Each writer counts its fixes as versions, and all but Java's begin with this one."""

_MAGIC = b"ORC"
_VERSIONS = (), (0, 11), (0, 12)
_JAVA_WRITER = 0
_DEFAULT_BLOCK_SIZE = 256 << 10
_CODECS_OF_SPARK = {3: "LZO", 4: "LZ4", 6: "Brotli"}


class Postscript(NamedTuple):
    footer_offset: int
    footer_size: int
    compression: int
    block_size: int
    writer_version: int


class StripeEntry(NamedTuple):
    offset: int
    index_size: int
    data_size: int
    footer_size: int
    rows: int

    @property
    def footer_offset(self) -> int:
        return self.offset + self.index_size + self.data_size


class Footer(NamedTuple):
    stripes: list[StripeEntry]
    types: tuple[bytes, ...]
    """Not yet parsed, so that files with the same schema can share that work."""
    row_index_stride: int
    """The rows of a row group, or zero if the file has no index."""
    has_sound_statistics: bool
    """Java's early writers had bugs in those of timestamps and decimals."""


def parse_postscript(tail: memoryview, file_size: int) -> Postscript:
    """`tail` has at least the last 256 bytes of the file, or all of it."""
    if tail[-1 - len(_MAGIC) : -1] != _MAGIC or not len(_MAGIC) < tail[-1] < len(tail):
        raise LeaveToSpark("it does not end as an ORC file does")
    stored = parse(bytes(tail[-1 - tail[-1] : -1]), POSTSCRIPT)
    compression = stored.get("compression", Compression.NONE)
    if compression not in list(Compression):
        raise LeaveToSpark(f"its codec is {_CODECS_OF_SPARK.get(compression, 'unknown')}")
    if tuple(stored.get("version", ())) not in _VERSIONS:
        raise LeaveToSpark("its version of the format is unknown")
    size, block_size = stored.get("footer_size", 0), stored.get("block_size", _DEFAULT_BLOCK_SIZE)
    offset = file_size - 1 - tail[-1] - size
    before = stored.get("metadata_size", 0) + stored.get("statistics_size", 0)
    if not size or offset < before or block_size >= 1 << 23:
        raise LeaveToSpark("its postscript is malformed")
    return Postscript(offset, size, compression, block_size, stored.get("writer_version", 0))


def parse_footer(data: bytes, postscript: Postscript) -> Footer:
    stored = parse(data, FOOTER)
    if "encryption" in stored:
        raise LeaveToSpark("it has encrypted columns")
    writer, stride = stored.get("writer", _JAVA_WRITER), stored.get("row_index_stride", 0)
    if writer != _JAVA_WRITER and postscript.writer_version < _FIRST_COMMON_VERSION:
        raise LeaveToSpark("its writer's version is unknown")
    stripes = [
        StripeEntry(*(each.get(name, 0) for name in StripeEntry._fields))
        for each in stored.get("stripes", [])
    ]
    # Stripes are handed back to Spark as a byte range, which must not include other stripes.
    edges = [at for each in stripes for at in (each.offset, each.footer_offset + each.footer_size)]
    if any(a > b for a, b in pairwise([*edges, postscript.footer_offset])):
        raise LeaveToSpark("its stripes overlap or are out of order")
    if stride >> 31 or not all(0 < each.rows < 1 << 31 for each in stripes):
        raise LeaveToSpark("a stripe or a row group claims no rows, or too many")
    is_sound = writer != _JAVA_WRITER or postscript.writer_version > _FIRST_COMMON_VERSION
    return Footer(stripes, tuple(stored.get("types", ())), stride, is_sound)
