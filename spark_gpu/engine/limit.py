"""LIMIT and OFFSET."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spark_gpu.engine.batch import Batch
from spark_gpu.plan.operators import Limit


def limit(op: Limit, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Asks for no batch that it does not need, since a later row might fail."""
    if op.limit == 0:
        return
    seen = 0
    for batch in batches:
        start = max(0, op.offset - seen)
        stop = batch.rows if op.limit is None else min(batch.rows, op.limit - seen)
        if start < stop:
            yield batch.slice(start, stop - start)
        seen += batch.rows
        if op.limit is not None and seen >= op.limit:
            return
