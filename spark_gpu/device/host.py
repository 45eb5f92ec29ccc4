"""The CPU as a device of one lane. A kernel runs on the calling thread, without the GIL."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns

import pyarrow as pa

from spark_gpu.device.base import PADDING, Argument, Buffer, HostMemory, Module
from spark_gpu.device.cache import KernelCache
from spark_gpu.device.cpu_compiler import CpuCompiler, processor
from spark_gpu.device.errors import DeviceError, KernelError
from spark_gpu.device.loading import CompilingDevice, check_fits, check_size, pack_arguments
from spark_gpu.device.source import inline_includes

_FLAGS = ("-O2", "-march=native", "-ftree-vectorize", "-fno-trapping-math")

# Getting the GIL back can take far longer than a small copy, so those keep it.
_SMALL_BYTES = 64 * 1024
_move_small = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ("memmove", ctypes.pythonapi)
)
_fill_small = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)(
    ("memset", ctypes.pythonapi)
)
# ctypes never unloads a library.
_unload = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("dlclose", ctypes.pythonapi))


class HostModule(Module):
    def __init__(self, library: Path) -> None:
        try:
            self._library = ctypes.CDLL(str(library))
        except OSError as error:
            raise DeviceError(
                f"Cannot load a compiled kernel ({error}). If its file system forbids running "
                "programs, set spark.gpu.cache.dir to a folder on another."
            ) from error
        weakref.finalize(self, _unload, self._library._handle).atexit = False
        self._kernels: dict[str, tuple[Callable[[bytes], None], int]] = {}

    def launch(self, kernel: str, blocks: int, *arguments: Argument) -> int:
        function, words = self._kernels.get(kernel) or self._find(kernel)
        if len(arguments) != words:
            raise KernelError(f"{kernel} takes {words} words, but was given {len(arguments)}")
        if blocks not in (0, 1):
            raise KernelError(f"{kernel} was given {blocks} blocks, but max_blocks is 1")
        packed, start = pack_arguments(kernel, arguments), perf_counter_ns()
        if blocks:
            function(packed)
        return perf_counter_ns() - start

    def _find(self, kernel: str) -> tuple[Callable[[bytes], None], int]:
        try:
            function = self._library[f"kernel_{kernel}"]
        except AttributeError:
            raise KernelError(f"The source has no kernel named {kernel}") from None
        function.restype = None
        words = ctypes.c_int64.in_dll(self._library, f"words_of_{kernel}").value
        self._kernels[kernel] = function, words
        return function, words


class HostDevice(CompilingDevice):
    name = "host"
    block_size = 1
    max_blocks = 1
    batch_rows = 1024 * 1024
    can_map_files = True

    def __init__(self, cache: KernelCache) -> None:
        super().__init__()
        self._compiler = CpuCompiler(cache)
        self.description = processor().partition("\n")[0]

    def allocate(self, nbytes: int) -> Buffer:
        nbytes = check_size(nbytes)
        block = self._recycler.take(nbytes + PADDING)
        return Buffer(block.memory.address, nbytes, block)

    def adopt(self, memory: HostMemory) -> Buffer:
        view = pa.py_buffer(memory)
        return Buffer(view.address, view.size, view)

    def fill(self, target: Buffer, byte: int) -> None:
        fill = _fill_small if target.nbytes < _SMALL_BYTES else ctypes.memset
        fill(target.address, byte, target.nbytes)

    def write(self, target: Buffer, data: HostMemory) -> None:
        source = pa.py_buffer(data)
        _move(target.address, target.nbytes, source.address, source.size)

    def read(self, source: Buffer, into: HostMemory) -> None:
        target = pa.py_buffer(into)
        if not target.is_mutable:
            raise ValueError("Cannot copy into read-only memory")
        _move(target.address, target.size, source.address, source.nbytes)

    def copy(self, target: Buffer, source: Buffer) -> None:
        _move(target.address, target.nbytes, source.address, source.nbytes)

    def synchronize(self) -> None:
        """A launch returns only when its kernel has."""

    def _build(self, source: str) -> Path:
        return self._compiler.library(inline_includes(source, "host"), _FLAGS)

    def _compile(self, source: str) -> Module:
        return HostModule(self._build(source))


def _move(target: int, room: int, source: int, nbytes: int) -> None:
    check_fits(nbytes, room)
    (_move_small if nbytes < _SMALL_BYTES else ctypes.memmove)(target, source, nbytes)
