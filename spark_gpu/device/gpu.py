"""NVIDIA and AMD GPUs, through CuPy: the only code that needs a GPU to run."""

from __future__ import annotations

import ctypes
import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from spark_gpu.device.base import PADDING, Argument, Buffer, HostMemory, Module
from spark_gpu.device.cache import KernelCache
from spark_gpu.device.errors import DeviceError, KernelError
from spark_gpu.device.gpu_compiler import GpuCompiler, Hiprtc, Nvrtc
from spark_gpu.device.loading import CompilingDevice, check_fits, check_size, pack_arguments
from spark_gpu.device.pinned import BUFFER_BYTES, PinnedPair

# kernels/targets/gpu.h has the same two figures.
_BLOCK = 256
_MOST_BYTES_BY_VALUE = 3584

_EXTRAS = {
    "cuda": "pip install 'spark-gpu[cuda13]', or [cuda12] for a CUDA 12 driver",
    "rocm": "pip install 'spark-gpu[rocm]', which needs ROCm 7",
}
_this_thread = threading.local()


class GpuDevice(CompilingDevice):
    """The first GPU that the process can see."""

    block_size = _BLOCK
    batch_rows = 4 * 1024 * 1024
    batch_bytes = 256 << 20

    def __init__(self, name: str, cache: KernelCache) -> None:
        super().__init__()
        self.name = name
        self._cache = cache
        self._cuda = _import_cupy(name)
        self._runtime = self._cuda.runtime
        try:
            properties = self._runtime.getDeviceProperties(0)
        except RuntimeError as error:
            raise DeviceError(
                f"No {name} GPU is usable ({error}). Check its driver, or choose the host device."
            ) from error
        self._compiler: GpuCompiler
        if name == "cuda":
            self._target = f"sm_{properties['major']}{properties['minor']}"
            self._compiler = Nvrtc(driver_major=self._runtime.driverGetVersion() // 1000)
        else:
            self._target = properties["gcnArchName"].decode()
            self._compiler = Hiprtc()
        self._compiler.options(self._target)  # a GPU that is too old fails now, not in a query
        self.description = f"{properties['name'].decode()} ({self._target})"
        lanes = properties["multiProcessorCount"] * properties["maxThreadsPerMultiProcessor"]
        self.max_blocks = lanes // _BLOCK
        self._pool = self._cuda.MemoryPool()
        self.memory_bytes = self._runtime.memGetInfo()[0]

    def stream(self) -> Any:
        """This thread's queue. The pool reuses memory only within the stream that allocated it."""
        if not hasattr(_this_thread, "stream"):
            _this_thread.stream = self._cuda.Stream(non_blocking=True)
            _this_thread.stream.use()
        return _this_thread.stream

    def allocate(self, nbytes: int) -> Buffer:
        nbytes = check_size(nbytes)
        self.stream()
        memory = self._pool.malloc(nbytes + PADDING)
        return Buffer(memory.ptr, nbytes, memory)

    def allocate_on_host(self, nbytes: int) -> Buffer:
        """Managed memory, whose pages the driver moves to and from the host as it must."""
        try:
            memory = self._cuda.malloc_managed(nbytes + PADDING)
        except RuntimeError as error:
            raise MemoryError(str(error)) from error
        return Buffer(memory.ptr, nbytes, memory)

    def fill(self, target: Buffer, byte: int) -> None:
        self._runtime.memsetAsync(target.address, byte, target.nbytes, self.stream().ptr)

    def write(self, target: Buffer, data: HostMemory) -> None:
        source = np.frombuffer(data, np.uint8)
        check_fits(source.size, target.nbytes)
        with _reporting_faults():
            for start, size in _pieces(source.size):
                pinned = self._pinned().take(size)
                ctypes.memmove(pinned, source.ctypes.data + start, size)
                self._queue_copy(target.address + start, pinned, size, "HostToDevice")

    def read(self, source: Buffer, into: HostMemory) -> None:
        target = np.frombuffer(into, np.uint8)
        if not target.flags.writeable:
            raise ValueError("Cannot copy into read-only memory")
        check_fits(source.nbytes, target.size)
        arriving = 0, 0, 0
        with _reporting_faults():
            for start, size in _pieces(source.nbytes):
                pinned = self._pinned().take(size)
                self._queue_copy(pinned, source.address + start, size, "DeviceToHost")
                if start:  # the piece before filled the other buffer
                    self._pinned().wait_for_last_turn()
                    ctypes.memmove(*arriving)
                arriving = target.ctypes.data + start, pinned, size
        self.synchronize()
        ctypes.memmove(*arriving)

    def copy(self, target: Buffer, source: Buffer) -> None:
        check_fits(source.nbytes, target.nbytes)
        self._queue_copy(target.address, source.address, source.nbytes, "DeviceToDevice")

    def synchronize(self) -> None:
        with _reporting_faults():
            self.stream().synchronize()

    def _pinned(self) -> PinnedPair:
        if not hasattr(_this_thread, "pinned"):
            _this_thread.pinned = PinnedPair(self._cuda, self.stream())
        pair: PinnedPair = _this_thread.pinned
        return pair

    def _queue_copy(self, target: int, source: int, nbytes: int, direction: str) -> None:
        if nbytes:
            kind = getattr(self._runtime, f"memcpy{direction}")
            self._runtime.memcpyAsync(target, source, nbytes, kind, self.stream().ptr)

    def _build(self, source: str) -> bytes:
        return self._compiler.compile(source, self._target, self._cache)

    def _compile(self, source: str) -> Module:
        module = self._cuda.Module()
        module.load(self._build(source))
        return _GpuModule(self, module)


class _GpuModule(Module):
    def __init__(self, device: GpuDevice, module: Any) -> None:
        self._device = device
        self._module = module
        self._kernels: dict[str, Any] = {}

    def launch(self, kernel: str, blocks: int, *arguments: Argument) -> int:
        if blocks == 0:  # CuPy would make it one
            return 0
        packed = pack_arguments(kernel, arguments)
        if len(packed) > _MOST_BYTES_BY_VALUE:
            on_device = self._device.upload(packed)
            packed = pack_arguments(kernel, [on_device])
        # CuPy passes a NumPy array of one element by value, whatever the element's size.
        by_value = np.frombuffer(packed, f"V{len(packed)}")
        try:
            if kernel not in self._kernels:
                self._kernels[kernel] = self._module.get_function(f"kernel_{kernel}")
            self._kernels[kernel]((blocks,), (_BLOCK,), (by_value,), stream=self._device.stream())
        except RuntimeError as error:
            raise KernelError(f"Cannot launch {kernel}: {error}") from error
        return 0


def _pieces(nbytes: int) -> Iterator[tuple[int, int]]:
    return ((at, min(BUFFER_BYTES, nbytes - at)) for at in range(0, nbytes, BUFFER_BYTES))


@contextmanager
def _reporting_faults() -> Iterator[None]:
    """A kernel's fault shows in whichever call next waits."""
    try:
        yield
    except RuntimeError as error:
        raise KernelError(f"Work on the GPU failed: {error}") from error


def _import_cupy(name: str) -> Any:
    try:
        cuda = importlib.import_module("cupy.cuda")
    except ImportError as error:
        cause = " ".join(str(error).split())[:200]
        raise DeviceError(
            f"The {name} device needs CuPy ({cause}). Run: {_EXTRAS[name]}"
        ) from error
    if bool(cuda.runtime.is_hip) != (name == "rocm"):
        raise DeviceError(
            f"The installed CuPy is not built for {name}. Uninstall it, then run: {_EXTRAS[name]}"
        )
    return cuda
