"""Runs Python UDFs. As for from_json, Spark answers the rows that the kernel refuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.columnar.batch import Batch
from spark_gpu.columnar.type_table import nodes_of, type_table
from spark_gpu.io.lines.column import parse_column
from spark_gpu.io.lines.device_parser import ParserKernel, TypeTable
from spark_gpu.operators.checks import check_expressions
from spark_gpu.operators.interface import OpenChild, Source
from spark_gpu.plan.environment import Environment
from spark_gpu.plan.operators import PythonCall, PythonUdfs
from spark_gpu.plan.types import FLOATING, INTEGRAL, DataType
from spark_gpu.runtime.task import Task
from spark_gpu.udf.compiler import Compiler
from spark_gpu.udf.constants import Constants
from spark_gpu.udf.description import Description

_KINDS = {
    **dict.fromkeys(INTEGRAL, "INT"),
    **dict.fromkeys(FLOATING, "FLOAT"),
    "boolean": "BOOL",
    "string": "STR",
    "date": "DATE",
}
_MOST_CHARACTERS = 60_000
"""Of the source. Beyond it, Python runs most jobs sooner than a compiler ends."""


class Compiled(NamedTuple):
    source: str
    constants: Constants


def compile_udfs(op: PythonUdfs) -> Compiled:
    constants, definitions = Constants(), list[str]()
    lines = []
    for at, type in enumerate(op.arguments.type.parts):
        kind = _kind(type.element if type.kind == "array" else type, type)
        value = f"py_argument(py, row.part<{type.ctype}>({at}), {kind})"
        lines.append(f"const Py argument{at} = {value};")

    def code_of(call: PythonCall) -> str:
        # In `f(g(x))` Python passes g's result on as it is, whatever type g declares.
        arguments = (
            [code_of(call.inner)] if call.inner else [f"argument{at}" for at in call.arguments]
        )
        try:
            return Compiler(Description(call.function), constants, definitions).call_root(arguments)
        except Unsupported as reason:
            raise Unsupported(f"the UDF {call.name} is not compiled: {reason}") from None

    for at, (call, type) in enumerate(zip(op.calls, _results(op).parts, strict=True)):
        parts = type.parts if type.kind in ("array", "struct") and type.parts else (type,)
        kinds = ", ".join(_kind(part, type) for part in parts)
        store = f"store_{type.kind}" if type.is_nested else "store"
        ctypes = ", ".join(part.ctype for part in parts)
        value = (
            f"py_without_none(py, {code_of(call)})" if call.has_required_parts else code_of(call)
        )
        lines.append(f"results.{store}<{ctypes}>({at}, {value}, {kinds});")
    source = "\n".join(
        [
            '#include "udf/rows.h"',
            *definitions,
            "DEVICE void evaluate_row(Python& py, Struct<> row, UdfResults results) {",
            *(f"  {line}" for line in lines),
            "}",
            "KERNEL(python_udfs, UdfArgs) { evaluate_udfs<evaluate_row>(args); }\n",
        ]
    )
    if len(source) > _MOST_CHARACTERS:
        raise Unsupported("the UDFs would take too long to compile")
    return Compiled(source, constants)


def _kind(scalar: DataType, whole: DataType) -> str:
    if scalar.kind not in _KINDS:
        raise Unsupported(f"a UDF that takes or gives {whole} is not compiled")
    return f"PyKind::{_KINDS[scalar.kind]}"


def _results(op: PythonUdfs) -> DataType:
    types = tuple(each.type for each in op.output[len(op.child.output) :])
    return DataType("struct", parts=types, names=("",) * len(types))


def _check(op: PythonUdfs, environment: Environment) -> None:
    compile_udfs(op)
    check_expressions([op.arguments], [op.child], environment)


def _batches(task: Task, op: PythonUdfs, open_child: OpenChild) -> Iterator[Batch]:
    device, results = task.device, _results(op)
    source, constants = task.stage.get((op, "compiled"), lambda: compile_udfs(op))
    types = TypeTable.new(bytes=device.upload(type_table(nodes_of(results))))
    kernel = ParserKernel(
        source, "python_udfs", results, types, {"constants": constants.upload(device)}
    )
    return parse_column(task, op, open_child, kernel)


HANDLER = Source(_check, _batches)
