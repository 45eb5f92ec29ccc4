"""Puts the rows of one batch in Spark's order.

The keys are squeezed into a 64-bit prefix, each in as few bits as its values need. If they fit
whole, a radix sort finishes the job. If not, a merge sort reads the keys where prefixes tie.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, any_column, upload_structs
from spark_gpu.engine.batch import INDEX_WIDTH, Batch
from spark_gpu.engine.columns import exclusive_sum, take
from spark_gpu.engine.radix import radix_sort
from spark_gpu.plan.types import DataType

_SOURCE = '#include "sort.h"'

TILE = 4096
"""The rows that one block sorts in one launch."""
_PREFIX_BITS = 64
_ALL_ONES = 2**_PREFIX_BITS - 1
_KEY_BYTES = 6 * WORD


@dataclass(frozen=True)
class SortColumn:
    position: int
    ascending: bool = True
    nulls_first: bool = True


def upload_keys(device: Device, batch: Batch, keys: Sequence[SortColumn]) -> Buffer:
    """The `SortKey` structs of kernels/ordering.h."""
    return upload_structs(
        device,
        (
            (*any_column(batch.columns[key.position]), int(key.ascending), int(key.nulls_first))
            for key in keys
        ),
    )


def sorted_batch(device: Device, batch: Batch, keys: Sequence[SortColumn]) -> Batch:
    """Stable. The result indexes the batch's values."""
    rows = batch.rows
    if rows < 2 or not keys:
        return batch
    module, blocks = device.load(_SOURCE), device.blocks_for(rows)
    table = upload_keys(device, batch, keys)
    ranges = device.filled(3 * WORD * len(keys))
    module.launch("measure_keys", blocks, table, len(keys), rows, ranges)
    measured = device.download(ranges).cast("Q").tolist()

    prefix = _Prefix()
    for at, key in enumerate(keys):
        inverted_low, high, has_nulls = measured[3 * at : 3 * at + 3]
        low = min(high, inverted_low ^ _ALL_ONES)
        if not prefix.add(key, batch.columns[key.position].type, low, high, bool(has_nulls)):
            break
    prefixes = device.filled(rows * WORD)
    fields = upload_structs(device, prefix.structs())
    module.launch("make_prefixes", blocks, table, fields, len(prefix.fields), rows, prefixes)

    undecided = len(keys) - prefix.whole_keys
    if undecided or rows <= TILE:
        rest = table.slice(prefix.whole_keys * _KEY_BYTES)
        order = _merge_sort(device, prefixes, rows, rest, undecided)
    else:
        _, order = radix_sort(device, prefixes, rows, prefix.bits)
    return take(device, batch, order, rows)


class _Field(NamedTuple):
    """`Field` of kernels/sort_prefix.h, but with `end` counted from the prefix's first bit."""

    origin: int
    dropped: int
    first: int
    null_code: int
    end: int
    skipped: int
    longest: int


@dataclass
class _Prefix:
    fields: list[_Field] = field(default_factory=list)
    bits: int = 0
    whole_keys: int = 0

    def add(self, key: SortColumn, type: DataType, low: int, high: int, has_nulls: bool) -> bool:
        """Appends as much of a key as fits, and says whether that was all of it."""
        room = _PREFIX_BITS - self.bits
        if room < 2:
            return False
        skipped, longest = (low, high - low) if type.is_view else (0, 0)
        if type.is_view:
            whole = longest < WORD
            low, high = 0, min(_ALL_ONES, 2 ** (8 * min(longest, WORD) + 3) - 1)
        else:
            whole = not type.is_wide_decimal or (low > 0 and high < _ALL_ONES)
        dropped = max(0, (high - low).bit_length() - room)
        if (((high - low) >> dropped) + has_nulls).bit_length() > room:
            dropped += 1
        last = ((high - low) >> dropped) + has_nulls
        self.bits += last.bit_length()
        origin = low if key.ascending else high
        first, null_code = (int(has_nulls), 0) if key.nulls_first else (0, last)
        self.fields.append(_Field(origin, dropped, first, null_code, self.bits, skipped, longest))
        whole = whole and not dropped
        self.whole_keys += whole
        return whole

    def structs(self) -> list[_Field]:
        # Only a field of no bits, whose code is zero, could be shifted by all 64.
        return [item._replace(end=(self.bits - item.end) % _PREFIX_BITS) for item in self.fields]


def _merge_sort(device: Device, prefixes: Buffer, rows: int, keys: Buffer, count: int) -> Buffer:
    module = device.load(_SOURCE)
    source = prefixes, device.allocate(rows * INDEX_WIDTH)
    target = device.allocate(rows * WORD), device.allocate(rows * INDEX_WIDTH)
    blocks = min(device.max_blocks, -(-rows // TILE))
    passes = (min(rows, TILE) - 1).bit_length()
    run = 1 << passes
    module.launch("sort_tiles", blocks, keys, count, rows, TILE, *source, *target, run)
    if passes % 2:
        source, target = target, source
    while run < rows:
        module.launch("merge_runs", blocks, keys, count, rows, TILE, *source, *target, run)
        source, target, run = target, source, 2 * run
    return source[1]


def rows_before(device: Device, batch: Batch, row: Batch, keys: Sequence[SortColumn]) -> Batch:
    """The rows of `batch` that come strictly before `row`, in their present order."""
    if not keys:
        return batch.slice(0, 0)
    module, blocks = device.load(_SOURCE), device.blocks_for(batch.rows)
    by_span = device.allocate(batch.rows * INDEX_WIDTH)
    counts = device.filled((blocks + 1) * WORD)
    tables = upload_keys(device, batch, keys), upload_keys(device, row, keys)
    arguments = *tables, len(keys), batch.rows, by_span, counts
    module.launch("select_before_limit", blocks, *arguments, None)
    rows = exclusive_sum(device, counts, blocks + 1)
    if not rows:
        return batch.slice(0, 0)
    selected = device.allocate(rows * INDEX_WIDTH)
    module.launch("close_gaps", blocks, *arguments, selected)
    return take(device, batch, selected, rows)
