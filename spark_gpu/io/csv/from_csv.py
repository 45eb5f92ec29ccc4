"""Attempts from_csv on every row. expressions/text/from_csv.py takes the result."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.columnar.batch import Batch
from spark_gpu.io.csv.schema import csv_kernel
from spark_gpu.io.lines.column import parse_column, value_row
from spark_gpu.io.lines.schema import check_types
from spark_gpu.operators.checks import check_expressions
from spark_gpu.operators.interface import OpenChild, Source
from spark_gpu.plan.environment import Environment
from spark_gpu.plan.operators import FromCsv
from spark_gpu.runtime.task import Task


def _check(op: FromCsv, environment: Environment) -> None:
    struct = op.output[-1].type
    if any(field.is_nested for field in struct.parts):
        raise Unsupported(f"from_csv is not supported for {struct}")
    check_types(struct, op.options, environment)
    check_expressions([op.text], [op.child], environment)


def _batches(task: Task, op: FromCsv, open_child: OpenChild) -> Iterator[Batch]:
    kernel = csv_kernel(task, value_row(op), op.options, makes_structs=True)
    return parse_column(task, op, open_child, kernel)


HANDLER = Source(_check, _batches)
