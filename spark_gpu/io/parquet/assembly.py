"""Makes a batch's columns out of their decoded leaves. Dremel calls this record assembly."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from spark_gpu.columnar.assemble_nested import MOST_HEAP_BYTES, assemble
from spark_gpu.columnar.batch import INDEX_WIDTH, Column
from spark_gpu.columnar.literals import null_column
from spark_gpu.device.base import Device
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.parquet.column_mapping import ColumnMapping
from spark_gpu.io.parquet.conversions import Nesting
from spark_gpu.io.parquet.levels import MALFORMED, ROWS, DecodedLeaf, Scope
from spark_gpu.plan.types import DataType

_Leaves = Sequence[tuple[Nesting, DecodedLeaf]]


def assemble_columns(
    device: Device, mapping: ColumnMapping, leaves: Sequence[DecodedLeaf], rows: int, room: int
) -> dict[int, Column]:
    """By attribute id. Raises MemoryError if the nested values need more than `room`."""
    columns = {}
    for mapped in mapping.columns:
        column = leaves[mapped.leaves[0]].column
        if mapped.attribute.type.is_nested:
            own = [(mapping.leaves[at].nesting, leaves[at]) for at in mapped.leaves]
            column = _Assembler(device, room).node(mapped.attribute.type, own, 0, ROWS, rows)
            room -= sum(heap.nbytes for heap in column.heaps)
        columns[mapped.attribute.id] = column
    return columns


def assemble_in_pieces(
    device: Device, mapping: ColumnMapping, leaves: Sequence[DecodedLeaf], rows: range, room: int
) -> Iterator[tuple[range, dict[int, Column]]]:
    """A nested value repeats its dictionary entries in full, so it may grow a thousandfold."""
    is_one_row = len(rows) == 1
    try:
        limit = MOST_HEAP_BYTES if is_one_row else room
        columns = assemble_columns(device, mapping, leaves, len(rows), limit)
    except MemoryError:
        if is_one_row:
            raise
    else:
        yield rows, columns
        return
    cuts = [0, len(rows) // 2, len(rows)]
    edges = [_entries_at(device, leaf, cuts) for leaf in leaves]
    for nth, (start, stop) in enumerate(pairwise(cuts)):
        half = [leaf.slice(own[nth], own[nth + 1]) for leaf, own in zip(leaves, edges, strict=True)]
        yield from assemble_in_pieces(device, mapping, half, rows[start:stop], room)


def _entries_at(device: Device, leaf: DecodedLeaf, rows: list[int]) -> list[int]:
    """The last of `rows` is the number of rows that the leaf should have."""
    if leaf.repetitions is None:
        _check(leaf.entries, rows[-1])
        return rows
    starts = leaf.row_starts(device)
    _check(len(starts) - 1, rows[-1])
    entries: list[int] = starts[rows].tolist()
    return entries


class _Assembler:
    def __init__(self, device: Device, room: int) -> None:
        self._device = device
        self._room = room

    def node(self, type: DataType, leaves: _Leaves, depth: int, scope: Scope, slots: int) -> Column:
        """The node at that depth on the paths to `leaves`, which should have that many slots."""
        device = self._device
        if not leaves or not slots:
            return null_column(device, type, slots)
        # Every leaf tells the node's shape. Spark believes the last one.
        nesting, leaf = leaves[-1]
        if not type.is_nested:
            return self._values(leaf, scope, slots)

        valid_from = nesting.valid_from[depth]
        may_be_null = valid_from > scope.definition_level and leaf.column.index_has_nulls
        valid = device.allocate(leaf.entries) if may_be_null else None
        offsets, inner, inner_slots = None, scope, slots
        if type.kind != "struct":
            offsets = device.allocate((leaf.entries + 1) * INDEX_WIDTH)
            inner = Scope(scope.repetition_level + 1, valid_from + 1)
            found, inner_slots = leaf.find_slots(
                device, scope, inner, valid_from, valid=valid, offsets=offsets
            )
            _check(found, slots)
        elif valid:
            _check(leaf.find_slots(device, scope, valid_from=valid_from, valid=valid)[0], slots)

        parts = []
        for at, part in enumerate(type.parts):
            own = [each for each in leaves if each[0].path[depth] == at]
            parts.append(self.node(part, own, depth + 1, inner, inner_slots))
        valid = valid and valid.slice(0, slots)
        return assemble(device, type, parts, slots, valid, offsets, self._room)

    def _values(self, leaf: DecodedLeaf, scope: Scope, slots: int) -> Column:
        """Leaves out the entries that stand for a null or empty list."""
        if scope == ROWS or not leaf.column.index_has_nulls:
            _check(leaf.entries, slots)
            return leaf.column
        index = self._device.allocate(leaf.entries * INDEX_WIDTH)
        _check(leaf.find_slots(self._device, scope, slot_index=index)[0], slots)
        return replace(leaf.column, index=index)


def _check(found: int, expected: int) -> None:
    if found != expected:
        raise LeaveToSpark(MALFORMED)
