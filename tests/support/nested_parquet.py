"""Random nested columns, in Parquet files. Values are lists of parts, as in nested.py."""

from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from spark_gpu.plan.types import DataType, array_of
from tests.support.nested import encode, struct_of
from tests.support.parquet import TYPES, random_encodings
from tests.support.tables import arrow_array, random_value


def random_type(random, depth):
    kind = random.choice(["leaf", "array", "struct", "map"]) if depth else "leaf"
    if kind == "array":
        return array_of(random_type(random, depth - 1))
    if kind == "map":
        return DataType("map", parts=(random.choice(TYPES), random_type(random, depth - 1)))
    if kind == "struct":
        return struct_of(*(random_type(random, depth - 1) for _ in range(random.randint(1, 3))))
    return random.choice(TYPES)


def random_values(random, type, rows, nulls=None):
    """Returns the values, and the same as an Arrow array."""
    nulls = random.choice([0, 0, 0.2, 0.9]) if nulls is None else nulls
    absent = [random.random() < nulls for _ in range(rows)]
    if not type.is_nested:
        values = [None if gone else random_value(random, type) for gone in absent]
        return values, arrow_array(type, values)
    if type.kind == "struct":
        fields, arrays = zip(
            *(random_values(random, part, rows) for part in type.parts), strict=True
        )
        values = list(map(list, zip(*fields, strict=True)))
        array = pa.StructArray.from_arrays(
            arrays,
            fields=list(map(field_of, type.names, arrays)),
            mask=pa.array(absent, pa.bool_()),
        )
    else:
        lengths = random.choice([[0], [1, 2], [0, 0, 1, 2, 3, 9]])
        ends = [0, *accumulate(0 if gone else random.choice(lengths) for gone in absent)]
        offsets = pa.array(
            [None if gone else at for at, gone in zip(ends, [*absent, False], strict=True)],
            pa.int32(),
        )
        elements, inner = random_values(random, type.parts[-1], ends[-1])
        values = [elements[ends[row] : ends[row + 1]] for row in range(rows)]
        if type.kind == "map":
            keys, key_array = random_values(random, type.parts[0], ends[-1], nulls=0)
            values = [[keys[ends[row] : ends[row + 1]], values[row]] for row in range(rows)]
            array = pa.MapArray.from_arrays(offsets, key_array, inner)
        else:
            array = pa.ListArray.from_arrays(offsets, inner, pa.list_(field_of("element", inner)))
    return [None if gone else value for value, gone in zip(values, absent, strict=True)], array


def field_of(name, array):
    """Half of the arrays without nulls are stored as required."""
    return pa.field(name, array.type, bool(array.null_count or len(array) % 2))


def leaves_of(path, type):
    steps = {"array": ["list.element"], "map": ["key_value.key", "key_value.value"]}
    if not type.is_nested:
        yield path, type
    for step, part in zip(steps.get(type.kind, type.names), type.parts, strict=True):
        yield from leaves_of(f"{path}.{step}", part)


def random_nested_file(random, path, rows, **options):
    """Returns the columns' types by name, and the rows as the device holds them."""
    columns = {f"c{at}": random_type(random, 3) for at in range(3)}
    values, arrays = zip(*(random_values(random, t, rows) for t in columns.values()), strict=True)
    leaves = dict(leaf for column in columns.items() for leaf in leaves_of(*column))
    chosen = {
        "compression": random.choice(["snappy", "none", "zstd"]),
        "data_page_version": random.choice(["1.0", "2.0"]),
        "data_page_size": random.choice([50, 1 << 20]),
        "write_batch_size": random.choice([11, 1024]),
        "row_group_size": random.choice([rows // 3 + 1, rows]),
        "write_statistics": random.random() < 0.5,
    }
    table = pa.table(list(arrays), pa.schema(map(field_of, columns, arrays)))
    pq.write_table(table, path, **chosen | random_encodings(random, leaves, False) | options)
    encoded = ([encode(t, v) for v in own] for t, own in zip(columns.values(), values, strict=True))
    return columns, list(zip(*encoded, strict=True))
