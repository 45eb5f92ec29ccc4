"""The sink that writes a pipeline's rows out as columns, in their order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeGuard

from spark_gpu.codegen.pipeline import Ending
from spark_gpu.codegen.row import Row, Value
from spark_gpu.codegen.source import Lines
from spark_gpu.plan.expression import Expression


@dataclass(frozen=True)
class Collect:
    expressions: tuple[Expression, ...]

    def write(self, row: Row, drops_rows: bool) -> Ending:
        outputs = [row.evaluate(node) for node in self.expressions]
        written = {
            position: value
            for position, value in enumerate(outputs)
            if drops_rows or not is_input(value.origin)
        }
        members = Lines()
        with members.block("struct Output", "};"):
            for position, value in written.items():
                members.add(f"{value.type.ctype} value{position};")
                members.add(f"bool has{position};")
                row.lines.add(f"out.value{position} = {value.code};")
                row.lines.add(f"out.has{position} = {value.valid};")
        with members.block("DEVICE static void store(const Args& args, i64 at, const Output& out)"):
            for position, value in written.items():
                stored = Value(value.type, f"out.value{position}", f"out.has{position}")
                members.add(write_output(row, position, stored))
        loop = "collect_kept" if drops_rows else "collect_all"
        return Ending(members, {"collect": f"{loop}<Pipeline>(args);"}, outputs)


def is_input(origin: object) -> TypeGuard[tuple[str, int]]:
    """Whether a value is an input column as it stands, which needs no copy if no row is dropped."""
    return isinstance(origin, tuple) and origin[0] == "input"


def write_output(row: Row, position: int, value: Value) -> str:
    """The statement that writes row `at` of an output column."""
    ctype = f"ColumnWriter<{value.type.ctype}>"
    column = row.source.parameter(("output", position), ctype, 2, "output")
    return f"{column}.write(at, {value.code}, {value.valid});"
