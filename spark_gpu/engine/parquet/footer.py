"""A file's footer: where its row groups and column chunks lie, and which split reads them."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.engine.task import Memo

CACHED_FOOTERS = 64


class LeaveToSpark(Exception):
    """Only Spark's own reader can say what this data means, or which error it deserves."""


@dataclass(frozen=True, slots=True)
class Leaf:
    """A top-level column of primitive values."""

    position: int
    physical: str
    length: int
    """Of a FIXED_LEN_BYTE_ARRAY, else zero."""
    optional: bool
    annotation: dict[str, Any]
    """The logical type, as pyarrow writes it in JSON."""


@dataclass(frozen=True, slots=True)
class RowGroup:
    position: int
    rows: int
    start: int
    size: int
    metadata: pq.RowGroupMetaData


@dataclass(frozen=True, slots=True)
class Chunk:
    """One column of one row group."""

    start: int
    size: int
    rows: int
    codec: str
    encodings: tuple[str, ...]
    expanded_size: int


class Footer:
    def __init__(self, file: pa.NativeFile) -> None:
        self.metadata = pq.read_metadata(file)
        self.file_size: int = file.size()
        self.writer: str = self.metadata.created_by or ""
        self.properties: dict[bytes, bytes] = self.metadata.metadata or {}
        groups = (self._row_group(at) for at in range(self.metadata.num_row_groups))
        self.row_groups = [group for group in groups if group.rows]
        # Spark is handed row groups as a range of bytes, which must then hold no others.
        if any(a.start + a.size > b.start for a, b in pairwise(self.row_groups)):
            raise LeaveToSpark("its row groups overlap or are out of order")
        self._fields = self._top_level_fields()

    def _row_group(self, position: int) -> RowGroup:
        group = self.metadata.row_group(position)
        if group.num_rows < 0 or not 0 < group.num_columns == self.metadata.num_columns:
            raise LeaveToSpark(f"row group {position} is malformed")
        first = group.column(0)
        start = first.data_page_offset
        if first.has_dictionary_page:
            start = min(start, first.dictionary_page_offset)
        size = sum(group.column(at).total_compressed_size for at in range(group.num_columns))
        if group.num_rows and not (start >= 0 and size > 0 and start + size // 2 < self.file_size):
            raise LeaveToSpark(f"row group {position} lies outside the file")
        return RowGroup(position, group.num_rows, start, size, group)

    def _top_level_fields(self) -> dict[str, list[tuple[str, int | None]]]:
        """By lower-case name: the exact name, and the position unless the field is nested."""
        fields = defaultdict(list)
        for position in range(self.metadata.num_columns):
            column = self.metadata.schema.column(position)
            if column.path == column.name and not column.max_repetition_level:
                fields[column.name.lower()].append((column.name, position))
                continue
            # A name may hold dots, so any prefix of the path could be the top-level one.
            parts = column.path.split(".")
            for count in range(1, len(parts) + 1):
                name = ".".join(parts[:count])
                fields[name.lower()].append((name, None))
        return dict(fields)

    def find(self, name: str, case_sensitive: bool) -> Leaf | None:
        fields = self._fields.get(name.lower(), ())
        found = [position for exact, position in fields if exact == name or not case_sensitive]
        if not found:
            return None
        if len(found) > 1 or found[0] is None:
            raise LeaveToSpark(f"column {name} is nested or appears twice")
        column = self.metadata.schema.column(found[0])
        annotation = json.loads(column.logical_type.to_json())
        optional = column.max_definition_level > 0
        length = column.length if column.physical_type == "FIXED_LEN_BYTE_ARRAY" else 0
        return Leaf(found[0], column.physical_type, length, optional, annotation)

    def chunk(self, group: RowGroup, leaf: Leaf) -> Chunk:
        column = group.metadata.column(leaf.position)
        start, size = column.data_page_offset, column.total_compressed_size
        if 0 < (column.dictionary_page_offset or 0) < start:
            start = column.dictionary_page_offset
        if not 0 <= start < start + size <= self.file_size or column.num_values != group.rows:
            raise LeaveToSpark(f"a column chunk of row group {group.position} is malformed")
        expanded_size = column.total_uncompressed_size
        return Chunk(start, size, group.rows, column.compression, column.encodings, expanded_size)

    def row_groups_in(self, start: int, length: int) -> list[RowGroup]:
        """A row group belongs to the split that holds its middle byte."""
        return [
            group
            for group in self.row_groups
            if 0 <= group.start + group.size // 2 - start < length
        ]


def footer_of(file: pa.NativeFile, path: str) -> Footer:
    """Parsed once for all the tasks that read this version of the file."""
    status = os.fstat(file.fileno())
    memo = _memo(path, status.st_ino, status.st_size, status.st_mtime_ns)
    return memo.get(Footer, lambda: Footer(file))


@lru_cache(maxsize=CACHED_FOOTERS)
def _memo(*version: object) -> Memo:
    return Memo()
