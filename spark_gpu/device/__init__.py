"""Memory and kernels, on a GPU or on the CPU. See docs/devices.md."""

from __future__ import annotations

from pathlib import Path

from spark_gpu.device.base import PADDING, Buffer, Device, Module
from spark_gpu.device.cache import KernelCache
from spark_gpu.device.errors import CompileError, DeviceError, KernelError
from spark_gpu.device.host import HostDevice
from spark_gpu.device.simt import SimtDevice

__all__ = [
    "PADDING",
    "Buffer",
    "CompileError",
    "Device",
    "DeviceError",
    "KernelError",
    "Module",
    "open_device",
]


def open_device(name: str = "auto", cache_dir: Path | None = None) -> Device:
    if name in ("simt32", "simt64"):
        return SimtDevice(int(name[4:]), KernelCache(cache_dir))
    if name not in ("auto", "host"):
        raise DeviceError(f"There is no device named {name!r}")
    return HostDevice(KernelCache(cache_dir))
