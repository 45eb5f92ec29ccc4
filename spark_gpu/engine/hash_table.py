"""The slots of a hash table, as kernels/hash_table.h lays them out."""

from __future__ import annotations

from dataclasses import dataclass

from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD

_MAX_BITS = 32


@dataclass(frozen=True)
class Slots:
    words: Buffer
    bits: int

    @staticmethod
    def for_entries(device: Device, entries: int, old: Slots | None = None) -> Slots:
        """Room for so many entries, with those of `old` already in place."""
        bits = max(1, 2 * entries - 1).bit_length()
        if bits > _MAX_BITS:
            raise OverflowError(f"a task must hash {entries:,} keys; use more partitions")
        slots = Slots(device.filled(WORD << bits), bits)
        if old is not None:
            blocks, module = device.blocks_for(1 << old.bits), device.load('#include "rehash.h"')
            module.launch("rehash", blocks, *old.arguments(), *slots.arguments())
        return slots

    @property
    def capacity(self) -> int:
        return 1 << (self.bits - 1)

    def arguments(self) -> tuple[Argument, Argument]:
        return self.words, self.bits
