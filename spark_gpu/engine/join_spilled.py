"""Joins whose build side does not fit on the device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from spark_gpu.codegen.join import Sides
from spark_gpu.engine.batch import Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.hash_parts import DEEPEST, depths_of, hash_parts
from spark_gpu.engine.join_probe import probed, table_of
from spark_gpu.engine.join_table import JoinTable
from spark_gpu.engine.range import long_column
from spark_gpu.engine.sort import SortColumn, sort
from spark_gpu.engine.stash import Stash, hold, resumed
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import RowError, Task
from spark_gpu.plan.expression import Attribute, types_of, with_computed
from spark_gpu.plan.operators import Join, Operator
from spark_gpu.plan.types import LONG

_ROW_NUMBER = Attribute(-5, "row number", LONG)


def spilled_join(
    task: Task, operator: Join, build: Iterator[Batch], stream: Stream
) -> Iterator[Batch]:
    """`build` gives the build side's columns and then its computed keys."""
    sides = Sides.of(operator)
    computed, _ = with_computed(sides.stream.output, sides.stream_keys)
    failures: list[RowError] = []
    rows = _until_failure(
        collect(task, stream, (operator, "stream"), sides.stream.output, computed), failures
    )
    if operator.keeps_order and (sides.pairs or not sides.marks_build):
        numbered = task.stage.get((operator, "numbered"), lambda: _with_row_numbers(operator))
        joined = _Joiner(task, numbered).large(build, _numbered(task, rows), 0)
        order = [SortColumn(0, nulls_first=False)]
        for batch in sort(task, types_of(numbered.output), joined, order, None):
            yield Batch(batch.rows, batch.columns[1:])
    else:
        yield from _Joiner(task, operator).large(build, rows, 0)
    if failures:
        raise failures[0]


def _until_failure(batches: Iterator[Batch], failures: list[RowError]) -> Iterator[Batch]:
    """Spark would have joined the rows before one that fails, and a limit may want no more."""
    try:
        yield from batches
    except RowError as error:
        failures.append(error)


def _with_row_numbers(operator: Join) -> Join:
    side = Operator(output=(_ROW_NUMBER, *Sides.of(operator).stream.output))
    left, right = (side, operator.right) if operator.build == "right" else (operator.left, side)
    return replace(operator, output=(_ROW_NUMBER, *operator.output), left=left, right=right)


def _numbered(task: Task, batches: Iterator[Batch]) -> Iterator[Batch]:
    seen = 0
    for batch in batches:
        yield Batch(batch.rows, (long_column(task.device, seen, 1, batch.rows), *batch.columns))
        seen += batch.rows


class _Joiner:
    """Batches of either side are its columns and then its computed keys."""

    def __init__(self, task: Task, operator: Join) -> None:
        self._task = task
        self._operator = operator
        self._sides = sides = Sides.of(operator)
        computed, self._build_keys = with_computed(sides.build.output, sides.build_keys)
        self._build_types = types_of(sides.build.output, computed)
        computed, self._stream_keys = with_computed(sides.stream.output, sides.stream_keys)
        self._stream_types = types_of(sides.stream.output, computed)

    def large(self, build: Iterator[Batch], stream: Iterator[Batch], depth: int) -> Iterator[Batch]:
        task = self._task
        if depth >= DEEPEST or not self._build_keys or self._operator.null_aware:
            stashed = Stash.of(task, self._build_types, build)
            yield from self._in_turns(stashed, self._stash(self._without_keys(stream)))
            return
        builds = hash_parts(task, self._build_types, build, self._build_keys, depth)
        streams = hash_parts(task, self._stream_types, stream, self._stream_keys, depth)
        for deeper in reversed(depths_of(builds, depth)):
            yield from self._part(builds.pop(), streams.pop(), deeper)

    def _part(self, build: Stash, stream: Stash, depth: int) -> Iterator[Batch]:
        if not stream.rows and not self._sides.marks_build:
            return
        batches = build.batches()
        held, whole = hold(self._task, batches)
        if whole:
            table = table_of(self._task, self._operator, resumed(held))
            yield from self._joined(table, self._without_keys(stream.batches()))
        else:
            yield from self.large(resumed(held, batches), stream.batches(), depth)

    def _in_turns(self, build: Stash, stream: Stash) -> Iterator[Batch]:
        """For one key, or none: each piece of the build side meets the whole stream in turn.

        A stream row is joined only with pieces that it matches. Those that match none meet an
        empty table at the end.
        """
        task, operator, sides = self._task, self._operator, self._sides
        wants_unmatched = sides.keeps_stream or not (sides.pairs or sides.marks_build)
        needs_every_match = sides.pairs or sides.marks_build
        batches, unmatched, whole = build.batches(), stream, False
        while not whole:
            held, whole = hold(task, batches)
            table = table_of(task, operator, resumed(held))
            rows = (stream if needs_every_match else unmatched).batches()
            yield from self._joined(
                table, self._kept("semi", table, rows) if wants_unmatched else rows
            )
            if wants_unmatched:
                unmatched = self._stash(self._kept("anti", table, unmatched.batches()))
            del table
        if wants_unmatched:
            yield from self._joined(table_of(task, operator, []), unmatched.batches())

    def _kept(
        self, kind: Literal["semi", "anti"], table: JoinTable, rows: Iterator[Batch]
    ) -> Iterator[Batch]:
        operator, sides = self._operator, self._sides

        def filtering() -> Join:
            return Join(
                output=sides.stream.output,
                left=sides.stream,
                right=sides.build,
                kind=kind,
                build="right",
                left_keys=sides.stream_keys,
                right_keys=sides.build_keys,
                condition=operator.condition,
                null_aware=operator.null_aware and kind == "anti",
            )

        return self._joined(table, rows, self._task.stage.get((operator, kind), filtering))

    def _joined(
        self, table: JoinTable, rows: Iterator[Batch], operator: Join | None = None
    ) -> Iterator[Batch]:
        operator = operator or self._operator
        stream = probed(self._task, operator, table, Stream(self._sides.stream.output, rows))
        return collect(self._task, stream, (operator, "part"), operator.output)

    def _without_keys(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        count = len(self._sides.stream.output)
        return (Batch(batch.rows, batch.columns[:count]) for batch in batches)

    def _stash(self, rows: Iterable[Batch]) -> Stash:
        return Stash.of(self._task, types_of(self._sides.stream.output), rows)
