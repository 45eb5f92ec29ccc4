"""A GPU simulated on the CPU, for tests. Kernels run in a child process: kernels/simt/."""

from __future__ import annotations

import contextlib
import os
import random
import socket
import struct
import subprocess
import tempfile
import threading
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter_ns
from typing import IO

import numpy as np

from spark_gpu.device.base import PADDING, Argument, Buffer, HostMemory, Module
from spark_gpu.device.cache import KernelCache
from spark_gpu.device.cpu_compiler import CpuCompiler
from spark_gpu.device.errors import KernelError
from spark_gpu.device.loading import CompilingDevice, check_fits, check_size, pack_arguments
from spark_gpu.device.simt_memory import CAPACITY, POISON, SimtMemory
from spark_gpu.device.source import inline_includes

_BLOCK = 128
_SECONDS_FOR_A_KERNEL = 60


@dataclass(frozen=True)
class Checks:
    """How kernels are instrumented, and what their process then needs."""

    kernel_flags: tuple[str, ...]
    runtime_flags: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    memory_base: int = 0x10_0000_0000
    sends_allocations: bool = False


_EVERYDAY_CHECKS = Checks(
    kernel_flags=(
        "-fsanitize=alignment,signed-integer-overflow,shift-exponent,integer-divide-by-zero",
    )
)


class SimtDevice(CompilingDevice):
    block_size = _BLOCK
    max_blocks = 3
    batch_rows = 4096

    def __init__(self, wave: int, cache: KernelCache, checks: Checks = _EVERYDAY_CHECKS) -> None:
        super().__init__()
        self.name = f"simt{wave}"
        self.description = f"a simulated GPU with waves of {wave} lanes"
        self.schedule = random.Random(0)
        """Gives each launch the seed for its order of lanes."""
        self._wave = wave
        self._checks = checks
        self._compiler = CpuCompiler(cache)
        self._memory = SimtMemory(checks.memory_base)
        self._process: _KernelProcess | None = None
        self._launching = threading.Lock()

    def allocate(self, nbytes: int) -> Buffer:
        return self._memory.allocate(check_size(nbytes))

    def fill(self, target: Buffer, byte: int) -> None:
        self._memory.view(target)[:] = byte & 0xFF

    def write(self, target: Buffer, data: HostMemory) -> None:
        source = np.frombuffer(data, np.uint8)
        check_fits(source.size, target.nbytes)
        self._memory.view(target)[: source.size] = source

    def read(self, source: Buffer, into: HostMemory) -> None:
        target = np.frombuffer(into, np.uint8)
        check_fits(source.nbytes, target.size)
        target[: source.nbytes] = self._memory.view(source)

    def copy(self, target: Buffer, source: Buffer) -> None:
        self.write(target, self._memory.view(source))

    def synchronize(self) -> None:
        """A launch returns only when its kernel has."""

    def run(self, library: Path, kernel: str, blocks: int, arguments: tuple[Argument, ...]) -> None:
        if blocks < 0:
            raise KernelError(f"{kernel} was given {blocks} blocks")
        parts = [bytes(library), kernel.encode(), pack_arguments(kernel, arguments)]
        with self._launching:
            parts.append(self._allocations())
            header = (blocks, self._wave, self.schedule.getrandbits(64), self._memory.used)
            request = struct.pack("8Q", *header, *map(len, parts)) + b"".join(parts)
            # A process whose launch failed or was interrupted is dropped. The memory outlives it.
            process, self._process = self._process or self._start_process(), None
            process.launch(kernel, request)
            self._process = process
        for position, argument in enumerate(arguments):
            if isinstance(argument, Buffer):
                self._memory.check_margins(kernel, position, argument)

    def _allocations(self) -> bytes:
        live = self._memory.allocations.copy() if self._checks.sends_allocations else {}
        return b"".join(struct.pack("2Q", at, size + PADDING) for at, size in live.items())

    def _build(self, source: str) -> Path:
        flags = ["-O1", f"-DSIMT_WAVE={self._wave}", f"-DSIMT_BLOCK={_BLOCK}"]
        flags += [*self._checks.kernel_flags, "-fno-sanitize-recover=all"]
        return self._compiler.library(inline_includes(source, "simt"), flags)

    def _compile(self, source: str) -> Module:
        return _SimtModule(self, self._build(source))

    def _start_process(self) -> _KernelProcess:
        text = inline_includes('#include "simt/main.cpp"', "simt")
        flags = ["-O2", f"-DSIMT_BLOCK={_BLOCK}", f"-DSIMT_POISON={POISON}"]
        flags += [f"-DSIMT_SECONDS={_SECONDS_FOR_A_KERNEL}"]
        # Fibers switch stacks behind the back of a shadow stack. Kernels link to our symbols.
        flags += ["-fcf-protection=none", "-rdynamic", *self._checks.runtime_flags, "-ldl"]
        program = self._compiler.program(text, flags)
        return _KernelProcess(program, self._memory, self._checks.environment)


class _SimtModule(Module):
    def __init__(self, device: SimtDevice, library: Path) -> None:
        self._device = device
        self._library = library

    def launch(self, kernel: str, blocks: int, *arguments: Argument) -> int:
        start = perf_counter_ns()
        self._device.run(self._library, kernel, blocks, arguments)
        return perf_counter_ns() - start


class _KernelProcess:
    def __init__(self, program: Path, memory: SimtMemory, environment: dict[str, str]) -> None:
        self._report: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [program, str(memory.descriptor), str(memory.base), str(CAPACITY)],
                stdin=theirs.fileno(),
                stderr=self._report,
                pass_fds=[memory.descriptor],
                env=os.environ | environment,
            )
        weakref.finalize(self, _stop, self._child, self._socket, self._report)

    def launch(self, kernel: str, request: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            self._socket.sendall(request)
            if self._socket.recv(1):
                return
        status = self._child.wait()
        self._report.seek(0)
        report = self._report.read().decode(errors="replace").strip()
        raise KernelError(f"{kernel} failed: {report or f'its process ended with status {status}'}")


def _stop(child: subprocess.Popen[bytes], channel: socket.socket, report: IO[bytes]) -> None:
    child.kill()
    child.wait()
    channel.close()
    report.close()
