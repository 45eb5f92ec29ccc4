"""Spark's data types, and how a value of each lies in device memory."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

MAX_NARROW_PRECISION = 18
MAX_PRECISION = 38

# The C++ type and its width. Every value has a fixed width: a string is a view of its bytes.
_STORAGE = {
    "void": ("u8", 1),
    "boolean": ("bool", 1),
    "byte": ("i8", 1),
    "short": ("i16", 2),
    "integer": ("i32", 4),
    "long": ("i64", 8),
    "float": ("f32", 4),
    "double": ("f64", 8),
    "decimal": ("i64", 8),
    "date": ("i32", 4),
    "timestamp": ("i64", 8),
    "timestamp_ntz": ("i64", 8),
    "string": ("Str", 16),
    "binary": ("Str", 16),
}

INTEGRAL = frozenset({"byte", "short", "integer", "long"})
FLOATING = frozenset({"float", "double"})
NUMERIC = INTEGRAL | FLOATING | {"decimal"}
STORED = frozenset(_STORAGE)
"""The kinds of value that the device can hold."""


@dataclass(frozen=True)
class DataType:
    """A type by Spark's JSON name for it. Types that the device cannot hold parse too."""

    kind: str
    precision: int = 0
    scale: int = 0

    @staticmethod
    def parse(json: Any) -> DataType:
        if not isinstance(json, str):
            return DataType(json["type"])
        if match := re.fullmatch(r"decimal\((\d+),(\d+)\)", json):
            return decimal(int(match[1]), int(match[2]))
        return DataType(json)

    @property
    def is_wide_decimal(self) -> bool:
        return self.precision > MAX_NARROW_PRECISION

    @property
    def is_view(self) -> bool:
        """Whether a value points at bytes that lie elsewhere."""
        return self.ctype == "Str"

    @property
    def ctype(self) -> str:
        return "i128" if self.is_wide_decimal else _STORAGE[self.kind][0]

    @property
    def width(self) -> int:
        return 16 if self.is_wide_decimal else _STORAGE[self.kind][1]

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})" if self.kind == "decimal" else self.kind


def decimal(precision: int, scale: int) -> DataType:
    return DataType("decimal", precision, scale)


BOOLEAN = DataType("boolean")
INTEGER = DataType("integer")
LONG = DataType("long")
DOUBLE = DataType("double")
STRING = DataType("string")
