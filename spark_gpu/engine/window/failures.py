"""The first row on which any of a window's kernels finds that Spark fails."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spark_gpu.device.base import Argument, Device
from spark_gpu.engine.kernel import Status
from spark_gpu.engine.task import RowError


class Failure(NamedTuple):
    row: int
    error: Callable[[int], RowError]


class Failures:
    def __init__(self, device: Device, rows: int) -> None:
        self._status = Status(device, rows, 0)
        self._errors: list[Callable[[int], RowError]] = []

    def site(self, error: Callable[[int], RowError] | None) -> tuple[Argument, ...]:
        """The words of a `Run` and a site, for a kernel. `error` gets the row that failed there."""
        if error is None:
            return *self._status.run, -1
        self._errors.append(error)
        return *self._status.run, len(self._errors) - 1

    def first(self) -> Failure | None:
        """Waits for the device, if anything can fail."""
        found = self._status.failure if self._errors else None
        return Failure(found[0], self._errors[found[1]]) if found else None
