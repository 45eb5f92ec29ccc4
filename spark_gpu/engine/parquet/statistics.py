"""Skips a row group when its statistics prove that a filter keeps none of its rows."""

from __future__ import annotations

import base64
import struct
from collections.abc import Callable, Mapping
from typing import Any

from spark_gpu.engine.parquet.footer import Chunk, Footer, RowGroup
from spark_gpu.engine.parquet.rules import Form, Reading
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import FLOATING, DataType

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


def bounds(chunk: Chunk, reading: Reading) -> tuple[Any, Any] | None:
    """Two values, in the unit of the output type, that enclose every value but null and NaN."""
    form, extremes = reading.form, chunk.extremes(reading.leaf)
    if extremes is None or form is Form.JULIAN:
        return None
    # Writers have also disagreed on how to order decimals of different lengths.
    width = 1 if form is Form.BITS else reading.stored_width
    if form is not Form.VIEW and not (width and len(extremes[0]) == len(extremes[1]) == width):
        return None
    low, high = (_stored_value(raw, reading) for raw in extremes)
    if not low <= high:  # Also when either is NaN.
        return None
    if form in (Form.SIGNED, Form.UNSIGNED, Form.BIG_ENDIAN_BYTES):
        if low < reading.lowest or high > reading.highest:
            return None  # Spark would change some of these values.
        return low * reading.factor, high * reading.factor
    return low, high


def _stored_value(raw: bytes, reading: Reading) -> Any:
    if reading.form is Form.VIEW:
        return raw
    if reading.leaf.physical in ("FLOAT", "DOUBLE"):
        return _float(raw)
    if reading.form is Form.BIG_ENDIAN_BYTES:
        return int.from_bytes(raw, "big", signed=True)
    return int.from_bytes(raw, "little", signed=reading.form is not Form.UNSIGNED)


def _float(raw: bytes) -> Any:
    return struct.unpack("<f" if len(raw) == 4 else "<d", raw)[0]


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
            return self._footer.chunk(self._group, reading.leaf).nulls != 0
        if name == "IsNotNull":
            return self._footer.chunk(self._group, reading.leaf).nulls != self._group.rows
        if name == "InSet":
            return self._may_compare(reading, "EqualTo", condition.fields["values"])
        test = "EqualTo" if name == "In" else name
        if test in _MAY_HOLD and all(_is_literal(child, reading.type) for child in children[1:]):
            return self._may_compare(reading, test, [c.fields["value"] for c in children[1:]])
        return True

    def _may_compare(self, reading: Reading, test: str, literals: list[Any]) -> bool:
        values = [
            literal_value(literal, reading.type) for literal in literals if literal is not None
        ]
        # To Spark NaN is the largest value, and statistics leave it out.
        if reading.type.kind in FLOATING and (
            test.startswith("Greater") or any(value != value for value in values)
        ):
            return True
        # Before version 4, Arrow's writer misordered decimals that it stored as bytes.
        if reading.form is Form.BIG_ENDIAN_BYTES and self._footer.writer.startswith(
            b"parquet-cpp "
        ):
            return True
        found = bounds(self._footer.chunk(self._group, reading.leaf), reading)
        return found is None or any(_MAY_HOLD[test](*found, value) for value in values)


def _is_literal(node: Expression, type: DataType) -> bool:
    return node.name == "Literal" and node.type == type


def literal_value(literal: Any, type: DataType) -> Any:
    if type.is_view:
        return base64.b64decode(literal)
    if type.kind in FLOATING:
        return _float(literal.to_bytes(type.width, "little", signed=True))
    return literal
