"""Host memory that is used again: a fresh page costs more than most kernels' work on it."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pyarrow as pa

_SMALLEST = 256
_SIZES_PER_DOUBLING_BITS = 2
_MOST_SPARE_BYTES = 1 << 30


class Recycler:
    """Keeps freed blocks by size. The GIL guards it, and a reused block never lets go of that."""

    def __init__(self) -> None:
        self.limit = 2 * _MOST_SPARE_BYTES
        """Spare blocks make way, once they and those in use would pass it."""
        self.held_bytes = 0
        self.spare_bytes = 0
        self._spare: defaultdict[int, list[pa.Buffer]] = defaultdict(list)

    def take(self, nbytes: int) -> Block:
        step = max(_SMALLEST, 1 << nbytes.bit_length() >> 1 + _SIZES_PER_DOUBLING_BITS)
        size = (nbytes + step - 1) & -step
        try:
            memory = self._spare[size].pop()
            self.spare_bytes -= size
        except IndexError:
            self._shed(self.held_bytes + size - self.limit)
            memory = pa.allocate_buffer(size)
            self.held_bytes += size
        return Block(memory, self)

    def give_back(self, memory: pa.Buffer) -> None:
        size = memory.size
        self._spare[size].append(memory)
        self.spare_bytes += size
        if self.spare_bytes > _MOST_SPARE_BYTES or self.held_bytes > self.limit:
            self._shed(max(self.spare_bytes - _MOST_SPARE_BYTES, self.held_bytes - self.limit))

    def _shed(self, nbytes: int) -> None:
        """The largest go first, since every batch uses the small ones."""
        for size in sorted(self._spare, reverse=True) if nbytes > 0 else ():
            with suppress(IndexError):
                while nbytes > 0:
                    self._spare[size].pop()
                    nbytes -= size
                    self.spare_bytes -= size
                    self.held_bytes -= size


class Block:
    """Goes back when it is dropped."""

    __slots__ = ("_recycler", "memory")

    def __init__(self, memory: pa.Buffer, recycler: Recycler) -> None:
        self.memory = memory
        self._recycler = recycler

    def view(self) -> memoryview:
        """Keeps the block alive."""
        return np.asarray(self).data

    @property
    def __array_interface__(self) -> dict[str, object]:
        place, shape = (self.memory.address, False), (self.memory.size,)
        return {"data": place, "shape": shape, "typestr": "|u1", "version": 3}

    def __del__(self) -> None:
        self._recycler.give_back(self.memory)
