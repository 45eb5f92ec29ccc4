"""Spark's rules for turning a stored value into a value of the type that a query asks for.

Only pairs of types with one plain meaning are listed. Every other pair goes to Spark, and so does
a value that Spark would rebase, truncate or refuse.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.footer import SPARK_VERSION, Footer
from spark_gpu.engine.parquet.schema import Annotation, Leaf
from spark_gpu.plan.types import INTEGRAL, DataType

MICROS_PER_DAY = 86_400_000_000
MICROS_PER_UNIT = {"micros": 1, "millis": 1000}
# From these on, the hybrid calendar of Spark 2 agrees with today's: 1582-10-15 and 1900-01-01.
FIRST_MODERN_DAY = -141_427
FIRST_MODERN_MICRO = -2_208_988_800_000_000

_WIDTHS = {"BOOLEAN": 0, "INT32": 4, "INT64": 8, "INT96": 12, "FLOAT": 4, "DOUBLE": 8}


class Form(IntEnum):
    """How to read a stored value. kernels/parquet/layout.h has the same numbers."""

    BITS = 0
    COPY = 1
    SIGNED = 2
    UNSIGNED = 3
    BIG_ENDIAN_BYTES = 4
    JULIAN = 5
    VIEW = 6
    FLOAT_TO_DOUBLE = 7
    INT_TO_DOUBLE = 8


@dataclass(frozen=True, slots=True)
class Reading:
    """How one column of a file becomes one column of the output."""

    leaf: Leaf
    type: DataType
    form: Form
    factor: int = 1
    """Scales a stored integer to the type's unit."""
    lowest: int = 0
    highest: int = 0
    """The stored integers that need nothing more than scaling."""

    @property
    def stored_width(self) -> int:
        """Zero for bits, and for byte arrays that each carry their own length."""
        return _WIDTHS.get(self.leaf.physical, self.leaf.length)


def reading_of(leaf: Leaf, target: DataType, footer: Footer, options: Mapping[str, Any]) -> Reading:
    if target.kind == "decimal":
        reading = _decimal(leaf, target)
    elif target.kind in ("date", "timestamp", "timestamp_ntz"):
        reading = _datetime(leaf, target, footer, options)
    elif target.kind in INTEGRAL:
        reading = _integral(leaf, target)
    else:
        reading = _other(leaf, target)
    if reading is None or (not options.get("widens", True) and _may_widen(leaf, target)):
        stored = f"{leaf.physical} ({leaf.annotation.kind})"
        raise LeaveToSpark(f"a column of {stored} is read as {target}")
    return reading


def _may_widen(leaf: Leaf, target: DataType) -> bool:
    """Spark 3.5 refuses most of these."""
    stored = leaf.annotation
    match target.kind:
        case "long":
            return leaf.physical == "INT32"
        case "double":
            return leaf.physical != "DOUBLE"
        case "decimal":
            return stored != Annotation("decimal", target.precision, target.scale)
    return target.kind == "timestamp_ntz"


def _integer_form(leaf: Leaf) -> Form | None:
    """For a column of plain integers, how to read them."""
    kind = leaf.annotation.kind
    if leaf.physical not in ("INT32", "INT64") or kind not in ("none", "signed", "unsigned"):
        return None
    return Form.UNSIGNED if kind == "unsigned" and leaf.annotation.size >= 32 else Form.SIGNED


def _integral(leaf: Leaf, target: DataType) -> Reading | None:
    form = _integer_form(leaf)
    if form is None or (leaf.physical == "INT64" and target.kind != "long"):
        return None
    if form is Form.UNSIGNED and target.width <= _WIDTHS[leaf.physical]:
        return None
    return _scaled(leaf, target, form)


def _decimal(leaf: Leaf, target: DataType) -> Reading | None:
    annotation = leaf.annotation
    form = _integer_form(leaf)
    if annotation.kind == "decimal":
        form = Form.SIGNED if leaf.physical in ("INT32", "INT64") else Form.BIG_ENDIAN_BYTES
        precision, scale = annotation.size, annotation.scale
        # Spark's sign extension into a long is right only for these lengths.
        if leaf.length > 8 and leaf.length != 16 and not target.is_wide_decimal:
            return None
    elif form is Form.UNSIGNED and leaf.physical == "INT64":
        return _scaled(leaf, target, form) if (target.precision, target.scale) == (20, 0) else None
    elif form is not None and annotation.kind != "unsigned":
        precision, scale = (10 if leaf.physical == "INT32" else 20), 0
    else:
        return None
    if not 0 <= target.scale - scale <= target.precision - precision:
        return None
    return _scaled(leaf, target, form, 10 ** (target.scale - scale))


def _datetime(
    leaf: Leaf, target: DataType, footer: Footer, options: Mapping[str, Any]
) -> Reading | None:
    if leaf.physical == "INT96":
        if target.kind != "timestamp" or not options["plain_int96"]:
            return None
        hybrid = _may_be_hybrid(footer, b"3.1.0", b"legacyINT96", options["int96_rebase"])
        return _scaled(leaf, target, Form.JULIAN, 1, FIRST_MODERN_MICRO if hybrid else None)
    hybrid = _may_be_hybrid(footer, b"3.0.0", b"legacyDateTime", options["datetime_rebase"])
    if leaf.annotation.kind == "date" and target.kind != "timestamp":
        factor = 1 if target.kind == "date" else MICROS_PER_DAY
        return _scaled(leaf, target, Form.SIGNED, factor, FIRST_MODERN_DAY if hybrid else None)
    if leaf.annotation.kind in MICROS_PER_UNIT and target.kind != "date":
        factor = MICROS_PER_UNIT[leaf.annotation.kind]
        first = FIRST_MODERN_MICRO // factor if hybrid and target.kind == "timestamp" else None
        return _scaled(leaf, target, Form.SIGNED, factor, first)
    return None


def _may_be_hybrid(footer: Footer, since: bytes, marker: bytes, mode: str) -> bool:
    """What Spark wrote says which calendar it used. For other files the session's mode decides."""
    version = footer.properties.get(SPARK_VERSION)
    if version is None:
        return mode != "CORRECTED"
    # Spark compares the versions as text.
    return version < since or b"org.apache.spark." + marker in footer.properties


def _other(leaf: Leaf, target: DataType) -> Reading | None:
    match leaf.physical, target.kind:
        case "BOOLEAN", "boolean":
            form = Form.BITS
        case ("FLOAT", "float") | ("DOUBLE", "double"):
            form = Form.COPY
        case ("INT32", "year_month_interval") | ("INT64", "day_time_interval") if (
            _integer_form(leaf) is Form.SIGNED
        ):
            form = Form.COPY
        case "FLOAT", "double":
            form = Form.FLOAT_TO_DOUBLE
        case "INT32", "double" if _integer_form(leaf) is Form.SIGNED:
            form = Form.INT_TO_DOUBLE
        case ("BYTES", "string" | "binary") | ("FIXED", "binary") if (
            leaf.annotation.kind != "decimal"
        ):
            form = Form.VIEW
        case _:
            return None
    return Reading(leaf, target, form)


def _scaled(
    leaf: Leaf, target: DataType, form: Form, factor: int = 1, first_modern: int | None = None
) -> Reading:
    if target.kind == "decimal":
        highest = 10**target.precision - 1
        lowest = -highest
    else:
        highest = 2 ** (8 * target.width - 1) - 1
        lowest = -highest - 1
        same_width = form is Form.SIGNED and _WIDTHS[leaf.physical] == target.width
        if same_width and factor == 1 and first_modern is None:
            form = Form.COPY
    lowest = -(-lowest // factor) if first_modern is None else first_modern
    return Reading(leaf, target, form, factor, lowest, highest // factor)
