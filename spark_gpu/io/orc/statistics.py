"""Skips a stripe when the statistics of each of its row groups rule out a filter.

These are the statistics by which Spark's reader skips, in the stripe's index. It never looks at the
stripe statistics in a file's tail, and so those are not trusted here either.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from spark_gpu.io.orc.column_mapping import Field
from spark_gpu.io.orc.messages import ROW_INDEX, ROW_INDEX_ENTRY
from spark_gpu.io.orc.protobuf import Message, parse, signed
from spark_gpu.io.orc.pushdown import FIRST_GREGORIAN_DAY, literals_of
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import FLOATING, DataType

_MAY_HOLD: dict[str, Callable[[Any, Any, Any], bool]] = {
    "EqualTo": lambda low, high, value: low <= value <= high,
    "LessThan": lambda low, high, value: low < value,
    "LessThanOrEqual": lambda low, high, value: low <= value,
    "GreaterThan": lambda low, high, value: high > value,
    "GreaterThanOrEqual": lambda low, high, value: high >= value,
}
_MIRRORED = {
    "EqualTo": "EqualTo",
    "LessThan": "GreaterThan",
    "LessThanOrEqual": "GreaterThanOrEqual",
    "GreaterThan": "LessThan",
    "GreaterThanOrEqual": "LessThanOrEqual",
}
_DECIMAL = re.compile(rb"(-?\d{1,38})(?:\.(\d{1,38}))?")
_MICROS_PER_DAY = 86_400_000_000


class Provenance(NamedTuple):
    """What is needed to read the statistics of timestamps and decimals."""

    is_sound: bool
    is_utc: bool
    """Whether the reader's clocks show UTC. Statistics hold the time on the clock."""


class Statistics:
    def __init__(self, filters: Sequence[Expression], fields: Mapping[int, Field | None]) -> None:
        self._filters = filters
        # Spark's reader does not test a CHAR, whose statistics are of the padded strings.
        self._fields = {
            id: field
            for id, field in fields.items()
            if field and not (field.type.is_nested or field.stored.is_padded)
            if field.type.kind != "binary"
        }
        tested = {each.column_id for one in filters for each in one.references()}
        self.columns = [field.stored.column for id, field in self._fields.items() if id in tested]
        """Those whose row indexes `may_satisfy` needs."""

    def may_satisfy(self, indexes: Sequence[bytes], groups: int, origin: Provenance) -> bool:
        """It stops at the first row group that may have a row, which is usually the first."""
        entries = [parse(each, ROW_INDEX).get("entries", []) for each in indexes]
        if any(len(each) != groups for each in entries):
            return True
        for group in zip(*entries, strict=True):
            stored = dict(zip(self.columns, group, strict=True))
            if all(self._may_hold(each, stored, origin) for each in self._filters):
                return True
        return False

    def _may_hold(self, test: Expression, group: Mapping[int, bytes], origin: Provenance) -> bool:
        name, children = test.name, test.children
        if name in ("And", "Or"):
            verdicts = (self._may_hold(each, group, origin) for each in children)
            return all(verdicts) if name == "And" else any(verdicts)
        if name in _MIRRORED and children[0].name == "Literal":
            name, children = _MIRRORED[name], children[::-1]
        name = "EqualTo" if name in ("In", "InSet") else name
        field = self._fields.get(children[0].fields["id"]) if _is_column(children) else None
        if field is None or name not in (*_MAY_HOLD, "IsNull", "IsNotNull"):
            return True
        statistics = parse(group[field.stored.column], ROW_INDEX_ENTRY).get("statistics", {})
        if "values" not in statistics:
            return True
        if name == "IsNull":
            return bool(statistics.get("has_null", True))
        if not statistics["values"] or name == "IsNotNull":
            return bool(statistics["values"])
        found, values = _bounds(statistics, field.type, origin), literals_of(test, field.type)
        if found is None or not found[0] <= found[1]:
            return True
        return any(value != value or _MAY_HOLD[name](*found, value) for value in values)


def _is_column(children: Sequence[Expression]) -> bool:
    """Whether they are a column, and then only literals."""
    has_column = bool(children) and children[0].column_id is not None
    return has_column and all(each.name == "Literal" for each in children[1:])


def _bounds(statistics: Message, type: DataType, origin: Provenance) -> tuple[Any, Any] | None:
    """Two values, in the unit of the type, that enclose all but the nulls."""
    if type.kind == "boolean":
        trues = statistics.get("booleans", {}).get("true")
        return (trues[0] == statistics["values"], trues[0] > 0) if trues else None
    section = "floats" if type.kind in FLOATING else f"{type.kind}s"
    if section not in ("floats", "strings", "decimals", "dates", "timestamps"):
        section = "integers"
    stored = statistics.get(section, {})
    if "low" not in stored or "high" not in stored:
        return None
    low, high = stored["low"], stored["high"]
    if section == "strings":
        # Bytes that are not UTF-8 have been replaced, which changes their order.
        return None if "\ufffd".encode() in low + high else (low, high)
    if section == "floats":
        # Only the sum shows whether there is a NaN, which to Spark is the largest value.
        total = stored.get("sum")
        return (low, high) if total is not None and total == total else None
    if section in ("decimals", "timestamps") and not origin.is_sound:
        return None
    if section == "decimals":
        low, high = _unscaled(low, type.scale), _unscaled(high, type.scale)
        return None if low is None or high is None else (low, high)
    low, high = signed(low), signed(high)
    if section == "dates":
        return (low, high) if low >= FIRST_GREGORIAN_DAY else None
    if section == "timestamps":
        margin = 2000 if origin.is_utc else _MICROS_PER_DAY
        return (1000 * low - margin, 1000 * high + margin) if low >= 1000 else None
    return low, high


def _unscaled(text: bytes, scale: int) -> int | None:
    match = _DECIMAL.fullmatch(text)
    if not match or len(fraction := match[2] or b"") > scale:
        return None
    return int(match[1] + fraction.ljust(scale, b"0"))
