"""Memory and kernels, on a GPU or on the CPU. See docs/devices.md."""

from __future__ import annotations

import logging
from pathlib import Path

from spark_gpu.device.base import PADDING, Buffer, Device, Module
from spark_gpu.device.cache import KernelCache
from spark_gpu.device.errors import CompileError, DeviceError, KernelError
from spark_gpu.device.gpu import GpuDevice
from spark_gpu.device.gpu_compiler import compile_for
from spark_gpu.device.host import HostDevice
from spark_gpu.device.simt import SimtDevice
from spark_gpu.device.visibility import only_visible

__all__ = [
    "DEVICE_NAMES",
    "GPU_NAMES",
    "PADDING",
    "Buffer",
    "CompileError",
    "Device",
    "DeviceError",
    "KernelError",
    "Module",
    "compile_for",
    "open_device",
]

GPU_NAMES = ("cuda", "rocm")
DEVICE_NAMES = ("auto", *GPU_NAMES, "host", "simt32", "simt64")

log = logging.getLogger(__name__)


def open_device(
    name: str = "auto", cache_dir: Path | None = None, address: str | None = None
) -> Device:
    """Opens a device, or raises `DeviceError`. `auto` is a GPU if one works, and else host.

    `address` is the GPU that Spark has assigned, if it has.
    """
    if name not in DEVICE_NAMES:
        raise DeviceError(f"There is no device named {name!r}. Use {', '.join(DEVICE_NAMES)}.")
    cache = KernelCache(cache_dir)
    if name == "auto":
        return _best_device(cache, address)
    if name == "host":
        return HostDevice(cache)
    if name in GPU_NAMES:
        return _open_gpu(name, cache, address)
    return SimtDevice(int(name.removeprefix("simt")), cache)


def _open_gpu(name: str, cache: KernelCache, address: str | None) -> Device:
    with only_visible(name, address):
        return GpuDevice(name, cache)


def _best_device(cache: KernelCache, address: str | None) -> Device:
    reasons = []
    for name in GPU_NAMES:
        try:
            return _open_gpu(name, cache, address)
        except DeviceError as error:
            reasons.append(f"[{name}: {' '.join(str(error).split())}]")
    log.warning("No GPU is usable, so spark-gpu runs on the CPU. %s", " ".join(reasons))
    return HostDevice(cache)
