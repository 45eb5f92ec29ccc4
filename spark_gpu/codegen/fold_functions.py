"""Aggregates that Spark defines by expressions. Running those gives its buffer, bit for bit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import spark_gpu.codegen.fold_buffers  # noqa: F401  (declares the other handlers)
from spark_gpu.codegen.aggregate_functions import aggregate
from spark_gpu.codegen.declarations import ANY, Unsupported
from spark_gpu.codegen.fold import OFFSETS, Piece, folded, holding
from spark_gpu.codegen.row import TRUE, Row, Value
from spark_gpu.plan.operators import Aggregate
from spark_gpu.plan.types import ANY_KIND, INTEGRAL, INTERVALS, NUMERIC, ORDERED, STORED

_MOMENTS = ("StddevPop", "StddevSamp", "VariancePop", "VarianceSamp", "Skewness", "Kurtosis")
_REGRESSIONS = ("RegrIntercept", "RegrR2", "RegrReplacement", "RegrSlope", "RegrSXY")


def needs_folding(operator: Aggregate) -> bool:
    """Whether some call has no atomic form, which is faster since it needs no sort."""
    try:
        for call in operator.calls:
            aggregate.handler_for(call.function)
    except Unsupported:
        return True
    return False


def smallest_piece(operator: Aggregate) -> int:
    """Spark summarises so many values at once, whatever their order. So must one lane."""
    summarises = any(call.function.name == "ApproximatePercentile" for call in operator.calls)
    return 50_000 if summarises else 1


@folded("Count", "MinBy", "MaxBy", takes=ANY_KIND)
@folded("Min", "Max", takes=ORDERED)
@folded("Sum", "Average", takes=NUMERIC | INTERVALS, fields={"evalMode": {"LEGACY", "ANSI", "TRY"}})
@folded("First", "Last", takes=ANY_KIND, fields={"ignoreNulls": ANY})
@folded("BitAndAgg", "BitOrAgg", "BitXorAgg", takes=INTEGRAL)
@folded("Product", *_REGRESSIONS, takes={"double"})
@folded(
    *("Corr", "CovPopulation", "CovSample", *_MOMENTS),
    takes={"double"},
    fields={"nullOnDivideByZero": ANY},
    settings=["spark.sql.legacy.statisticalAggregate"],
)
@folded("PivotFirst", takes=STORED, fields={"pivotColumnValues": ANY, **OFFSETS})
def by_expressions(piece: Piece) -> list[Value]:
    row, call = piece.row, piece.call
    state = [row.variable(column.type) for column in call.buffer]
    if piece.is_own:
        # Merging into an empty buffer can round, and most groups have just this one piece.
        first = piece.columns_at(piece.begin)
        _assign(row, state, [first[column.id]() for column in call.merges or ()])
        piece = replace(piece, begin=f"{piece.begin} + 1")
    else:
        _assign(row, state, [row.evaluate(node) for node in call.initial_values])
    buffer = [
        value if column.nullable else replace(value, valid=TRUE)
        for column, value in zip(call.buffer, state, strict=True)
    ]
    with piece.members():
        incoming = holding(call.incoming, piece.buffer()) if call.merges else {}
        row.columns = {**row.columns, **incoming, **holding(call.buffer, buffer)}
        steps = call.merge_expressions if call.merges else call.update_expressions
        _assign(row, state, [row.evaluate(node) for node in steps])
    return buffer


def _assign(row: Row, variables: Sequence[Value], values: Sequence[Value]) -> None:
    """All at once, since a value may be another of the variables."""
    copies = [
        Value(value.type, row.let(value.type.ctype, value.code), row.let("bool", value.valid))
        for value in values
    ]
    for variable, copy in zip(variables, copies, strict=True):
        row.assign(variable, copy)
