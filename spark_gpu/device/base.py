"""The one interface that every device implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

HostMemory: TypeAlias = Any
"""Anything contiguous with the buffer protocol: bytes, a memoryview, a NumPy or Arrow buffer."""

PADDING = 16
"""Bytes past the end of an allocation or upload that kernels may read, for word-wide loads."""


class Buffer:
    """A range of device memory, which lives as long as something refers to `owner`."""

    __slots__ = ("address", "lease", "nbytes", "owner")

    def __init__(self, address: int, nbytes: int, owner: object, lease: object = None) -> None:
        self.address = address
        self.nbytes = nbytes
        self.owner = owner
        self.lease = lease
        """Lives as long as the memory, for whoever counts it."""

    def slice(self, offset: int, nbytes: int | None = None) -> Buffer:
        size = self.nbytes - offset if nbytes is None else nbytes
        assert offset >= 0 and 0 <= size <= self.nbytes - offset
        return Buffer(self.address + offset, size, self.owner, self.lease)


Argument: TypeAlias = Buffer | int | None
"""One 8-byte word of a kernel's argument struct: a pointer, an integer or a null pointer."""


class Module(ABC):
    """The kernels of one compiled source."""

    @abstractmethod
    def launch(self, kernel: str, blocks: int, *arguments: Argument) -> int:
        """Queues a kernel. The work of one thread runs in order; zero blocks do nothing.

        Returns the nanoseconds that it waited for the kernel, which on a GPU are none.
        """


class Device(ABC):
    """Memory and kernels. Many threads use one device at a time, each with its own queue."""

    name: str
    description: str
    block_size: int
    """`BLOCK` in the kernels: the lanes that share memory and barriers."""
    max_blocks: int
    """Enough blocks to fill the device. Kernels loop, so no launch may ask for more."""
    batch_rows: int
    """The size of batch that suits the device."""
    batch_bytes: int = 64 << 20
    memory_bytes: int | None = None
    """The free memory of a device that has its own, when it was opened."""
    can_map_files: bool = False
    """Whether `adopt` works."""

    def blocks_for(self, items: int) -> int:
        """The blocks to launch for work that gives each lane one item at a time."""
        return min(self.max_blocks, -(-items // self.block_size))

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer:
        """Uninitialised memory, aligned to 16 bytes and followed by `PADDING`."""

    def allocate_on_host(self, nbytes: int) -> Buffer:
        """Like `allocate`, in host memory, which kernels may be slow to reach."""
        return self.allocate(nbytes)

    def adopt(self, memory: HostMemory) -> Buffer:
        """The same memory, not a copy."""
        raise NotImplementedError(f"kernels on {self.name} cannot reach a mapped file")

    @abstractmethod
    def fill(self, target: Buffer, byte: int) -> None: ...

    def filled(self, nbytes: int, byte: int = 0) -> Buffer:
        """Like `allocate`, with every byte set."""
        buffer = self.allocate(nbytes)
        self.fill(buffer, byte)
        return buffer

    @abstractmethod
    def write(self, target: Buffer, data: HostMemory) -> None:
        """Copies host memory to the start of `target`. `data` may change once this returns."""

    def upload(self, data: HostMemory) -> Buffer:
        """A copy of host memory in a new allocation."""
        target = self.allocate(memoryview(data).nbytes)
        self.write(target, data)
        return target

    def staging(self, nbytes: int) -> memoryview:
        """Uninitialised host memory, followed by `PADDING`, for data that is bound for `lend`."""
        return memoryview(bytearray(nbytes + PADDING))[:nbytes]

    def lend(self, data: HostMemory) -> Buffer:
        """Like `upload`, but perhaps without a copy, and so perhaps without alignment or padding.

        `data` must not change until the kernels that read it have been waited for.
        """
        return self.adopt(data) if self.can_map_files else self.upload(data)

    def limit_host_memory(self, nbytes: int) -> None:  # noqa: B027
        """The device keeps freed host memory only while that and what is in use stay below this."""

    @abstractmethod
    def read(self, source: Buffer, into: HostMemory) -> None:
        """Waits for this thread's work, then copies `source` to the start of `into`."""

    def download(self, source: Buffer) -> memoryview:
        """Like `read`, into new host memory."""
        data = memoryview(bytearray(source.nbytes))
        self.read(source, data)
        return data

    @abstractmethod
    def copy(self, target: Buffer, source: Buffer) -> None:
        """Copies `source` to the start of `target`, on the device."""

    @abstractmethod
    def load(self, source: str) -> Module:
        """Compiles C++ that may `#include` files of kernels/. A repeated call is a look-up."""

    def prepare(self, source: str) -> None:  # noqa: B027
        """Starts compiling what will soon be loaded. An error waits for `load`."""

    @abstractmethod
    def synchronize(self) -> None:
        """Waits for this thread's work, so that other threads may use what it wrote.

        A thread that has used another's buffer also waits before it lets go of it, since a GPU
        hands freed memory straight back to the thread that allocated it.
        """
