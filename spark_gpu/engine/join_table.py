"""The build side of a join: its rows, and an index of their keys."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from spark_gpu.codegen.join import build_program, may_be_dense
from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.columns import queue_exclusive_sum
from spark_gpu.engine.hash_table import Slots
from spark_gpu.engine.kernel import Arguments, Kernels
from spark_gpu.engine.task import Task

MEMBERS_SOURCE = '#include "join_members.h"'
_DENSE_SOURCE = '#include "dense_build.h"'

# The words of a `Slots` with its `HashBits`, and of a `DenseKeys`, that a table does not use.
_NO_SLOTS = (None,) * 4
_NOT_DENSE = (None,) * 5
# Keys are dense if they span no more than so many words of 64.
_DENSE_WORDS_PER_ROW = 4
_DENSE_WORDS_ALWAYS = 1 << 15
_SLOTS_PER_HASH_WORD_BITS = 3
_LEAST_HASH_WORDS_BITS = 8


@dataclass(frozen=True)
class JoinTable:
    """Never changes once built, so tasks may share it. kernels/join.h explains the fields."""

    rows: Batch
    keys: Sequence[Column] = ()
    slots: Sequence[Argument] = _NO_SLOTS
    dense: Sequence[Argument] = _NOT_DENSE
    null_keys: int = 0
    starts: Buffer | None = None
    members: Buffer | None = None

    @property
    def is_unique(self) -> bool:
        """Whether no probe can find two matches."""
        return self.members is None if self.keys else self.rows.rows <= 1

    def arguments(self, matched: Buffer | None) -> tuple[Argument, ...]:
        lists = self.starts, self.members
        return *self.slots, *self.dense, *lists, self.rows.rows, self.null_keys, matched


def build_table(
    task: Task, rows: Batch, keys: Sequence[Column], one_is_enough: bool = False
) -> JoinTable:
    """`keys` are columns without an index. With none, every row matches every probe.

    With `one_is_enough`, a probe finds only one of the rows that share a key.
    """
    if not keys:
        return JoinTable(rows)
    device = task.device
    leaders, counts = device.allocate(rows.rows * INDEX_WIDTH), device.filled(2 * WORD)
    dense = None
    if may_be_dense([key.type for key in keys]):
        dense = _index_densely(device, keys[0], rows.rows, leaders, counts)
    slots = _NO_SLOTS if dense else _hash(task, keys, rows.rows, leaders, counts)
    null_keys, followers = download_words(device, counts)
    needs_lists = followers and not one_is_enough
    lists = _list_members(device, rows.rows, leaders) if needs_lists else (None, None)
    return JoinTable(rows, keys, slots, dense or _NOT_DENSE, null_keys, *lists)


def _hash(
    task: Task, keys: Sequence[Column], rows: int, leaders: Buffer, counts: Buffer
) -> Sequence[Argument]:
    device, types = task.device, tuple(key.type for key in keys)
    kernels = task.stage.get(("build", types), lambda: Kernels(device, build_program(types)))
    slots = Slots.for_entries(device, rows)
    word_bits = max(slots.bits - _SLOTS_PER_HASH_WORD_BITS, _LEAST_HASH_WORDS_BITS)
    hashes = device.filled(WORD << word_bits), 64 - word_bits
    arguments: Arguments = {
        "slots": slots.arguments(),
        "hashes": hashes,
        "build": (rows, leaders, counts),
        **{("key", number): key.arguments() for number, key in enumerate(keys)},
    }
    kernels.launch(device, "build", device.blocks_for(rows), arguments)
    return *slots.arguments(), *hashes


def _index_densely(
    device: Device, key: Column, rows: int, leaders: Buffer, counts: Buffer
) -> Sequence[Argument] | None:
    """None if the keys lie too far apart."""

    def launch(kernel: str, items: int, index: Sequence[Argument], answers: Buffer) -> None:
        arguments = key.values, key.valid, key.type.width, *index, rows, leaders, answers
        device.load(_DENSE_SOURCE).launch(kernel, device.blocks_for(items), *arguments)

    bounds = device.upload(array("q", [2**63 - 1, -(2**63)]))
    launch("find_range", rows, _NOT_DENSE, bounds)
    lowest, highest = download_words(device, bounds)
    words = max(0, highest - lowest) // 64 + 1
    if words > _DENSE_WORDS_ALWAYS + _DENSE_WORDS_PER_ROW * rows:
        return None
    ranks = device.allocate(words * WORD)
    index = lowest, words, device.filled(words * WORD), ranks, device.filled(rows * INDEX_WIDTH)
    launch("set_bits", rows, index, counts)
    launch("count_bits", words, index, counts)
    queue_exclusive_sum(device, ranks, words)
    launch("choose_leaders", rows, index, counts)
    return index


def _list_members(device: Device, rows: int, leaders: Buffer) -> tuple[Buffer, Buffer]:
    starts = device.filled((rows + 1) * WORD)
    ranks, members = device.allocate(rows * INDEX_WIDTH), device.allocate(rows * INDEX_WIDTH)
    module, blocks = device.load(MEMBERS_SOURCE), device.blocks_for(rows)
    module.launch("count_members", blocks, rows, leaders, starts, ranks, members)
    queue_exclusive_sum(device, starts, rows + 1)
    module.launch("list_members", blocks, rows, leaders, starts, ranks, members)
    return starts, members
