"""Hash aggregation: grows a table of groups as a stream's rows are added to it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain

import pyarrow as pa

from spark_gpu.codegen.aggregate import Group, aggregate_inputs
from spark_gpu.codegen.row import TRUE
from spark_gpu.device.base import Argument, Buffer
from spark_gpu.engine.batch import Batch, Column
from spark_gpu.engine.collect import collect, kept_rows
from spark_gpu.engine.hash_parts import DEEPEST, depths_of, hash_parts
from spark_gpu.engine.hash_table import Slots
from spark_gpu.engine.kernel import Arguments, Status
from spark_gpu.engine.reduction import Reduction
from spark_gpu.engine.splitting import in_pieces_that_fit
from spark_gpu.engine.stream import FusedKernel, Stream
from spark_gpu.engine.task import RowError, Task
from spark_gpu.plan.expression import Attribute, types_of
from spark_gpu.plan.operators import Aggregate, AggregateCall

# A partial aggregate hands its groups on, and starts again, when it reaches either of these.
_PARTIAL_BATCHES = 16
_PARTIAL_BYTES = 256 << 20
_MOST_GROUPS = 1 << 30
_SLOT_BYTES = 16
_SCRATCH_WIDTH = 16
_NO_ROWS = Batch(0, ())


def aggregate(task: Task, operator: Aggregate, stream: Stream, depth: int = 0) -> Iterator[Batch]:
    """Groups that do not fit on the device are spilled in parts, each of which is then merged."""
    tables = _tables(task, operator, stream, may_spill=depth < DEEPEST)
    first = next(tables)
    if first.is_last:
        yield from first.groups()
        return
    groups = chain(first.groups(), chain.from_iterable(table.groups() for table in tables))
    if operator.partial:
        yield from groups
        return
    parts = hash_parts(task, types_of(operator.output), groups, range(len(operator.keys)), depth)
    merging = task.stage.get((operator, "merging"), operator.merging)
    for deeper in reversed(depths_of(parts, depth)):
        yield from aggregate(
            task, merging, Stream(merging.child.output, parts.pop().batches()), deeper
        )


def _tables(
    task: Task, operator: Aggregate, stream: Stream, may_spill: bool
) -> Iterator[_GroupTable]:
    """Each table when it is full. Its groups must be taken before the next is asked for."""

    def sink() -> Group:
        return Group(operator, operator.child.output, aggregate_inputs(operator))

    fused = FusedKernel(task, stream, operator, sink)
    if any(parameter.key == "arena" for parameter in fused.generated.program.parameters):
        stream, fused = _compute_inputs_first(task, operator, stream)

    fused.expect_use()
    table = _GroupTable(task, operator, fused)
    reduction = Reduction(task.device.batch_rows)
    for batch in stream.batches:
        if (may_spill and table.is_too_full_for(batch)) or reduction.wants_new_table(table.size):
            yield table
            table = _GroupTable(task, operator, fused, reduction.start_table())
        for piece, scratch in in_pieces_that_fit(task, batch, table.make_room):
            rows = table.add(piece, scratch)
            if operator.partial and operator.keys:
                reduction.note(rows, table.size)
    table.is_last = True
    yield table


def _compute_inputs_first(
    task: Task, operator: Aggregate, stream: Stream
) -> tuple[Stream, FusedKernel]:
    """A kernel that makes strings may have to run twice, and adding to groups cannot."""
    inputs = aggregate_inputs(operator)
    columns = tuple(Attribute(-1 - at, "", node.type) for at, node in enumerate(inputs))
    stream = Stream(columns, collect(task, stream, (operator, "inputs"), (), inputs))

    def sink() -> Group:
        return Group(operator, (), tuple(column.reference() for column in columns))

    return stream, FusedKernel(task, stream, (operator, "computed"), sink)


class _GroupTable:
    def __init__(
        self, task: Task, operator: Aggregate, fused: FusedKernel, hashes: bool = True
    ) -> None:
        """Unless it `hashes`, every row becomes a group."""
        self._hashes = hashes
        self._task = task
        self._device = task.device
        self._operator = operator
        self._fused = fused
        self.is_last = False
        self.size = 0
        self._capacity = 0
        self._group_bytes = 0
        self._memory: Buffer | None = None
        self._slots: Slots | None = None
        self._scratch = [
            parameter.key
            for parameter in fused.generated.program.parameters
            if isinstance(parameter.key, tuple) and parameter.key[0] == "scratch"
        ]
        self._has_strings = any(value.type.is_view for value in fused.generated.outputs)
        # Groups point into these until `_settle` has copied what they need.
        self._borrowed: dict[Buffer, None] = {}
        self._rows_since_settled = 0
        if not operator.keys:
            self._reserve(1)
            assert self._memory is not None
            self._memory, self.size = self._device.filled(self._memory.nbytes), 1

    def is_too_full_for(self, batch: Batch) -> bool:
        size, held = self.size, self.size * self._group_bytes
        if not self._operator.keys or size < batch.rows // 4:
            return False
        if self._operator.partial:
            if size >= _PARTIAL_BATCHES * self._device.batch_rows or held >= _PARTIAL_BYTES:
                return True
        elif size >= _MOST_GROUPS:
            return True
        # Doubling takes twice the present table. The groups' columns then need room too.
        grows = size + batch.rows > self._capacity
        held = self._capacity * (self._group_bytes + _SLOT_BYTES) if grows else held // 2
        return not self._task.memory.may_hold(held + self._borrowed_bytes)

    @property
    def _borrowed_bytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._borrowed) // 2

    def make_room(self, batch: Batch) -> dict[Hashable, Buffer]:
        """Returns the scratch memory that adding the batch needs."""
        if self._operator.keys:
            self._reserve(self.size + batch.rows)
        return {key: self._device.allocate(batch.rows * _SCRATCH_WIDTH) for key in self._scratch}

    def add(self, batch: Batch, scratch: dict[Hashable, Buffer]) -> int:
        """Returns how many rows passed the stream's steps."""
        if not batch.rows:
            return 0
        arguments = self._arguments({key: (memory,) for key, memory in scratch.items()})
        status = self._fused.status(batch.rows)
        self._fused.launch("update", batch, status, arguments)
        if status.failure is not None:
            row, site = status.failure
            raise self._fused.row_error(batch.slice(row, 1), site, arguments, 0)
        self._fused.count_rows(status.tallies)
        self.size += status.new_groups

        if scratch or (self._has_strings and status.new_groups):
            heaps = self._fused.heaps(batch) if self._has_strings else ()
            self._borrowed.update(dict.fromkeys((*heaps, *scratch.values())))
            self._rows_since_settled += batch.rows
            # Settling visits every group, so it waits until as many rows have passed.
            if self._rows_since_settled >= max(self.size, self._device.batch_rows):
                self._settle()
        return status.tallies[-1] if status.tallies else batch.rows

    def groups(self) -> Iterator[Batch]:
        if not self.size:
            return
        device, size, self._slots = self._device, self.size, None
        columns = tuple(
            Column(
                value.type,
                device.allocate(size * value.type.width),
                None if value.valid == TRUE else device.allocate(size),
                heaps=tuple(self._borrowed) if value.type.is_view else (),
            )
            for value in self._fused.generated.outputs
        )
        writers = {("output", at): (each.values, each.valid) for at, each in enumerate(columns)}
        status = self._launch_on_groups("emit", self._fused.status(size), writers)
        if status.answer:
            raise _overflow(self._operator.calls[status.answer - 1])
        self._memory = None
        self._borrowed = {}
        yield from kept_rows(device, Batch(size, columns), status).pieces(device.batch_rows)

    def _arguments(self, others: Arguments) -> dict[Hashable, Sequence[Argument]]:
        slots = self._slots.arguments() if self._slots else (None, 0)
        return {"table": (*slots, self._memory, self.size), **others}

    def _launch_on_groups(self, kernel: str, status: Status, arguments: Arguments) -> Status:
        self._fused.launch(kernel, _NO_ROWS, status, self._arguments(arguments))
        return status

    def _reserve(self, groups: int) -> None:
        """Any row may start a group, so a launch needs room for all of its rows."""
        if groups <= self._capacity:
            return
        self._group_bytes = self._task.stage.get(
            (self._fused.kernels, "group size"),
            lambda: self._launch_on_groups("group_size", self._fused.status(1), {}).answer,
        )
        slots = Slots.for_entries(self._device, groups, self._slots) if self._hashes else None
        capacity = slots.capacity if slots else groups + self.size
        memory = self._device.allocate(capacity * self._group_bytes)
        if self._memory is not None:
            self._device.copy(memory, self._memory.slice(0, self.size * self._group_bytes))
        self._slots, self._capacity, self._memory = slots, capacity, memory

    def _settle(self) -> None:
        measured = self._launch_on_groups("measure", self._fused.status(self.size), {})
        heap = self._device.allocate(measured.answer)
        if heap.nbytes:
            status = self._fused.status(self.size)
            self._launch_on_groups("adopt", status, {"heap": status.arena(heap)})
        self._borrowed = {heap: None}
        self._rows_since_settled = 0


def _overflow(call: AggregateCall) -> RowError:
    """Has Spark merge two sums that cannot be added, which raises its error for this call."""
    merge = call.merge_expressions[0]
    ids = list(dict.fromkeys(use.fields["id"] for use in merge.references()))
    return RowError(
        merge.id, ids, pa.record_batch({str(at): [2**63 - 1] for at in range(len(ids))})
    )
