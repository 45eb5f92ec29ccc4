"""Matches the columns that a query asks for to those of a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.orc.schema import StoredType
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import DataType


class Field(NamedTuple):
    """A column, or a part of one, as the query wants it."""

    type: DataType
    stored: StoredType
    parts: tuple[Field | None, ...]
    """As in `type.parts`. None for a struct's field that the file lacks."""

    def walk(self) -> Iterator[Field]:
        yield self
        for part in filter(None, self.parts):
            yield from part.walk()


def map_columns(op: Scan, root: StoredType) -> dict[int, Field | None]:
    """By attribute id, in the scan's order. None for a column that the file lacks."""
    _check_timestamps(root.children, [DataType.parse(each) for each in op.options["table_types"]])
    return {
        attribute.id: _named(root, column["name"], attribute.type, op.options["case_sensitive"])
        for attribute, column in zip(op.output, op.options["columns"], strict=False)
    }


def _named(struct: StoredType, name: str, type: DataType, is_case_sensitive: bool) -> Field | None:
    folded = str if is_case_sensitive else str.lower
    matches = [at for at, each in enumerate(struct.names) if folded(each) == folded(name)]
    if len(matches) > 1:
        raise LeaveToSpark(f"it has several columns named {name}")
    if not is_case_sensitive and not name.isascii() and name not in struct.names:
        raise LeaveToSpark(f"only Java can tell whether it has {name} in another case")
    return _field(struct.children[matches[0]], name, type, is_case_sensitive) if matches else None


def _field(stored: StoredType, name: str, type: DataType, is_case_sensitive: bool) -> Field:
    if stored.type != (replace(type, parts=(), names=()) if type.is_nested else type):
        raise LeaveToSpark(f"{name} is stored as another type than {type}")
    parts: list[Field | None]
    if type.kind == "struct":
        named = zip(type.names, type.parts, strict=True)
        parts = [_named(stored, own, part, is_case_sensitive) for own, part in named]
    else:
        pairs = zip(stored.children, type.parts, strict=True)
        parts = [_field(child, name, part, is_case_sensitive) for child, part in pairs]
    return Field(type, stored, tuple(parts))


def _check_timestamps(stored: Sequence[StoredType], table: Sequence[DataType]) -> None:
    """Spark fails on this mismatch by position, even in columns that the query does not read."""
    for own, wanted in zip(stored, table, strict=False):
        if {own.type.kind, wanted.kind} == {"timestamp", "timestamp_ntz"}:
            raise LeaveToSpark("it has one kind of timestamp where the table has the other")
        if own.type.kind == wanted.kind == "struct":
            _check_timestamps(own.children, wanted.parts)
