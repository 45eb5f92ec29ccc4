"""The memory of a simt device: a file that the kernels' process maps at a fixed address."""

from __future__ import annotations

import mmap
import os
import threading
import weakref
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from spark_gpu.device.base import PADDING, Buffer
from spark_gpu.device.errors import KernelError

POISON = 0x7B
"""Fills unwritten memory. It makes a huge integer, a huge float and an invalid pointer."""

CAPACITY = 1 << 35
_MARGIN = 16  # before each allocation, so that none is aligned better than was promised
_RETURN_TO_SYSTEM_BYTES = 16 << 20
_GROWTH_BYTES = 1 << 20
_UNTOUCHED = bytes([POISON]) * (_MARGIN + PADDING)


class SimtMemory:
    def __init__(self, base: int) -> None:
        self.base = base
        self.used = 0
        self.allocations: dict[int, int] = {}
        """The size of each live allocation, by address."""
        self.descriptor = os.memfd_create("spark-gpu-simt")
        weakref.finalize(self, os.close, self.descriptor)
        os.ftruncate(self.descriptor, CAPACITY)
        self._mapping = mmap.mmap(self.descriptor, CAPACITY)
        self._bytes = np.frombuffer(self._mapping, np.uint8)
        # The file grows with use, so that a wild address lies past its end and faults.
        os.ftruncate(self.descriptor, 0)
        self._free_slots: defaultdict[int, list[int]] = defaultdict(list)
        self._growing = threading.Lock()

    def allocate(self, nbytes: int) -> Buffer:
        span = _MARGIN + nbytes + PADDING
        slot_size = 1 << (span + _MARGIN).bit_length()
        try:
            offset = self._free_slots[slot_size].pop()
        except IndexError:
            offset = self._new_slot(slot_size)
        self._bytes[offset : offset + span] = POISON
        address = self.base + offset + _MARGIN
        self.allocations[address] = nbytes
        return Buffer(address, nbytes, _Allocation(self, address, slot_size))

    def view(self, buffer: Buffer) -> NDArray[np.uint8]:
        offset = buffer.address - self.base
        if buffer.nbytes and not 0 <= offset <= self.used - buffer.nbytes:
            raise ValueError("The buffer is not in this device's memory")
        return self._bytes[offset : offset + buffer.nbytes]

    def check_margins(self, kernel: str, position: int, buffer: Buffer) -> None:
        """Raises if anything was written just outside the allocation that holds `buffer`."""
        if not isinstance(buffer.owner, _Allocation) or buffer.owner.memory is not self:
            return
        begin = buffer.owner.address - self.base
        end = begin + self.allocations[buffer.owner.address]
        margins = self._mapping[begin - _MARGIN : begin] + self._mapping[end : end + PADDING]
        if margins != _UNTOUCHED:
            raise KernelError(f"{kernel} wrote outside the buffer that is argument {position}")

    def release(self, address: int, slot_size: int) -> None:
        # The garbage collector calls this at any moment, so it takes no lock.
        nbytes = self.allocations.pop(address)
        offset = address - self.base - _MARGIN
        if slot_size >= _RETURN_TO_SYSTEM_BYTES:
            self._mapping.madvise(mmap.MADV_REMOVE, offset, slot_size)
        else:
            self._bytes[offset : offset + _MARGIN + nbytes] = POISON
        self._free_slots[slot_size].append(offset)

    def _new_slot(self, size: int) -> int:
        with self._growing:
            offset = _round_up(self.used, min(size, mmap.PAGESIZE))
            if offset + size > CAPACITY:
                raise MemoryError(f"The simt device has no room for {size} bytes")
            self.used = offset + size
            os.ftruncate(self.descriptor, _round_up(self.used, _GROWTH_BYTES))
            return offset


class _Allocation:
    __slots__ = ("address", "memory", "slot_size")

    def __init__(self, memory: SimtMemory, address: int, slot_size: int) -> None:
        self.memory = memory
        self.address = address
        self.slot_size = slot_size

    def __del__(self) -> None:
        self.memory.release(self.address, self.slot_size)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
