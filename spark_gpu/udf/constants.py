"""Lays a UDF's constants out as the `Py` values of kernels/udf/value.h.

They are arguments of the kernel, so nothing of the user's enters its source.
"""

from __future__ import annotations

import datetime
import struct
from array import array
from functools import reduce
from typing import Any

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.columnar.any_column import aligned
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_enum
from spark_gpu.udf.description import KeyOrder, Name

PyKind = declared_enum("udf/value.h", "PyKind")
_PyAccess = declared_enum("udf/value.h", "PyAccess")
_PY, _ITEMS = struct.Struct("<qii"), struct.Struct("<qiiqqq")
_WORTH_HASHING = 8
_EPOCH = datetime.date(1970, 1, 1)
_KINDS = {
    type(None): PyKind.NONE,
    bool: PyKind.BOOL,
    int: PyKind.INT,
    float: PyKind.FLOAT,
    str: PyKind.STR,
    bytes: PyKind.STR,  # a pattern's tables
    datetime.date: PyKind.DATE,
    datetime.timedelta: PyKind.DAYS,
    list: PyKind.LIST,
    tuple: PyKind.TUPLE,
    KeyOrder: PyKind.SET,
    dict: PyKind.DICT,
}


def is_data(value: object) -> bool:
    return type(value) in _KINDS


def is_mutable(value: object) -> bool:
    """Whether it is, or holds, a list, a set or a dict."""
    if isinstance(value, tuple):
        return any(map(is_mutable, value))
    return isinstance(value, list | dict)


class Constants:
    def __init__(self) -> None:
        self._values: list[Any] = []
        self._numbers: dict[tuple[type, str], int] = {}

    def code_of(self, value: Any) -> str:
        """Its kind stands in the code, so that the compiler drops the branches for other kinds."""
        if value is None or isinstance(value, bool):
            return "py_none()" if value is None else f"py_bool({str(value).lower()})"
        _check(value)
        number = self._numbers.setdefault((type(value), repr(value)), len(self._values))
        self._values[number : number + 1] = [value]
        return f"py.constant({number}, PyKind::{_KINDS[type(value)].name})"

    def upload(self, device: Device) -> Buffer:
        table = device.allocate(len(self._laid_out(0)))
        device.write(table, self._laid_out(table.address))
        return table

    def _laid_out(self, address: int) -> bytearray:
        memory = bytearray(max(1, len(self._values)) * _PY.size)

        def placed(data: bytes) -> int:
            start = len(memory)
            memory.extend(data.ljust(aligned(len(data)), b"\0"))
            return address + start

        def encoded(value: Any) -> bytes:
            word = size = 0
            if isinstance(value, str | bytes):
                data = value.encode() if isinstance(value, str) else value
                word, size = placed(data), len(data)
            elif isinstance(value, list | tuple | dict):
                items = [encoded(item) for item in _items_of(value)]
                slots = _hash_table(value)
                header = placed(b"".join(items)), len(items), len(items), _access_to(value)
                table = placed(slots.tobytes()) if slots else 0
                word = placed(_ITEMS.pack(*header, table, len(slots)))
            elif isinstance(value, float):
                [word] = struct.unpack("<q", struct.pack("<d", value))
            elif isinstance(value, datetime.date | datetime.timedelta):
                word = (value - _EPOCH if isinstance(value, datetime.date) else value).days
            else:
                word = value or 0
            return _PY.pack(word, size, _KINDS[type(value)])

        table = b"".join([encoded(value) for value in self._values])
        memory[: len(table)] = table
        return memory


def _hash_table(container: Any) -> array[int]:
    """Empty for a short container, and for one with a float, which may equal an integer."""
    if len(container) < _WORTH_HASHING or any(isinstance(key, float) for key in container):
        return array("h")
    slots = array("h", [-1]) * (2 << len(container).bit_length())
    for at, key in enumerate(container):
        if isinstance(key, str | int):
            number = (
                key
                if isinstance(key, int)
                else reduce(lambda n, byte: (n * 31 + byte) % 2**32, key.encode(), 0)
            )
            slot = number * 0x9E3779B1 % 2**32 >> 16
            while slots[slot % len(slots)] >= 0:
                slot += 1
            slots[slot % len(slots)] = 2 * at if isinstance(container, dict) else at
    return slots


def _access_to(container: Any) -> int:
    """A set's order is known only if its hashes are: those of None and NaN are their addresses."""
    is_unordered = isinstance(container, KeyOrder) and not all(
        isinstance(each, str | int) for each in container
    )
    return int(_PyAccess.READ_ONLY if is_unordered else _PyAccess.CONSTANT)


def _items_of(container: Any) -> list[Any]:
    return (
        [each for pair in container.items() for each in pair]
        if isinstance(container, dict)
        else container
    )


def _check(value: Any) -> None:
    if not is_data(value):
        raise Unsupported(
            f"{value.text if isinstance(value, Name) else 'a function or pattern'} as a value"
        )
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Unsupported("an integer of more than 64 bits")
    if isinstance(value, str) and any(0xD800 <= ord(each) < 0xE000 for each in value):
        raise Unsupported("a string with a lone surrogate")
    for item in _items_of(value) if isinstance(value, list | tuple | dict) else ():
        _check(item)
