"""Estimates the device memory that decoding takes, for many chunks at once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_gpu.columnar.batch import INDEX_WIDTH
from spark_gpu.io.parquet.column_mapping import ColumnMapping
from spark_gpu.io.parquet.conversions import Encoding, Form
from spark_gpu.io.parquet.footer import Codec
from spark_gpu.plan.operators import Scan

NESTED_GROWTH = 3
"""A nested column's leaves are copied into its values, once for each node above them."""


def joined_bytes(stored_bytes: Any, values: Any) -> Any:
    """A guess at what DELTA_BYTE_ARRAY values take, once each has its own copy of its prefix."""
    return 2 * stored_bytes + 24 * values


def keeps_bodies(chunks: NDArray[Any], is_view: NDArray[np.bool_] | bool) -> Any:
    """Whether the decompressed pages stay in memory, in addition to the decoded values."""
    return is_view | (chunks["codec"] > int(Codec.SNAPPY))


class Footprint:
    """For tables of chunks by row group, with a column for each of a mapping's leaves."""

    def __init__(self, op: Scan, mapping: ColumnMapping) -> None:
        leaves = mapping.leaves
        self._constant_bytes = (len(op.output) - len(mapping.columns)) * INDEX_WIDTH
        self._value_bytes = np.array([each.type.width + INDEX_WIDTH for each in leaves], np.int64)
        self._is_view = np.array([each.form is Form.VIEW for each in leaves], bool)
        self._growth = np.array([NESTED_GROWTH if each.leaf.nested else 1 for each in leaves], int)
        self.has_nested = any(each.leaf.nested for each in leaves)

    def needed_bytes(self, chunks: NDArray[Any], rows: list[int]) -> list[int]:
        """The peak for each whole row group, stored and decoded bytes together."""
        bodies = chunks["expanded_size"] * keeps_bodies(chunks, self._is_view)
        needed = chunks["size"] + bodies + chunks["values"] * self._value_bytes
        has_prefixes = chunks["encodings"] >> int(Encoding.DELTA_BYTE_ARRAY) & 1
        needed += has_prefixes * joined_bytes(chunks["expanded_size"], chunks["values"])
        sums = (needed * self._growth).sum(axis=1).tolist()
        return [own + count * self._constant_bytes for own, count in zip(sums, rows, strict=True)]
