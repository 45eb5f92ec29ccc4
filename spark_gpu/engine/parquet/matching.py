"""Matches the columns that a query asks for to those of a file."""

from __future__ import annotations

from typing import Any, NamedTuple

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.footer import Footer
from spark_gpu.engine.parquet.nested import nested_reading
from spark_gpu.engine.parquet.rules import Reading, reading_of
from spark_gpu.plan.expression import Attribute
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import DataType


class Found(NamedTuple):
    attribute: Attribute
    type: DataType
    """With the names that nested fields have in the file."""
    leaves: range
    """Among the `leaves` of the matching."""


class Matching:
    """Serves every file with the same `Footer.dialect`."""

    def __init__(self, op: Scan, footer: Footer) -> None:
        self.found: list[Found] = []
        self.leaves: list[Reading] = []
        self.flat: dict[int, Reading] = {}
        """By attribute id."""
        self.defaults: list[tuple[Attribute, Any]] = []
        """For the columns that the file lacks."""
        options, schema = op.options, footer.schema
        for attribute, column in zip(op.output, options["columns"], strict=False):
            wanted = column["name"], options["case_sensitive"]
            if attribute.type.is_nested and (node := schema.find_nested(*wanted)):
                nested = nested_reading(node, attribute.type, footer, options)
                self._add(attribute, nested.type, *nested.leaves)
            elif leaf := schema.find(*wanted):
                self.flat[attribute.id] = reading_of(leaf, attribute.type, footer, options)
                self._add(attribute, attribute.type, self.flat[attribute.id])
            elif attribute.nullable:
                self.defaults.append((attribute, column["default"]))
            else:
                raise LeaveToSpark(f"the required column {attribute.name} is missing")

    def _add(self, attribute: Attribute, type: DataType, *leaves: Reading) -> None:
        first = len(self.leaves)
        self.leaves += leaves
        self.found.append(Found(attribute, type, range(first, len(self.leaves))))
