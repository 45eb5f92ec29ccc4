"""A stable radix sort of 64-bit keys."""

from __future__ import annotations

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD
from spark_gpu.engine.batch import INDEX_WIDTH
from spark_gpu.engine.columns import queue_exclusive_sum

_DIGIT_BITS = 8
_NARROWEST_WAVE = 32
_ROWS_FOR_A_LANE = 16
"""Enough that a wave has more rows than counters."""


def radix_sort(device: Device, keys: Buffer, rows: int, bits: int) -> tuple[Buffer, Buffer]:
    """Sorts keys below `2**bits`. Returns them in order, and the row that each came from."""
    module = device.load('#include "radix_sort.h"')
    blocks = device.blocks_for(-(-rows // _ROWS_FOR_A_LANE))
    counters = blocks * -(-device.block_size // _NARROWEST_WAVE) << _DIGIT_BITS
    counts = device.allocate(counters * WORD)
    order = None
    for shift in range(0, max(bits, 1), _DIGIT_BITS):
        sorted_keys = device.allocate(rows * WORD)
        sorted_order = device.allocate(rows * INDEX_WIDTH)
        arguments = keys, order, sorted_keys, sorted_order, counts, counters, rows, shift
        module.launch("count_digits", blocks, *arguments)
        queue_exclusive_sum(device, counts, counters)
        module.launch("scatter_digits", blocks, *arguments)
        keys, order = sorted_keys, sorted_order
    return keys, sorted_order
