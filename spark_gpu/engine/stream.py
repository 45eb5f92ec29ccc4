"""Batches with steps still to be applied, and the fused kernel that at last applies them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spark_gpu.codegen.pipeline import Generated, Pipeline, Sink
from spark_gpu.codegen.steps import Step
from spark_gpu.device.base import Argument, Buffer
from spark_gpu.engine.arrow import to_arrow
from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.columns import null_column
from spark_gpu.engine.kernel import Arguments, Kernels, Status
from spark_gpu.engine.task import RowError, Task
from spark_gpu.plan.expression import Attribute


@dataclass(frozen=True)
class Stream:
    inputs: tuple[Attribute, ...]
    batches: Iterator[Batch]
    steps: tuple[Step, ...] = ()
    columns: Mapping[Any, Column] = field(default_factory=dict)
    """The build sides that the steps read, by parameter key."""
    arguments: Arguments = field(default_factory=dict)
    """The steps' other parameters."""

    def then(self, step: Step) -> Stream:
        return replace(self, steps=(*self.steps, step))


class FusedKernel:
    """A stream's steps and a sink, ready to run on one task's batches."""

    def __init__(self, task: Task, stream: Stream, user: Hashable, sink: Callable[[], Sink]):
        """`user` stands for the sink, so that only a stage's first task has to make it."""

        def generate() -> tuple[Pipeline, Generated]:
            pipeline = Pipeline(stream.inputs, stream.steps, sink())
            return pipeline, pipeline.generate(task.settings)

        self._task = task
        self._stream = stream
        key = user, stream.steps, *(column.id for column in stream.inputs)
        self.pipeline, self.generated = task.stage.get(key, generate)
        self._arguments = {key: column.arguments() for key, column in stream.columns.items()}
        self._compiled: Kernels | None = None

    def expect_use(self) -> None:
        """It is then compiled beside the task's other kernels, when the first is needed."""
        self._task.expected_sources.append(self.generated.program.text)

    @property
    def kernels(self) -> Kernels:
        """Compiled on first use, since an empty task needs none."""
        if self._compiled is None:
            device, program = self._task.device, self.generated.program
            while self._task.expected_sources:
                if (source := self._task.expected_sources.pop()) is not program.text:
                    device.prepare(source)
            self._compiled = self._task.stage.get(program, lambda: Kernels(device, program))
        return self._compiled

    def status(self, items: int) -> Status:
        return Status(self._task.device, items, len(self.generated.tallies))

    def launch(self, kernel: str, batch: Batch, status: Status, arguments: Arguments) -> None:
        bound = self._bind(batch, status, arguments)
        self.kernels.launch(self._task.device, kernel, status.blocks, bound)

    def _bind(self, batch: Batch, status: Status, arguments: Arguments) -> Arguments:
        bound: dict[Hashable, Sequence[Argument]] = {
            ("input", position): column.arguments() for position, column in enumerate(batch.columns)
        }
        return {
            **bound,
            **self._arguments,
            **self._stream.arguments,
            **arguments,
            "run": status.run,
        }

    def count_rows(self, tallies: Sequence[int]) -> None:
        for operators, rows in zip(self.generated.tallies, tallies, strict=True):
            for operator in operators:
                self._task.metrics[operator]["rows"] += rows

    def origin(self, key: Hashable, batch: Batch) -> Column | None:
        """The column behind a `Value.origin`."""
        match key:
            case ("input", int(position)):
                return batch.columns[position]
        return self._stream.columns.get(key)

    def heaps(self, batch: Batch) -> tuple[Buffer, ...]:
        """All that a computed string may point into."""
        columns = (*batch.columns, *self._stream.columns.values())
        heaps = (heap for column in columns for heap in column.heaps)
        return (*dict.fromkeys(heaps), *self.kernels.heaps)

    def row_error(self, row: Batch, site: int, arguments: Arguments, arena_bytes: int) -> RowError:
        """Runs a failing row again, to learn the values that Spark needs to raise its error."""
        device, failed = self._task.device, self.generated.failures[site]
        types = {use.fields["id"]: use.type for use in failed.references()}
        values = {
            column_id: replace(null_column(device, data_type, 1), valid=device.filled(1))
            for column_id, data_type in types.items()
        }
        writers = {("witness", at): (column.values, column.valid) for at, column in values.items()}
        status = self.status(1)
        arena = status.arena(device.allocate(arena_bytes))
        witness = Kernels(device, self.pipeline.witness(self._task.settings, site).program)
        arguments = {**arguments, **writers, "arena": arena}
        witness.launch(device, "witness", 1, self._bind(row, status, arguments))
        seen = to_arrow(device, list(types.values()), Batch(1, tuple(values.values())))
        return RowError(failed.id, list(types), seen)
