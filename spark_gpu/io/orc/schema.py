"""A file's schema, as the tree of types that Spark would see in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.orc.messages import TYPE
from spark_gpu.io.orc.protobuf import Message, parse
from spark_gpu.plan.types import MAX_PRECISION, DataType, decimal

_CHAR, _VARCHAR = 17, 16
_KINDS = {
    0: "boolean",
    1: "byte",
    2: "short",
    3: "integer",
    4: "long",
    5: "float",
    6: "double",
    7: "string",
    8: "binary",
    9: "timestamp",
    10: "array",
    11: "map",
    12: "struct",
    14: "decimal",
    15: "date",
    _VARCHAR: "string",
    _CHAR: "string",
}
"""Spark's names, by the format's numbers. Spark cannot open a file that has any other."""

_SPARK_TYPE = b"spark.sql.catalyst.type"
_LABELS = {
    "string": "string",
    "timestamp": "timestamp",
    "integer": "interval (year|month|year to month)",
    "long": "timestamp_ntz|interval (day( to (hour|minute|second))?|hour( to (minute|second))?"
    "|minute( to second)?|second)",
}
"""The types that Spark's writer names in that attribute, by the kind that stores them."""

_ACID_NAMES = ["operation", "originaltransaction", "bucket", "rowid", "currenttransaction", "row"]
_MOST_DEPTH = 50
_MALFORMED = "its schema is malformed"


class StoredType(NamedTuple):
    column: int
    """The format numbers all types in preorder. Streams and encodings go by that number."""
    type: DataType
    """Without parts."""
    children: tuple[StoredType, ...] = ()
    names: tuple[str, ...] = ()
    most_characters: int = 0
    is_padded: bool = False

    @property
    def end(self) -> int:
        """The first column that is not within this type."""
        return self.children[-1].end if self.children else self.column + 1


def parse_schema(types: Sequence[bytes]) -> StoredType:
    root = _tree([parse(each, TYPE) for each in types], 0, 0)
    if root.type.kind != "struct" or not root.names:
        raise LeaveToSpark("it has no columns")
    if all(name.startswith("_col") for name in root.names):
        raise LeaveToSpark("its columns have no names, and are matched by position")
    if [name.lower() for name in root.names] == _ACID_NAMES:
        raise LeaveToSpark("it belongs to a transactional table of Hive")
    return root


def _tree(types: Sequence[Message], column: int, depth: int) -> StoredType:
    if column >= len(types) or depth > _MOST_DEPTH:
        raise LeaveToSpark(_MALFORMED)
    stored = types[column]
    type, children, end = _type_of(stored), [], column + 1
    for child in stored.get("children", ()):
        if child != end:
            raise LeaveToSpark(_MALFORMED)
        children.append(_tree(types, child, depth + 1))
        end = children[-1].end
    names = tuple(name.decode() for name in stored.get("names", ()))
    if len(children) != {"array": 1, "map": 2, "struct": len(names)}.get(type.kind, 0):
        raise LeaveToSpark(_MALFORMED)
    if any(not name or "`" in name for name in names):
        raise LeaveToSpark("a column's name is empty, or has a backquote")
    length = 0
    if stored["kind"] in (_CHAR, _VARCHAR) and not 0 < (length := stored.get("length", 0)) < 2**31:
        raise LeaveToSpark("a CHAR or VARCHAR has no length")
    return StoredType(column, type, tuple(children), names, length, stored["kind"] == _CHAR)


def _type_of(stored: Message) -> DataType:
    kind = _KINDS.get(stored.get("kind", -1))
    if kind is None:
        raise LeaveToSpark("it has a union, or another type that Spark lacks")
    attributes = {each.get("key"): each.get("value", b"") for each in stored.get("attributes", ())}
    if _SPARK_TYPE in attributes:
        label = attributes[_SPARK_TYPE].decode()
        if kind not in _LABELS or not re.fullmatch(_LABELS[kind], label):
            raise LeaveToSpark(f"a column of type {kind} is labelled {label!r}")
        return DataType.parse(label)
    if kind != "decimal":
        return DataType(kind)
    precision, scale = stored.get("precision", 0), stored.get("scale", -1)
    if not 0 <= scale <= precision <= MAX_PRECISION or not precision:
        raise LeaveToSpark("a decimal has no precision or scale")
    return decimal(precision, scale)
