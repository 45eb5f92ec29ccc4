"""Finds the names that a file has for the columns and fields that a query asks for.

The bridge describes each as its `name`, its `field_id` if it is matched by that, and its `parts`.
Under Delta Lake's column mapping those names are the physical ones, and not the query's.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.parquet.schema import Node, field_id
from spark_gpu.plan.types import DataType

Wanted = Mapping[str, Any]


def stored_names(wanted: Sequence[Wanted], stored: Sequence[tuple[str, int | None]]) -> list[str]:
    """`stored` has the names and ids of a struct's fields. A field that it lacks keeps its name."""
    names = [field["name"] for field in wanted]
    if all(field.get("field_id") is None for field in wanted):
        return names
    by_id: dict[int | None, list[str]] = {}
    for name, id in stored:
        by_id.setdefault(id, []).append(name)
    taken = {name.lower() for name, _ in stored}
    for at, field in enumerate(wanted):
        if (id := field["field_id"]) is None:
            continue
        found, name = by_id.get(id, []), field["name"].lower()
        if len(found) > 1:
            raise LeaveToSpark(f"the field id {id} appears twice")
        # Spark would take the other field's type, and filter by its statistics.
        if name in taken and [name] != [each.lower() for each in found]:
            raise LeaveToSpark(f"{field['name']} has another field id there")
        names[at] = found[0] if found else field["name"]
    if len({name.lower() for name in names}) < len(names) or len(taken) < len(stored):
        raise LeaveToSpark("two of its fields answer to one name")
    return names


def named_as_stored(target: DataType, wanted: Wanted, node: Node | None) -> DataType:
    """Renames the fields of a nested type. `node` is None where no field id needs looking up."""
    parts = wanted.get("parts")
    if not parts:
        return target
    if node is None or not any(map(_has_ids, parts)):
        names, nodes = [part["name"] for part in parts], [None] * len(parts)
        return _renamed(target, parts, names, nodes)
    if node.kind != target.kind:
        raise LeaveToSpark(f"{node.name} is stored as something other than {target}")
    if target.kind != "struct":
        return _renamed(target, parts, (), _entry(node, len(parts)))
    names = stored_names(parts, [(child.name, field_id(child.element)) for child in node.children])
    children = {child.name.lower(): child for child in node.children}
    if len(children) < len(node.children):
        raise LeaveToSpark("two of its fields answer to one name")
    found = [children.get(name.lower()) for name in names]
    # Readers disagree on whether such a struct is null.
    if not any(found):
        raise LeaveToSpark(f"{node.name} has none of the fields that are asked for")
    return _renamed(target, parts, names, found)


def _renamed(
    target: DataType, wanted: Sequence[Wanted], names: Sequence[str], nodes: Sequence[Node | None]
) -> DataType:
    parts = tuple(map(named_as_stored, target.parts, wanted, nodes))
    return replace(target, parts=parts, names=tuple(names) if target.kind == "struct" else ())


def _has_ids(wanted: Wanted) -> bool:
    return wanted["field_id"] is not None or any(map(_has_ids, wanted["parts"]))


def _entry(node: Node, size: int) -> tuple[Node, ...]:
    """A list's element, or a map's key and value. Writers of field ids use the standard layout."""
    match node.children:
        case [entry] if entry.name in ("list", "key_value") and len(entry.children) == size:
            return entry.children
    raise LeaveToSpark(f"{node.name} has an unusual layout")
