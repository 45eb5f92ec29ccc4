"""Parses a column of texts, for from_json and from_csv. A UDF's arguments go the same way.

They are operators, so that Spark can parse all the odd texts of a batch in one call.
"""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.lines.device_parser import ParserKernel
from spark_gpu.io.lines.parser import LineParser
from spark_gpu.operators.interface import OpenChild
from spark_gpu.plan.expression import with_computed
from spark_gpu.plan.operators import FromCsv, FromJson, PythonUdfs
from spark_gpu.plan.types import DataType
from spark_gpu.runtime.materialize import materialize
from spark_gpu.runtime.task import Task


def value_row(op: FromCsv | FromJson) -> DataType:
    """To the parser, a text is a line that gives one column."""
    return DataType("struct", parts=(op.output[-1].type,), names=("value",))


def parse_column(
    task: Task, op: FromCsv | FromJson | PythonUdfs, open_child: OpenChild, kernel: ParserKernel
) -> Iterator[Batch]:
    task.device.prepare(kernel.source)
    parser = LineParser(task, op.id, op.parser_slot, kernel)
    carried = op.child.output
    source = op.arguments if isinstance(op, PythonUdfs) else op.text
    computed, [text] = with_computed(carried, [source])
    for number, batch in enumerate(materialize(task, open_child(op.child), op, carried, computed)):
        done = 0
        for parsed in parser.rows(batch.select([text]), starts_split=number == 0):
            others = batch.select(range(len(carried))).slice(done, parsed.rows)
            yield Batch(parsed.rows, (*others.columns, *parsed.columns))
            done += parsed.rows
