"""Makes columns out of streams.

What a stream holds follows from others: PRESENT says how many values there are, and LENGTH how many
elements. So each column is decoded by a generator, which queues streams and yields until they have
been decoded. All columns advance together, and each round is one launch and one wait.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import replace
from math import gcd
from typing import TypeAlias, TypeVar

import numpy as np

from spark_gpu.columnar.any_column import WORD, upload_words
from spark_gpu.columnar.assemble_nested import assemble
from spark_gpu.columnar.batch import INDEX_WIDTH, Column
from spark_gpu.columnar.literals import null_column
from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_struct
from spark_gpu.device.structs import Record
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Numbers
from spark_gpu.io.orc.column_mapping import Field
from spark_gpu.io.orc.faults import REASONS, Fault
from spark_gpu.io.orc.footer import MOST_VALUES
from spark_gpu.io.orc.jobs import Coding
from spark_gpu.io.orc.pushdown import FIRST_GREGORIAN_DAY, Suspects
from spark_gpu.io.orc.splits import Stripe
from spark_gpu.io.orc.streams import Bounds, Integers, Streams
from spark_gpu.io.orc.stripe_footer import IS_DICTIONARY, IS_V2, Kind
from spark_gpu.plan.types import FLOATING

T = TypeVar("T")
Rounds: TypeAlias = Generator[None, None, T]

_SOURCE = """
#include "io/orc/decimals.h"
#include "io/orc/positions.h"
#include "io/orc/suspects.h"
#include "io/orc/timestamps.h"
"""
_Summed = declared_struct("io/orc/positions.h", "Summed")
_StoredBits = declared_struct("io/orc/suspects.h", "StoredBits")

_FLAGS, _BYTES, _LENGTHS = Bounds(1, 0, 1), Bounds(1, 0, 255), Bounds(4, 0, 2**31 - 1)
_DAYS = Bounds(4, FIRST_GREGORIAN_DAY, 2**31 - 1, is_zigzag=True)
_SECONDS, _NANOS = Bounds(8, -(2**40), 2**40, is_zigzag=True), Bounds(8, 0, 2**33)
_ENCODING_BITS = dict.fromkeys(["boolean", "byte", "float", "double", "struct"], 0)
_ENCODING_BITS |= {"string": IS_DICTIONARY | IS_V2}
"""The bits that a type's encoding may have. For all other types that is `IS_V2`."""
_LONGEST_ZERO_SEARCH = 16


class ColumnDecoder:
    """Methods take, by stripe, the count of a field's rows or of its values that are not null."""

    def __init__(
        self, device: Device, stripes: Sequence[Stripe], streams: Streams, spark_batch_rows: int
    ) -> None:
        self._device = device
        self._module = device.load(_SOURCE)
        self._stripes = stripes
        self._streams = streams
        self._layout = stripes[0].split.layout
        # Spark's batches follow each other from the start of a stripe, or of a row group.
        strides = (each.split.footer.row_index_stride for each in stripes)
        self._least_batch = gcd(_LONGEST_ZERO_SEARCH, spark_batch_rows, *strides)
        # By column, what one range of a stripe's rows has done for all the others.
        self._dictionaries: dict[int, Column] = {}
        self._searched_for_zeros: set[int] = set()

    def decode(self, fields: Sequence[Field], rows: Numbers) -> list[Column]:
        """The next rows of each stripe."""
        rounds = _together([self._column(field, rows, self._least_batch) for field in fields])
        while True:
            try:
                next(rounds)
            except StopIteration as end:
                columns: list[Column] = end.value
                self._streams.flush()
                return columns
            self._streams.flush()

    def _column(self, field: Field, rows: Numbers, least_batch: int = 1) -> Rounds[Column]:
        streams, column, total = self._streams, field.stored.column, int(rows.sum())
        if (streams.encodings(column) & ~_ENCODING_BITS.get(field.type.kind, IS_V2)).any():
            raise LeaveToSpark(f"a column of type {field.type} has an unknown encoding")
        counts, present, has_nulls = rows, None, streams.has(column, Kind.PRESENT)
        if has_nulls.any():
            codings = np.where(has_nulls, Coding.BIT_RLE, Coding.ONES)
            present = streams.queue(column, Kind.PRESENT, codings, rows, _FLAGS)
        yield
        if present:
            counts = present.sums
        if counts.sum() < total and self._suspects(field).nulls:
            raise LeaveToSpark(REASONS[Fault.MISJUDGED])
        if not counts.any():
            return null_column(self._device, field.type, total)
        values = yield from self._values(field, counts)
        self._look_for_suspects(field, values, int(counts.sum()))
        if field.type.kind in FLOATING and column not in self._searched_for_zeros:
            self._look_for_mixed_zeros(field, least_batch)
        if not present or counts.sum() == total:
            return values
        index = self._device.allocate(total * INDEX_WIDTH)
        self._module.launch(
            "index_present_rows",
            self._device.blocks_for(total),
            present=self._summed("sum_flags", present),
            codes=values.index,
            index=index,
        )
        return replace(values, index=index, index_has_nulls=True)

    def _values(self, field: Field, counts: Numbers) -> Rounds[Column]:
        streams, column, type = self._streams, field.stored.column, field.type
        match type.kind:
            case "string" | "binary":
                return (yield from self._strings(field, counts))
            case "decimal":
                return (yield from self._decimals(field, counts))
            case "timestamp":
                return (yield from self._timestamps(field, counts))
            case "struct":
                return (yield from self._structs(field, counts))
            case "array" | "map":
                return (yield from self._lists(field, counts))
            case "float" | "double":
                return Column(type, streams.copy(column, Kind.DATA, counts * type.width))
            case "boolean":
                data = streams.queue(column, Kind.DATA, Coding.BIT_RLE, counts, _FLAGS)
            case "byte":
                data = streams.queue(column, Kind.DATA, Coding.BYTE_RLE, counts, _BYTES)
            case _:
                bounds = _DAYS if type.kind == "date" else Bounds.signed(type.width)
                data = streams.queue(column, Kind.DATA, streams.rle(column), counts, bounds)
        yield
        return Column(type, data.values)

    def _strings(self, field: Field, counts: Numbers) -> Rounds[Column]:
        streams, column = self._streams, field.stored.column
        rle, has_dictionary = streams.rle(column), streams.encodings(column) & IS_DICTIONARY
        entries = np.where(has_dictionary, streams.dictionary_sizes(column), counts)
        codes = None
        if has_dictionary.any():
            codings = np.where(has_dictionary, rle, Coding.COUNTING)
            bounds, firsts = Bounds(4, 0, entries - 1), np.cumsum(entries) - entries
            codes = streams.queue(column, Kind.DATA, codings, counts, bounds, firsts).values
        if column in self._dictionaries:
            yield
            return replace(self._dictionaries[column], index=codes)
        lengths = streams.queue(column, Kind.LENGTH, rle, entries, _LENGTHS)
        yield
        strings = self._view_strings(field, lengths)
        if codes:
            self._dictionaries[column] = strings
        return replace(strings, index=codes)

    def _view_strings(self, field: Field, lengths: Integers) -> Column:
        streams = self._streams
        heap = streams.copy(field.stored.column, Kind.DICTIONARY_DATA, lengths.sums)
        views = self._device.allocate(lengths.count * field.type.width)
        self._module.launch(
            "view_stored_strings",
            self._device.blocks_for(lengths.count),
            lengths=self._summed("sum_lengths", lengths),
            heap=heap,
            views=views,
            most_characters=field.stored.most_characters,
            is_padded=int(field.stored.is_padded),
            must_be_utf8=int(self._suspects(field).invalid_utf8),
            faults=streams.faults,
        )
        return Column(field.type, views, heaps=(heap,))

    def _decimals(self, field: Field, counts: Numbers) -> Rounds[Column]:
        streams, column, type = self._streams, field.stored.column, field.type
        digits = streams.queue(column, Kind.DATA, Coding.VARINTS, counts, Bounds.signed(type.width))
        bounds = Bounds(1, 0, type.scale, is_zigzag=True)
        scales = streams.queue(column, Kind.SECONDARY, streams.rle(column), counts, bounds)
        yield
        kernel = "rescale_wide_decimals" if type.is_wide_decimal else "rescale_narrow_decimals"
        self._module.launch(
            kernel,
            self._device.blocks_for(digits.count),
            digits=digits.values,
            scales=scales.values,
            count=digits.count,
            precision=type.precision,
            scale=type.scale,
            faults=streams.faults,
        )
        return Column(type, digits.values)

    def _timestamps(self, field: Field, counts: Numbers) -> Rounds[Column]:
        device, streams, column = self._device, self._streams, field.stored.column
        seconds = streams.queue(column, Kind.DATA, streams.rle(column), counts, _SECONDS)
        nanos = streams.queue(column, Kind.SECONDARY, streams.rle(column), counts, _NANOS)
        yield
        writer, reader = self._stripes[0].zones
        tables = {zone: device.upload(zone) for zone in {writer, reader}}
        literals = self._suspects(field).seconds
        self._module.launch(
            "join_timestamps",
            device.blocks_for(seconds.count),
            values=seconds.values,
            nanos=nanos.values,
            count=seconds.count,
            writer_zone=tables[writer],
            reader_zone=tables[reader],
            literals=upload_words(device, literals) if literals else None,
            literal_count=len(literals),
            faults=streams.faults,
        )
        return Column(field.type, seconds.values)

    def _structs(self, field: Field, counts: Numbers) -> Rounds[Column]:
        device, total = self._device, int(counts.sum())
        stored = [self._column(part, counts) for part in filter(None, field.parts)]
        decoded = iter((yield from _together(stored)))
        parts = [
            next(decoded) if part else null_column(device, type, total)
            for part, type in zip(field.parts, field.type.parts, strict=True)
        ]
        return assemble(device, field.type, parts, total, None)

    def _lists(self, field: Field, counts: Numbers) -> Rounds[Column]:
        device, streams, column = self._device, self._streams, field.stored.column
        lengths = streams.queue(column, Kind.LENGTH, streams.rle(column), counts, _LENGTHS)
        yield
        if lengths.sums.sum() > MOST_VALUES:
            raise MemoryError("a column has too many elements for one batch")
        offsets = device.allocate((lengths.count + 1) * INDEX_WIDTH)
        self._module.launch(
            "offset_lists",
            device.blocks_for(lengths.count),
            lengths=self._summed("sum_lengths", lengths),
            offsets=offsets,
        )
        stored = [self._column(part, lengths.sums) for part in filter(None, field.parts)]
        parts = yield from _together(stored)
        if field.type.kind == "map" and parts[0].may_have_nulls and lengths.sums.any():
            raise LeaveToSpark("a map has a null key")
        return assemble(device, field.type, parts, lengths.count, None, offsets)

    def _look_for_suspects(self, field: Field, values: Column, count: int) -> None:
        if ranges := self._suspects(field).ranges:
            self._module.launch(
                "find_suspects",
                self._device.blocks_for(count),
                bits=_StoredBits.new(values=values.values, width=field.type.width, count=count),
                ranges=upload_words(self._device, [edge for each in ranges for edge in each]),
                range_count=len(ranges),
                faults=self._streams.faults,
            )

    def _look_for_mixed_zeros(self, field: Field, least_batch: int) -> None:
        """In the whole streams, since one of Spark's batches may span two ranges of rows."""
        self._searched_for_zeros.add(field.stored.column)
        data, sizes = self._streams.whole(field.stored.column, Kind.DATA)
        firsts = [0, *(np.cumsum(sizes) // field.type.width).tolist()]
        self._module.launch(
            "find_mixed_zeros",
            self._device.blocks_for(firsts[-1]),
            bits=_StoredBits.new(values=data, width=field.type.width, count=firsts[-1]),
            firsts=upload_words(self._device, firsts),
            stripes=len(sizes),
            least_batch=least_batch,
            faults=self._streams.faults,
        )

    def _suspects(self, field: Field) -> Suspects:
        return self._layout.suspects.get(field.stored.column) or Suspects()

    def _summed(self, kernel: str, items: Integers) -> Record:
        """For a kernel of positions.h that is launched with `blocks_for` the items."""
        blocks = self._device.blocks_for(items.count)
        sums = self._device.allocate(blocks * WORD)
        summed = _Summed.new(items=items.values, count=items.count, block_sums=sums)
        if blocks > 1:
            self._module.launch(kernel, blocks, summed=summed)
        return summed


def _together(columns: Sequence[Rounds[Column]]) -> Rounds[list[Column]]:
    finished: dict[int, Column] = {}
    while True:
        for at, rounds in enumerate(columns):
            if at not in finished:
                try:
                    next(rounds)
                except StopIteration as end:
                    finished[at] = end.value
        if len(finished) == len(columns):
            return [finished[at] for at in range(len(columns))]
        yield
