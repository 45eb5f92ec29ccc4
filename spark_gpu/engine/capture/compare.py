"""Compares two answers of a fragment, as strictly as its promise allows.

Only this check computes on the host. It should share as little as it can with the engine.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_gpu.device.base import Device
from spark_gpu.engine.arrow import arrow_type
from spark_gpu.engine.capture.merging import merged
from spark_gpu.engine.capture.promises import Promise, promise_of
from spark_gpu.engine.capture.store import Outcome
from spark_gpu.engine.capture.tables import PARTITION, types_of
from spark_gpu.plan.operators import Fragment

_TOLERANCE = {pa.float32(): 1e-5, pa.float64(): 1e-9}


class Difference(Exception):
    """The answers differ."""


class Unchecked(Exception):
    """Two correct answers need have nothing in common. The message says why."""


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    batches: Sequence[pa.RecordBatch]
    failed_expression: int | None = None
    failed_row: pa.RecordBatch | None = None


def compare(device: Device, fragment: Fragment, recorded: Answer, replayed: Answer) -> None:
    """Returns if the answers agree, and otherwise raises `Difference` or `Unchecked`."""
    promise = promise_of(fragment.root)
    if promise.void:
        raise Unchecked(promise.void)
    stopped = recorded.outcome == "stopped"
    if not stopped and recorded.outcome != replayed.outcome:
        raise Difference(f"the task {_ending(replayed)}, but in the capture it {_ending(recorded)}")
    if recorded.outcome == "row_error":
        if not promise.ordered:
            return  # which row fails first, and what comes before it, are both open
        _same_error(recorded, replayed)

    by_partition = _fixes_partitions(fragment, promise)
    expected, found = (_table(fragment, answer, by_partition) for answer in (recorded, replayed))
    shuffle = fragment.partitioning
    divided = shuffle is not None and shuffle.count > 1
    if stopped:
        if divided or not promise.ordered:
            raise Unchecked("it was stopped early, and its rows have no fixed order")
        found = found.slice(0, expected.num_rows)
    if divided:
        in_order = promise.ordered and by_partition and shuffle and shuffle.kind != "round_robin"
        promise = replace(promise, ordered=bool(in_order), sorted_by=())
        expected, found = expected.sort_by(PARTITION), found.sort_by(PARTITION)
    try:
        _same_answer(expected, found, promise)
    except Difference:
        if promise.partial is None:
            raise
        if not set(promise.origins).issuperset(range(len(promise.partial.output))):
            raise Unchecked("it holds only some columns of a partial aggregate") from None
        expected, found = (merged(device, fragment, promise, rows) for rows in (expected, found))
        _same_rows(expected, found, range(expected.num_columns), in_order=False)


def _ending(answer: Answer) -> str:
    failed = answer.outcome == "row_error"
    return f"failed in expression {answer.failed_expression}" if failed else "finished"


def _same_error(recorded: Answer, replayed: Answer) -> None:
    if recorded.failed_expression != replayed.failed_expression:
        raise Difference(f"the task {_ending(replayed)}, but in the capture it {_ending(recorded)}")
    rows = [pa.Table.from_batches([answer.failed_row]) for answer in (recorded, replayed)]
    try:
        _same_rows(rows[0], rows[1], range(rows[0].num_columns), in_order=True)
    except Difference as difference:
        raise Difference(f"the task failed on other values: {difference}") from None


def _fixes_partitions(fragment: Fragment, promise: Promise) -> bool:
    """Whether every correct answer puts a row in the same partition."""
    shuffle = fragment.partitioning
    if shuffle is None:
        return True
    if shuffle.kind == "round_robin":
        same_rows = not (promise.inexact or promise.cut or promise.partial)
        return same_rows if shuffle.sort_first else promise.ordered
    # A range's bounds are samples of the very values that may differ in their last bit.
    inexact = {fragment.root.output[at].id for at in promise.inexact}
    keys = [key.expression for key in shuffle.keys]
    return not any(use.column_id in inexact for key in keys for use in key.references())


def _table(fragment: Fragment, answer: Answer, by_partition: bool) -> pa.Table:
    fields = [(str(at), arrow_type(type)) for at, type in enumerate(types_of(fragment.root))]
    table = pa.Table.from_batches(answer.batches, pa.schema([*fields, (PARTITION, pa.int32())]))
    if by_partition:
        return table
    return table.set_column(len(fields), PARTITION, pa.array(np.zeros(table.num_rows, np.int32)))


def _same_answer(expected: pa.Table, found: pa.Table, promise: Promise) -> None:
    if promise.ordered:
        return _same_rows(expected, found, promise.inexact, in_order=True)
    _same_count(expected, found)
    # A sort ties the two zeros, so its keys are never compared bit for bit.
    keys = list(promise.sorted_by)
    _same_rows(expected.select(keys), found.select(keys), range(len(keys)), in_order=True)
    if promise.cut and expected.num_rows:
        # In place of the rows that tie at a cut, others could have been chosen.
        free = _ties(expected, keys, -1) | (promise.skips & _ties(expected, keys, 0))
        chosen = pa.array(~free)
        expected, found = expected.filter(chosen), found.filter(chosen)
    return _same_rows(expected, found, promise.inexact, in_order=False)


def _ties(table: pa.Table, keys: Sequence[int], row: int) -> NDArray[np.bool_]:
    ties = np.ones(table.num_rows, bool)
    repeated = np.full(table.num_rows, row % table.num_rows)
    for column in map(_comparable, table.select(keys).columns):
        ties &= _matches(column, column.take(repeated), inexact=True)
    return ties


def _same_count(expected: pa.Table, found: pa.Table) -> None:
    if expected.num_rows != found.num_rows:
        raise Difference(f"{found.num_rows:,} rows instead of {expected.num_rows:,}")


def _same_rows(
    expected: pa.Table, found: pa.Table, inexact: Collection[int], in_order: bool
) -> None:
    _same_count(expected, found)
    sides = [list(map(_comparable, table.columns)) for table in (expected, found)]
    if not in_order:
        sides = [_in_some_order(columns, inexact) for columns in sides]
    for at, (left, right) in enumerate(zip(*sides, strict=True)):
        wrong = np.flatnonzero(~_matches(left, right, at in inexact))
        if len(wrong):
            row = int(wrong[0])
            where = f"row {row:,}" if in_order else f"sorted row {row:,}"
            name = expected.column_names[at]
            raise Difference(f"{where} has {right[row]} instead of {left[row]} in column {name}")


def _comparable(column: pa.ChunkedArray) -> pa.Array:
    """One array that Arrow can sort and Python can print, whatever its values."""
    if column.type in (pa.string(), pa.binary()):
        column = column.cast(pa.large_binary())
    elif pa.types.is_null(column.type):
        column = column.cast(pa.int8())
    elif pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return column.combine_chunks()


def _in_some_order(columns: list[pa.Array], inexact: Collection[int]) -> list[pa.Array]:
    loose = [c for at, c in enumerate(columns) if at in inexact and c.type in _TOLERANCE]
    strict = [c for at, c in enumerate(columns) if at not in inexact or c.type not in _TOLERANCE]
    # Floats go by their leading bits first, so that their last bits do not decide the order.
    keys = [*map(_bits, strict), *(c.cast(pa.float32(), safe=False) for c in loose), *loose]
    names = [str(at) for at in range(len(keys))]
    order = pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names])
    return [column.take(order) for column in columns]


def _bits(column: pa.Array) -> pa.Array:
    """Floats as integers, with one NaN for all. Devices make different NaNs."""
    if column.type not in _TOLERANCE:
        return column
    canonical = pc.if_else(pc.is_nan(column), pa.scalar(np.nan, column.type), column)
    return canonical.view(pa.int32() if column.type.bit_width == 32 else pa.int64())


def _matches(left: pa.Array, right: pa.Array, inexact: bool) -> NDArray[np.bool_]:
    both_null = _numpy(pc.and_(left.is_null(), right.is_null()))
    equal: NDArray[np.bool_] = both_null | _numpy(
        pc.equal(_bits(left), _bits(right)).fill_null(False)
    )
    if not inexact or left.type not in _TOLERANCE:
        return equal
    a, b, tolerance = _numpy(left), _numpy(right), _TOLERANCE[left.type]
    # A sum whose terms cancel is only as exact as its terms, for which its neighbours stand in.
    finite = np.abs(a[np.isfinite(a)])
    floor = tolerance / 1000 * float(np.median(finite)) if len(finite) else 0.0
    with np.errstate(over="ignore"):
        equal |= np.isclose(b, a, tolerance, floor)
    return equal


def _numpy(array: pa.Array) -> Any:
    return array.to_numpy(zero_copy_only=False)
