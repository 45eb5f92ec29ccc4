"""Looks a filter's values up in the dictionaries of chunks whose pages all use them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_gpu.columnar.any_column import WORD
from spark_gpu.io.errors import FOR_SPARK
from spark_gpu.io.extents import Numbers
from spark_gpu.io.fetch import Fetcher, Ranges
from spark_gpu.io.parquet.conversions import Conversion, Form
from spark_gpu.io.parquet.decoder import decode_listed
from spark_gpu.io.parquet.look_ups import Flags, LookUps
from spark_gpu.io.parquet.page_table import PageTable, StoredColumns
from spark_gpu.io.parquet.patience import Patience
from spark_gpu.io.parquet.splits import SelectedRowGroup, chunks_of
from spark_gpu.plan.operators import Scan
from spark_gpu.plan.types import STRING
from spark_gpu.runtime.task import Task

_SOURCE = '#include "io/parquet/dictionaries.h"'
_WORTH_READING = 8
"""A row group must be this many times its dictionary, which is read again if nothing is skipped."""
_MOST_BYTES = 16 << 20
"""Of the dictionaries that are decoded together, since beside a GPU no budget counts them."""
_GROWTH = 6
"""A decoded dictionary keeps its bytes, and has a view of 16 for each entry of at least 4."""
_PATIENCE = 64
"""A stage pauses its look-ups once so many dictionaries in a row have ruled nothing out."""


class Dictionaries(LookUps):
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        super().__init__(op, task, fetcher)
        self._patience = task.stage.get((op, "dictionaries"), lambda: Patience(_PATIENCE))
        self._searched = 0

    def _is_worth_testing(self, selected: SelectedRowGroup) -> bool:
        return selected.split.contents is None and self._patience.allows_a_try()

    def _tested(self, groups: list[SelectedRowGroup]) -> list[SelectedRowGroup]:
        self._searched = 0
        kept = super()._tested(groups)
        if self._searched:
            self._patience.note(len(kept) < len(groups), self._searched)
        return kept

    def _may_hold(
        self, groups: Sequence[SelectedRowGroup], leaf: int, values: Sequence[bytes]
    ) -> Flags:
        table = chunks_of(groups)
        chunks, found = table[:, leaf], np.ones(len(groups), bool)
        sizes = chunks["dictionary_size"]
        # The other pages are no smaller once expanded, so this is the most that a dictionary is.
        expanded = chunks["expanded_size"] - (chunks["size"] - sizes)
        is_read = (sizes > 0) & (sizes * _WORTH_READING <= table["size"].sum(axis=1))
        room = min(_MOST_BYTES, self._task.working_bytes) // _GROWTH
        is_read &= np.cumsum(np.maximum(sizes, expanded) * is_read) <= room
        if is_read.any():
            self._searched += int(is_read.sum())
            splits = np.array([each.split.number for each in groups])[is_read]
            conversion = groups[0].mapping.leaves[leaf]
            # A dictionary that cannot be read keeps its row group, whose decoding finds the fault.
            with suppress(*FOR_SPARK):
                found[is_read] = self._search(splits, chunks[is_read], conversion, values)
        return found

    def _search(
        self, splits: Numbers, chunks: NDArray[Any], conversion: Conversion, values: Sequence[bytes]
    ) -> Flags:
        """Decodes each dictionary as a chunk without rows, into views of its plain encodings."""
        device, count = self._device, len(chunks)
        extents = self._fetcher.read(Ranges(splits, chunks["start"], chunks["dictionary_size"]))
        chunks["start"], chunks["size"] = extents.offsets, chunks["dictionary_size"]
        chunks["values"] = 0
        as_stored = replace(conversion, type=STRING, form=Form.VIEW)
        stored = StoredColumns([""], [as_stored], chunks[:, None], extents, are_exact=True)
        table = PageTable(device, stored)
        [entries] = decode_listed(device, stored, table, self._task.working_bytes)
        may_hold = device.allocate(count * WORD)
        device.load(_SOURCE).launch(
            "search_dictionaries",
            min(count, device.max_blocks),
            pages=table.pages,
            count=count,
            entries=entries.column.values,
            **self._upload(values),
            value_count=len(values),
            may_hold=may_hold,
        )
        return np.frombuffer(device.download(may_hold), np.int64).astype(bool)
