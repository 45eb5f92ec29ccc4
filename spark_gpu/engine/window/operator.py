"""Cuts sorted rows into batches of whole partitions, and adds each call's columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from spark_gpu.codegen.window_functions import measures_of
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.columns import Pile, compact, concatenate
from spark_gpu.engine.limit import limited
from spark_gpu.engine.ordering import SortColumn
from spark_gpu.engine.stash import Stash, Store, resumed
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.engine.window.frames import Partitions, last_partition_start
from spark_gpu.engine.window.measures import Measurer
from spark_gpu.plan.expression import types_of, with_computed
from spark_gpu.plan.operators import Window
from spark_gpu.plan.types import DataType


def window(task: Task, operator: Window, stream: Stream) -> Iterator[Batch]:
    device, columns = task.device, operator.child.output
    measures = task.stage.get((operator, "measures"), lambda: measures_of(operator))
    # A frame's edge that fails is reported with the columns that it was computed from.
    stops = [edge.stop for call in operator.calls for edge in (call.frame.lower, call.frame.upper)]
    inputs = [*measures.inputs, *(use for stop in stops if stop for use in stop.references())]
    computed, found_at = with_computed(columns, inputs)
    read = list(dict.fromkeys(found_at))
    positions = {node: read.index(at) for node, at in zip(inputs, found_at, strict=True)}
    keys = [SortColumn(read[positions[key]]) for key in operator.partition_keys]

    batches = collect(task, stream, operator, columns, computed)
    new_waiting = partial(_Waiting, task, types_of(columns, computed), len(columns), read)
    for waiting in _whole_partitions(task, batches, keys, new_waiting):
        partitions = Partitions(device, operator, waiting.read_columns(), positions)
        added = map(Measurer(partitions).column, measures.results, operator.output[len(columns) :])
        results = _beside(waiting.rows(), Batch(partitions.rows, tuple(added)))
        # Spark would have delivered the rows before one that fails, and a limit may want no more.
        failure = partitions.failures.first()
        yield from limited(results, 0, failure.row if failure else None)
        if failure:
            raise failure.error(failure.row)


class _Waiting:
    """Rows whose partitions may go on. Only the columns that the calls read cannot spill."""

    def __init__(
        self, task: Task, types: Sequence[DataType], passed_on: int, read: Sequence[int]
    ) -> None:
        self._task = task
        self._read_types = [types[at] for at in read]
        self._passed_on = range(passed_on)
        self._read = read
        self._pile = Pile(task.device)
        self._store, self._spilled = Store(task), Stash(task, types[:passed_on])
        self._read_of_spilled: list[Batch] = []

    def add(self, batch: Batch) -> None:
        self._pile.add(batch)
        if not self._task.memory.may_hold(self._pile.nbytes):
            held, self._pile = self._pile.batches, Pile(self._task.device)
            for each in resumed(held):
                self._store.add(each.select(self._passed_on), [self._spilled])
                self._read_of_spilled.append(compact(self._task.device, each.select(self._read)))

    def read_columns(self) -> Batch:
        held = [batch.select(self._read) for batch in self._pile.batches]
        batches = resumed(self._read_of_spilled, held)
        return concatenate(self._task.device, self._read_types, batches)

    def rows(self) -> Iterator[Batch]:
        held = (batch.select(self._passed_on) for batch in resumed(self._pile.batches))
        return chain(self._spilled.batches(), held)


def _whole_partitions(
    task: Task,
    batches: Iterator[Batch],
    keys: Sequence[SortColumn],
    new_waiting: Callable[[], _Waiting],
) -> Iterator[_Waiting]:
    """A batch's last partition may go on in the next batches, so it waits for them."""
    waiting, last = new_waiting(), None
    for batch in batches:
        if not batch.rows:
            continue
        if last and keys and (start := last_partition_start(task.device, last, keys)):
            waiting.add(last.slice(0, start))
            yield waiting
            waiting, last = new_waiting(), last.slice(start, last.rows - start)
        if last:
            waiting.add(last)
        last = batch
    if last:
        waiting.add(last)
        yield waiting


def _beside(batches: Iterator[Batch], added: Batch) -> Iterator[Batch]:
    start = 0
    for batch in batches:
        yield Batch(batch.rows, batch.columns + added.slice(start, batch.rows).columns)
        start += batch.rows
