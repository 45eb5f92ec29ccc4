"""Describes a schema and its options to the kernels of kernels/io/csv/."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from typing import Any

from spark_gpu.columnar.batch import Str
from spark_gpu.columnar.type_table import nodes_of, type_table
from spark_gpu.device.headers import declared_struct
from spark_gpu.device.structs import Record
from spark_gpu.expressions.eval_modes import PARSER_POLICY
from spark_gpu.io.lines.device_parser import ParserKernel, TypeTable
from spark_gpu.io.lines.schema import text, time_formats
from spark_gpu.plan.types import DataType
from spark_gpu.runtime.task import Task

_CsvDialect = declared_struct("io/csv/tokens.h", "CsvDialect")


def csv_kernel(
    task: Task, row: DataType, options: Mapping[str, Any], makes_structs: bool = False
) -> ParserKernel:
    """With `makes_structs` the row has one column, a struct of the fields."""
    device, fields = task.device, options["fields"]
    columns = {field: at for at, field in enumerate(fields) if field is not None}
    column_of_field = array(
        "i", (columns.get(at, -1) for at in range(max(columns, default=-1) + 1))
    )
    policy = task.environment.settings.get(PARSER_POLICY, "CORRECTED")
    empty = device.upload(options["empty_value"].encode())
    arguments = {
        "dialect": _dialect(options),
        "formats": time_formats(device, row, options),
        "null_value": text(device, options["null_value"].encode()),
        "empty_value": Str.new(data=empty, size=empty.nbytes),
        "nan": text(device, options["nan"].encode()),
        "infinity": text(device, options["infinity"].encode()),
        "negative_infinity": text(device, options["negative_infinity"].encode()),
        "column_of_field": device.upload(column_of_field.tobytes()),
        "mapped_fields": len(column_of_field),
        "required_fields": _or(options["required_fields"], -1),
        "most_fields": options["most_fields"],
        "most_bytes": _or(options["most_characters"], 2**62),
        "is_permissive": int(options.get("is_permissive", False)),
        "corrupt_column": fields.index(None) if None in fields else -1,
        "has_corrected_times": int(policy.strip().upper() == "CORRECTED"),
    }
    types = TypeTable.new(bytes=device.upload(type_table(nodes_of(row))))
    header, name = ("structs", "parse_csv_structs") if makes_structs else ("parse", "parse_csv")
    return ParserKernel(f'#include "io/csv/{header}.h"', name, row, types, arguments, (empty,))


def _dialect(options: Mapping[str, Any]) -> Record:
    return _CsvDialect.new(
        delimiter=options["delimiter"],
        quote=options["quote"],
        escape=options["escape"],
        comment=_or(options["comment"], -1),
        trims_leading=int(options["trims_leading"]),
        trims_trailing=int(options["trims_trailing"]),
        empty_is_null=int(options["empty_value"] == options["null_value"]),
        is_utf8=int(options["is_utf8"]),
    )


def _or(number: int | None, default: int) -> int:
    return default if number is None else number
