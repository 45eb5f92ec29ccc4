"""Tests that drop rows ahead of a pipeline's steps. kernels/sieve.h runs them.

A test may move ahead only while nothing before it can fail: Spark would raise that error.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spark_gpu.codegen.join import Sides, may_match, needs_a_match
from spark_gpu.codegen.row import Row
from spark_gpu.codegen.source import Lines, Source
from spark_gpu.codegen.steps import Probe, holds, load
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Join, Project

_Reads = Mapping[int, int]
"""For each attribute that a test reads, the position of the input that holds it."""


@dataclass
class _Conditions:
    reads: dict[int, int] = field(default_factory=dict)
    nodes: list[Expression] = field(default_factory=list)


class Screens:
    """Follows `row` through the steps, and takes over the tests that read only inputs."""

    def __init__(self, row: Row, inputs: Sequence[Attribute]) -> None:
        self._row = row
        self._inputs = inputs
        self._positions = {attribute.id: at for at, attribute in enumerate(inputs)}
        self._conditions: dict[frozenset[int], _Conditions] = {}
        """By the inputs that they read. Each set is one pass over the rows."""
        self._probes: list[tuple[Join, _Reads]] = []
        self._is_open = True

    def __len__(self) -> int:
        return len(self._conditions) + len(self._probes)

    def close(self) -> None:
        """After a step with an effect on other rows."""
        self._is_open = False

    def follow(self, project: Project) -> None:
        self._positions = {
            attribute.id: self._positions[node.column_id]
            for attribute, node in zip(project.output, project.expressions, strict=True)
            if node.column_id in self._positions
        }

    def take_condition(self, condition: Expression) -> bool:
        """If so, the pipeline sees only rows for which the condition holds."""
        # Alone, a null check rarely drops a row, and the pipeline reads that column anyway.
        reads = None if condition.name == "IsNotNull" else self._reads([condition])
        if reads:
            group = self._conditions.setdefault(frozenset(reads.values()), _Conditions())
            group.reads |= reads
            group.nodes.append(condition)
        return bool(reads)

    def add_probe(self, probe: Probe) -> None:
        """The pipeline still has to probe."""
        if needs_a_match(probe) and (reads := self._reads(Sides.of(probe.join).stream_keys)):
            self._probes.append((probe.join, reads))

    def write(self, text: Lines) -> None:
        """Comparisons of numbers go first, then tables, then strings, as they cost."""
        numbers: list[_Conditions] = []
        strings: list[_Conditions] = []
        for positions, group in self._conditions.items():
            has_strings = any(self._inputs[at].type.is_view for at in positions)
            (strings if has_strings else numbers).append(group)
        text.add(f"static constexpr int SCREENS = {len(self)};")
        with text.block("DEVICE static void screen(const Args& args, Sieve<SCREENS>& sieve)"):
            for group in numbers:
                self._write_conditions(text, group, "keep(")
            for number, (join, reads) in enumerate(self._probes):
                row = self._new_row(self._row.source, reads)
                verdict, may_rest = may_match(row, join)
                _write_test(text, f"thin<{number}>({may_rest}, ", row, verdict)
            for group in strings:
                self._write_conditions(text, group, self._by_entry(group))

    def _by_entry(self, group: _Conditions) -> str:
        position, *others = set(group.reads.values())
        if others:
            return "keep("
        ctype = f"Column<{self._inputs[position].type.ctype}>"
        column = self._row.source.parameter(("input", position), ctype, 3, "column")
        return f"keep_by_entry({column}.index, "

    def _write_conditions(self, text: Lines, group: _Conditions, method: str) -> None:
        row = self._new_row(self._row.source, group.reads)
        verdicts = [row.let("bool", holds(row, node)) for node in group.nodes]
        _write_test(text, method, row, " & ".join(verdicts))

    def _reads(self, nodes: Sequence[Expression]) -> _Reads | None:
        """None if the nodes must wait for their turn."""
        ids = {use.fields["id"] for node in nodes for use in node.references()}
        if not self._is_open or self._row.failures or not ids <= self._positions.keys():
            return None
        reads = {column: self._positions[column] for column in sorted(ids)}
        trial = self._new_row(Source(), reads)
        for node in nodes:
            trial.evaluate(node)
        return None if trial.failures or "arena" in trial.source.parameters else reads

    def _new_row(self, source: Source, reads: _Reads) -> Row:
        row = Row(source, self._row.settings)
        loads = {at: load(row, ("input", at), self._inputs[at], "row") for at in reads.values()}
        row.columns = {column: loads[at] for column, at in reads.items()}
        return row


def _write_test(text: Lines, method: str, row: Row, verdict: str) -> None:
    with text.block(f"sieve.{method}[&](i64 row) INLINED -> bool", "});"):
        text.extend(row.lines)
        text.add(f"return {verdict};")
