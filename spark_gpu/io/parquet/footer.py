"""A file's footer: where its row groups and column chunks lie, and which split reads them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from numpy.typing import NDArray

from spark_gpu.device.headers import declared_enum, declared_struct
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.parquet.schema import Leaf, Schema
from spark_gpu.io.parquet.thrift import Struct, Tokens

Codec = declared_enum("io/parquet/layout.h", "Codec")
Flaw = declared_enum("io/parquet/layout.h", "Flaw")
ChunkRecord = declared_struct("io/parquet/layout.h", "Chunk")
RowGroupRecord = declared_struct("io/parquet/row_groups.h", "RowGroup")

MAGIC = b"PAR1"
SPARK_VERSION = b"org.apache.spark.version"

# Field ids in the format's parquet.thrift, for FileMetaData, Statistics and ColumnOrder.
_SCHEMA, _ROW_GROUPS, _PROPERTIES, _WRITER, _COLUMN_ORDERS = 2, 4, 5, 6, 7
_SIGNED_MAX, _SIGNED_MIN, _MAX, _MIN = 1, 2, 5, 6
_ORDER_OF_TYPE = 1

_REASONS = {
    Flaw.ELSEWHERE: "a column's metadata is missing, encrypted or in another file",
    Flaw.HADOOP_CODEC: "a column uses a codec that only Hadoop has",
}


class RowGroup(NamedTuple):
    position: int
    first_row: int
    rows: int
    start: int
    size: int


class Chunk(NamedTuple):
    """One column of one row group, for the code that looks at chunks one by one."""

    rows: int
    nulls: int
    """Negative if unknown."""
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
    def __init__(
        self, tokens: Tokens, row_groups: memoryview, chunks: memoryview, file_size: int
    ) -> None:
        """Takes what footer_parser.py has made of it."""
        self._tokens = tokens
        self.data = tokens.data
        self.file_size = file_size
        self._all_chunks = ChunkRecord.table(chunks)
        self._chunks: dict[tuple[int, int], Chunk] = {}
        file = self._file = Struct(tokens)
        self._column_orders = file.items(_COLUMN_ORDERS)
        self.writer = file.binary(_WRITER) or b""
        self.properties = {pair.binary(1): pair.binary(2) for pair in file.structs(_PROPERTIES)}
        if not file.has_list(_ROW_GROUPS):
            raise LeaveToSpark("its footer lists no row groups")
        records, first_row = RowGroupRecord.unpack(row_groups), 0
        self._row_groups = []
        for position, each in enumerate(records):
            if each.flaw:
                raise LeaveToSpark(_REASONS.get(each.flaw, f"row group {position} is malformed"))
            if each.rows:
                self._row_groups.append(
                    RowGroup(position, first_row, each.rows, each.start, each.size)
                )
            first_row += each.rows
        self._widths = frozenset(each.chunks for each in records)
        calendar = self.properties.get(SPARK_VERSION), *self.properties
        self.schema_key = file.encoded_list(_SCHEMA), self._widths, calendar
        """Equal for files whose columns are laid out and converted in the same way."""
        # Row groups are handed back to Spark as a byte range, which must not include other row
        # groups.
        if any(a.start + a.size > b.start for a, b in pairwise(self._row_groups)):
            raise LeaveToSpark("its row groups overlap or are out of order")

    @cached_property
    def schema(self) -> Schema:
        schema = Schema(self._file.structs(_SCHEMA))
        if self._widths - {schema.leaves}:
            raise LeaveToSpark("a row group does not have the schema's columns")
        return schema

    def row_groups_in(self, start: int, length: int) -> list[RowGroup]:
        """A row group belongs to the split that holds its middle byte."""
        groups = self._row_groups
        return [group for group in groups if 0 <= group.start + group.size // 2 - start < length]

    def chunks(self, groups: Sequence[RowGroup], leaves: NDArray[Any]) -> NDArray[Any]:
        """A table of `ChunkRecord`, by row group and then by leaf. Check their flaws before use."""
        [width] = self._widths
        return self._all_chunks.reshape(-1, width)[[[each.position] for each in groups], leaves]

    def chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        key = group.position, leaf.position
        if key not in self._chunks:
            self._chunks[key] = self._chunk(group, leaf)
        return self._chunks[key]

    def column_chunk(self, token: int) -> Struct:
        """The Thrift of the chunk whose `ChunkRecord` has that token."""
        return Struct(self._tokens, token)

    def _chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        [width] = self._widths
        [found] = ChunkRecord.unpack(
            self._all_chunks[group.position * width + leaf.position].tobytes()
        )
        if found.flaw > harmless_flaw(leaf):
            raise refusal(group, found.flaw)
        orders = self._column_orders[leaf.position : leaf.position + 1]
        return Chunk(
            found.values,
            found.nulls if leaf.optional else 0,
            Struct(self._tokens, found.statistics) if found.statistics else None,
            Struct(self._tokens, orders[0]) if orders else None,
        )


def harmless_flaw(leaf: Leaf) -> int:
    """The worst flaw with which a chunk of this column can be read."""
    return int(Flaw.MORE_VALUES_THAN_ROWS if leaf.nested else Flaw.NONE)


def refusal(group: RowGroup, flaw: int) -> LeaveToSpark:
    malformed = f"a column chunk of row group {group.position} is malformed"
    return LeaveToSpark(_REASONS.get(flaw, malformed))
