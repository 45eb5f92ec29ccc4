"""A file's footer: where its row groups and column chunks lie, and which split reads them."""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.file import LocalFile
from spark_gpu.engine.parquet.schema import Leaf, Schema
from spark_gpu.engine.parquet.thrift import Struct, Tokens
from spark_gpu.engine.task import Memo

_MAGIC = b"PAR1"
_TAIL_BYTES = 8
_MAX_FOOTER_BYTES = 32 << 20
_CACHE_BYTES = 16 << 20
"""Of footers as they are stored. Parsed, they take about ten times as much."""

# Field ids in the format's parquet.thrift, for FileMetaData, RowGroup, ColumnChunk,
# ColumnMetaData and Statistics.
_SCHEMA, _ROW_GROUPS, _PROPERTIES, _WRITER, _COLUMN_ORDERS = 2, 4, 5, 6, 7
_CHUNKS, _ROWS, _GROUP_SIZE = 1, 3, 6
_OTHER_FILE, _METADATA, _ENCRYPTION = 1, 3, 8
_ENCODINGS, _CODEC, _VALUES, _EXPANDED_SIZE, _SIZE = 2, 4, 5, 6, 7
_FIRST_DATA_PAGE, _DICTIONARY_PAGE, _STATISTICS = 9, 11, 12
_SIGNED_MAX, _SIGNED_MIN, _NULLS, _MAX, _MIN = 1, 2, 3, 5, 6
_ORDER_OF_TYPE = 1


class Codec(IntEnum):
    """Those of Parquet's codecs that the worker expands."""

    NONE = 0
    SNAPPY = 1
    GZIP = 2
    ZSTD = 6
    LZ4_RAW = 7


_CODECS = {codec.value: codec for codec in Codec}


@dataclass(frozen=True, slots=True)
class RowGroup:
    position: int
    rows: int
    start: int
    size: int
    chunk_tokens: list[int]


@dataclass(frozen=True, slots=True)
class Chunk:
    """One column of one row group."""

    start: int
    size: int
    expanded_size: int
    rows: int
    codec: Codec
    encodings: list[int]
    nulls: int | None
    extremes: tuple[bytes, bytes] | None
    """The plain encodings of a lower and an upper bound, in the order of the column's type."""


class Footer:
    def __init__(self, source: LocalFile, size: int) -> None:
        contents = source.read([(source.size - _TAIL_BYTES - size, size + _TAIL_BYTES)])
        [start] = contents.starts
        data = bytes(contents.host[start : start + size])
        self._tokens = Tokens(source.device, data, contents.device.slice(start, size))
        self._file_size = source.size
        self._chunks: dict[tuple[int, int], Chunk] = {}
        file = Struct(self._tokens)
        self._column_orders = file.items(_COLUMN_ORDERS)
        self.schema = Schema(file.structs(_SCHEMA))
        self.writer = file.binary(_WRITER) or b""
        self.properties = {pair.binary(1): pair.binary(2) for pair in file.structs(_PROPERTIES)}
        if not file.has(_ROW_GROUPS):
            raise LeaveToSpark("its footer lists no row groups")
        groups = (self._row_group(*each) for each in enumerate(file.structs(_ROW_GROUPS)))
        self._row_groups = [group for group in groups if group.rows]
        # Spark is handed row groups as a range of bytes, which must then hold no others.
        if any(a.start + a.size > b.start for a, b in pairwise(self._row_groups)):
            raise LeaveToSpark("its row groups overlap or are out of order")

    def row_groups_in(self, start: int, length: int) -> list[RowGroup]:
        """A row group belongs to the split that holds its middle byte."""
        groups = self._row_groups
        return [group for group in groups if 0 <= group.start + group.size // 2 - start < length]

    def chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        key = group.position, leaf.position
        if key not in self._chunks:
            self._chunks[key] = self._chunk(group, leaf)
        return self._chunks[key]

    def _row_group(self, position: int, group: Struct) -> RowGroup:
        rows, chunks = group.required(_ROWS), group.items(_CHUNKS)
        if rows < 0 or len(chunks) != self.schema.leaves:
            raise LeaveToSpark(f"row group {position} is malformed")
        first = self._chunk_metadata(chunks[0])
        pages = first.required(_FIRST_DATA_PAGE), first.number(_DICTIONARY_PAGE)
        start = min(page for page in pages if page is not None)
        size = group.number(_GROUP_SIZE)
        if size is None:
            size = sum(self._chunk_metadata(chunk).required(_SIZE) for chunk in chunks)
        if rows and not (start >= 0 and size > 0 and start + size // 2 < self._file_size):
            raise LeaveToSpark(f"row group {position} lies outside the file")
        return RowGroup(position, rows, start, size, chunks)

    def _chunk_metadata(self, token: int) -> Struct:
        chunk = Struct(self._tokens, token)
        metadata = chunk.struct(_METADATA)
        if metadata is None or chunk.struct(_ENCRYPTION) or chunk.binary(_OTHER_FILE):
            raise LeaveToSpark("a column is encrypted or lies in another file")
        return metadata

    def _chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        metadata = self._chunk_metadata(group.chunk_tokens[leaf.position])
        start, size = metadata.required(_FIRST_DATA_PAGE), metadata.required(_SIZE)
        if 0 < (dictionary := metadata.number(_DICTIONARY_PAGE) or 0) < start:
            start = dictionary
        inside = 0 <= start < start + size <= self._file_size
        values = metadata.required(_VALUES)
        if not inside or (values < group.rows if leaf.nested else values != group.rows):
            raise LeaveToSpark(f"a column chunk of row group {group.position} is malformed")
        if (codec := _CODECS.get(metadata.required(_CODEC))) is None:
            raise LeaveToSpark("a column uses a codec that only Hadoop has")
        statistics = metadata.struct(_STATISTICS)
        nulls = statistics.number(_NULLS) if statistics else None
        return Chunk(
            start,
            size,
            metadata.required(_EXPANDED_SIZE),
            values,
            codec,
            metadata.numbers(_ENCODINGS),
            nulls if leaf.optional else 0,
            self._extremes(statistics, leaf) if statistics else None,
        )

    def _extremes(self, statistics: Struct, leaf: Leaf) -> tuple[bytes, bytes] | None:
        orders = self._column_orders[leaf.position : leaf.position + 1]
        if orders and not Struct(self._tokens, orders[0]).struct(_ORDER_OF_TYPE):
            return None
        low, high = statistics.binary(_MIN), statistics.binary(_MAX)
        # Early writers used other fields, and compared everything as signed, even bytes.
        is_signed = leaf.physical not in ("BYTES", "FIXED") and leaf.annotation.kind != "unsigned"
        if low is None and is_signed:
            low, high = statistics.binary(_SIGNED_MIN), statistics.binary(_SIGNED_MAX)
        return None if low is None or high is None else (low, high)


class _Cache:
    """The footers most recently used."""

    def __init__(self) -> None:
        self._entries: OrderedDict[object, tuple[Memo, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def entry(self, key: object, nbytes: int) -> Memo:
        with self._lock:
            if key not in self._entries:
                while self._entries and self._bytes + nbytes > _CACHE_BYTES:
                    self._bytes -= self._entries.popitem(last=False)[1][1]
                self._entries[key] = Memo(), nbytes
                self._bytes += nbytes
            self._entries.move_to_end(key)
            return self._entries[key][0]


_cache = _Cache()


def footer_of(file: LocalFile) -> Footer:
    """Parsed once for all the tasks that read this version of the file."""
    tail = file.tail(_TAIL_BYTES)
    size = int.from_bytes(tail[:4], "little")
    if tail[4:] != _MAGIC or size > min(file.size - _TAIL_BYTES - len(_MAGIC), _MAX_FOOTER_BYTES):
        raise LeaveToSpark("it does not end in a plain footer of a usual size")
    return _cache.entry(file.version, size).get(Footer, lambda: Footer(file, size))
