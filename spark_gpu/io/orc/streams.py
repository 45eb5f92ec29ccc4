"""The streams of a batch's stripes on the device, and the decoding of those that hold integers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spark_gpu.columnar.any_column import WORD, download_words
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.structs import Record
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Extents, Numbers
from spark_gpu.io.fetch import Ranges
from spark_gpu.io.orc.codecs import Stream, expand
from spark_gpu.io.orc.faults import REASONS, Fault, check_faults
from spark_gpu.io.orc.footer import MOST_VALUES
from spark_gpu.io.orc.jobs import Coding, Job, Target, run_jobs
from spark_gpu.io.orc.splits import Stripe
from spark_gpu.io.orc.stripe_footer import ABSENT, IS_DICTIONARY, IS_V2, Kind


class StreamTable:
    """Where the streams lie in their files, by the layout's column, by kind and by stripe.

    A column's strings are always under DICTIONARY_DATA, as if a stripe without a dictionary had
    each value as an entry. Once expanded in this order, they lie end to end.
    """

    def __init__(self, stripes: Sequence[Stripe]) -> None:
        layout, footers = stripes[0].split.layout, [each.footer for each in stripes]
        self.stripes = stripes

        def stacked(name: str) -> Numbers:
            return np.stack([getattr(each, name)[layout.columns] for each in footers], axis=-1)

        self.starts = stacked("starts")[:, : Kind.ROW_INDEX]
        self.sizes = stacked("sizes")[:, : Kind.ROW_INDEX]
        self.encodings, self.dictionary_sizes = stacked("encodings"), stacked("dictionary_sizes")
        is_direct = np.array(layout.are_strings, bool)[:, None] & ~self.encodings & IS_DICTIONARY
        for table, nothing in (self.starts, ABSENT), (self.sizes, 0):
            data, entries = table[:, Kind.DATA], table[:, Kind.DICTIONARY_DATA]
            entries[:] = np.where(is_direct, data, entries)
            data[:] = np.where(is_direct, nothing, data)

    def ranges(self) -> Ranges:
        """Of the streams that are not empty."""
        splits, is_read = [each.split for each in self.stripes], self.sizes > 0
        numbers = np.broadcast_to([each.number for each in splits], is_read.shape)
        contents = {each.number: each.contents for each in splits if each.contents is not None}
        return Ranges(numbers[is_read], self.starts[is_read], self.sizes[is_read], contents)


class Bounds(NamedTuple):
    """How integers are kept once they are decoded, and the values that they may have."""

    width: int
    lowest: int
    highest: ArrayLike
    """For all stripes, or for each."""
    is_zigzag: bool = False
    """Whether they are stored with a sign."""

    @staticmethod
    def signed(width: int) -> Bounds:
        limit = 1 << 8 * min(width, WORD) - 1
        return Bounds(width, -limit, limit - 1, is_zigzag=True)


@dataclass
class Integers:
    """One stream of each stripe, end to end. It is filled by the next `Streams.flush`."""

    values: Buffer
    count: int
    sums: Numbers
    """Of each stripe's values."""


class _Queued(NamedTuple):
    stream: tuple[int, Kind]
    integers: Integers
    target: Record
    jobs: NDArray[Any]


class Streams:
    """Methods take a column by its number in the files. Their arrays are by stripe."""

    def __init__(self, device: Device, table: StreamTable, extents: Extents, room: int) -> None:
        self._device = device
        self._table = table
        splits = [each.split for each in table.stripes]
        self._positions = {column: at for at, column in enumerate(splits[0].layout.columns)}
        offsets = np.zeros_like(table.sizes)
        offsets[table.sizes > 0] = extents.offsets
        block_sizes = np.array([each.postscript.block_size for each in splits])
        stored = Stream.table_of(offset=offsets, size=table.sizes, block_size=block_sizes).ravel()
        compression = splits[0].postscript.compression
        self._data, starts = expand(device, compression, extents.memory, stored, room)
        self._starts = starts[:-1].reshape(offsets.shape)
        self._ends = starts[1:].reshape(offsets.shape)
        self.rewind(in_ranges=False)

    def rewind(self, in_ranges: bool) -> None:
        """To be read `in_ranges` of rows, streams keep their places. There must be one stripe."""
        self._in_ranges = in_ranges
        self.faults = self._device.filled(WORD)
        """For any kernel to report in."""
        self._offsets, self._skips = self._starts.copy(), np.zeros_like(self._starts)
        self._queued: list[_Queued] = []
        self._copied: set[tuple[int, Kind]] = set()

    def encodings(self, column: int) -> Numbers:
        return np.asarray(self._table.encodings[self._positions[column]])

    def dictionary_sizes(self, column: int) -> Numbers:
        return np.asarray(self._table.dictionary_sizes[self._positions[column]])

    def has(self, column: int, kind: Kind) -> NDArray[np.bool_]:
        return np.asarray(self._table.starts[self._positions[column], kind] != ABSENT)

    def rle(self, column: int) -> Numbers:
        """The coding of the column's integers."""
        return np.asarray(np.where(self.encodings(column) & IS_V2, Coding.RLE_V2, Coding.RLE_V1))

    def whole(self, column: int, kind: Kind) -> tuple[Buffer, Numbers]:
        """The streams end to end, and the size of each."""
        starts, ends = (each[self._positions[column], kind] for each in (self._starts, self._ends))
        return self._data.slice(int(starts[0]), int(ends[-1] - starts[0])), ends - starts

    def copy(self, column: int, kind: Kind, sizes: Numbers) -> Buffer:
        """The next bytes of each stream, end to end. Only `check_ends` proves the sizes right."""
        stream = self._positions[column], kind
        if (sizes > self._ends[stream] - self._offsets[stream]).any():
            raise LeaveToSpark(REASONS[Fault.BAD_RUN])
        copied = self._device.allocate(int(sizes.sum()))
        self._device.copy(copied, self._data.slice(int(self._offsets[stream][0]), copied.nbytes))
        self._offsets[stream] += sizes
        self._copied.add(stream)
        return copied

    def check_ends(self) -> None:
        if any((self._offsets[each] != self._ends[each]).any() for each in self._copied):
            raise LeaveToSpark("a stream has more bytes than its values need")

    def queue(
        self,
        column: int,
        kind: Kind,
        codings: ArrayLike,
        counts: Numbers,
        bounds: Bounds,
        biases: ArrayLike = 0,
    ) -> Integers:
        stream, count = (self._positions[column], kind), int(counts.sum())
        if count > MOST_VALUES:
            raise MemoryError("a column has too many values for one batch")
        if ((counts > 0) & np.less(bounds.highest, bounds.lowest)).any():
            raise LeaveToSpark("a stripe has values, and an empty dictionary for them")
        integers = Integers(
            self._device.allocate(count * bounds.width), count, np.zeros_like(counts)
        )
        target = Target.new(
            values=integers.values,
            width=bounds.width,
            is_signed=int(bounds.is_zigzag),
            lowest=bounds.lowest,
        )
        jobs = Job.table_of(
            count=counts,
            first=np.cumsum(counts) - counts,
            target=len(self._queued),
            coding=codings,
            offset=self._offsets[stream],
            size=self._ends[stream] - self._offsets[stream],
            skip=self._skips[stream],
            highest=bounds.highest,
            bias=biases,
            first_piece=0,
        )
        self._queued.append(_Queued(stream, integers, target, jobs))
        return integers

    def flush(self) -> None:
        """Decodes all that is queued, and raises any fault that has been reported."""
        queued, self._queued = self._queued, []
        if not queued:
            check_faults(download_words(self._device, self.faults)[0])
            return
        jobs = np.concatenate([each.jobs for each in queued])
        targets = [each.target for each in queued]
        ends, sums = run_jobs(self._device, self._data, targets, jobs, self.faults, self._in_ranges)
        for each, own in zip(queued, sums.reshape(len(queued), -1), strict=True):
            each.integers.sums = own
        if self._in_ranges:
            for each, (offset, skip) in zip(queued, ends.tolist(), strict=True):
                self._offsets[each.stream] += offset
                self._skips[each.stream] = skip
