"""The operators of a fragment. In JSON, `op` names the class and the other keys its fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from spark_gpu.plan.expression import Attribute, Expression

Format = Literal["arrow", "packed"]
JoinKind = Literal["inner", "left", "right", "full", "semi", "anti", "existence"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Operator:
    output: tuple[Attribute, ...]
    id: int = -1
    """The plan node that gets this operator's metrics."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Operator):
    """Batches that the task feeds in: from a Spark operator, a shuffle or another fragment."""

    slot: int
    format: Format


@dataclass(frozen=True, eq=False, kw_only=True)
class Broadcast(Operator):
    """Packed batches that are the same for every task, so what is built from them is shared."""

    slot: int
    key: int
    """Spark's broadcast id."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan(Operator):
    """Parquet files. The task's parameters for `slot` list its splits."""

    slot: int
    options: Mapping[str, Any]
    filters: tuple[Expression, ...] = ()
    """Only for skipping data: a Filter above applies them again."""
    float_tests: tuple[Expression, ...] = ()
    """The comparisons of a float with literals that Spark's reader would skip data by."""
    leading_filter: Expression | None = None
    """What the Filter above evaluates before a condition that Spark's reader would skip data by."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Range(Operator):
    """Longs, `step` apart. The task's parameters for `slot` give `start` and `count`."""

    slot: int
    step: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Filter(Operator):
    child: Operator
    condition: Expression


@dataclass(frozen=True, eq=False, kw_only=True)
class Project(Operator):
    child: Operator
    expressions: tuple[Expression, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Generate(Operator):
    """Gives `kept` beside each row that the generator makes of a child's row, in order."""

    child: Operator
    generator: Expression
    kept: tuple[Attribute, ...]
    outer: bool = False
    """Whether a row that makes none is kept, beside nulls."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AggregateCall:
    function: Expression
    buffer: tuple[Attribute, ...]
    """Spark's `aggBufferAttributes`."""
    merges: tuple[Attribute, ...] | None = None
    """The child's columns that hold partial buffers; None when the child gives raw rows."""
    filter: Expression | None = None
    initial_values: tuple[Expression, ...] = ()
    update_expressions: tuple[Expression, ...] = ()
    """The next buffer, from `buffer` and a raw row."""
    merge_expressions: tuple[Expression, ...] = ()
    """The next buffer, from `buffer` and `incoming`."""
    incoming: tuple[Attribute, ...] = ()
    """Spark's `inputAggBufferAttributes`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Aggregate(Operator):
    """Gives the keys, then every call's buffer. Final results are a Project above it."""

    child: Operator
    keys: tuple[Expression, ...]
    calls: tuple[AggregateCall, ...]
    partial: bool = False
    """Whether a later aggregate merges this one's rows, so that a key may come out twice."""

    def merging(self) -> Aggregate:
        """The aggregate that merges rows of this one's output, so that no key comes out twice."""
        columns = tuple(replace(c, id=at, nullable=True) for at, c in enumerate(self.output))
        start = len(self.keys)
        keys = tuple(column.reference() for column in columns[:start])
        calls = []
        for call in self.calls:
            buffer = columns[start : start + len(call.buffer)]
            calls.append(replace(call, merges=buffer, filter=None))
            start += len(buffer)
        return Aggregate(
            output=columns, child=Operator(output=columns), keys=keys, calls=tuple(calls)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Join(Operator):
    """A hash join, or without keys a nested loop."""

    left: Operator
    right: Operator
    kind: JoinKind
    build: Literal["left", "right"]
    left_keys: tuple[Expression, ...] = ()
    right_keys: tuple[Expression, ...] = ()
    condition: Expression | None = None
    null_aware: bool = False
    keeps_order: bool = True
    """Of the side not built. That costs a sort if the join spills, and else nothing."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SortKey:
    expression: Expression
    ascending: bool
    nulls_first: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Sort(Operator):
    """A stable sort of the task's rows; with `limit`, only the first so many."""

    child: Operator
    keys: tuple[SortKey, ...]
    limit: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Expand(Operator):
    """Each row once for every projection, in any order."""

    child: Operator
    projections: tuple[tuple[Expression, ...], ...]


@dataclass(frozen=True, kw_only=True)
class FrameEdge:
    """Where a frame begins or ends. The row, peer or value that it names is inside the frame."""

    kind: Literal["unbounded", "rows", "peers", "value"] = "unbounded"
    offset: int = 0
    """rows: from the current one."""
    key: Expression | None = None
    """value: the sort key, in the type of `stop`."""
    stop: Expression | None = None
    """value: a `TryEval` of the current row's key plus the frame's offset."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    lower: FrameEdge = FrameEdge()
    upper: FrameEdge = FrameEdge()


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowCall:
    function: Expression
    output: tuple[Attribute, ...]
    """Its result, or for an average Spark's buffer."""
    frame: Frame
    overflow: Expression | None = None
    """Never run: a sum's overflow is raised through it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Window(Operator):
    """Gives the child's columns, then every call's. The child is sorted by both sets of keys."""

    child: Operator
    partition_keys: tuple[Expression, ...]
    order_keys: tuple[SortKey, ...]
    calls: tuple[WindowCall, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Limit(Operator):
    """Of the task's first `limit` rows, those from `offset` on."""

    child: Operator
    limit: int | None = None
    offset: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Partitioning:
    """How a fragment's result is divided for a shuffle."""

    kind: Literal["hash", "range", "round_robin", "single"]
    count: int
    expression: Expression | None = None
    """hash: Spark's `partitionIdExpression`."""
    keys: tuple[SortKey, ...] = ()
    bounds: tuple[tuple[Expression, ...], ...] = ()
    """range: rows of literals, each the inclusive upper bound of a partition."""
    sort_first: bool = True
    """round_robin: deal the rows in an order that a retried task repeats."""

    def computed(self) -> tuple[Expression, ...]:
        """What must be known of a row to place it."""
        return (self.expression,) if self.expression else tuple(k.expression for k in self.keys)


@dataclass(frozen=True, eq=False, kw_only=True)
class Files:
    """How a fragment's result is encoded as Parquet."""

    columns: tuple[Attribute, ...]
    """The result's first columns, as the files name them. A change in the others ends a file."""
    footer: Mapping[str, str]
    max_rows: int
    """In one file, or zero for no limit."""
    codec: str
    int96: bool
    dictionary: bool
    row_group_bytes: int
    page_bytes: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Fragment:
    """The part of a Spark stage that runs on the device."""

    root: Operator
    format: Format = "arrow"
    partitioning: Partitioning | None = None
    files: Files | None = None
    settings: Mapping[str, str]
    """The session's SQL settings that differ from their defaults."""
