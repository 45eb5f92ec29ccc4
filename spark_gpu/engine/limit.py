"""LIMIT and OFFSET."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spark_gpu.engine.batch import Batch


def limited(batches: Iterable[Batch], offset: int, limit: int | None) -> Iterator[Batch]:
    """Asks for no batch that it does not need, since a later row might fail."""
    if limit == 0:
        return
    seen = 0
    for batch in batches:
        start = max(0, offset - seen)
        stop = batch.rows if limit is None else min(batch.rows, limit - seen)
        if start < stop:
            yield batch.slice(start, stop - start)
        seen += batch.rows
        if limit is not None and seen >= limit:
            return
