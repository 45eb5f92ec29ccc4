"""Runs the kernels that decode streams of integers. A job is one stream of one stripe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_gpu.columnar.any_column import WORD
from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_enum, declared_struct
from spark_gpu.device.structs import Argument, Record
from spark_gpu.io.extents import Numbers
from spark_gpu.io.orc.faults import check_faults
from spark_gpu.io.orc.footer import MOST_VALUES

_SOURCE = '#include "io/orc/streams.h"'
Coding = declared_enum("io/orc/runs.h", "Coding")
Target = declared_struct("io/orc/streams.h", "Target")
Job = declared_struct("io/orc/streams.h", "Job")
_Place = declared_struct("io/orc/streams.h", "Place")

PIECE_VALUES = 8192
"""What a block decodes at a time, on a device that has several."""


def run_jobs(
    device: Device,
    expanded: Buffer,
    targets: Sequence[Record],
    jobs: NDArray[Any],
    faults: Buffer,
    in_ranges: bool,
) -> tuple[NDArray[Any], Numbers]:
    """Gives by job the `Place` at which it ends, if `in_ranges`, and the sum of its values.

    It waits once, and raises any fault that has been reported by then.
    """
    piece_values = PIECE_VALUES if device.max_blocks > 1 else MOST_VALUES
    own_pieces = -(-jobs["count"] // piece_values) + 1
    ends = np.cumsum(own_pieces)
    jobs["first_piece"], pieces = ends - own_pieces, int(ends[-1])
    tables = device.upload(b"".join([jobs.tobytes(), *(each.data for each in targets)]))
    places_offset = (1 + len(jobs)) * WORD
    report = device.filled(places_offset + pieces * _Place.size)
    arguments: dict[str, Argument] = {
        "expanded": expanded,
        "targets": tables.slice(jobs.nbytes),
        "jobs": tables,
        "job_count": len(jobs),
        "places": report.slice(places_offset),
        "piece_count": pieces,
        "piece_values": piece_values,
        "sums": report.slice(WORD),
        "faults": faults,
    }
    module = device.load(_SOURCE)
    if in_ranges or own_pieces.max() > 2:
        module.launch("cut_streams", min(len(jobs), device.max_blocks), **arguments)
    module.launch("decode_streams", min(pieces, device.max_blocks), **arguments)
    device.copy(report, faults)
    reported = device.download(report)
    words = np.frombuffer(reported[:places_offset], np.int64)
    check_faults(int(words[0]))
    return _Place.table(reported[places_offset:])[ends - 1], words[1:]
