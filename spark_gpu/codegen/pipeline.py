"""Fuses a chain of steps and what ends it into one kernel. kernels/pipeline.h has the loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import spark_gpu.codegen.expressions  # noqa: F401  (declares the handlers)
from spark_gpu.codegen.join import Sides, probe_drops_rows, write_paired, write_probe
from spark_gpu.codegen.row import Row, Value
from spark_gpu.codegen.screens import Screens
from spark_gpu.codegen.source import Lines, Program, Source
from spark_gpu.codegen.steps import Paired, Probe, Step, load, write_filter, write_project
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Filter, Project


@dataclass(frozen=True)
class Ending:
    """What a sink adds to a pipeline."""

    members: Lines
    """Of the C++ struct: `Output`, and whatever the sink's kernels call."""
    kernels: Mapping[str, str]
    outputs: Sequence[Value]
    """The columns that the kernels write, as parameters `("output", position)`."""


class Sink(Protocol):
    def write(self, row: Row, drops_rows: bool) -> Ending:
        """Writes the code that fills `out`, for a row that has passed every step."""


@dataclass(frozen=True)
class Generated:
    program: Program
    outputs: Sequence[Value]
    failures: Sequence[Expression]
    """By failure site."""
    tallies: Sequence[Sequence[int]]
    """For each count of rows that the kernel reports, the operators that it is the output of."""


@dataclass(frozen=True)
class Pipeline:
    inputs: tuple[Attribute, ...]
    steps: tuple[Step, ...]
    sink: Sink

    @property
    def drops_rows(self) -> bool:
        return any(map(_drops_rows, self.steps))

    def generate(self, settings: Mapping[str, str]) -> Generated:
        return self._write(Row(Source(), settings), None)

    def witness(self, settings: Mapping[str, str], site: int) -> Generated:
        """A kernel for one row that fails at `site`: it writes out what the expression read.

        They are parameters `("witness", attribute id)`. One that itself fails is left alone.
        """
        row = Row(Source(), settings)

        def on_failure() -> None:
            if len(row.failures) == site + 1:
                for use in row.failures[site].references():
                    key, ctype = ("witness", use.column_id), f"ColumnWriter<{use.type.ctype}>"
                    column = row.source.parameter(key, ctype, 2, "witness")
                    with row.scope("[&]", "}();"):
                        value = row.evaluate(use)
                        row.lines.add(f"{column}.write(0, {value.code}, {value.valid});")
                        row.lines.add("return true;")
            row.report_failure()

        row.on_failure = on_failure
        return self._write(row, {"witness": "witness_row<Pipeline>(args);"})

    def _write(self, row: Row, kernels: Mapping[str, str] | None) -> Generated:
        row.include("pipeline.h")
        row.source.parameter("run", "Run", 2, "run")
        row.columns = {
            attribute.id: load(row, ("input", position), attribute, "row")
            for position, attribute in enumerate(self.inputs)
        }
        tallies: list[list[int]] = []
        screens = Screens(row, self.inputs)
        for step in self.steps:
            _write_step(row, step, screens)
            if not tallies or _drops_rows(step):
                row.lines.add(f"tally[{len(tallies)}]++;")
                tallies.append([])
            tallies[-1] += counted_operators(step)
        ending = self.sink.write(row, self.drops_rows)

        text = Lines()
        with text.block("struct Pipeline", "};"):
            text.add(f"static constexpr int TALLIES = {len(tallies)};")
            text.extend(ending.members)
            screens.write(text)
            signature = "compute(const Args& args, i64 row, Output& out, i64* tally)"
            with text.block(f"DEVICE static bool {signature}"):
                text.extend(row.lines)
                text.add("return true;")
        program = row.source.program(str(text), kernels or ending.kernels)
        return Generated(program, ending.outputs, row.failures, tallies)


def counted_operators(step: Step) -> list[int]:
    """The operator, if any, whose output is the rows that pass this step."""
    if isinstance(step, Probe) and step.mode != "first":
        return []
    return [step.join.id if isinstance(step, Probe | Paired) else step.id]


def _write_step(row: Row, step: Step, screens: Screens) -> None:
    match step:
        case Filter():
            write_filter(row, step.condition, screens.take_condition)
        case Project():
            write_project(row, step)
            screens.follow(step)
        case Probe():
            screens.add_probe(step)
            write_probe(row, step)
        case Paired():
            write_paired(row, step.join)
    if isinstance(step, Probe | Paired) and Sides.of(step.join).marks_build:
        screens.close()


def _drops_rows(step: Step) -> bool:
    if isinstance(step, Probe):
        return probe_drops_rows(step)
    if isinstance(step, Paired):
        return step.join.condition is not None
    return isinstance(step, Filter)
