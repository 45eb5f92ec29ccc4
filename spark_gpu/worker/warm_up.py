"""Compiles the fixed kernels that nearly every query needs, before each is asked for in turn."""

from __future__ import annotations

from spark_gpu.device import Device

_HEADERS = (
    "parquet/pages.h",
    "pack.h",
    "partition.h",
    "radix_sort.h",
    "exclusive_sum.h",
    "columns.h",
    "unpack.h",
    "dense_build.h",
)


def warm_up(device: Device) -> None:
    """With a warm cache it costs a look at each file."""
    for header in _HEADERS:
        device.prepare(f'#include "{header}"')
