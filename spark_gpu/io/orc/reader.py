"""Reads a task's ORC splits in order, and hands back to Spark what only its reader can read."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.errors import FOR_SPARK
from spark_gpu.io.fetch import Fetcher, Ranges
from spark_gpu.io.interface import HandBack
from spark_gpu.io.orc.splits import Splits, Stripe
from spark_gpu.io.orc.streams import StreamTable
from spark_gpu.io.orc.stripes import StripeDecoder
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task

_MOST_COALESCED_BYTES = 256 << 20
_FIRST_STRIPES, _MOST_STRIPES = 16, 512
"""The first batches have few stripes, so that a LIMIT opens few files."""
_USUAL_GROWTH = 4
"""Of compressed bytes. A stripe does not state what its streams expand to."""


def read_orc(op: Scan, task: Task, fetcher: Fetcher) -> Iterator[Batch | HandBack]:
    return _Reader(op, task, fetcher).batches()


class _Reader:
    def __init__(self, op: Scan, task: Task, fetcher: Fetcher) -> None:
        self._op = op
        self._task = task
        self._fetcher = fetcher
        self._handed_back = -1
        """The last split that Spark has taken over."""

    def batches(self) -> Iterator[Batch | HandBack]:
        coalesced = _coalesce(self._task, Splits(self._op, self._task, self._fetcher).stripes())
        for stripes, following in pairwise(chain(coalesced, [None])):
            self._fetcher.expect("rows", partial(_ranges, following))
            if isinstance(stripes, HandBack):
                yield stripes
            elif stripes:
                yield from self._read(stripes)

    def _read(self, stripes: Sequence[Stripe]) -> Iterator[Batch | HandBack]:
        stripes = [each for each in stripes if each.split.number > self._handed_back]
        if not stripes:
            return
        try:
            batches = self._decode(stripes)
        except FOR_SPARK as reason:
            rest = stripes[0].hand_back(reason)
        else:
            yield from batches
            return
        if len(stripes) == 1:
            self._handed_back = rest.number
            yield rest
        else:
            # Halving finds the stripe that is at fault, or as many stripes as fit in memory.
            yield from self._read(stripes[: len(stripes) // 2])
            yield from self._read(stripes[len(stripes) // 2 :])

    def _decode(self, stripes: Sequence[Stripe]) -> Iterable[Batch]:
        decoder = StripeDecoder(self._op, self._task, self._fetcher, stripes)
        batches: Iterable[Batch] = ()
        try:
            batches = [decoder.whole()]
        except MemoryError:
            if len(stripes) > 1:
                raise
        # Not in the handler, where the traceback would keep the failed attempt's memory alive.
        batches = batches or decoder.in_ranges()
        self._task.metrics[self._op.id]["deviceBytes"] += decoder.stored_bytes
        return batches


def _ranges(stripes: list[Stripe] | HandBack | None) -> Ranges:
    return StreamTable(stripes).ranges() if isinstance(stripes, list) else Ranges.of([])


def _coalesce(
    task: Task, selected: Iterable[Stripe | HandBack]
) -> Iterator[list[Stripe] | HandBack]:
    """Gathers the stripes, of one file or of many small ones, that are decoded as one batch."""
    stripes: list[Stripe] = []
    rows = size = 0
    most_stripes = _FIRST_STRIPES
    for each in selected:
        own = _guessed_bytes(each) if isinstance(each, Stripe) else 0
        if stripes and not (
            isinstance(each, Stripe)
            and _kind_of(each) == _kind_of(stripes[0])
            and len(stripes) < most_stripes
            and rows + each.entry.rows <= task.device.batch_rows
            and size + own <= min(task.working_bytes, _MOST_COALESCED_BYTES)
        ):
            yield stripes
            stripes, rows, size = [], 0, 0
            most_stripes = min(4 * most_stripes, _MOST_STRIPES)
        if isinstance(each, Stripe):
            stripes.append(each)
            rows, size = rows + each.entry.rows, size + own
        else:
            yield each
    if stripes:
        yield stripes


def _kind_of(stripe: Stripe) -> Hashable:
    """What the stripes of a batch have in common."""
    return stripe.split.layout, stripe.split.postscript.compression, stripe.zones


def _guessed_bytes(stripe: Stripe) -> int:
    return stripe.entry.rows * stripe.split.layout.row_bytes + _USUAL_GROWTH * stripe.stored_bytes
