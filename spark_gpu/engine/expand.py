"""Gives each row once for every projection, as grouping sets and distinct aggregates need."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_gpu.engine.batch import INDEX_WIDTH, Batch
from spark_gpu.engine.collect import collect
from spark_gpu.engine.columns import literal_column
from spark_gpu.engine.stream import Stream
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Expression, with_computed
from spark_gpu.plan.operators import Expand


def expand(task: Task, operator: Expand, stream: Stream) -> Iterator[Batch]:
    """A batch comes out once for each projection. Its columns are shared, not copied."""
    device = task.device
    nodes = [node for projection in operator.projections for node in projection]
    values = {node: (node.type, node.fields["value"]) for node in nodes if _is_constant(node)}
    varying = [node for node in nodes if node not in values]
    used = {use.column_id for node in varying for use in node.references()}
    columns = tuple(column for column in operator.child.output if column.id in used)
    computed, positions = with_computed(columns, varying)
    distinct = {value: node for node, value in values.items()}
    literals = {
        value: literal_column(device, node.type, [node]) for value, node in distinct.items()
    }

    for batch in collect(task, stream, operator, columns, computed):
        zeros = device.filled(batch.rows * INDEX_WIDTH)
        constants = {value: replace(single, index=zeros) for value, single in literals.items()}
        found = {node: constants[value] for node, value in values.items()}
        found |= {node: batch.columns[at] for node, at in zip(varying, positions, strict=True)}
        for projection in operator.projections:
            yield Batch(batch.rows, tuple(found[node] for node in projection))


def _is_constant(node: Expression) -> bool:
    return node.name == "Literal" and not node.type.is_nested
