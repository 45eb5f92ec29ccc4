"""Matches a nested column of a file to the type that a query asks for, leaf by leaf.

Only the layouts that today's writers and Spark's legacy format use are known. Spark reads the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.parquet.conversions import Conversion, Nesting, conversion_of
from spark_gpu.io.parquet.footer import Footer
from spark_gpu.io.parquet.schema import Node
from spark_gpu.plan.environment import JvmFacts
from spark_gpu.plan.types import DataType


def nested_conversions(
    node: Node, target: DataType, footer: Footer, options: Mapping[str, Any], jvm: JvmFacts
) -> Iterator[Conversion]:
    """One for each leaf that the requested type needs and the file has."""

    def match(node: Node, target: DataType, above: Nesting, level: int) -> Iterator[Conversion]:
        """`level` is the definition level at which the node has a value or a null."""
        if node.repeated or node.kind != (target.kind if target.is_nested else "leaf"):
            raise LeaveToSpark(f"{node.name} is stored as something other than {target}")
        level += node.optional
        nesting = above._replace(valid_from=(*above.valid_from, level))
        if not target.is_nested:
            yield replace(conversion_of(node.leaf(), target, footer, options, jvm), nesting=nesting)
            return
        children: Sequence[Node | None]
        if target.kind == "struct":
            children = [_field(node, name, options["case_sensitive"]) for name in target.names]
            if not any(children):
                raise LeaveToSpark(f"{node.name} has none of the fields that are asked for")
        else:
            children, level = _entry(node), level + 1
            nesting = nesting._replace(lists=nesting.lists + 1)
        for at, (child, part) in enumerate(zip(children, target.parts, strict=True)):
            if child:
                yield from match(child, part, nesting._replace(path=(*nesting.path, at)), level)

    return match(node, target, Nesting((), ()), 0)


def _field(struct: Node, name: str, case_sensitive: bool) -> Node | None:
    alike = [child for child in struct.children if child.name.lower() == name.lower()]
    found = [child for child in alike if child.name == name or not case_sensitive]
    if len(found) > 1:
        raise LeaveToSpark(f"the field {name} appears twice")
    return found[0] if found else None


def _entry(node: Node) -> tuple[Node, ...]:
    """A list's element, or a map's key and value."""
    if len(node.children) == 1 and (entry := node.children[0]).repeated:
        if node.kind == "map" and len(entry.children) == 2 and not entry.children[0].optional:
            return entry.children
        if node.kind == "array" and entry.kind == "leaf":
            return (replace(entry, repeated=False),)
        if node.kind == "array" and entry.name in ("list", "bag") and len(entry.children) == 1:
            return entry.children
    raise LeaveToSpark(f"{node.name} has an unusual layout")
