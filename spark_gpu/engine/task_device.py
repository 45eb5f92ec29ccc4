"""The device as one task sees it: within the task's allowance, measured, and able to stop."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter_ns

from spark_gpu.device.base import Buffer, Device, HostMemory, Module
from spark_gpu.engine.memory import Allowance
from spark_gpu.engine.meter import Meter

_SHARE_PER_ROW = 2048
_BATCHES_IN_A_SHARE = 8
_LEAST_BATCH_ROWS = 256
_LOOK_UP_NANOSECONDS = 100_000


def batch_rows_within(device: Device, share: int) -> int:
    """Several batches are in flight at once, beside all that operators hold."""
    return min(device.batch_rows, max(_LEAST_BATCH_ROWS, share // _SHARE_PER_ROW))


class TaskDevice(Device):
    def __init__(
        self, whole: Device, memory: Allowance, meter: Meter, check_cancelled: Callable[[], None]
    ) -> None:
        self.whole: Device = whole.whole if isinstance(whole, TaskDevice) else whole
        self.name, self.description = whole.name, whole.description
        self.block_size, self.max_blocks = whole.block_size, whole.max_blocks
        self._memory = memory
        self._meter = meter
        self._check_cancelled = check_cancelled
        self.fit_batches()

    def fit_batches(self) -> None:
        """To the task's share, as it is now."""
        share = self._memory.share
        self.batch_rows = batch_rows_within(self.whole, share)
        self.batch_bytes = min(self.whole.batch_bytes, share // _BATCHES_IN_A_SHARE)

    def allocate(self, nbytes: int) -> Buffer:
        # No loop of launches goes without allocating.
        self._check_cancelled()
        return self._memory.allocate(self.whole, int(nbytes))

    def fill(self, target: Buffer, byte: int) -> None:
        self.whole.fill(target, byte)

    def write(self, target: Buffer, data: HostMemory) -> None:
        self.whole.write(target, data)
        self._meter.add("bytesUp", memoryview(data).nbytes)

    def read(self, source: Buffer, into: HostMemory) -> None:
        self.whole.read(source, into)
        self._meter.add("bytesDown", source.nbytes)

    def copy(self, target: Buffer, source: Buffer) -> None:
        self.whole.copy(target, source)

    def load(self, source: str) -> Module:
        start = perf_counter_ns()
        module = self.whole.load(source)
        if (elapsed := perf_counter_ns() - start) > _LOOK_UP_NANOSECONDS:
            self._meter.add("compileTime", elapsed)
        return module

    def synchronize(self) -> None:
        self.whole.synchronize()
