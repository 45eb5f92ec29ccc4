"""Seeded random arrays, structs and maps, whose leaves are those of tables.py."""

from itertools import accumulate
from random import Random

import pyarrow as pa

from integration.harness.tables import random_columns

_LENGTHS = [0, 1, 1, 2, 2, 3, 5, 12]


def random_nested(shapes, rows=200, seed=0, distinct=6):
    """An Arrow table with `id`, and a column for each shape, by name.

    A shape is a type in SQL, `[element]`, `{"field": shape}`, or `(key, value)` for a map.
    """
    columns = {
        name: _array(Random(f"{seed} {name}"), shape, rows, distinct)
        for name, shape in shapes.items()
    }
    return pa.table({"id": pa.array(range(rows), pa.int64())} | columns)


def _array(random, shape, rows, distinct):
    if isinstance(shape, str):
        table = random_columns({"leaf": shape}, rows, random.random(), distinct=distinct)
        return table["leaf"].combine_chunks()
    nulls = pa.array([random.random() < 0.1 for _ in range(rows)], pa.bool_())
    if isinstance(shape, dict):
        fields = [_array(random, field, rows, distinct) for field in shape.values()]
        return pa.StructArray.from_arrays(fields, list(shape), mask=nulls)
    lengths = [0 if null else random.choice(_LENGTHS) for null in nulls.to_pylist()]
    if isinstance(shape, list):
        elements = _array(random, shape[0], sum(lengths), distinct)
        return pa.ListArray.from_arrays(_offsets(lengths), elements, mask=nulls)
    pool = _array(random, shape[0], 100, distinct).drop_null().unique()
    chosen = [random.sample(range(len(pool)), min(length, len(pool))) for length in lengths]
    keys = pool.take(pa.array([at for each in chosen for at in each], pa.int32()))
    values = _array(random, shape[1], len(keys), distinct)
    return pa.MapArray.from_arrays(_offsets(map(len, chosen)), keys, values, mask=nulls)


def _offsets(lengths):
    return pa.array(accumulate(lengths, initial=0), pa.int32())
