"""The sink for aggregates that no atomic can do: a lane folds a piece of one group, in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from spark_gpu.codegen.collect import Collect
from spark_gpu.codegen.declarations import ANY, Registry
from spark_gpu.codegen.pipeline import Ending
from spark_gpu.codegen.row import Columns, Row, Value
from spark_gpu.codegen.steps import load
from spark_gpu.plan.expression import Attribute
from spark_gpu.plan.operators import Aggregate, AggregateCall
from spark_gpu.plan.types import INTEGER

OFFSETS = {"mutableAggBufferOffset": ANY, "inputAggBufferOffset": ANY}
"""Where an imperative aggregate's buffer lies in Spark's rows."""

# The pipeline's own rows are pieces. Spark's ids are never negative.
BEGIN = Attribute(-1, "first member", INTEGER, nullable=False)
END = Attribute(-2, "end of members", INTEGER, nullable=False)


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one group, as one call sees them."""

    row: Row
    call: AggregateCall
    columns: Sequence[Attribute]
    """The engine supplies them as `("member", position)`."""
    begin: str
    end: str
    is_own: bool
    """Whether the rows are buffers that an earlier pass made. There is then at least one."""

    def columns_at(self, at: str) -> Columns:
        return {
            column.id: load(self.row, ("member", position), column, at)
            for position, column in enumerate(self.columns)
        }

    def buffer(self) -> list[Value]:
        """Within `members`: the partial buffer that the row holds."""
        return [self.row.column(column.id) for column in self.call.merges or ()]

    @contextmanager
    def members(self) -> Iterator[None]:
        """Code that runs on each row that passes the call's filter, with its columns in scope."""
        row, outer, at = self.row, self.row.columns, self.row.name("member")
        with row.scope(f"for (i64 {at} = {self.begin}; {at} < {self.end}; {at}++)"):
            row.columns = {**outer, **self.columns_at(at)}
            if self.call.filter:
                row.lines.add(f"if (!{row.evaluate(self.call.filter).is_true}) continue;")
            yield
        row.columns = outer


# A handler gives Spark's buffer for a piece.
folded: Registry[Callable[[Piece], list[Value]]] = Registry()


@dataclass(frozen=True)
class Fold:
    """Gives every call's buffer for each piece."""

    calls: tuple[AggregateCall, ...]
    columns: tuple[Attribute, ...]
    is_own: bool = False

    @staticmethod
    def of_rows(operator: Aggregate) -> Fold:
        return Fold(operator.calls, operator.child.output)

    @staticmethod
    def of_results(operator: Aggregate) -> Fold:
        """Merges rows of the operator's own output."""
        columns = _numbered(operator.output)
        buffers = iter(columns[len(operator.keys) :])
        calls = tuple(
            replace(call, merges=tuple(islice(buffers, len(call.buffer))), filter=None)
            for call in operator.calls
        )
        return Fold(calls, columns, is_own=True)

    def write(self, row: Row, drops_rows: bool) -> Ending:
        begin, end = row.column(BEGIN.id).code, row.column(END.id).code
        values = [
            value
            for call in self.calls
            for value in folded.handler_for(call.function)(
                Piece(row, call, self.columns, begin, end, self.is_own)
            )
        ]
        results = _numbered([column for call in self.calls for column in call.buffer])
        row.columns = holding(results, values)
        return Collect(tuple(result.reference() for result in results)).write(row, drops_rows)


def holding(columns: Sequence[Attribute], values: Sequence[Value]) -> Columns:
    def constant(value: Value) -> Callable[[], Value]:
        return lambda: value

    return {column.id: constant(value) for column, value in zip(columns, values, strict=True)}


def _numbered(columns: Sequence[Attribute]) -> tuple[Attribute, ...]:
    return tuple(replace(column, id=END.id - 1 - at) for at, column in enumerate(columns))
