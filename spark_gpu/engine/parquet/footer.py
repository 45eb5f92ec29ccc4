"""A file's footer: where its row groups and column chunks lie, and which split reads them."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.device.base import Device
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.schema import Leaf, Schema
from spark_gpu.engine.parquet.thrift import Struct, Tokens, tokenise

_MAGIC = b"PAR1"
TRAILER_BYTES = 8
"""After the footer come its size and the magic number."""
SPARK_VERSION = b"org.apache.spark.version"
_MAX_FOOTER_BYTES = 32 << 20
_CACHE_BYTES = 16 << 20
"""Of footers as they are stored. Parsed, they take about ten times as much."""
_WORTH_CACHING = _HASHED_BYTES = 4 << 10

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


class RowGroup(NamedTuple):
    position: int
    first_row: int
    rows: int
    start: int
    size: int
    chunk_tokens: list[int]


class Chunk(NamedTuple):
    """One column of one row group."""

    start: int
    size: int
    expanded_size: int
    rows: int
    codec: Codec
    encodings: list[int]
    nulls: int | None
    statistics: Struct | None
    order: Struct | None

    def extremes(self, leaf: Leaf) -> tuple[bytes, bytes] | None:
        """The plain encodings of a lower and an upper bound, in the order of the column's type."""
        statistics = self.statistics
        if not statistics or (self.order and not self.order.struct(_ORDER_OF_TYPE)):
            return None
        low, high = statistics.binary(_MIN), statistics.binary(_MAX)
        # Early writers used other fields, and compared everything as signed, even bytes.
        is_signed = leaf.physical not in ("BYTES", "FIXED") and leaf.annotation.kind != "unsigned"
        if low is None and is_signed:
            low, high = statistics.binary(_SIGNED_MIN), statistics.binary(_SIGNED_MAX)
        return None if low is None or high is None else (low, high)


class Footer:
    def __init__(self, tokens: Tokens, file_size: int) -> None:
        self._tokens = tokens
        self.file_size = file_size
        self._chunks: dict[tuple[int, int], Chunk] = {}
        file = self._file = Struct(tokens)
        self._column_orders = file.items(_COLUMN_ORDERS)
        self.writer = file.binary(_WRITER) or b""
        self.properties = {pair.binary(1): pair.binary(2) for pair in file.structs(_PROPERTIES)}
        if file.encoded_list(_ROW_GROUPS) is None:
            raise LeaveToSpark("its footer lists no row groups")
        groups, first_row = [], 0
        for position, group in enumerate(file.structs(_ROW_GROUPS)):
            groups.append(self._row_group(position, first_row, group))
            first_row += groups[-1].rows
        self._row_groups = [group for group in groups if group.rows]
        self._widths = frozenset(len(group.chunk_tokens) for group in groups)
        calendar = self.properties.get(SPARK_VERSION), *self.properties
        self.dialect = file.encoded_list(_SCHEMA), self._widths, calendar
        """Equal for files whose columns are laid out and converted alike."""
        # Spark is handed row groups as a range of bytes, which must then hold no others.
        if any(a.start + a.size > b.start for a, b in pairwise(self._row_groups)):
            raise LeaveToSpark("its row groups overlap or are out of order")

    @cached_property
    def schema(self) -> Schema:
        schema = Schema(self._file.structs(_SCHEMA))
        if self._widths - {schema.leaves}:
            raise LeaveToSpark("a row group does not have the schema's columns")
        return schema

    @cached_property
    def for_pyarrow(self) -> pq.FileMetaData:
        data = self._tokens.data
        bare = b"".join((_MAGIC, data, len(data).to_bytes(4, "little"), _MAGIC))
        return pq.read_metadata(pa.BufferReader(bare))

    def row_groups_in(self, start: int, length: int) -> list[RowGroup]:
        """A row group belongs to the split that holds its middle byte."""
        groups = self._row_groups
        return [group for group in groups if 0 <= group.start + group.size // 2 - start < length]

    def chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        key = group.position, leaf.position
        if key not in self._chunks:
            self._chunks[key] = self._chunk(group, leaf)
        return self._chunks[key]

    def _row_group(self, position: int, first_row: int, group: Struct) -> RowGroup:
        rows, chunks = group.required(_ROWS), group.items(_CHUNKS)
        if rows < 0 or not chunks:
            raise LeaveToSpark(f"row group {position} is malformed")
        first = self._chunk_metadata(chunks[0])
        pages = first.required(_FIRST_DATA_PAGE), first.number(_DICTIONARY_PAGE)
        start = min(page for page in pages if page is not None)
        size = group.number(_GROUP_SIZE)
        if size is None:
            size = sum(self._chunk_metadata(chunk).required(_SIZE) for chunk in chunks)
        if rows and not (start >= 0 and size > 0 and start + size // 2 < self.file_size):
            raise LeaveToSpark(f"row group {position} lies outside the file")
        return RowGroup(position, first_row, rows, start, size, chunks)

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
        inside = 0 <= start < start + size <= self.file_size
        values = metadata.required(_VALUES)
        if not inside or (values < group.rows if leaf.nested else values != group.rows):
            raise LeaveToSpark(f"a column chunk of row group {group.position} is malformed")
        if (codec := _CODECS.get(metadata.required(_CODEC))) is None:
            raise LeaveToSpark("a column uses a codec that only Hadoop has")
        statistics = metadata.struct(_STATISTICS)
        nulls = statistics.number(_NULLS) if statistics else None
        orders = self._column_orders[leaf.position : leaf.position + 1]
        return Chunk(
            start,
            size,
            metadata.required(_EXPANDED_SIZE),
            values,
            codec,
            metadata.numbers(_ENCODINGS),
            nulls if leaf.optional else 0,
            statistics,
            Struct(self._tokens, orders[0]) if orders else None,
        )


class StoredFooter(NamedTuple):
    data: bytes
    file_size: int

    def __hash__(self) -> int:
        """Every task looks its footer up, and hashing a large one would hold the GIL for long."""
        return hash((self.data[:_HASHED_BYTES], self.data[-_HASHED_BYTES:], self.file_size))


class _Cache:
    """The large footers most recently used. Each is its own key, so none can be out of date."""

    def __init__(self) -> None:
        self._entries: OrderedDict[StoredFooter, Footer] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, stored: StoredFooter) -> Footer | None:
        with self._lock:
            if footer := self._entries.get(stored):
                self._entries.move_to_end(stored)
            return footer

    def keep(self, stored: StoredFooter, footer: Footer) -> None:
        with self._lock:
            if len(stored[0]) >= _WORTH_CACHING and stored not in self._entries:
                while self._entries and self._bytes + len(stored[0]) > _CACHE_BYTES:
                    self._bytes -= len(self._entries.popitem(last=False)[0][0])
                self._entries[stored] = footer
                self._bytes += len(stored[0])


_cache = _Cache()


def footer_size(tail: bytes, file_size: int) -> int:
    size = int.from_bytes(tail[-TRAILER_BYTES:-4], "little")
    largest = min(file_size - TRAILER_BYTES - len(_MAGIC), _MAX_FOOTER_BYTES)
    if not tail.endswith(_MAGIC) or size > largest:
        raise LeaveToSpark("it does not end in a plain footer of a usual size")
    return size


def parse_footers(device: Device, stored: Sequence[StoredFooter]) -> list[Footer]:
    known = {each: footer for each in stored if (footer := _cache.get(each))}
    if new := [each for each in dict.fromkeys(stored) if each not in known]:
        for each, tokens in zip(new, tokenise(device, [data for data, _ in new]), strict=True):
            known[each] = Footer(tokens, each[1])
            _cache.keep(each, known[each])
    return [known[each] for each in stored]
