"""Tables of columns of any type, so that one launch serves a batch. See kernels/any_column.h."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.batch import Column

WORD = 8
_WORD_MASK = 2**64 - 1

_STORAGE = {"bool": 0, "u8": 0} | {
    ctype: code
    for code, ctype in enumerate(("i8", "i16", "i32", "i64", "i128", "f32", "f64", "Str"))
}


def any_column(column: Column) -> tuple[Argument, ...]:
    """The words of an `AnyColumn`."""
    ctype = "Str" if column.type.is_view else column.type.ctype
    return column.values, column.valid, column.index, _STORAGE[ctype]


def upload_structs(device: Device, structs: Iterable[Iterable[Argument]]) -> Buffer:
    """An array of structs of 8-byte words. The caller keeps alive the buffers that they name."""
    words = [
        word.address if isinstance(word, Buffer) else (word or 0) & _WORD_MASK
        for struct in structs
        for word in struct
    ]
    return device.upload(array("Q", words or [0]))


def download_words(device: Device, words: Buffer) -> list[int]:
    return device.download(words).cast("q").tolist()


def aligned(nbytes: int) -> int:
    """Rounds up to where a value of any type may start."""
    return (nbytes + 15) & -16
