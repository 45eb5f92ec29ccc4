"""A stripe's footer: where the streams of each column lie, and how they are encoded."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Numbers
from spark_gpu.io.orc.footer import MOST_VALUES, StripeEntry
from spark_gpu.io.orc.messages import STRIPE_FOOTER
from spark_gpu.io.orc.protobuf import parse


class Kind(IntEnum):
    """Of a stream, by the format's numbers. Those from ROW_INDEX on are in the stripe's index."""

    PRESENT = 0
    DATA = 1
    LENGTH = 2
    DICTIONARY_DATA = 3
    DICTIONARY_COUNT = 4
    SECONDARY = 5
    ROW_INDEX = 6
    BLOOM_FILTER = 7
    BLOOM_FILTER_UTF8 = 8


IS_DICTIONARY, IS_V2 = 1, 2
"""The two bits of an encoding's number."""
ABSENT = -1

_KIND_COUNT = len(Kind)
_MALFORMED = "a stripe's footer is malformed"


class StripeFooter(NamedTuple):
    """The arrays are by column, and the first two then by kind."""

    starts: Numbers
    """In the file, or `ABSENT`."""
    sizes: Numbers
    encodings: Numbers
    dictionary_sizes: Numbers
    time_zone: str


def parse_stripe_footer(data: bytes, entry: StripeEntry, columns: int) -> StripeFooter:
    stored = parse(data, STRIPE_FOOTER)
    starts = np.full((columns, _KIND_COUNT), ABSENT, np.int64)
    sizes = np.zeros_like(starts)
    start, data_start = entry.offset, entry.offset + entry.index_size
    for stream in stored.get("streams", ()):
        kind, column = stream.get("kind", _KIND_COUNT), stream.get("column", 0)
        end = start + stream.get("size", 0)
        # Releases of ORC disagree on where a stream lies if it is listed outside its part.
        is_index = kind >= Kind.ROW_INDEX
        is_in_place = end <= data_start if is_index else data_start <= start
        if kind >= _KIND_COUNT or column >= columns or not is_in_place:
            raise LeaveToSpark(_MALFORMED)
        if end > entry.footer_offset or starts[column, kind] != ABSENT:
            raise LeaveToSpark(_MALFORMED)
        starts[column, kind], sizes[column, kind], start = start, end - start, end
    encodings = [
        (each.get("kind", 0), each.get("dictionary_size", 0))
        for each in stored.get("encodings", ())
    ]
    if len(encodings) != columns or encodings[0][0] or "encryption" in stored:
        raise LeaveToSpark(_MALFORMED)
    if any(kind > IS_DICTIONARY | IS_V2 or size > MOST_VALUES for kind, size in encodings):
        raise LeaveToSpark(_MALFORMED)
    kinds, dictionary_sizes = np.array(encodings, np.int64).T
    zone = stored.get("time_zone", b"").decode()
    return StripeFooter(starts, sizes, kinds, dictionary_sizes, zone)
