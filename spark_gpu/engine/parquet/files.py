"""The bytes of a task's splits. The worker reads local files, and the JVM all others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Literal

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import Extent
from spark_gpu.engine.parquet.local import read_local
from spark_gpu.engine.task import FileRange, Task
from spark_gpu.plan.operators import Scan

_LARGEST_GAP = 128 << 10
"""Reading past this many unwanted bytes costs an object store less than another request."""


class Files:
    def __init__(self, op: Scan, task: Task) -> None:
        self.splits = task.inputs.parameters(op.slot)["splits"]
        self._slot = op.slot
        self._device = task.device
        self._inputs = task.inputs
        self._profile = task.profile
        self._metrics = task.metrics[op.id]
        self._versions: dict[int, Hashable] = {}
        self._expected: dict[str, list[FileRange]] = {"rows": [], "tails": []}
        self._announced: list[FileRange] = []

    def expect(self, kind: Literal["rows", "tails"], ranges: Iterable[FileRange]) -> None:
        """Names a later `read`, in place of the last of its kind. The next read sets it going."""
        self._expected[kind] = self._merged(ranges)

    def read(self, ranges: Sequence[FileRange]) -> list[Extent]:
        """Each range must lie within its file. The extents last until the slot is next used."""
        found = self._fetch(ranges)
        for number, own in groupby(ranges, itemgetter(0)):
            split = self.splits[number]
            if split["path"] is not None:
                wanted = list(own)
                spans = [each[1:] for each in wanted]
                with self._profile.timing("read"):
                    version, extents = read_local(self._device, split["path"], split["size"], spans)
                if self._versions.setdefault(number, version) != version:
                    raise LeaveToSpark("it has changed since its footer was read")
                found.update(zip(wanted, extents, strict=True))
                self._metrics["inputBytes"] += sum(size for _, size in spans)
        return [found[each] for each in ranges]

    def _fetch(self, ranges: Sequence[FileRange]) -> dict[FileRange, Extent]:
        now, later = self._merged(ranges), [*self._expected["rows"], *self._expected["tails"]]
        if not now and later == self._announced:
            return {}
        self._announced = later
        memory = self._inputs.fetch(self._slot, now, later)
        self._metrics["inputBytes"] += len(memory)
        offsets = list(accumulate((size for _, _, size in now), initial=0))
        starts = [each[:2] for each in now]
        found = {}
        for number, start, size in filter(self._is_remote, ranges):
            holder = bisect_right(starts, (number, start)) - 1
            at = offsets[holder] + start - starts[holder][1]
            found[number, start, size] = Extent.of(memory[at : at + size])
        return found

    def _merged(self, ranges: Iterable[FileRange]) -> list[FileRange]:
        """What to ask of the JVM, in order."""
        merged: list[FileRange] = []
        for number, start, size in sorted(filter(self._is_remote, ranges)):
            if merged and merged[-1][0] == number and start <= sum(merged[-1][1:]) + _LARGEST_GAP:
                _, first, length = merged.pop()
                start, size = first, max(length, start + size - first)
            merged.append((number, start, size))
        return merged

    def _is_remote(self, wanted: FileRange) -> bool:
        return self.splits[wanted[0]]["path"] is None
