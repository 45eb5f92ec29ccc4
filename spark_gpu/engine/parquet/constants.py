"""The columns that no file stores: defaults, partition values, and the fields of `_metadata`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from spark_gpu.device.base import Device
from spark_gpu.engine.any_column import upload_structs
from spark_gpu.engine.batch import INDEX_WIDTH, Column
from spark_gpu.engine.literals import constant_column, literal_column
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Scan

_SOURCE = '#include "parquet/constants.h"'


def default_column(device: Device, attribute: Attribute, value: Any, rows: int) -> Column:
    return constant_column(device, _literal(attribute, value), rows)


def split_columns(
    device: Device, op: Scan, splits: Sequence[Mapping[str, Any]], rows: Sequence[int]
) -> list[Column]:
    """The scan's last columns, for so many rows of each of these splits."""
    attributes = op.output[len(op.options["columns"]) :]
    if not attributes:
        return []
    *firsts, total = accumulate(rows, initial=0)
    table, index = upload_structs(device, [firsts]), device.allocate(total * INDEX_WIDTH)
    blocks = device.blocks_for(total)
    device.load(_SOURCE).launch("number_parts", blocks, table, len(rows), total, index)
    columns = []
    for at, attribute in enumerate(attributes):
        literals = [_literal(attribute, split["constants"][at]) for split in splits]
        columns.append(replace(literal_column(device, attribute.type, literals), index=index))
    return columns


def _literal(attribute: Attribute, value: Any) -> Expression:
    return Expression("Literal", attribute.type, (), {"value": value})
