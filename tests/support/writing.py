"""Writes Arrow tables as Parquet on a device, with pyarrow's footer in place of Spark's."""

from base64 import b64encode
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.columnar.arrow import arrow_type, column_from_arrow, validity
from spark_gpu.columnar.assemble_nested import assemble
from spark_gpu.columnar.batch import Batch
from spark_gpu.io.partitioned_write import write_files
from spark_gpu.plan.operators import Files
from spark_gpu.plan.types import STORED, DataType, array_of, decimal, map_of
from tests.support.parquet import attributes
from tests.support.tasks import make_task

_KINDS = sorted(kind for kind in STORED if kind != "decimal" and "interval" not in kind)
_FLAT = {arrow_type(DataType(kind)): DataType(kind) for kind in _KINDS}


def spark_type(type):
    if pa.types.is_map(type):
        return map_of(spark_type(type.key_type), spark_type(type.item_type))
    if pa.types.is_list(type):
        return array_of(spark_type(type.value_type))
    if pa.types.is_struct(type):
        parts = tuple(spark_type(field.type) for field in type)
        return DataType("struct", parts=parts, names=tuple(field.name for field in type))
    return decimal(type.precision, type.scale) if pa.types.is_decimal(type) else _FLAT[type]


def files_of(schema, int96=False, **options):
    sink = pa.BufferOutputStream()
    form = {"store_decimal_as_integer": True, "use_deprecated_int96_timestamps": int96}
    pq.ParquetWriter(sink, schema, store_schema=False, **form).close()
    footer = b64encode(sink.getvalue().to_pybytes()[4:-8]).decode()
    columns = attributes({field.name: spark_type(field.type) for field in schema})
    return Files(columns=columns, empty_footer=footer, **{"max_rows": 0} | options)


def uploaded(device, batch):
    return Batch(batch.num_rows, tuple(_column(device, each) for each in batch.columns))


def _column(device, array):
    type = spark_type(array.type)
    if not type.is_nested:
        return column_from_arrow(device, type, array)
    offsets = None
    if type.kind == "struct":
        parts = [array.field(at) for at in range(len(type.parts))]
    else:
        parts = [array.values] if type.kind == "array" else array.values.flatten()
        offsets = device.upload(array.buffers()[1].slice(4 * array.offset, 4 * len(array) + 4))
    columns = [_column(device, part) for part in parts]
    return assemble(device, type, columns, len(array), validity(device, array), offsets)


def written(device, table, batch_rows=None, task=None, **options):
    """The bytes of one file."""
    task = task or make_task(device)
    batches = (uploaded(task.device, each) for each in table.to_batches(batch_rows))
    pieces = write_files(task, files_of(table.schema, **options), batches)
    return b"".join(part for piece in pieces for part in piece.column(1).to_pylist() if part)


def random_table(random, rows):
    """Every flat type and some nested ones, with few or many values, in runs or not."""
    flat = [type for type in _FLAT if type not in (pa.null(), pa.timestamp("us", "UTC"))]
    flat += [pa.decimal128(*digits) for digits in [(7, 2), (18, 0), (19, 1), (38, 10)]]

    def leaf():
        return flat[random.integers(len(flat))]

    required = pa.field("required", leaf(), nullable=False)
    nested = [
        pa.list_(pa.list_(leaf())),
        pa.struct([required, ("inner", pa.struct([("a", leaf()), ("b", pa.list_(leaf()))]))]),
        pa.map_(pa.string(), pa.list_(pa.struct([("a", leaf()), required]))),
    ]
    fields = [required, *(pa.field(f"c{at}", type) for at, type in enumerate(flat + nested))]
    return pa.table([_array(random, field, rows) for field in fields], schema=pa.schema(fields))


def _array(random, field, rows):
    type = field.type
    mask = random.random(rows) < field.nullable * random.choice([0, 0.1, 0.9])
    if pa.types.is_struct(type):
        parts = [_array(random, part, rows) for part in type]
        return pa.StructArray.from_arrays(parts, fields=list(type), mask=pa.array(mask))
    if pa.types.is_nested(type):
        offsets = pa.array(np.cumsum([0, *random.choice([0, 1, 2, 5], rows) * ~mask]), pa.int32())
        is_map = pa.types.is_map(type)
        fields = [type.key_field, type.item_field] if is_map else [type.value_field]
        parts = [_array(random, part, offsets[-1].as_py()) for part in fields]
        kind = pa.MapArray if is_map else pa.ListArray
        return kind.from_arrays(offsets, *parts, mask=pa.array(mask))
    pool = _pool(random, type, int(random.choice([1, 5, 100, 2000])))
    picks = np.repeat(random.integers(0, len(pool), rows), random.choice([1, 1, 3, 11]))[:rows]
    return pool.take(pa.array(picks, mask=mask))


def _pool(random, type, size):
    if type in (pa.string(), pa.binary()):
        sizes = random.choice([0, 1, 4, 9, 40], size)
        return pa.array([random.bytes(each).hex() for each in sizes]).cast(type)
    if pa.types.is_decimal(type):
        digits = ["".join(map(str, random.integers(0, 10, type.precision))) for _ in range(size)]
        numbers = [Decimal(f"{random.choice(['', '-'])}{each}E-{type.scale}") for each in digits]
        return pa.array(numbers, type)
    if pa.types.is_floating(type):
        return pa.array(random.normal(size=size)).cast(type)
    if type == pa.bool_():
        return pa.array(random.random(size) < 0.5)
    numbers = np.frombuffer(random.bytes(size * type.byte_width), f"i{type.byte_width}")
    # INT96 holds no time before the first Julian day.
    return pa.array(numbers >> 8 * pa.types.is_timestamp(type)).view(type)
