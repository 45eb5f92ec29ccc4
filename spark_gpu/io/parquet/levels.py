"""A decoded leaf column, and what its repetition and definition levels say of the nodes above it.

kernels/io/parquet/levels.h explains entries, slots and scopes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_gpu.columnar.any_column import WORD
from spark_gpu.columnar.batch import INDEX_WIDTH, Column
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.device.structs import Argument
from spark_gpu.io.errors import LeaveToSpark

_HEADER = "io/parquet/levels.h"
_Scope = declared_struct(_HEADER, "Scope")
_SlotCounts = declared_struct(_HEADER, "SlotCounts")
MALFORMED = "a nested column has malformed levels"


class Scope(NamedTuple):
    repetition_level: int
    definition_level: int


ROWS = Scope(0, 0)
_ENTRIES = Scope(256, 0)
"""Levels are bytes, so every entry is in this scope, and none is a stray in it."""


class DecodedLeaf(NamedTuple):
    column: Column
    """It has a row for each entry. In a flat column those are the table's rows."""
    entries: int
    definitions: Buffer | None = None
    repetitions: Buffer | None = None

    def slice(self, start: int, stop: int) -> DecodedLeaf:
        size = stop - start
        levels = (each and each.slice(start, size) for each in (self.definitions, self.repetitions))
        return DecodedLeaf(self.column.slice(start, size), size, *levels)

    def row_starts(self, device: Device) -> NDArray[np.int32]:
        """For a leaf in a list: the entry at which each row starts, and then `entries`."""
        offsets = device.allocate((self.entries + 1) * INDEX_WIDTH)
        rows, _ = self.find_slots(device, ROWS, _ENTRIES, offsets=offsets)
        return np.frombuffer(device.download(offsets.slice(0, (rows + 1) * INDEX_WIDTH)), np.int32)

    def find_slots(
        self,
        device: Device,
        node: Scope,
        elements: Scope = _ENTRIES,
        valid_from: int = 0,
        **outputs: Buffer | None,
    ) -> tuple[int, int]:
        """Fills the outputs that `FindSlots` names. Returns the counts of slots and elements."""
        blocks = max(1, device.blocks_for(self.entries // 8))
        counts = device.filled(_SlotCounts.size)
        arguments: dict[str, Argument] = {
            "definitions": self.definitions,
            "repetitions": self.repetitions,
            "entries": self.entries,
            "node": _Scope.new(**node._asdict()),
            "elements": _Scope.new(**elements._asdict()),
            "valid_from": valid_from,
            "index": self.column.index,
            **dict.fromkeys(["valid", "offsets", "slot_index"]),
            **outputs,
            "block_totals": device.allocate(blocks * WORD),
            "counts": counts,
        }
        module = device.load(f'#include "{_HEADER}"')
        if blocks > 1:
            module.launch("count_slots", blocks, **arguments)
        module.launch("place_slots", blocks, **arguments)
        [found] = _SlotCounts.unpack(device.download(counts))
        if found.is_malformed:
            raise LeaveToSpark(MALFORMED)
        return found.slots, found.elements
