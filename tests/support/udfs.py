"""Runs compiled UDFs without Spark, and tells which rows they leave to Python."""

import datetime
import io
import json
from dataclasses import dataclass, field

import pyarrow as pa
import pytest

from spark_gpu.columnar.arrow import arrow_type
from spark_gpu.executor.fragment import run_fragment
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Fragment, Input, PythonCall, PythonUdfs
from spark_gpu.plan.types import STRING, DataType, array_of
from spark_gpu.runtime.task import Task
from spark_gpu.udf import describe
from spark_gpu.udf.evaluation import compile_udfs
from tests.support.nested import decode, encode, struct_of
from tests.support.tables import arrow_batch, arrow_rows, literal

REFUSED = "left to Python"
_EPOCH = datetime.date(1970, 1, 1)


def described(function):
    """As by describe.py, without the time for a process."""
    cloudpickle = pytest.importorskip("pyspark.cloudpickle")
    loaded, _ = describe.Unpickler(io.BytesIO(cloudpickle.dumps((function, None)))).load()
    return json.dumps(describe.description_of(loaded))


def type_of(name):
    if name.startswith("array<"):
        return array_of(type_of(name[6:-1]))
    if name.startswith("struct<"):
        return struct_of(*(type_of(each.split(":")[1]) for each in name[7:-1].split(",")))
    if name.startswith("map<"):
        return DataType("map", parts=tuple(map(type_of, name[4:-1].split(","))))
    return DataType({"int": "integer", "bigint": "long"}.get(name, name))


def operator_of(function, returns, takes):
    """`function` may be a description."""
    inputs = tuple(Attribute(at, "", type_of(name)) for at, name in enumerate(takes))
    parts = [each for column in inputs for each in (literal(STRING, b""), column.reference())]
    struct = struct_of(*(each.type for each in inputs))
    text = function if isinstance(function, str) else described(function)
    return PythonUdfs(
        id=0,
        output=(*inputs, Attribute(len(inputs), "", type_of(returns))),
        child=Input(output=inputs, slot=0, format="arrow"),
        arguments=Expression("CreateNamedStruct", struct, tuple(parts), nullable=False),
        calls=(PythonCall(name="f", function=text, arguments=tuple(range(len(inputs)))),),
        parser_slot=1,
    )


def check_compiles(function, returns="string", takes=("string",)):
    compile_udfs(operator_of(function, returns, takes))


@dataclass
class _Inputs:
    """For each refused row it gives a null, and notes the row's arguments."""

    batch: pa.RecordBatch
    result: DataType
    refused: set = field(default_factory=set)

    def arrow(self, slot):
        return iter([self.batch])

    def parse(self, slot, request):
        count = request.lines.num_rows
        self.refused.update(request.lines.column(0).to_pylist())
        numbers = pa.array(range(request.first_number, request.first_number + count))
        columns = [pa.nulls(count, arrow_type(self.result)), numbers, pa.array([False] * count)]
        yield pa.record_batch(columns, [""] * 3)


def _stored(value):
    if isinstance(value, list):
        return list(map(_stored, value))
    if isinstance(value, datetime.date):
        return (value - _EPOCH).days
    return value.encode() if isinstance(value, str) else value


def _python(type, value):
    if value is None:
        return None
    if type.kind == "array":
        return [_python(type.element, each) for each in decode(type, value)]
    if type.kind == "struct":
        return tuple(map(_python, type.parts, decode(type, value)))
    if type.kind == "date":
        return _EPOCH + datetime.timedelta(value)
    return value.decode() if type.kind == "string" else value


def run_udf(device, function, returns, takes, rows):
    """The result for each tuple of arguments, or REFUSED."""
    op = operator_of(function, returns, takes)
    struct, result = op.arguments.type, op.output[-1].type
    stored = [_stored(list(row)) for row in rows]
    encoded = [list(map(encode, struct.parts, row)) for row in stored]
    inputs = _Inputs(arrow_batch(struct.parts, encoded), result)
    batches = run_fragment(Fragment(root=op, settings={}), Task(device, inputs))
    found = [row[-1] for batch in batches for row in arrow_rows(batch)]
    return [
        REFUSED if encode(struct, row) in inputs.refused else _python(result, value)
        for row, value in zip(stored, found, strict=True)
    ]
