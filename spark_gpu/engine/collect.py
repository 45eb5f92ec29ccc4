"""Runs a stream's steps and gives the rows as batches, in their order."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence

from spark_gpu.codegen.collect import Collect, is_input
from spark_gpu.codegen.pipeline import Sink
from spark_gpu.codegen.row import TRUE, Value
from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.columns import flatten, take
from spark_gpu.engine.kernel import Status
from spark_gpu.engine.splitting import in_pieces_that_fit
from spark_gpu.engine.stream import FusedKernel, Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Project

_FIRST_ARENA_BYTES_PER_ROW = 16
_WORTH_SHRINKING = 4


def collect(
    task: Task,
    stream: Stream,
    user: Hashable,
    columns: Sequence[Attribute],
    computed: Sequence[Expression] = (),
) -> Iterator[Batch]:
    """Batches of `columns` and then `computed`. `user` stands for these two in a look-up."""
    if not stream.steps and not computed and columns == stream.inputs:
        return stream.batches

    def sink() -> Collect:
        return Collect((*(column.reference() for column in columns), *computed))

    return collect_with(task, stream, user, sink)


def collect_with(
    task: Task, stream: Stream, user: Hashable, sink: Callable[[], Sink]
) -> Iterator[Batch]:
    """For any sink that ends as `Collect` does."""
    return _Collector(task, FusedKernel(task, stream, user, sink)).run(stream.batches)


class _Collector:
    def __init__(self, task: Task, fused: FusedKernel) -> None:
        self._task = task
        self._device = task.device
        self._fused = fused
        self._outputs = fused.generated.outputs
        self._drops_rows = fused.pipeline.drops_rows
        self._arena_bytes = 0
        self._arena_bytes_per_row = _FIRST_ARENA_BYTES_PER_ROW
        self._only_renames = (
            all(isinstance(step, Project) for step in fused.pipeline.steps)
            and all(is_input(value.origin) for value in self._outputs)
            and not fused.generated.failures
        )
        if not self._only_renames:
            fused.expect_use()

    def run(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if not batch.rows:
                continue
            if self._only_renames:
                self._fused.count_rows([batch.rows] * len(self._fused.generated.tallies))
                yield Batch(
                    batch.rows, tuple(self._column(value, batch) for value in self._outputs)
                )
                continue
            for piece, (columns, status) in in_pieces_that_fit(self._task, batch, self._launch):
                yield from self._results(piece, columns, status)

    def _results(
        self, batch: Batch, columns: tuple[Column, ...], status: Status
    ) -> Iterator[Batch]:
        if status.arena_bytes > self._arena_bytes:
            parts = status.arena_bytes // self._arena_bytes + 1
            yield from self.run(batch.pieces(-(-batch.rows // parts)))
        elif status.failure is None:
            yield from self._finish(columns, status)
        else:
            # Spark would have delivered the rows before this one, and a limit may want no more.
            row, site = status.failure
            arena_bytes = self._arena_bytes  # those rows may do with less than this one needs
            yield from self.run(iter([batch.slice(0, row)]))
            raise self._fused.row_error(batch.slice(row, 1), site, {}, arena_bytes)

    def _launch(self, batch: Batch) -> tuple[tuple[Column, ...], Status]:
        arena = None
        if self._fused.kernels.takes("arena"):
            self._arena_bytes = batch.rows * self._arena_bytes_per_row
            if batch.rows > 1:
                # Rows that make more, such as long arrays, are taken a few at a time.
                self._arena_bytes = min(self._arena_bytes, self._device.batch_bytes)
            arena = self._device.allocate(self._arena_bytes)
        status = self._fused.status(batch.rows)
        columns = tuple(self._column(value, batch, arena) for value in self._outputs)
        arguments: dict[Hashable, Sequence[Buffer | int | None]] = {
            ("output", at): (column.values, column.valid) for at, column in enumerate(columns)
        }
        if arena is not None:
            arguments["arena"] = status.arena(arena)
        self._fused.launch("collect", batch, status, arguments)
        if status.arena_bytes > self._arena_bytes:
            self._arena_bytes_per_row = max(
                self._arena_bytes_per_row, status.arena_bytes * 3 // 2 // batch.rows + 1
            )
            if self._arena_bytes < self._device.batch_bytes or batch.rows == 1:
                return self._launch(batch)
        return columns, status

    def _column(self, value: Value, batch: Batch, arena: Buffer | None = None) -> Column:
        """An input column that needs no copy, or room for the kernel to write one."""
        origin = self._fused.origin(value.origin, batch)
        if origin and is_input(value.origin) and not self._drops_rows:
            return origin
        heaps: tuple[Buffer, ...] = ()
        if value.type.is_view:
            heaps = (
                origin.heaps if origin else self._fused.heaps(batch) + ((arena,) if arena else ())
            )
        nullable = value.valid != TRUE and (origin is None or origin.may_have_nulls)
        values = self._device.allocate(batch.rows * value.type.width)
        valid = self._device.allocate(batch.rows) if nullable else None
        return Column(value.type, values, valid, heaps=heaps)

    def _finish(self, columns: tuple[Column, ...], status: Status) -> Iterator[Batch]:
        self._fused.count_rows(status.tallies)
        result = Batch(status.items, columns)
        if self._drops_rows:
            result = kept_rows(self._device, result, status)
        if result.rows:
            yield result


def kept_rows(device: Device, written: Batch, status: Status) -> Batch:
    """The rows that a kernel kept, out of columns with room for all."""
    rows, index = status.kept()
    kept = written.slice(0, rows) if index is None else take(device, written, index, rows)
    # A few rows must not hold on to room for many.
    return flatten(device, kept) if rows * _WORTH_SHRINKING < written.rows else kept
