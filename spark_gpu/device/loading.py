"""What all devices share: compiling each source once, and packing a launch's arguments."""

from __future__ import annotations

import operator
import struct
import threading
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from spark_gpu.device.base import Argument, Buffer, Device, Module
from spark_gpu.device.errors import KernelError

MAX_MODULES = 512


@dataclass
class _Entry:
    module: Module | None = None
    compiling: threading.Lock = field(default_factory=threading.Lock)


class CompilingDevice(Device):
    """Keeps the modules most recently asked for. Any other is unloaded when its users let go."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._entries_lock = threading.Lock()

    def load(self, source: str) -> Module:
        with self._entries_lock:
            entry = self._entries.get(source) or self._entries.setdefault(source, _Entry())
            self._entries.move_to_end(source)
            if len(self._entries) > MAX_MODULES:
                self._entries.popitem(last=False)
        if entry.module is None:
            with entry.compiling:
                entry.module = entry.module or self._compile(source)
        return entry.module

    @abstractmethod
    def _compile(self, source: str) -> Module: ...


def pack_arguments(kernel: str, arguments: Sequence[Argument]) -> bytes:
    """The bytes of a kernel's argument struct."""
    words = [each.address if isinstance(each, Buffer) else each or 0 for each in arguments]
    try:
        return struct.pack(f"{len(words)}q", *words)
    except struct.error:
        return b"".join(_pack_word(kernel, at, word) for at, word in enumerate(words))


def _pack_word(kernel: str, position: int, word: int) -> bytes:
    try:
        value = operator.index(word)
        return value.to_bytes(8, "little", signed=value < 0)
    except (TypeError, OverflowError):
        raise KernelError(
            f"Argument {position} of {kernel} is {word!r}, not a buffer, None or a 64-bit integer"
        ) from None


def check_fits(nbytes: int, room: int) -> None:
    if nbytes > room:
        raise ValueError(f"Cannot copy {nbytes} bytes into {room}")


def check_size(nbytes: int) -> int:
    """The size of an allocation as a plain int, which NumPy's integers are not."""
    if nbytes < 0:
        raise ValueError(f"Cannot allocate {nbytes} bytes")
    return operator.index(nbytes)
