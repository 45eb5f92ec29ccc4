"""What an operator may ask of the task that runs it."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter_ns
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from spark_gpu.device.base import Device
from spark_gpu.engine.memory import Allowance
from spark_gpu.engine.meter import Meter, Metrics
from spark_gpu.engine.profile import Profile
from spark_gpu.engine.task_device import TaskDevice

T = TypeVar("T")

FileRange = tuple[int, int, int]
"""The number of one of a Scan's splits, then a start and a size in that split's file."""


class Inputs(Protocol):
    """The data that Spark, or a capture, feeds to a task. An item lasts until the next one."""

    partition: int

    def parameters(self, slot: int) -> Any:
        """The JSON that belongs to a Scan or a Range in this task."""

    def arrow(self, slot: int) -> Iterator[pa.RecordBatch]: ...

    def reread(self, slot: int, split: int, start: int, length: int) -> Iterator[pa.RecordBatch]:
        """What Spark's own reader gives for these bytes of the file of a Scan's nth split."""

    def fetch(self, slot: int, now: Sequence[FileRange], later: Sequence[FileRange]) -> memoryview:
        """The bytes of `now` end to end, or an OSError. Those of `later` are read meanwhile."""

    def packed(self, slot: int) -> Iterator[memoryview]:
        """Chunks of packed blocks, laid out as docs/protocol.md says."""


class Memo:
    """Values that are made once, by the first thread that asks, while the others wait."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], T], profile: Profile | None = None) -> T:
        if key not in self._values:
            asked = perf_counter_ns()
            with self._locks.setdefault(key, threading.Lock()):
                if profile is not None:
                    profile["waiting"] += perf_counter_ns() - asked
                if key not in self._values:
                    self._values[key] = make()
        value: T = self._values[key]
        return value


class Broadcasts:
    """What an executor's tasks have built from each broadcast."""

    def __init__(self) -> None:
        self._built: dict[int, Memo] = {}
        self._users: dict[object, set[int]] = {}

    def __len__(self) -> int:
        return len(self._built)

    def of(self, key: int) -> Memo:
        return self._built.setdefault(key, Memo())

    def release(self, key: int) -> None:
        self._built.pop(key, None)

    def add_user(self, user: object, key: int) -> None:
        self._users.setdefault(user, set()).add(key)

    def forget_user(self, user: object) -> None:
        self._users.pop(user, None)

    def release_unused(self) -> None:
        """When memory is short. A later task builds again what it needs."""
        used = set().union(*self._users.copy().values())
        for key in self._built.copy().keys() - used:
            self.release(key)


@dataclass
class Task:
    device: Device
    inputs: Inputs
    settings: Mapping[str, str] = field(default_factory=dict)
    stage: Memo = field(default_factory=Memo)
    """Shared by the tasks of one fragment, so that only the first generates its kernels."""
    broadcasts: Broadcasts = field(default_factory=Broadcasts)
    metrics: Metrics = field(default_factory=lambda: defaultdict(Counter))
    """By operator id, then by name. Every operator has `rows`."""
    memory: Allowance = field(default_factory=Allowance)
    cancelled: threading.Event = field(default_factory=threading.Event)
    """Any thread may set it. The task then raises `Cancelled` at its next allocation or wait."""
    profile: Profile = field(default_factory=Profile)
    expected_sources: list[str] = field(default_factory=list)
    """Of kernels that will run if rows come, the last to run first."""

    def __post_init__(self) -> None:
        self.meter = Meter(self.metrics)
        self.device = self._own_device = TaskDevice(
            self.device, self.memory, self.meter, self.profile, partial(_check, self.cancelled)
        )

    @property
    def working_bytes(self) -> int:
        return self.memory.working_bytes

    @contextmanager
    def running(self) -> Iterator[None]:
        """Waits for a place on the device, and keeps it."""
        with self.memory.admitted(partial(_check, self.cancelled)):
            self._own_device.fit_batches()
            try:
                yield
            finally:
                self.broadcasts.forget_user(self.memory)

    def use_broadcast(self, key: int) -> Memo:
        self.broadcasts.add_user(self.memory, key)
        return self.broadcasts.of(key)


class Cancelled(Exception):
    """Spark has killed the task."""


def _check(cancelled: threading.Event) -> None:
    if cancelled.is_set():
        raise Cancelled


class RowError(Exception):
    """Spark fails on this row. The bridge has Spark evaluate it, so the error is Spark's own."""

    def __init__(self, expression_id: int, attribute_ids: list[int], row: pa.RecordBatch) -> None:
        # Without the values: Python cannot hold every date or string that Spark can.
        super().__init__(f"expression {expression_id} fails on a row")
        self.expression_id = expression_id
        self.attribute_ids = attribute_ids
        self.row = row
