"""Takes the measures of codegen/window_functions.py, each as a column."""

from __future__ import annotations

from functools import partial

import pyarrow as pa

from spark_gpu.codegen.window_functions import (
    Best,
    Count,
    Measure,
    Pick,
    Rank,
    Ranking,
    Reduction,
    Total,
)
from spark_gpu.device.base import Argument, Buffer
from spark_gpu.engine.any_column import WORD
from spark_gpu.engine.batch import INDEX_WIDTH, Batch, Column
from spark_gpu.engine.columns import concatenate, take
from spark_gpu.engine.task import RowError
from spark_gpu.engine.window.frames import EVERY_ROW, Partitions
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.types import DataType

_POSITIONS = '#include "window/positions.h"'
_TREE = '#include "window/tree.h"'

_FAN_OUT = 4
_NODE_BYTES = {
    Reduction.WRAPPING_SUM: 8,
    Reduction.CHECKED_SUM: 48,
    Reduction.DECIMAL_SUM: 32,
    Reduction.FLOATING_SUM: 8,
    Reduction.BEST_ROW: 4,
}


class Measurer:
    def __init__(self, partitions: Partitions) -> None:
        self._partitions = partitions
        self._device = partitions.device
        self._rows = partitions.rows

    def column(self, measure: Measure, result: Attribute) -> Column:
        match measure:
            case Rank():
                return self._rank(measure, result.type)
            case Count():
                return self._count(measure, result.type)
            case Pick():
                return self._pick(measure)
            case Best():
                return self._best(measure)
            case Total():
                return self._total(measure, result.type)

    def _launch(self, source: str, kernel: str, *arguments: Argument) -> None:
        self._device.load(source).launch(kernel, self._partitions.blocks, *arguments)

    def _allocate(self, width: int) -> Buffer:
        return self._device.allocate(self._rows * width)

    def _rank(self, rank: Rank, type: DataType) -> Column:
        ignores_ties = rank.ranking in (Ranking.RowNumber, Ranking.NTile)
        marks = *self._partitions.starts, *(EVERY_ROW if ignores_ties else self._partitions.peers)
        ranks = self._allocate(type.width)
        self._launch(_POSITIONS, "rank_rows", self._rows, *marks, rank.ranking, rank.buckets, ranks)
        return Column(type, ranks)

    def _count(self, count: Count, type: DataType) -> Column:
        frames, counted = self._partitions.frames(count.frame), self._partitions.having(count.value)
        counts = self._allocate(type.width)
        self._launch(_POSITIONS, "count_rows", self._rows, *frames, *counted, counts)
        return Column(type, counts)

    def _pick(self, pick: Pick) -> Column:
        frames = self._partitions.frames(pick.frame)
        counted = self._partitions.having(pick.value if pick.skips_nulls else None)
        picked, has_defaults = self._allocate(INDEX_WIDTH), int(pick.default is not None)
        arguments = self._rows, *frames, *counted, pick.nth, has_defaults, picked
        self._launch(_POSITIONS, "pick_rows", *arguments)
        return self._take(picked, pick.value, pick.default)

    def _take(self, index: Buffer, value: Expression, default: Expression | None = None) -> Column:
        parts = [self._partitions.column(node) for node in (value, default) if node]
        choices = concatenate(self._device, [value.type], (Batch(self._rows, (p,)) for p in parts))
        return take(self._device, choices, index, self._rows, has_nulls=not default).columns[0]

    def _best(self, best: Best) -> Column:
        key = self._partitions.sort_keys(best.value, ascending=not best.largest)
        tree, frames = self._tree(Reduction.BEST_ROW, key), self._partitions.frames(best.frame)
        site, rows = self._partitions.failures.site(None), self._allocate(INDEX_WIDTH)
        self._launch(_TREE, "reduce_frames", *tree, *frames, *EVERY_ROW, *site, rows, None, None)
        return self._take(rows, best.value)

    def _total(self, total: Total, type: DataType) -> Column:
        partitions = self._partitions
        tree = self._tree(total.reduction, partitions.sort_keys(total.value))
        frames, values = partitions.frames(total.frame), partitions.having(total.value)
        sums, valid = self._allocate(type.width), self._allocate(1) if total.nullable else None
        error = high_words = None
        if total.overflow and type.is_wide_decimal:
            high_words = self._allocate(WORD)
            error = partial(self._decimal_overflow, total.overflow, sums, high_words)
        elif total.overflow:
            error = partial(_long_overflow, total.overflow)
        site = partitions.failures.site(error)
        self._launch(
            _TREE, "reduce_frames", *tree, *frames, *values, *site, sums, valid, high_words
        )
        return Column(type, sums, valid)

    def _tree(self, reduction: Reduction, key: Buffer) -> tuple[Argument, ...]:
        """The words of a `Tree`."""
        device, module = self._device, self._device.load(_TREE)
        nodes = device.allocate(self._rows // (_FAN_OUT - 1) * _NODE_BYTES[reduction])
        tree = reduction, key, self._rows, nodes
        height = 1
        while size := self._rows // _FAN_OUT**height:
            module.launch("build_level", device.blocks_for(size), *tree, height)
            height += 1
        return tree

    def _decimal_overflow(
        self, overflow: Expression, sums: Buffer, high_words: Buffer, row: int
    ) -> RowError:
        """Spark's message quotes the sum, which goes as digits since it fits no column."""
        parts = sums.slice(row * 2 * WORD, 2 * WORD), high_words.slice(row * WORD, WORD)
        unscaled = int.from_bytes(
            b"".join(map(self._device.download, parts)), "little", signed=True
        )
        return _error_from(overflow, str(unscaled))


def _long_overflow(overflow: Expression, row: int) -> RowError:
    """Spark's message quotes no value, so any two that cannot be added will do."""
    return _error_from(overflow, 2**63 - 1)


def _error_from(overflow: Expression, value: int | str) -> RowError:
    ids = list(dict.fromkeys(use.fields["id"] for use in overflow.references()))
    return RowError(overflow.id, ids, pa.record_batch({str(id): [value] for id in ids}))
