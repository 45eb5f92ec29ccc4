"""Builds a file's page indexes and footer, as Spark's writer does wherever a reader would care."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_gpu.device.headers import declared_constant
from spark_gpu.io.parquet.footer import Codec
from spark_gpu.io.parquet.write import thrift
from spark_gpu.io.parquet.write.page_index import PageIndex
from spark_gpu.io.parquet.write.schema import Leaf, Physical, Schema
from spark_gpu.io.parquet.write.tables import Table, starts
from spark_gpu.io.parquet.write.thrift import BINARY, I32, I64, STRUCT, Fields, Value, list_of
from spark_gpu.plan.operators import Files

MAGIC = b"PAR1"
CREATED_BY = "parquet-mr version 1.13.1 (build spark-gpu)"
"""Spark, Hive and Impala choose the time zone of INT96 values by the first word. The version is
that of Spark 3.5's library, which has none of the faults that readers work around."""

_CHUNK_BOUND_BYTES = declared_constant("io/parquet/write/bounds.h", "CHUNK_BOUND_BYTES")

# Field ids and enumerators in the format's parquet.thrift, a line for each struct.
_FILE_ROWS, _ROW_GROUPS, _WRITER, _COLUMN_ORDERS = 3, 4, 6, 7
_CHUNKS, _GROUP_BYTES, _GROUP_ROWS, _GROUP_OFFSET, _GROUP_STORED_BYTES = 1, 2, 3, 5, 6
_CHUNK_OFFSET, _METADATA, _OFFSET_INDEX, _COLUMN_INDEX = 2, 3, 4, 6
_TYPE, _ENCODINGS, _PATH, _CODEC, _ENTRIES, _BYTES, _STORED_BYTES = 1, 2, 3, 4, 5, 6, 7
_DATA_OFFSET, _DICTIONARY_OFFSET, _STATISTICS, _PAGES_BY_ENCODING = 9, 11, 12, 13
_SIGNED_MAX, _SIGNED_MIN, _NULLS, _MAX, _MIN = 1, 2, 3, 5, 6
_ORDER_OF_TYPE = 1
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_PLAIN, _PLAIN_DICTIONARY, _RLE = 0, 2, 3

_Bounds = tuple[bytes, bytes] | None


class WrittenGroup(NamedTuple):
    rows: int
    pages: Table
    """In the file's order."""
    page_bounds: Table
    chunk_bounds: list[_Bounds]


class _Sums(NamedTuple):
    """Over the pages of a chunk."""

    nbytes: int
    stored_bytes: int
    entries: int
    nulls: int
    dictionary_pages: int
    coded_pages: int
    plain_pages: int
    unbounded_pages: int


class Footer:
    def __init__(self, files: Files, schema: Schema) -> None:
        self._codec = Codec.NONE if files.codec == "UNCOMPRESSED" else Codec[files.codec]
        self._schema = schema
        self._rows, self._offset = 0, len(MAGIC)
        self._groups: list[Fields] = []
        self._indexes: dict[int, list[tuple[Fields, bytes]]] = {
            _COLUMN_INDEX: [],
            _OFFSET_INDEX: [],
        }

    def add(self, group: WrittenGroup) -> None:
        pages, leaves = group.pages, self._schema.leaves
        sizes = pages["header_size"] + pages["stored_size"]
        offsets = self._offset + starts(sizes)
        index = PageIndex(pages, offsets, sizes, group.page_bounds)
        edges = np.searchsorted(pages["leaf"], np.arange(len(leaves) + 1)).tolist()
        all_sums = _sums_by_chunk(pages, edges[:-1])
        chunks = []
        for at, (leaf, sums) in enumerate(zip(leaves, all_sums, strict=True)):
            first, first_data, end = edges[at], edges[at] + sums.dictionary_pages, edges[at + 1]
            metadata = self._metadata(leaf, sums, group.chunk_bounds[at])
            metadata[_DATA_OFFSET] = Value(I64, int(offsets[first_data]))
            if sums.dictionary_pages:
                metadata[_DICTIONARY_OFFSET] = Value(I64, int(offsets[first]))
            chunk = {_CHUNK_OFFSET: metadata[_DATA_OFFSET], _METADATA: Value(STRUCT, metadata)}
            self._indexes[_OFFSET_INDEX].append((chunk, index.offset_index(first_data, end)))
            if leaf.type != Physical.INT96 and not sums.unbounded_pages:
                self._indexes[_COLUMN_INDEX].append((chunk, index.column_index(first_data, end)))
            chunks.append(chunk)
        self._groups.append(
            {
                _CHUNKS: list_of(STRUCT, chunks),
                _GROUP_BYTES: Value(I64, sum(sums.nbytes for sums in all_sums)),
                _GROUP_ROWS: Value(I64, group.rows),
                _GROUP_OFFSET: Value(I64, self._offset),
                _GROUP_STORED_BYTES: Value(I64, int(sizes.sum())),
            }
        )
        self._rows += group.rows
        self._offset += int(sizes.sum())

    def ending(self) -> bytes:
        """All that follows the last row group."""
        ending = bytearray()
        for id, indexes in self._indexes.items():
            for chunk, data in indexes:
                chunk[id] = Value(I64, self._offset + len(ending))
                chunk[id + 1] = Value(I32, len(data))
                ending += data
        # Spark ignores bounds in any other order.
        orders = [{_ORDER_OF_TYPE: Value(STRUCT, {})}] * len(self._schema.leaves)
        own = {
            _FILE_ROWS: Value(I64, self._rows),
            _ROW_GROUPS: list_of(STRUCT, self._groups),
            _WRITER: Value(BINARY, CREATED_BY.encode()),
            _COLUMN_ORDERS: list_of(STRUCT, orders),
        }
        footer = thrift.encode(self._schema.empty_footer | own)
        return b"".join((ending, footer, len(footer).to_bytes(4, "little"), MAGIC))

    def _metadata(self, leaf: Leaf, sums: _Sums, bounds: _Bounds) -> Fields:
        page_counts = [
            (_DICTIONARY_PAGE, _PLAIN_DICTIONARY, sums.dictionary_pages),
            (_DATA_PAGE, _PLAIN_DICTIONARY, sums.coded_pages),
            (_DATA_PAGE, _PLAIN, sums.plain_pages),
        ]
        encodings = {_RLE, *(encoding for _, encoding, pages in page_counts if pages)}
        metadata = {
            _TYPE: Value(I32, leaf.type),
            _PATH: list_of(BINARY, leaf.names),
            _CODEC: Value(I32, self._codec),
            _ENTRIES: Value(I64, sums.entries),
            _BYTES: Value(I64, sums.nbytes),
            _STORED_BYTES: Value(I64, sums.stored_bytes),
            _STATISTICS: Value(STRUCT, _statistics(leaf, sums, bounds)),
        }
        if leaf.is_floating:
            # Spark skips a chunk whose dictionary lacks 0.0, even if it has -0.0, which is equal
            # in SQL. It does not skip a chunk that may have plain pages.
            encodings.add(_PLAIN)
        else:
            counts = [
                {id: Value(I32, number) for id, number in enumerate(count, 1)}
                for count in page_counts
                if count[-1]
            ]
            metadata[_PAGES_BY_ENCODING] = list_of(STRUCT, counts)
        return metadata | {_ENCODINGS: list_of(I32, sorted(encodings))}


def _sums_by_chunk(pages: Table, firsts: list[int]) -> list[_Sums]:
    is_data, is_plain = pages["rows"] > 0, pages["code_bits"] == 0
    terms = (
        pages["header_size"] + pages["body_size"],
        pages["header_size"] + pages["stored_size"],
        pages["entries"] * is_data,
        pages["entries"] - pages["values"],
        ~is_data,
        is_data & ~is_plain,
        is_data & is_plain,
        pages["is_unbounded"],
    )
    return list(map(_Sums._make, np.add.reduceat(np.column_stack(terms), firsts).tolist()))


def _statistics(leaf: Leaf, sums: _Sums, bounds: _Bounds) -> Fields:
    fields = {_NULLS: Value(I64, sums.nulls)}
    # NaN is what leaves a page of floats unbounded. Bounds without it would have Spark skip it.
    has_nan = leaf.is_floating and sums.unbounded_pages
    if bounds and not has_nan and sum(map(len, bounds)) < _CHUNK_BOUND_BYTES:
        low, high = (Value(BINARY, bound) for bound in bounds)
        fields |= {_MIN: low, _MAX: high}
        # Old readers have only these fields, and compare their bytes as signed.
        if leaf.type != Physical.BYTE_ARRAY or low == high:
            fields |= {_SIGNED_MIN: low, _SIGNED_MAX: high}
    return fields
