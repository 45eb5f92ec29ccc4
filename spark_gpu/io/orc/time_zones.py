"""The rules of the time zones that files and JVMs name, out of the bridge's directory of them."""

from __future__ import annotations

import re
import struct
from functools import lru_cache

from spark_gpu.expressions.datetime.time_zones import unpacked
from spark_gpu.io.errors import LeaveToSpark

_CUSTOM = re.compile(r"GMT([+-])(0\d|1[0-7]):([0-5]\d)", re.ASCII)
_COUNT, _ENTRY = struct.Struct("<q"), struct.Struct("<3i")
_HEADER, _TRANSITION, _RULE_BYTES = struct.Struct("<2i"), struct.Struct("<q2i"), 24
_LONG_AGO = -(1 << 60)


def _fixed(seconds: int) -> bytes:
    return _HEADER.pack(1, 0) + _TRANSITION.pack(_LONG_AGO, seconds, seconds)


UTC = _fixed(0)


@lru_cache(maxsize=32)
def zone_table(directory: str, name: str) -> bytes:
    """As kernels/expressions/datetime/time_zone.h reads it. Equal rules give equal bytes."""
    if match := _CUSTOM.fullmatch(name):
        return _fixed(int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3])))
    data, wanted = unpacked(directory), name.encode()
    [count] = _COUNT.unpack_from(data)
    for at, size, table in _ENTRY.iter_unpack(data[_COUNT.size :][: count * _ENTRY.size]):
        if data[at : at + size] == wanted:
            transitions, rules = _HEADER.unpack_from(data, table)
            size = _HEADER.size + transitions * _TRANSITION.size + rules * _RULE_BYTES
            return data[table : table + size]
    raise LeaveToSpark(f"the time zone {name!r} is not known")
