"""The layout of nested values, written from protocol.md. Each is a Python list of parts."""

import struct
from itertools import accumulate, repeat

from spark_gpu.plan.types import DataType, array_of

_NULL = 1 << 31
_LEAVES = {
    "double": [0.0, -0.0, float("nan"), -1.5],
    "string": [b"", b"\0", b"\1", b"a", b"a\0", b"\xff" * 9],
    "decimal": [-(10**37), 1],
    "integer": [-1, 0, 2**31 - 1],
}


def struct_of(*fields):
    return DataType("struct", parts=fields, names=tuple(map(str, range(len(fields)))))


def random_nested(random, type):
    if random.random() < 0.15:
        return None
    if type.kind == "array":
        return [random_nested(random, type.element) for _ in range(random.choice([0, 0, 1, 2, 9]))]
    if type.kind == "struct":
        return [random_nested(random, part) for part in type.parts]
    return random.choice(_LEAVES[type.kind])


def encode(type, value):
    if value is None or not type.is_nested:
        return value
    parts = [_bytes(*pair) for pair in zip(_part_types(type), value, strict=False)]
    starts = accumulate(map(len, parts), initial=4 * len(parts))
    table = [at | _NULL * (part is None) for part, at in zip(value, starts, strict=False)]
    return struct.pack(f"<{len(table)}I", *table) + b"".join(parts)


def decode(type, data):
    """For values whose leaves are strings and integers."""
    if data is None or not type.is_nested:
        return data
    table = struct.unpack_from(f"<{int.from_bytes(data[:4], 'little') % _NULL // 4}I", data)
    ends = [*(entry % _NULL for entry in table[1:]), len(data)]
    return [
        None if start & _NULL else _value(part, data[start:end])
        for part, start, end in zip(_part_types(type), table, ends, strict=False)
    ]


def order(a, b):
    """Spark's, as -1, 0 or 1."""
    if a is None or b is None:
        return (b is None) - (a is None)
    if isinstance(a, list):
        return next(filter(None, map(order, a, b)), order(len(a), len(b)))
    return (a != a) - (b != b) or (a > b) - (a < b)


def _part_types(type):
    if type.kind == "array":
        return repeat(type.element)
    return map(array_of, type.parts) if type.kind == "map" else type.parts


def _bytes(type, value):
    if value is None or type.is_view:
        return encode(type, value) or b""
    if isinstance(value, float):
        return struct.pack("<d" if type.width == 8 else "<f", value)
    return value.to_bytes(type.width, "little", signed=True)


def _value(type, data):
    return decode(type, data) if type.is_view else int.from_bytes(data, "little", signed=True)
