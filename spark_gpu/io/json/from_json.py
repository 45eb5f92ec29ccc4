"""from_json, as an operator: Spark can then parse all the odd documents of a batch in one call."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.columnar.batch import Batch
from spark_gpu.expressions.eval_modes import require_policy
from spark_gpu.io.json.schema import check_schema, json_kernel
from spark_gpu.io.lines.column import parse_column, value_row
from spark_gpu.io.lines.schema import TIMES
from spark_gpu.operators.checks import check_expressions
from spark_gpu.operators.interface import OpenChild, Source
from spark_gpu.plan.environment import Environment
from spark_gpu.plan.operators import FromJson
from spark_gpu.runtime.task import Task


def _check(op: FromJson, environment: Environment) -> None:
    check_schema(value_row(op), op.options, environment)
    check_expressions([op.text], [op.child], environment)
    if value_row(op).holds(TIMES):
        # Under the other policies a document can fail, so it matters which ones are parsed.
        require_policy(environment, "CORRECTED")


def _batches(task: Task, op: FromJson, open_child: OpenChild) -> Iterator[Batch]:
    kernel = json_kernel(task, value_row(op), op.options, has_documents=True)
    return parse_column(task, op, open_child, kernel)


HANDLER = Source(_check, _batches)
