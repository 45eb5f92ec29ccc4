"""What an operator may ask of the task that runs it."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from spark_gpu.device.base import Device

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

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
            value: T = self._values[key]
            return value


class Broadcasts:
    """What an executor's tasks have built from each broadcast."""

    def __init__(self) -> None:
        self._built: dict[int, Memo] = {}

    def __len__(self) -> int:
        return len(self._built)

    def of(self, key: int) -> Memo:
        return self._built.setdefault(key, Memo())

    def release(self, key: int) -> None:
        self._built.pop(key, None)


@dataclass
class Task:
    device: Device
    inputs: Inputs
    settings: Mapping[str, str] = field(default_factory=dict)
    stage: Memo = field(default_factory=Memo)
    """Shared by the tasks of one fragment, so that only the first generates its kernels."""
    broadcasts: Broadcasts = field(default_factory=Broadcasts)
    metrics: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By operator id, then by name. Every operator has `rows`."""


class RowError(Exception):
    """Spark fails on this row. The bridge has Spark evaluate it, so the error is Spark's own."""

    def __init__(self, expression_id: int, attribute_ids: list[int], row: pa.RecordBatch) -> None:
        # Without the values: Python cannot hold every date or string that Spark can.
        super().__init__(f"expression {expression_id} fails on a row")
        self.expression_id = expression_id
        self.attribute_ids = attribute_ids
        self.row = row
