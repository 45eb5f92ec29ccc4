"""The build side of a join: its rows, and a hash table over their keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spark_gpu.codegen.join import build_program
from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.columns import queue_exclusive_sum
from spark_gpu.engine.hash_table import Slots
from spark_gpu.engine.kernel import Arguments, Kernels
from spark_gpu.engine.task import Task

MEMBERS_SOURCE = '#include "join_members.h"'


@dataclass(frozen=True)
class JoinTable:
    """Never changes once built, so tasks may share it. kernels/join.h explains the fields."""

    rows: Batch
    keys: Sequence[Column] = ()
    slots: Slots | None = None
    null_keys: int = 0
    starts: Buffer | None = None
    members: Buffer | None = None

    @property
    def is_unique(self) -> bool:
        """Whether no probe can find two matches."""
        return self.members is None if self.keys else self.rows.rows <= 1

    def arguments(self, matched: Buffer | None) -> tuple[Argument, ...]:
        slots = self.slots.arguments() if self.slots else (None, 0)
        return *slots, self.starts, self.members, self.rows.rows, self.null_keys, matched


def build_table(task: Task, rows: Batch, keys: Sequence[Column]) -> JoinTable:
    """`keys` are columns without an index. With none, every row matches every probe."""
    if not keys:
        return JoinTable(rows)
    device, types = task.device, tuple(key.type for key in keys)
    kernels = task.stage.get(("build", types), lambda: Kernels(device, build_program(types)))
    slots = Slots.for_entries(device, rows.rows)
    leaders, counts = device.allocate(rows.rows * INDEX_WIDTH), device.filled(2 * WORD)
    arguments: Arguments = {
        "build": (*slots.arguments(), rows.rows, leaders, counts),
        **{("key", number): key.arguments() for number, key in enumerate(keys)},
    }
    kernels.launch("build", device.blocks_for(rows.rows), arguments)
    null_keys, followers = download_words(device, counts)
    lists = _list_members(device, rows.rows, leaders) if followers else (None, None)
    return JoinTable(rows, keys, slots, null_keys, *lists)


def _list_members(device: Device, rows: int, leaders: Buffer) -> tuple[Buffer, Buffer]:
    starts = device.filled((rows + 1) * WORD)
    ranks, members = device.allocate(rows * INDEX_WIDTH), device.allocate(rows * INDEX_WIDTH)
    module, blocks = device.load(MEMBERS_SOURCE), device.blocks_for(rows)
    module.launch("count_members", blocks, rows, leaders, starts, ranks, members)
    queue_exclusive_sum(device, starts, rows + 1)
    module.launch("list_members", blocks, rows, leaders, starts, ranks, members)
    return starts, members
