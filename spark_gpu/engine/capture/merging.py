"""Finishes a partial aggregate, so that answers which split keys differently can be compared."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spark_gpu.device.base import Device
from spark_gpu.engine.arrow import arrow_type
from spark_gpu.engine.capture.inputs import SavedInputs
from spark_gpu.engine.capture.promises import Promise
from spark_gpu.engine.capture.tables import PARTITION
from spark_gpu.engine.run import run_fragment
from spark_gpu.engine.task import Task
from spark_gpu.plan.expression import Attribute
from spark_gpu.plan.operators import Aggregate, Fragment, Input
from spark_gpu.plan.types import INTEGER


def merged(device: Device, fragment: Fragment, promise: Promise, answer: pa.Table) -> pa.Table:
    """One row for each partition and key. The engine merges, as only it knows every function."""
    partial = promise.partial
    assert partial is not None
    positions = [promise.origins.index(at) for at in range(len(partial.output))]
    rows = answer.select([answer.num_columns - 1, *positions])
    named = [Attribute(0, PARTITION, INTEGER), *partial.output]
    columns = tuple(replace(column, id=at) for at, column in enumerate(named))

    start = 1 + len(partial.keys)
    keys = tuple(column.reference() for column in columns[:start])
    calls = []
    for call in partial.calls:
        buffer = columns[start : start + len(call.buffer)]
        calls.append(replace(call, merges=buffer, filter=None))
        start += len(buffer)
    source = Input(output=columns, slot=0, format="arrow")
    final = Aggregate(output=columns, child=source, keys=keys, calls=tuple(calls))

    task = Task(device, SavedInputs(0, {}, {"0": rows.to_batches()}), fragment.settings)
    results = run_fragment(Fragment(root=final, settings=fragment.settings), task)
    schema = pa.schema([(str(at), arrow_type(column.type)) for at, column in enumerate(columns)])
    return pa.Table.from_batches(results, schema).rename_columns(rows.column_names)
