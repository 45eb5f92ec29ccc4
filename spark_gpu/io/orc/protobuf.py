"""Parses the Protocol Buffers messages in which ORC keeps its metadata.

A shape gives each field's name and kind by its number. A kind is `int`, `float`, `bytes` or another
shape, and stands in a list if the field repeats.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from spark_gpu.io.errors import LeaveToSpark

Shape: TypeAlias = Mapping[int, tuple[str, Any]]
Message: TypeAlias = dict[str, Any]

_VARINT, _FIXED_64, _SIZED, _FIXED_32 = 0, 1, 2, 5
_MALFORMED = "its metadata is malformed"


def parse(data: bytes, shape: Shape) -> Message:
    """The fields that are both in the data and in the shape."""
    message: Message = {}
    for number, wire_type, value in fields(data):
        if number not in shape:
            continue
        name, kind = shape[number]
        if not isinstance(kind, list):
            if name in message:
                raise LeaveToSpark(_MALFORMED)
            message[name] = _converted(value, wire_type, kind)
        elif kind[0] is int and wire_type == _SIZED:
            message.setdefault(name, []).extend(_packed(value))
        else:
            message.setdefault(name, []).append(_converted(value, wire_type, kind[0]))
    return message


def fields(data: bytes) -> Iterator[tuple[int, int, Any]]:
    """Each field's number, its wire type, and its integer or its bytes."""
    at, end = 0, len(data)
    while at < end:
        tag, at = varint(data, at)
        number, wire_type = tag >> 3, tag & 7
        if not 0 < number < 1 << 29:
            raise LeaveToSpark(_MALFORMED)
        if wire_type == _VARINT:
            value, at = varint(data, at)
            yield number, wire_type, value
            continue
        if wire_type == _SIZED:
            size, at = varint(data, at)
        elif wire_type in (_FIXED_64, _FIXED_32):
            size = 8 if wire_type == _FIXED_64 else 4
        else:
            raise LeaveToSpark(_MALFORMED)
        if size > end - at:
            raise LeaveToSpark(_MALFORMED)
        yield number, wire_type, data[at : at + size]
        at += size


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number of up to 64 bits that starts at `at`, and where it ends."""
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for nth, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * nth
        if byte < 0x80 and value < 1 << 64:
            return value, at + nth + 1
    raise LeaveToSpark(_MALFORMED)


def signed(zigzag: int) -> int:
    return zigzag >> 1 ^ -(zigzag & 1)


def _packed(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def _converted(value: Any, wire_type: int, kind: Any) -> Any:
    if wire_type != (_VARINT if kind is int else _FIXED_64 if kind is float else _SIZED):
        raise LeaveToSpark(_MALFORMED)
    if kind is int or kind is bytes:
        return value
    return struct.unpack("<d", value)[0] if kind is float else parse(value, kind)
