"""Aggregates whose buffer Spark keeps in its own code. kernels/buffers/ has the same layouts."""

from __future__ import annotations

from spark_gpu.codegen.declarations import ANY, Unsupported, display_name
from spark_gpu.codegen.expressions.aggregate_results import hyperloglog_type
from spark_gpu.codegen.fold import OFFSETS, Piece, folded
from spark_gpu.codegen.nested import arena, reserve
from spark_gpu.codegen.releases import require_release
from spark_gpu.codegen.row import Value
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import FLOATING, INTEGRAL, INTERVALS, LONG, NUMERIC, ORDERED, STORED

_VALUES = STORED - {"void"}
# Spark turns a decimal percentile back from a double by its printed digits.
_SUMMARISED = INTEGRAL | FLOATING | INTERVALS | {"date", "timestamp", "timestamp_ntz"}
# Each word is a column, and more would take too long to compile.
_MAX_HYPERLOGLOG_WORDS = 205


@folded("CollectList", "CollectSet", takes=ORDERED, fields={"ignoreNulls": {True}, **OFFSETS})
def collect(piece: Piece) -> list[Value]:
    function = piece.call.function
    element, distinct = function.type.element, function.name == "CollectSet"
    # Spark's releases disagree on which floats are the same, and hold binary in another form.
    if distinct and (element.holds(FLOATING) or element.kind == "binary"):
        raise _unsupported_type(function)
    if element.holds({"map", "void"}):
        raise _unsupported_type(function)
    ctype = "Str" if piece.call.merges and element.width > 8 else element.ctype
    piece.row.include("buffers/collected.h")
    return _serialised(piece, f"Collected<{ctype}, {str(distinct).lower()}>")


@folded("ListAgg", takes={"string", "void"}, fields=OFFSETS)
def collect_to_join(piece: Piece) -> list[Value]:
    piece.row.include("buffers/collected.h")
    return _serialised(piece, "Collected<Str, false>")


@folded("ApproximatePercentile", takes=_SUMMARISED | {"array"}, fields=OFFSETS)
def summarise(piece: Piece) -> list[Value]:
    piece.row.include("buffers/quantiles.h")
    accuracy = piece.row.evaluate(piece.call.function.children[2])
    return _serialised(piece, "Summary", f"1 / f64({accuracy.code})", is_sealed=True)


@folded("Percentile", takes=NUMERIC | {"array"}, fields={"reverse": ANY, **OFFSETS})
@folded(
    "PercentileDisc",
    takes=NUMERIC | {"array"},
    fields={"reverse": ANY, "legacyCalculation": {False}, **OFFSETS},
)
@folded("Mode", takes=_VALUES - FLOATING, fields={"reverseOpt": ANY, **OFFSETS})
def count_each_value(piece: Piece) -> list[Value]:
    function = piece.call.function
    if function.name == "Mode" and function.fields.get("reverseOpt") is None:
        require_release(piece.row, 4, 0, "mode")
        if function.type.kind in ("decimal", "binary"):
            raise Unsupported(f"mode of {function.type} needs an order that settles ties")
        piece.row.include("buffers/tally.h")
        return _serialised(piece, f"Tally<{function.type.ctype}>", is_sealed=True)
    for frequency in function.children[2:]:
        if frequency.name != "Literal" or frequency.fields["value"] != 1:
            raise Unsupported("percentile is not supported with a frequency")
    piece.row.include("buffers/counted.h")
    return _serialised(piece, f"Counted<{function.children[0].type.ctype}>")


@folded("HyperLogLogPlusPlus", takes=_VALUES, fields={"relativeSD": ANY, **OFFSETS})
def sketch(piece: Piece) -> list[Value]:
    row, words = piece.row, len(piece.call.buffer)
    if words > _MAX_HYPERLOGLOG_WORDS:
        raise Unsupported("approx_count_distinct is not supported with an error under 2.5%")
    name = row.name("sketch")
    row.lines.add(f"{hyperloglog_type(row, words)} {name}{{}};")
    with piece.members():
        if piece.call.merges:
            row.lines.add(f"{name}.merge({{{{{', '.join(w.code for w in piece.buffer())}}}}});")
        else:
            _add_argument(piece, name)
    return [Value(LONG, f"{name}.words[{at}]") for at in range(words)]


def _serialised(piece: Piece, ctype: str, fields: str = "", is_sealed: bool = False) -> list[Value]:
    """Gathers the piece in a C++ struct such as `Collected`, and gives Spark's bytes for that."""
    row, name, capacity = piece.row, piece.row.name("gathered"), f"{piece.end} - {piece.begin}"
    if piece.call.merges:
        capacity = row.name("entries")
        row.lines.add(f"i64 {capacity} = 0;")
        with piece.members():
            row.lines.add(f"{capacity} += {ctype}::entries_in({piece.buffer()[0].code});")
    row.lines.add(f"{ctype} {name}{{{fields}}};")
    reserve(row, f"{name}.reserve({arena(row)}, {capacity})")
    with piece.members():
        if piece.call.merges:
            row.lines.add(f"{name}.merge({piece.buffer()[0].code});")
        else:
            _add_argument(piece, name)
    if is_sealed:
        row.lines.add(f"{name}.seal();")
    result, write = row.name("v"), f"[&](UnsafeWriter& writer) {{ {name}.write(writer); }}"
    row.lines.add(f"Str {result}{{}};")
    reserve(row, f"serialise({arena(row)}, {result}, {write})")
    return [Value(piece.call.buffer[0].type, result)]


def _add_argument(piece: Piece, target: str) -> None:
    value = piece.row.evaluate(piece.call.function.children[0])
    piece.row.lines.add(f"if ({value.valid}) {target}.add({value.code});")


def _unsupported_type(function: Expression) -> Unsupported:
    return Unsupported(f"{display_name(function)} is not supported on {function.children[0].type}")
