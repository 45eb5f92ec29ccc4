"""What is the same in every correct answer of an operator, on any device and in any run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from spark_gpu.plan import operators as plan
from spark_gpu.plan.types import FLOATING

_BUFFERS_IN_ROW_ORDER = frozenset(
    {"First", "Last", "MinBy", "MaxBy", "PivotFirst"}
    | {"CollectList", "CollectSet", "Mode", "Percentile", "PercentileDisc"}
)


@dataclass(frozen=True)
class Promise:
    """Columns are named by their position in the operator's output."""

    ordered: bool = True
    """Whether the order of the rows is fixed."""
    sorted_by: tuple[int, ...] = ()
    """Columns whose values come in a fixed order, even if whole rows do not."""
    inexact: frozenset[int] = frozenset()
    """Computed floats, whose last bits may differ."""
    cut: bool = False
    """Whether a limit chose among rows of no fixed order."""
    skips: bool = False
    """Whether an offset did so too."""
    partial: plan.Aggregate | None = None
    """The aggregate that may have split a key among several of these rows."""
    origins: tuple[int | None, ...] = ()
    """With `partial`: where each column is in that aggregate's output."""
    void: str | None = None
    """Why nothing is promised, if so."""


def operators_of(operator: plan.Operator) -> Iterator[plan.Operator]:
    yield operator
    for child in _children(operator):
        yield from operators_of(child)


def _children(operator: plan.Operator) -> list[plan.Operator]:
    return [value for value in vars(operator).values() if isinstance(value, plan.Operator)]


def promise_of(op: plan.Operator) -> Promise:
    below = [promise_of(child) for child in _children(op)]
    for promise in below:
        if promise.void:
            return promise
    if isinstance(op, plan.Project):
        return _projected(op, below[0])
    if any(promise.partial for promise in below) and not isinstance(op, plan.Aggregate):
        return Promise(void=f"{type(op).__name__} reads a partial aggregate")
    if any(promise.cut for promise in below) and not isinstance(op, plan.Limit):
        return Promise(void=f"{type(op).__name__} reads a limit's free choice of rows")

    match op:
        case plan.Input() | plan.Broadcast() | plan.Scan() | plan.Range():
            return Promise()
        case plan.Filter():
            return below[0]
        case plan.Limit():
            skips = below[0].skips or op.offset > 0
            return replace(below[0], cut=not below[0].ordered, skips=skips)
        case plan.Sort():
            return _sorted(op, below[0])
        case plan.Window() if not below[0].ordered:
            return Promise(void="Window reads rows whose ties are in no fixed order")
        case plan.Aggregate() if not below[0].ordered and _shows_order(op):
            return Promise(void="Aggregate keeps the order of rows that have no fixed order")
        case plan.Aggregate(partial=True) if op.keys:
            origins = tuple(range(len(op.output)))
            return Promise(ordered=False, inexact=_floats(op), partial=op, origins=origins)
        case plan.Aggregate():
            return Promise(ordered=not op.keys, inexact=_floats(op))
        case plan.Join():
            # The matches of one row come in any order.
            keeps_order = op.kind in ("semi", "anti", "existence") and op.build == "right"
            inexact = _floats(op) if any(promise.inexact for promise in below) else frozenset()
            return Promise(ordered=keeps_order and below[0].ordered, inexact=inexact)
    return Promise(ordered=False, inexact=_floats(op))


def _shows_order(op: plan.Aggregate) -> bool:
    return any(call.function.name in _BUFFERS_IN_ROW_ORDER for call in op.calls)


def _floats(op: plan.Operator) -> frozenset[int]:
    return frozenset(at for at, column in enumerate(op.output) if column.type.kind in FLOATING)


def _sorted(op: plan.Sort, child: Promise) -> Promise:
    positions = {column.id: at for at, column in enumerate(op.output)}
    ids = (key.expression.column_id for key in op.keys)
    sorted_by = tuple(
        positions[id] for id in takewhile(positions.__contains__, ids) if id is not None
    )
    inexact_ids = {op.output[at].id for at in child.inexact}
    used = {use.column_id for key in op.keys for use in key.expression.references()}
    ordered = child.ordered and not used & inexact_ids
    return Promise(ordered, sorted_by, child.inexact, cut=op.limit is not None and not ordered)


def _projected(op: plan.Project, child: Promise) -> Promise:
    positions: dict[int | None, int] = {column.id: at for at, column in enumerate(op.child.output)}
    sources = [positions.get(expression.column_id) for expression in op.expressions]
    return replace(
        child,
        sorted_by=tuple(map(sources.index, takewhile(sources.__contains__, child.sorted_by))),
        inexact=frozenset(at for at in _floats(op) if sources[at] in (None, *child.inexact)),
        origins=tuple(None if at is None else child.origins[at] for at in sources)
        if child.partial
        else (),
    )
