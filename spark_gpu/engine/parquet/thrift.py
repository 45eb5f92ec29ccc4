"""Looks into a footer that kernels/parquet/footer.h has split into tokens.

pyarrow also parses footers, but its accessors abort the process on some damaged or encrypted ones.
"""

from __future__ import annotations

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.parquet.errors import LeaveToSpark

_SOURCE = '#include "parquet/footer.h"'
_TOKEN_BYTES = 16
_NUMBER, _BYTES, _STRUCT, _LIST = range(_KINDS := 4)


class Tokens:
    def __init__(self, device: Device, data: bytes, uploaded: Buffer) -> None:
        tokens, count = device.allocate((len(data) + 1) * _TOKEN_BYTES), device.allocate(WORD)
        device.load(_SOURCE).launch("tokenise_footer", 1, uploaded, len(data), tokens, count)
        nbytes = download_words(device, count)[0] * _TOKEN_BYTES
        if not nbytes:
            raise LeaveToSpark("its footer is malformed")
        table = device.download(tokens.slice(0, nbytes))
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
        keys = tokens.keys
        if keys[token] % _KINDS != _STRUCT:
            raise LeaveToSpark("its footer has a list of the wrong kind")
        self._tokens = tokens
        self._fields = {keys[at]: at for at in tokens.inside(token)}

    def has(self, id: int) -> bool:
        return any(id * _KINDS + kind in self._fields for kind in range(_KINDS))

    def number(self, id: int) -> int | None:
        token = self._fields.get(id * _KINDS + _NUMBER)
        return None if token is None else self._tokens.values[token]

    def required(self, id: int) -> int:
        number = self.number(id)
        if number is None:
            raise LeaveToSpark("its footer lacks a required field")
        return number

    def binary(self, id: int) -> bytes | None:
        token = self._fields.get(id * _KINDS + _BYTES)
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
