"""The code of joins: the kernel that builds a table, and the steps that probe it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spark_gpu.codegen.row import TRUE, Row, Value, all_of
from spark_gpu.codegen.source import Lines, Program, Source
from spark_gpu.codegen.steps import Probe, holds, load
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Join, Operator
from spark_gpu.plan.types import BOOLEAN, INTEGER, LONG, DataType

# Columns that exist only between the parts of a join. Spark's ids are never negative.
FIRST_MATCH = Attribute(-1, "first match", LONG, nullable=False)
MATCH_COUNT = Attribute(-2, "match count", LONG, nullable=False)
BUILD_ROW = Attribute(-3, "build row", INTEGER, nullable=False)


@dataclass(frozen=True)
class Sides:
    """A join in terms of the side that is built into a table and the side that streams past."""

    stream: Operator
    build: Operator
    stream_keys: tuple[Expression, ...]
    build_keys: tuple[Expression, ...]
    pairs: bool
    """Whether the result has the columns of both sides."""
    keeps_stream: bool
    """Whether a stream row without a match is paired with nulls."""
    marks_build: bool
    """Whether the result depends on which build rows found a match."""

    @staticmethod
    def of(join: Join) -> Sides:
        pairs = join.kind in ("inner", "left", "right", "full")
        keeps = {side: join.kind in (side, "full") for side in ("left", "right")}
        if join.build == "right":
            sides = join.left, join.right, join.left_keys, join.right_keys
            return Sides(*sides, pairs, keeps["left"], keeps["right"])
        sides = join.right, join.left, join.right_keys, join.left_keys
        return Sides(*sides, pairs, keeps["right"], keeps["left"] or not pairs)


def only_asks_for_key(join: Join) -> bool:
    """Whether it makes no difference which of the build rows with a key a probe finds."""
    sides = Sides.of(join)
    return not (sides.pairs or sides.marks_build or join.condition)


def may_be_dense(key_types: Sequence[DataType]) -> bool:
    """Whether the table may index its keys as kernels/dense_keys.h does, instead of by hash."""
    return [key.ctype for key in key_types] in (["i32"], ["i64"])


def build_program(key_types: Sequence[DataType]) -> Program:
    source = Source()
    source.include("join.h")
    source.parameter("slots", "Slots", 2, "slots")
    source.parameter("hashes", "HashBits", 2, "hashes")
    source.parameter("build", "JoinBuild", 3, "build")
    keys = [
        source.parameter(("key", number), f"Column<{key.ctype}>", 3, "key")
        for number, key in enumerate(key_types)
    ]
    present = all_of(*(f"{key}.present(row)" for key in keys))
    values = ", ".join(f"{key}.values[row]" for key in keys)
    same = all_of(*(f"equal({key}.values[row], {key}.values[other])" for key in keys))
    text = Lines()
    with text.block("struct Keys", "};"):
        text.add(f"DEVICE static bool present(const Args& args, i64 row) {{ return {present}; }}")
        text.add(
            f"DEVICE static u64 hash(const Args& args, i64 row) {{ return hash_of({values}); }}"
        )
        text.add(
            f"DEVICE static bool same(const Args& args, i64 row, i64 other) {{ return {same}; }}"
        )
    return source.program(str(text), {"build": "insert_rows<Keys>(args);"})


def probe_drops_rows(probe: Probe) -> bool:
    keeps = Sides.of(probe.join).keeps_stream or probe.join.kind == "existence"
    return probe.mode == "mark" or not keeps


def needs_a_match(probe: Probe) -> bool:
    """Whether a row whose key is not in the table has no effect."""
    join = probe.join
    keeps = Sides.of(join).keeps_stream or join.kind in ("anti", "existence")
    return bool(join.left_keys) and (probe.mode == "mark" or not keeps)


def may_match(row: Row, join: Join) -> tuple[str, str]:
    """C++ for a quick test that every row with a match passes, and for the table's being small."""
    table, keys = _table(row, join), [row.evaluate(key) for key in Sides.of(join).stream_keys]
    if may_be_dense([key.type for key in keys]):
        found = f"{table}.may_hold_integer({keys[0].code})"
    else:
        found = f"{table}.may_hold(hash_of({', '.join(key.code for key in keys)}))"
    return f"bool({all_of(*(key.valid for key in keys))} & {found})", f"{table}.fits_in_cache()"


def write_probe(row: Row, probe: Probe) -> None:
    join, sides = probe.join, Sides.of(probe.join)
    matches = _find_matches(row, join, sides)
    if probe.mode == "mark":
        _mark_matches(row, join, matches)
    elif probe.mode == "all":
        _expose_matches(row, join, sides, matches)
    else:
        _take_first_match(row, join, sides, _first_match(row, join, matches))


def write_paired(row: Row, join: Join) -> None:
    build_row = row.column(BUILD_ROW.id).code
    with row.when(f"{build_row} >= 0"):
        if join.condition:
            row.lines.add(f"if (!{holds(row, join.condition)}) return false;")
        if Sides.of(join).marks_build:
            row.lines.add(f"{_table(row, join)}.mark({build_row});")


def _table(row: Row, join: Join) -> str:
    row.include("join.h")
    return row.source.parameter(("table", join), "JoinTable", 14, "table")


def _find_matches(row: Row, join: Join, sides: Sides) -> str:
    table = _table(row, join)
    if not sides.stream_keys:
        return row.let("Matches", f"{table}.all()")
    keys = [row.evaluate(key) for key in sides.stream_keys]
    present = all_of(*(key.valid for key in keys))
    if join.null_aware:
        # NOT IN is unknown, and so drops the row, once a null meets any row of the other side.
        row.lines.add(f"if ({table}.null_keys || ({table}.rows && !{present})) return false;")
    built = [
        row.source.parameter(("key", join, number), f"const {key.type.ctype}*", 1, "key")
        for number, key in enumerate(keys)
    ]
    if may_be_dense([key.type for key in keys]):
        found = f"{table}.find_integer({keys[0].code}, {built[0]})"
        if only_asks_for_key(join):
            found = f"Matches{{0, {table}.holds_integer({keys[0].code}, {built[0]})}}"
    else:
        same = all_of(*(f"equal({b}[at], {key.code})" for b, key in zip(built, keys, strict=True)))
        hashed = f"hash_of({', '.join(key.code for key in keys)})"
        found = f"{table}.find({hashed}, [&](i64 at) {{ return {same}; }})"
    return row.let("Matches", found if present == TRUE else f"{present} ? {found} : Matches{{}}")


def _add_build_columns(row: Row, join: Join, at: str, unless: str = "") -> None:
    built = {
        attribute.id: load(row, ("build", join, position), attribute, at, unless)
        for position, attribute in enumerate(Sides.of(join).build.output)
    }
    row.columns = {**row.columns, **built}


def _for_each_match(row: Row, join: Join, matches: str, action: str) -> None:
    """Runs `action`, with {0} for the build row, on each match that meets the join's condition."""
    outer, at = row.columns, row.name("at")
    with row.scope(f"for (i64 {at} = {matches}.begin; {at} < {matches}.end; {at}++)"):
        candidate = row.let("i64", f"{_table(row, join)}.member({at})")
        if join.condition:
            _add_build_columns(row, join, candidate)
            row.lines.add(f"if (!{holds(row, join.condition)}) continue;")
        row.lines.add(action.format(candidate))
    row.columns = outer


def _first_match(row: Row, join: Join, matches: str) -> str:
    match = row.name("match")
    row.lines.add(f"[[maybe_unused]] i64 {match} = -1;")
    _for_each_match(row, join, matches, f"{match} = {{0}}; break;")
    return match


def _take_first_match(row: Row, join: Join, sides: Sides, match: str) -> None:
    if join.kind == "existence":
        exists = Value(BOOLEAN, row.let("bool", f"{match} >= 0"))
        row.columns = {**row.columns, join.output[-1].id: lambda: exists}
    elif not sides.keeps_stream:
        row.lines.add(f"if ({match} {'>=' if join.kind == 'anti' else '<'} 0) return false;")
    if sides.marks_build:
        row.lines.add(f"if ({match} >= 0) {_table(row, join)}.mark({match});")
    if sides.pairs:
        _add_build_columns(row, join, match, f"{match} < 0" if sides.keeps_stream else "")


def _mark_matches(row: Row, join: Join, matches: str) -> None:
    mark = f"{_table(row, join)}.mark({{0}})"
    # With no condition, the lane that marked this row goes on to mark the rest.
    _for_each_match(row, join, matches, f"{mark};" if join.condition else f"if ({mark}) break;")
    row.lines.add("return false;")


def _expose_matches(row: Row, join: Join, sides: Sides, matches: str) -> None:
    first, count = f"{matches}.begin", f"({matches}.end - {matches}.begin)"
    if sides.keeps_stream:
        # Deciding here that no pair will pass keeps the stream's order in the result.
        found = f"{_first_match(row, join, matches)} >= 0"
        first, count = f"({found} ? {first} : -1)", f"({found} ? {count} : 1)"
    else:
        row.lines.add(f"if (!{count}) return false;")
    row.columns = {
        **row.columns,
        FIRST_MATCH.id: lambda: Value(LONG, first),
        MATCH_COUNT.id: lambda: Value(LONG, count),
    }
