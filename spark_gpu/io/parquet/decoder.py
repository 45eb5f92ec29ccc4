"""Decodes column chunks on the device: stored pages go up, and columns come out."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from spark_gpu.columnar.any_column import WORD, aligned
from spark_gpu.columnar.batch import INDEX_WIDTH, Column
from spark_gpu.columnar.gather import MAX_ROWS
from spark_gpu.device.base import PADDING, Buffer, Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.device.structs import Argument, Record
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import MISMATCH, count_mismatches, verify
from spark_gpu.io.parquet.codecs import expand_on_host
from spark_gpu.io.parquet.conversions import Conversion, Form
from spark_gpu.io.parquet.footprint import joined_bytes
from spark_gpu.io.parquet.levels import DecodedLeaf
from spark_gpu.io.parquet.page_table import LAYOUT, PageTable, StoredColumns
from spark_gpu.runtime.launch import Arena

_Target = declared_struct(LAYOUT, "Target")
_Words128 = declared_struct(LAYOUT, "Words128")
_Outcome = declared_struct(LAYOUT, "Outcome")
_ARENA_BYTES_AT = 2 * WORD
"""The offset of `Outcome.arena_bytes`."""

_MOST_SCRATCH_BYTES = 256 << 20
_WIDEST_NUMBER = 16


def decode(
    device: Device, stored: StoredColumns, room: int, meanwhile: Callable[[], None] = lambda: None
) -> list[DecodedLeaf]:
    """Also verifies the extents. Scratch memory takes about half of `room`, or what one page needs.

    However many chunks and pages there are, the bytes go up in one copy and the tables in another,
    and the one wait is for the outcome. `meanwhile` runs before that wait, while a GPU works.
    """
    if not stored.names:
        verify(device, stored.extents, room)
        return []
    return decode_listed(device, stored, PageTable(device, stored), room, meanwhile)


def decode_listed(
    device: Device,
    stored: StoredColumns,
    table: PageTable,
    room: int,
    meanwhile: Callable[[], None] = lambda: None,
) -> list[DecodedLeaf]:
    """Like `decode`, for a caller that needs the table of pages too."""
    sizes = [joined_bytes(each.prefixed_bytes, each.prefixed_rows) for each in table.surveys]
    leaves, needed = _try_decoding(device, stored, table, room, sizes, meanwhile)
    if any(map(operator.gt, needed, sizes)):
        if sum(needed) > max(room, 4 * sum(sizes)):
            raise MemoryError(f"strings that share prefixes grow to {sum(needed):,} bytes")
        leaves.clear()
        leaves, _ = _try_decoding(device, stored, table, room, needed, meanwhile)
    return leaves


def _try_decoding(
    device: Device,
    stored: StoredColumns,
    table: PageTable,
    room: int,
    arena_sizes: list[int],
    meanwhile: Callable[[], None],
) -> tuple[list[DecodedLeaf], list[int]]:
    """Also returns the size that each arena needs. With less, its leaf is incomplete."""
    extents = stored.extents
    # The count of wrong checksums and each column's outcome come down together.
    report = device.filled(WORD + len(stored.names) * _Outcome.size)
    mismatches, outcomes = report.slice(0, WORD), report.slice(WORD)
    lent = None
    if any(survey.needs_stored for survey in table.surveys):
        lent = table.stored if table.device is device else device.lend(extents.memory)
        count_mismatches(device, extents, lent, mismatches)
    else:
        verify(device, extents, room)

    leaves, heaps, targets = [], [], []
    for at, (conversion, survey) in enumerate(zip(stored.conversions, table.surveys, strict=True)):
        if max(survey.values, survey.rows) > MAX_ROWS:
            raise LeaveToSpark(f"column {stored.names[at]} has too many values for one batch")
        own, arena = [device.allocate(survey.zstd_bytes + survey.other_bytes)], Arena.zero
        if survey.prefixed_bytes:
            own.append(device.allocate(arena_sizes[at]))
            used = outcomes.slice(at * _Outcome.size + _ARENA_BYTES_AT)
            arena = Arena.new(bytes=own[1], capacity=own[1].nbytes, used=used, outer=None)
        heaps.append(own)
        leaves.append(_allocate(device, conversion, survey, tuple(own)))
        targets.append(_target(conversion, table.formats[at], leaves[at], own[0], arena))
        if survey.zstd_bytes or survey.other_host_pages:
            expand_on_host(device, table, at, extents.memory, own[0])
    _decode_pages(device, table, lent, targets, outcomes, min(room // 2, _MOST_SCRATCH_BYTES))

    meanwhile()
    reported = device.download(report)
    if any(reported[:WORD]):
        raise LeaveToSpark(MISMATCH)
    results = _Outcome.unpack(reported[WORD:])
    stored.check(results)
    for at, result in enumerate(results):
        if result.has_nulls:
            leaves[at] = leaves[at]._replace(
                column=replace(leaves[at].column, index_has_nulls=True)
            )
    return leaves, [result.arena_bytes for result in results]


def _allocate(
    device: Device, conversion: Conversion, survey: Any, heaps: tuple[Buffer, ...]
) -> DecodedLeaf:
    # A kernel may read the first value in place of a null, so always allocate at least one.
    width, nesting = conversion.type.width, conversion.nesting
    values = device.allocate(survey.values * width) if survey.values else device.filled(width)
    index = device.allocate(survey.rows * INDEX_WIDTH) if survey.needs_index else None
    return DecodedLeaf(
        Column(conversion.type, values, None, index, heaps if conversion.form is Form.VIEW else ()),
        survey.rows,
        device.allocate(survey.rows) if nesting.path and nesting.valid_from[-1] else None,
        device.allocate(survey.rows) if nesting.lists else None,
    )


def _target(
    conversion: Conversion, format: Record, leaf: DecodedLeaf, heap: Buffer, arena: Record
) -> Record:
    return _Target.new(
        format=format,
        heap=heap,
        values=leaf.column.values,
        index=leaf.column.index,
        width=conversion.type.width,
        factor=_halves(conversion.factor),
        lowest=_halves(conversion.lowest),
        highest=_halves(conversion.highest),
        definitions=leaf.definitions,
        repetitions=leaf.repetitions,
        arena=arena,
    )


def _decode_pages(
    device: Device,
    table: PageTable,
    lent: Buffer | None,
    targets: list[Record],
    outcomes: Buffer,
    scratch_bytes: int,
) -> None:
    pages = table.device.download(table.pages)
    tables = device.upload(b"".join([pages, *(target.data for target in targets)]))
    has_deltas = any(survey.delta_pages for survey in table.surveys)
    most_rows = max(survey.most_rows for survey in table.surveys)
    body_bytes = aligned(max(survey.largest_body for survey in table.surveys) + PADDING)
    number_bytes = aligned((most_rows + 1) * (_WIDEST_NUMBER if has_deltas else INDEX_WIDTH))
    affordable = max(1, scratch_bytes // (body_bytes + number_bytes))
    blocks = min(table.count, device.max_blocks, affordable)
    arguments: dict[str, Argument] = {
        "stored": lent,
        "targets": tables.slice(len(pages)),
        "pages": tables,
        "count": table.count,
        "scratch": device.allocate(blocks * (body_bytes + number_bytes)),
        "body_bytes": body_bytes,
        "number_bytes": number_bytes,
        "outcomes": outcomes,
    }
    device.load('#include "io/parquet/pages.h"').launch("decode_pages", blocks, **arguments)
    if has_deltas:
        module = device.load('#include "io/parquet/delta_pages.h"')
        module.launch("decode_delta_pages", blocks, **arguments)


@lru_cache(maxsize=256)
def _halves(number: int) -> Record:
    return _Words128.new(low=(number + 2**63) % 2**64 - 2**63, high=number >> 64)
