"""Where partitions, peers and frames begin and end. kernels/window/frames.h finds them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TypeAlias

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words
from spark_gpu.engine.arrow import to_arrow
from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.ordering import SortColumn, upload_keys
from spark_gpu.engine.task import RowError
from spark_gpu.engine.window.failures import Failures
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.operators import Frame, FrameEdge, Window

_SOURCE = '#include "window/frames.h"'
_EDGE_KINDS = ("unbounded", "rows", "peers", "value")

Marks: TypeAlias = tuple[Buffer | None, Buffer | None]
"""The words of a `Marks`."""
EVERY_ROW: Marks = (None, None)


def last_partition_start(device: Device, batch: Batch, keys: Sequence[SortColumn]) -> int:
    start, table = device.allocate(WORD), upload_keys(device, batch, keys)
    device.load(_SOURCE).launch("find_last_partition", 1, table, len(keys), batch.rows, start)
    return download_words(device, start)[0]


class Partitions:
    """A batch of whole partitions. What is found out about it is found once, when first needed."""

    def __init__(
        self, device: Device, window: Window, batch: Batch, positions: Mapping[Expression, int]
    ) -> None:
        self.device = device
        self.rows = batch.rows
        self.blocks = device.blocks_for(batch.rows)
        self.failures = Failures(device, batch.rows)
        self._window = window
        self._batch = batch
        self._positions = positions
        self._values: dict[int, Marks] = {}
        self._edges: dict[tuple[FrameEdge, Buffer | None], Buffer] = {}

    def column(self, value: Expression) -> Column:
        return self._batch.columns[self._positions[value]]

    def sort_keys(
        self, *values: Expression, ascending: bool = True, nulls_first: bool = True
    ) -> Buffer:
        keys = [SortColumn(self._positions[value], ascending, nulls_first) for value in values]
        return upload_keys(self.device, self._batch, keys)

    @cached_property
    def starts(self) -> Marks:
        return self._mark("mark_changes", self._window.partition_keys)

    @cached_property
    def peers(self) -> Marks:
        order = [key.expression for key in self._window.order_keys]
        return self._mark("mark_changes", [*order, *self._window.partition_keys])

    def having(self, value: Expression | None) -> Marks:
        """The rows where the value is not null."""
        if value is None or not self.column(value).may_have_nulls:
            return EVERY_ROW
        position = self._positions[value]
        if position not in self._values:
            self._values[position] = self._mark("mark_values", [value])
        return self._values[position]

    def frames(self, frame: Frame) -> tuple[Buffer, Buffer]:
        """The words of a `Frames`."""
        ends = self._find_edges(frame.upper, None)
        return self._find_edges(frame.lower, ends), ends

    def _mark(self, kernel: str, keys: Sequence[Expression]) -> Marks:
        device, module = self.device, self.device.load(_SOURCE)
        counts, marked = (device.allocate((self.rows + 1) * INDEX_WIDTH) for _ in range(2))
        block_totals = device.allocate(self.blocks * WORD)
        arguments = self.sort_keys(*keys), len(keys), self.rows, block_totals, counts, marked
        module.launch(kernel, self.blocks, *arguments)
        module.launch("number_marks", self.blocks, *arguments)
        return counts, marked

    def _find_edges(self, edge: FrameEdge, ends: Buffer | None) -> Buffer:
        if (edge, ends) in self._edges:
            return self._edges[edge, ends]
        device, module = self.device, self.device.load(_SOURCE)
        keys = error = None
        if edge.key and edge.stop:
            order = self._window.order_keys[0]
            keys = self.sort_keys(
                edge.key, edge.stop, ascending=order.ascending, nulls_first=order.nulls_first
            )
            error = partial(self._stop_error, edge.stop.children[0])
        edges = self._edges[edge, ends] = device.allocate(self.rows * INDEX_WIDTH)
        arguments = (
            *self.failures.site(error),
            *self.starts,
            *(self.peers if edge.kind == "peers" else EVERY_ROW),
            *(_EDGE_KINDS.index(edge.kind), edge.offset, keys, ends),
            *(device.allocate(self.blocks * INDEX_WIDTH), edges),
        )
        module.launch("find_edges", self.blocks, *arguments)
        if keys:
            module.launch("advance_edges", self.blocks, *arguments)
        return edges

    def _stop_error(self, failed: Expression, row: int) -> RowError:
        read = {use.fields["id"]: self.column(use).slice(row, 1) for use in failed.references()}
        values = Batch(1, tuple(read.values()))
        types = [column.type for column in values.columns]
        return RowError(failed.id, list(read), to_arrow(self.device, types, values))
