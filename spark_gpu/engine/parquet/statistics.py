"""Skips a row group when its statistics prove that a filter keeps none of its rows."""

from __future__ import annotations

import base64
import re
import struct
from collections.abc import Callable, Mapping
from typing import Any

from spark_gpu.engine.parquet.footer import Footer, RowGroup
from spark_gpu.engine.parquet.rules import Form, Reading
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import FLOATING, DataType

# Early writers compared bytes and unsigned integers as if they were signed.
_ORDERS_UNSIGNED_VALUES = re.compile(
    r"parquet-mr version (1\.[1-9]\d|[2-9])|parquet-cpp-arrow version ([4-9]|\d\d)"
    r"|parquet-rs version ([5-9]\d|\d{3})|DuckDB version"
)

_Test = Callable[[Any, Any, Any], bool]
_MAY_HOLD: dict[str, _Test] = {
    "EqualTo": lambda low, high, value: low <= value <= high,
    "LessThan": lambda low, high, value: low < value,
    "LessThanOrEqual": lambda low, high, value: low <= value,
    "GreaterThan": lambda low, high, value: high > value,
    "GreaterThanOrEqual": lambda low, high, value: high >= value,
    "StartsWith": lambda low, high, value: low[: len(value)] <= value <= high[: len(value)],
}
_MIRRORED = {
    "EqualTo": "EqualTo",
    "LessThan": "GreaterThan",
    "LessThanOrEqual": "GreaterThanOrEqual",
    "GreaterThan": "LessThan",
    "GreaterThanOrEqual": "LessThanOrEqual",
}


def null_count(group: RowGroup, reading: Reading) -> int | None:
    if not reading.leaf.optional:
        return 0
    statistics = group.metadata.column(reading.leaf.position).statistics
    if statistics is None or not statistics.has_null_count:
        return None
    count: int = statistics.null_count
    return count


def bounds(footer: Footer, group: RowGroup, reading: Reading) -> tuple[Any, Any] | None:
    """Two values, in the unit of the output type, that enclose every value but null and NaN."""
    if reading.form is Form.JULIAN:
        return None
    if reading.form in (Form.VIEW, Form.BIG_ENDIAN_BYTES, Form.UNSIGNED):
        if not _ORDERS_UNSIGNED_VALUES.match(footer.writer):
            return None
        if reading.form is Form.BIG_ENDIAN_BYTES and not reading.stored_width:
            return None  # Writers have disagreed on how to order numbers of different lengths.
    statistics = group.metadata.column(reading.leaf.position).statistics
    if statistics is None or not statistics.has_min_max:
        return None
    low, high = statistics.min_raw, statistics.max_raw
    if reading.form is Form.BIG_ENDIAN_BYTES:
        low, high = (int.from_bytes(value, signed=True) for value in (low, high))
    elif reading.form is Form.UNSIGNED:
        low, high = (value % 256**reading.stored_width for value in (low, high))
    if not low <= high:  # Also when either is NaN.
        return None
    if reading.form in (Form.SIGNED, Form.UNSIGNED, Form.BIG_ENDIAN_BYTES):
        if low < reading.lowest or high > reading.highest:
            return None  # Spark would change some of these values.
        return low * reading.factor, high * reading.factor
    return low, high


class Statistics:
    """What one row group may hold. `readings` has the file's columns, by attribute id."""

    def __init__(self, footer: Footer, group: RowGroup, readings: Mapping[int, Reading]) -> None:
        self._footer = footer
        self._group = group
        self._readings = readings

    def may_satisfy(self, condition: Expression) -> bool:
        name, children = condition.name, condition.children
        if name == "And":
            return all(map(self.may_satisfy, children))
        if name == "Or":
            return any(map(self.may_satisfy, children))
        if name in _MIRRORED and children[0].name == "Literal":
            name, children = _MIRRORED[name], children[::-1]
        column_id = children[0].column_id if children else None
        if column_id is None or column_id not in self._readings:
            return True
        reading = self._readings[column_id]
        if name == "IsNull":
            return null_count(self._group, reading) != 0
        if name == "IsNotNull":
            return null_count(self._group, reading) != self._group.rows
        if name == "InSet":
            return self._may_compare(reading, "EqualTo", condition.fields["values"])
        test = "EqualTo" if name == "In" else name
        if test in _MAY_HOLD and all(child.name == "Literal" for child in children[1:]):
            return self._may_compare(reading, test, [c.fields["value"] for c in children[1:]])
        return True

    def _may_compare(self, reading: Reading, test: str, literals: list[Any]) -> bool:
        values = [_decoded(literal, reading.type) for literal in literals if literal is not None]
        # To Spark NaN is the largest value, and statistics leave it out.
        if reading.type.kind in FLOATING and (
            test.startswith("Greater") or any(value != value for value in values)
        ):
            return True
        found = bounds(self._footer, self._group, reading)
        return found is None or any(_MAY_HOLD[test](*found, value) for value in values)


def _decoded(literal: Any, type: DataType) -> Any:
    if type.is_view:
        return base64.b64decode(literal)
    if type.kind in FLOATING:
        raw = literal.to_bytes(type.width, "little", signed=True)
        return struct.unpack("<f" if type.kind == "float" else "<d", raw)[0]
    return literal
