"""Thrift's compact protocol, for reading the footer that the bridge sends and writing a file's.

This is not for other people's files: it checks nothing.
"""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)
_FIXED_SIZES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}
_LONG_LIST = 15


class Value(NamedTuple):
    kind: int
    content: Any
    """An int, bytes, `Fields` for a struct, and for a list `Value(item kind, items)` or bytes."""


Fields = dict[int, Value]


def decode(data: bytes) -> Fields:
    return _read_struct(io.BytesIO(data))


def encode(fields: Fields) -> bytes:
    out = bytearray()
    _write_struct(out, fields)
    return bytes(out)


def items(field: Value) -> list[Any]:
    found: list[Any] = field.content.content
    return found


def list_of(kind: int, items: Sequence[Any]) -> Value:
    return Value(LIST, Value(kind, items))


def encoded_list(kind: int, count: int, items: bytes) -> Value:
    """A list whose items are encoded already."""
    out = bytearray()
    _write_list_header(out, kind, count)
    return Value(LIST, bytes(out) + items)


def _read_struct(data: io.BytesIO) -> Fields:
    fields, id = {}, 0
    while header := data.read(1)[0]:
        step, kind = divmod(header, 16)
        id = id + step if step else _read(data, I16)
        # A boolean field is all in its header.
        fields[id] = Value(kind, None if kind in (TRUE, FALSE) else _read(data, kind))
    return fields


def _read(data: io.BytesIO, kind: int) -> Any:
    if kind in (I16, I32, I64):
        zigzag = _read_varint(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == STRUCT:
        return _read_struct(data)
    if kind == BINARY:
        return data.read(_read_varint(data))
    if kind == LIST:
        count, of_items = divmod(data.read(1)[0], 16)
        count = _read_varint(data) if count == _LONG_LIST else count
        return Value(of_items, [_read(data, of_items) for _ in range(count)])
    return data.read(_FIXED_SIZES[kind])


def _read_varint(data: io.BytesIO) -> int:
    number = shift = 0
    while (byte := data.read(1)[0]) >= 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


def _write_struct(out: bytearray, fields: Fields) -> None:
    last = 0
    for id, (kind, content) in sorted(fields.items()):
        if id - last < 16:
            out.append((id - last) << 4 | kind)
        else:
            out.append(kind)
            _write(out, I16, id)
        if kind not in (TRUE, FALSE):
            _write(out, kind, content)
        last = id
    out.append(0)


def _write(out: bytearray, kind: int, content: Any) -> None:
    if kind in (I16, I32, I64):
        _write_varint(out, (content << 1) ^ (content >> 63))
    elif kind == STRUCT:
        _write_struct(out, content)
    elif kind == LIST and isinstance(content, Value):
        of_items, values = content
        _write_list_header(out, of_items, len(values))
        for value in values:
            _write(out, of_items, value)
    else:
        if kind == BINARY:
            _write_varint(out, len(content))
        out += content


def _write_list_header(out: bytearray, kind: int, count: int) -> None:
    out.append(min(count, _LONG_LIST) << 4 | kind)
    if count >= _LONG_LIST:
        _write_varint(out, count)


def _write_varint(out: bytearray, number: int) -> None:
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
