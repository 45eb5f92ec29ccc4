"""Aggregation by sorting: rows are put in order of key, and lanes fold pieces of the groups."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from spark_gpu.codegen.fold import BEGIN, END, Fold
from spark_gpu.codegen.fold_functions import smallest_piece
from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.collect import collect, collect_with
from spark_gpu.engine.columns import coalesced, concatenate, exclusive_sum, gather_all, take
from spark_gpu.engine.hash_parts import DEEPEST, depths_of, hash_parts
from spark_gpu.engine.ordering import SortColumn, sorted_batch, upload_keys
from spark_gpu.engine.stash import hold, resumed
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import types_of, with_computed
from spark_gpu.plan.operators import Aggregate

_SOURCE = '#include "group_pieces.h"'

PIECE_ROWS = 1024
"""A group of at most so many rows is folded by one lane, and so rounds just as in Spark."""
_BATCHES_IN_A_RUN = 16


def fold(task: Task, operator: Aggregate, stream: Stream) -> Iterator[Batch]:
    """Sorts a bounded run of rows at a time, and keeps only its groups."""
    device, columns = task.device, operator.child.output
    computed, positions = with_computed(columns, operator.keys)
    types = types_of(columns, computed)
    batches = collect(task, stream, (operator, "members"), columns, computed)
    runs = coalesced(device, types, batches, _BATCHES_IN_A_RUN * device.batch_rows)
    folder = _Folder(task, operator)

    results = (folder.groups_of_rows(run, positions) for run in runs)
    if not (operator.partial and operator.keys):
        results = folder.merged(results, 0)
    empty = True
    for groups in results:
        empty = False
        yield from groups.pieces(device.batch_rows)
    if empty and not operator.keys:
        yield folder.groups_of_rows(concatenate(device, types, []), positions)


class _Folder:
    def __init__(self, task: Task, operator: Aggregate) -> None:
        self._task = task
        self._operator = operator
        self._result_keys = [SortColumn(at) for at in range(len(operator.keys))]

    def groups_of_rows(self, rows: Batch, key_positions: Sequence[int]) -> Batch:
        keys = [SortColumn(at) for at in key_positions]
        return self._groups(sorted_batch(self._task.device, rows, keys), keys, is_own=False)

    def merged(self, results: Iterator[Batch], depth: int) -> Generator[Batch, None, None]:
        """One row for each key of several results. If they do not fit, a part at a time."""
        task, keys, types = self._task, self._result_keys, types_of(self._operator.output)
        held, whole = hold(task, results)
        if whole and len(held) <= (0 if depth else 1):
            yield from held
        elif whole or not keys or depth >= DEEPEST:
            rows = gather_all(task.device, types, resumed(held, results))
            yield self._groups(sorted_batch(task.device, rows, keys), keys, is_own=True)
        else:
            parts = hash_parts(task, types, resumed(held, results), range(len(keys)), depth)
            for deeper in reversed(depths_of(parts, depth)):
                yield from self.merged(parts.pop().batches(), deeper)

    def _groups(self, members: Batch, keys: Sequence[SortColumn], is_own: bool) -> Batch:
        """One row for each key of sorted rows."""
        device, operator = self._task.device, self._operator
        pieces = _Pieces.of(device, members, keys, max(PIECE_ROWS, smallest_piece(operator)))
        columns = {("member", at): column for at, column in enumerate(members.columns)}
        stream = Stream((BEGIN, END), iter([pieces.ranges()]), columns=columns)
        sink = Fold.of_results if is_own else Fold.of_rows
        folded = collect_with(self._task, stream, (operator, is_own), lambda: sink(operator))
        buffers = concatenate(device, types_of(operator.output[len(keys) :]), folded)
        key_columns = Batch(members.rows, tuple(members.columns[key.position] for key in keys))
        first_rows = take(device, key_columns, pieces.edges, pieces.count)
        results = Batch(pieces.count, first_rows.columns + buffers.columns)
        return self._groups(results, self._result_keys, True) if pieces.cuts_groups else results


@dataclass(frozen=True)
class _Pieces:
    count: int
    edges: Buffer
    """An i32 for where each piece starts, and one for where the last ends."""
    cuts_groups: bool

    @staticmethod
    def of(device: Device, members: Batch, keys: Sequence[SortColumn], piece_rows: int) -> _Pieces:
        rows = members.rows
        if not rows:
            return _Pieces(1, device.filled(2 * INDEX_WIDTH), False)
        module, blocks = device.load(_SOURCE), device.blocks_for(rows + 1)
        marks, cuts = device.allocate((rows + 1) * WORD), device.filled(WORD)
        table = upload_keys(device, members, keys)
        module.launch("mark_pieces", blocks, table, len(keys), rows, piece_rows, marks, cuts)
        count = exclusive_sum(device, marks, rows + 1) - 1
        edges = device.allocate((count + 1) * INDEX_WIDTH)
        module.launch("list_pieces", blocks, marks, rows, edges)
        return _Pieces(count, edges, download_words(device, cuts) != [0])

    def ranges(self) -> Batch:
        edges = Column(BEGIN.type, self.edges)
        return Batch(self.count, (edges.slice(0, self.count), edges.slice(1, self.count)))
