"""Looks into a footer that kernels/parquet/footer.h has split into tokens.

pyarrow also parses footers, but its accessors abort the process on some damaged or encrypted ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from spark_gpu.device.base import Device
from spark_gpu.engine.any_column import WORD, download_words, upload_structs
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import Extent, upload

_SOURCE = '#include "parquet/footer.h"'
_TOKEN_BYTES = 16
_NUMBER, _BYTES, _STRUCT, _LIST = range(_KINDS := 4)


def tokenise(device: Device, footers: Sequence[bytes]) -> list[Tokens]:
    """Takes two launches, however many footers there are."""
    module, count = device.load(_SOURCE), len(footers)
    _uploaded, addresses = upload(device, [Extent.of(footer) for footer in footers])
    table = upload_structs(device, zip(addresses, map(len, footers), strict=True))
    counts = device.allocate(count * WORD)
    module.launch("count_tokens", device.blocks_for(count), table, count, counts)
    if not all(sizes := download_words(device, counts)):
        raise LeaveToSpark("its footer is malformed")
    firsts = list(accumulate(sizes, initial=0))
    tokens, places = device.allocate(firsts[-1] * _TOKEN_BYTES), upload_structs(device, [firsts])
    module.launch("write_tokens", device.blocks_for(count), table, count, places, tokens)
    written = device.download(tokens)
    return [
        Tokens(footer, written[first * _TOKEN_BYTES : end * _TOKEN_BYTES])
        for footer, (first, end) in zip(footers, pairwise(firsts), strict=True)
    ]


class Tokens:
    def __init__(self, data: bytes, table: memoryview) -> None:
        self.data = data
        self.keys = table.cast("i")[::4]
        self.next = table.cast("i")[1::4]
        self.values = table.cast("q")[1::2]

    def inside(self, token: int) -> list[int]:
        following = self.next
        found, at, end = [], token + 1, following[token]
        while at < end:
            found.append(at)
            at = following[at]
        return found


class Struct:
    """Fields by id. One that holds another kind of value counts as absent, as in Thrift."""

    __slots__ = ("_fields", "_tokens")

    def __init__(self, tokens: Tokens, token: int = 0) -> None:
        keys, following = tokens.keys, tokens.next
        if keys[token] % _KINDS != _STRUCT:
            raise LeaveToSpark("its footer has a list of the wrong kind")
        self._tokens = tokens
        # `inside`, written out: with small files this loop is much of the scan's time.
        fields: dict[int, int] = {}
        at, end = token + 1, following[token]
        while at < end:
            fields[keys[at]] = at
            at = following[at]
        self._fields = fields

    def number(self, id: int) -> int | None:
        token = self._fields.get(id * _KINDS + _NUMBER)
        return None if token is None else self._tokens.values[token]

    def required(self, id: int) -> int:
        number = self.number(id)
        if number is None:
            raise LeaveToSpark("its footer lacks a required field")
        return number

    def binary(self, id: int) -> bytes | None:
        return self._bytes_of(self._fields.get(id * _KINDS + _BYTES))

    def encoded_list(self, id: int) -> bytes | None:
        return self._bytes_of(self._fields.get(id * _KINDS + _LIST))

    def _bytes_of(self, token: int | None) -> bytes | None:
        if token is None:
            return None
        start, length = divmod(self._tokens.values[token], 1 << 32)
        return self._tokens.data[start : start + length]

    def struct(self, id: int) -> Struct | None:
        token = self._fields.get(id * _KINDS + _STRUCT)
        return None if token is None else Struct(self._tokens, token)

    def variant(self, id: int) -> tuple[int, Struct] | None:
        """Of the union in a field: which member is set, and that member."""
        union = self.struct(id)
        if union is None:
            return None
        if len(union._fields) != 1:
            raise LeaveToSpark("its footer has a malformed union")
        [(key, token)] = union._fields.items()
        return key // _KINDS, Struct(self._tokens, token)

    def items(self, id: int) -> list[int]:
        """The tokens of a list's items."""
        token = self._fields.get(id * _KINDS + _LIST)
        return [] if token is None else self._tokens.inside(token)

    def structs(self, id: int) -> list[Struct]:
        return [Struct(self._tokens, token) for token in self.items(id)]

    def numbers(self, id: int) -> list[int]:
        return [self._tokens.values[token] for token in self.items(id)]
