"""Joins: builds one side's table, if it fits on the device, and probes it with the other."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from spark_gpu.codegen.join import Sides, only_asks_for_key
from spark_gpu.engine.collect import collect
from spark_gpu.engine.join_probe import probed, table_of
from spark_gpu.engine.join_spilled import spilled_join
from spark_gpu.engine.join_table import JoinTable
from spark_gpu.engine.stash import Stash, hold, resumed
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Attribute, Expression, types_of, with_computed
from spark_gpu.plan.operators import Broadcast, Filter, Join, Operator, Project


def join(task: Task, operator: Join, open_stream: Callable[[Operator], Stream]) -> Stream:
    sides = Sides.of(operator)
    columns = sides.build.output
    computed, _ = with_computed(columns, sides.build_keys)
    rows = collect(task, open_stream(sides.build), (operator, "build"), columns, computed)

    def build(even_if_large: bool = False) -> JoinTable | None:
        nonlocal rows
        held, whole = hold(task, rows)
        rows = resumed(held, () if whole else rows)
        return table_of(task, operator, rows) if whole or even_if_large else None

    def build_for_all_tasks() -> JoinTable | None:
        with task.memory.for_all_tasks():
            table = build(even_if_large=_computes_lazily(sides.stream))
        task.device.synchronize()
        return table

    if isinstance(sides.build, Broadcast):
        keys = only_asks_for_key(operator), *(_shape(key, columns) for key in sides.build_keys)
        table = task.use_broadcast(sides.build.key).get(keys, build_for_all_tasks, task.profile)
        if table is None and _computes_lazily(sides.stream):
            table = build(even_if_large=True)
    else:
        table = build()
    if table is not None:
        return probed(task, operator, table, open_stream(sides.stream))
    # Now, so that the other side's own joins find room.
    with task.meter.running([operator.id]):
        stash = Stash.of(task, types_of(columns, computed), rows)
    stream = open_stream(sides.stream)
    joined = spilled_join(task, operator, stash.batches(), stream)
    return Stream(operator.output, task.meter.timed([operator.id], joined))


def _computes_lazily(operator: Operator) -> bool:
    """Whether spilling its rows would compute a column, and perhaps fail, where Spark does not."""
    match operator:
        case Project() if any(node.column_id is None for node in operator.expressions):
            return True
        case Project() | Filter():
            return _computes_lazily(operator.child)
        case Join():
            return _computes_lazily(Sides.of(operator).stream)
    return False


def _shape(node: Expression, columns: Sequence[Attribute]) -> Hashable:
    """The same for two uses of one broadcast, though each has its own attribute ids."""
    if node.column_id is not None:
        return [column.id for column in columns].index(node.column_id)
    children = tuple(_shape(child, columns) for child in node.children)
    return node.name, node.type, repr(node.fields), children
