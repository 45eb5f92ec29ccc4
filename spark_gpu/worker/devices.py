"""The device that a worker was given, and the CPU that stands in when that is a GPU and fails."""

from __future__ import annotations

import logging
from pathlib import Path

from spark_gpu.device import GPU_NAMES, Device, DeviceError, open_device
from spark_gpu.engine.memory import Budget
from spark_gpu.engine.task import Broadcasts, Memo
from spark_gpu.worker.lifetime import LOST_DEVICE, exit_now
from spark_gpu.worker.warm_up import warm_up

_log = logging.getLogger(__name__)


class Site:
    """A device, with its memory and what tasks have left on it."""

    def __init__(self, device: Device, budget: Budget) -> None:
        self.device = device
        self.budget = budget
        self.broadcasts = Broadcasts()
        budget.free_caches = self.broadcasts.release_unused


class Devices:
    def __init__(self, main: Site, cache_dir: Path | None) -> None:
        self.main = main
        self.in_use = [main]
        self._cache_dir = cache_dir
        self._opened = Memo()

    def choose(self, avoid_gpu: bool) -> Site:
        if avoid_gpu and is_gpu(self.main.device):
            return self._opened.get("host", self._open_host)
        # Not at start-up, which a job that stays on Spark would pay for.
        self._opened.get("warm", lambda: warm_up(self.main.device))
        return self.main

    def _open_host(self) -> Site:
        self.in_use.append(Site(open_device("host", self._cache_dir), self.main.budget.on_host()))
        return self.in_use[-1]


def is_gpu(device: Device) -> bool:
    """Not a simulated one: that is there to report faults, which the CPU would hide."""
    return device.name in GPU_NAMES


def settle(device: Device) -> None:
    """Waits for this thread's work. After a kernel's fault, only a new process can use a GPU."""
    try:
        device.synchronize()
    except DeviceError as error:
        _log.error("The worker has lost its device, and exits. %s", error)
        exit_now(LOST_DEVICE)
