"""Opens a task's splits, many at a time, and finds the stripes that the query needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from spark_gpu.columnar.batch import INDEX_WIDTH
from spark_gpu.io.errors import FOR_SPARK, LeaveToSpark
from spark_gpu.io.extents import Extents
from spark_gpu.io.fetch import Fetcher, Ranges
from spark_gpu.io.interface import HandBack
from spark_gpu.io.orc.codecs import TOO_LARGE, Stream, expand
from spark_gpu.io.orc.column_mapping import Field, map_columns
from spark_gpu.io.orc.footer import (
    Footer,
    Postscript,
    StripeEntry,
    parse_footer,
    parse_postscript,
)
from spark_gpu.io.orc.pushdown import find_suspects
from spark_gpu.io.orc.schema import parse_schema
from spark_gpu.io.orc.statistics import Provenance, Statistics
from spark_gpu.io.orc.stripe_footer import Kind, StripeFooter, parse_stripe_footer
from spark_gpu.io.orc.time_zones import UTC, zone_table
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import FileRange, Task

TAIL_BYTES = 128 << 10
"""The first read of a file. It holds most footers, and the whole of a small file."""
_MOST_AT_ONCE = 64
_MOST_LAYOUTS = 16
"""A stage outlives its query in the worker's cache, and so keeps only a few."""
_METADATA_GROWTH = 32
"""Parsed metadata takes about this many times its bytes."""


class Layout:
    """What the stage's tasks work out once for all the files that have one schema."""

    def __init__(self, op: Scan, types: Sequence[bytes]) -> None:
        root = parse_schema(types)
        self.column_count = root.end
        self.fields: Mapping[int, Field | None] = map_columns(op, root)
        """By attribute id."""
        read = [part for field in filter(None, self.fields.values()) for part in field.walk()]
        self.columns = [each.stored.column for each in read]
        self.are_strings = [each.type.kind in ("string", "binary") for each in read]
        self.has_timestamps = any(each.type.kind == "timestamp" for each in read)
        self.row_bytes = sum(each.type.width for each in read) + len(op.output) * INDEX_WIDTH
        """A guess at a decoded row, apart from the bytes of its strings."""
        self.suspects = find_suspects(op.pushed_tests, self.fields)
        # A condition that fails on a row must meet every row that Spark's reader gives it.
        self.statistics = Statistics(() if op.leading_filter else op.filters, self.fields)


@dataclass(slots=True)
class OpenSplit:
    number: int
    postscript: Postscript
    footer: Footer
    layout: Layout
    entries: list[StripeEntry]
    """The stripes that start within the split."""
    contents: memoryview | None
    """All the bytes of a small file."""


class Stripe(NamedTuple):
    split: OpenSplit
    entry: StripeEntry
    footer: StripeFooter
    zones: tuple[bytes, bytes]
    """The tables of the writer's time zone and of the reader's."""

    @property
    def stored_bytes(self) -> int:
        return int(self.footer.sizes[self.split.layout.columns, : Kind.ROW_INDEX].sum())

    def hand_back(self, reason: BaseException) -> HandBack:
        """Hands back the split from this stripe on."""
        start, last = self.entry.offset, self.split.entries[-1]
        return HandBack(self.split.number, start, last.offset + 1 - start, str(reason))


class Splits:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._op = op
        self._task = task
        self._fetcher = fetcher
        self._layouts: dict[tuple[bytes, ...], Layout] = task.stage.get((op, "layouts"), dict)
        self._tails: dict[int, memoryview] = {}
        self._postscripts: dict[int, Postscript] = {}

    def stripes(self) -> Iterator[Stripe | HandBack]:
        numbers = range(len(self._fetcher.splits))
        step = max(1, min(_MOST_AT_ONCE, self._task.working_bytes // TAIL_BYTES))
        for first in numbers[::step]:
            upcoming = map(self._tail, numbers[first + step : first + 2 * step])
            self._fetcher.expect("tails", partial(Ranges.of, upcoming))
            yield from self._select_some(numbers[first : first + step])

    def _select_some(self, numbers: Sequence[int]) -> Sequence[Stripe | HandBack]:
        try:
            stripes = self._stripes_of(self._open(numbers))
            kept = self._not_ruled_out(stripes)
        except FOR_SPARK as reason:
            if len(numbers) == 1:
                split = self._fetcher.splits[numbers[0]]
                return [HandBack(numbers[0], split["start"], split["length"], str(reason))]
        else:
            self._task.metrics[self._op.id]["skippedRowGroups"] += len(stripes) - len(kept)
            return kept
        return [selected for number in numbers for selected in self._select_some([number])]

    def _open(self, numbers: Sequence[int]) -> list[OpenSplit]:
        tails = self._fetcher.read_verified([self._tail(number) for number in numbers])
        self._tails = dict(zip(numbers, tails, strict=True))
        self._postscripts = {
            number: parse_postscript(tail, self._fetcher.splits[number]["size"])
            for number, tail in self._tails.items()
        }
        places = [(at, own.footer_offset, own.footer_size) for at, own in self._postscripts.items()]
        opened = []
        for number, tail, data in zip(numbers, tails, self._metadata(places), strict=True):
            split, postscript = self._fetcher.splits[number], self._postscripts[number]
            footer = parse_footer(data, postscript)
            own = [
                one for one in footer.stripes if 0 <= one.offset - split["start"] < split["length"]
            ]
            contents = memoryview(bytes(tail)) if len(tail) == split["size"] else None
            opened.append(
                OpenSplit(number, postscript, footer, self._layout(footer), own, contents)
            )
        return opened

    def _stripes_of(self, splits: Sequence[OpenSplit]) -> list[Stripe]:
        places = [(s.number, e.footer_offset, e.footer_size) for s in splits for e in s.entries]
        stored, stripes = iter(self._metadata(places)), []
        for split in splits:
            columns = split.layout.column_count
            footers = [parse_stripe_footer(next(stored), each, columns) for each in split.entries]
            # Spark's reader would carry a zone over from one stripe to the next.
            if split.layout.has_timestamps and len({not each.time_zone for each in footers}) > 1:
                raise LeaveToSpark("only some of its stripes name a time zone")
            for entry, footer in zip(split.entries, footers, strict=True):
                stripes.append(Stripe(split, entry, footer, self._zones(split.layout, footer)))
        return stripes

    def _not_ruled_out(self, stripes: Sequence[Stripe]) -> list[Stripe]:
        places = [_row_indexes(stripe) for stripe in stripes]
        stored, kept = iter(self._metadata([each for own in places for each in own])), []
        for stripe, own in zip(stripes, places, strict=True):
            split, indexes = stripe.split, list(islice(stored, len(own)))
            if indexes:
                groups = -(-stripe.entry.rows // split.footer.row_index_stride)
                origin = Provenance(
                    split.footer.has_sound_statistics, is_utc=stripe.zones[1] == UTC
                )
                if not split.layout.statistics.may_satisfy(indexes, groups, origin):
                    continue
            kept.append(stripe)
        return kept

    def _metadata(self, places: Sequence[FileRange]) -> list[bytes]:
        """Reads what the tails do not hold, and expands all of it together."""
        if not places:
            return []
        cpu, room = self._task.device.for_metadata, self._task.working_bytes // _METADATA_GROWTH
        postscripts = [self._postscripts[number] for number, _, _ in places]
        if len({each.compression for each in postscripts}) > 1:
            raise LeaveToSpark("files with different codecs are opened one by one")
        if sum(size for _, _, size in places) > room:
            raise MemoryError(TOO_LARGE)
        within = [start - self._tail(number)[1] for number, start, _ in places]
        others = [place for place, at in zip(places, within, strict=True) if at < 0]
        read = iter(self._fetcher.read_verified(others) if others else ())
        parts = [
            next(read) if at < 0 else self._tails[number][at : at + size]
            for (number, _, size), at in zip(places, within, strict=True)
        ]
        extents = Extents.joining(cpu, parts)
        streams = Stream.table_of(
            offset=extents.offsets,
            size=np.array([len(part) for part in parts]),
            block_size=np.array([each.block_size for each in postscripts]),
        )
        expanded = expand(cpu, postscripts[0].compression, extents.memory, streams, room)
        data = cpu.download(expanded.data)
        return [bytes(data[start:end]) for start, end in pairwise(expanded.offsets.tolist())]

    def _tail(self, number: int) -> FileRange:
        size = self._fetcher.splits[number]["size"]
        return number, max(0, size - TAIL_BYTES), min(size, TAIL_BYTES)

    def _layout(self, footer: Footer) -> Layout:
        if layout := self._layouts.get(footer.types):
            return layout
        layout = Layout(self._op, footer.types)
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        return self._layouts.setdefault(footer.types, layout)

    def _zones(self, layout: Layout, footer: StripeFooter) -> tuple[bytes, bytes]:
        if not layout.has_timestamps:
            return UTC, UTC
        directory, reader = self._op.options["time_zones"], self._fetcher.splits[0]["reader_zone"]
        return zone_table(directory, footer.time_zone or reader), zone_table(directory, reader)


def _row_indexes(stripe: Stripe) -> list[FileRange]:
    """Those of all the columns that filters test, or none if any is missing."""
    split, footer = stripe.split, stripe.footer
    places = [
        (
            split.number,
            int(footer.starts[at, Kind.ROW_INDEX]),
            int(footer.sizes[at, Kind.ROW_INDEX]),
        )
        for at in split.layout.statistics.columns
    ]
    return places if split.footer.row_index_stride and all(size for *_, size in places) else []
