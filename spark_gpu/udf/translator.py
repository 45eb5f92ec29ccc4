"""Translates one Python function into a C++ one.

Values carry their kinds at run time, so the translator follows only what must be known to write a
call. It repeats each basic block until the symbols at its start no longer change.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.bytecode import SHORTCUT
from spark_gpu.udf.description import Code, Function
from spark_gpu.udf.expressions import Expressions
from spark_gpu.udf.frame import Program
from spark_gpu.udf.purity import refusal
from spark_gpu.udf.symbols import ANY, UNBOUND, Symbol


class _State(NamedTuple):
    stack: tuple[Symbol, ...]
    variables: Mapping[str, Symbol]

    def joined(self, other: _State) -> _State:
        if len(self.stack) != len(other.stack):
            raise Unsupported("such a jump")
        variables = {
            name: self.variables.get(name, UNBOUND).joined(other.variables.get(name, UNBOUND))
            for name in {*self.variables, *other.variables}
        }
        return _State(tuple(map(Symbol.joined, self.stack, other.stack)), variables)


class Located(Unsupported):
    """A reason that names its line already."""


class Translator(Expressions):
    """Adds control flow. An operation's method returns True if it ends its block."""

    def __init__(self, program: Program, function: Function, code: Code) -> None:
        super().__init__(program, function, code)
        self._labels = {
            each.operands[0]: at for at, each in enumerate(self._operations) if each.name == "label"
        }
        self._entries: dict[int, _State] = {}
        self._pending: set[int] = set()
        self._blocks: dict[int, list[str]] = {}
        self.result = UNBOUND

    def translate(self, inputs: Mapping[str, Symbol]) -> tuple[str, str]:
        """Takes the parameters and the free variables. Gives C++'s parameters, and the body."""
        parameters = ", ".join(["Python& py", *(f"Py {self._name(name)}" for name in inputs)])
        self._entries[0], self._pending = _State((), inputs), {0}
        while self._pending:
            self._pending.remove(start := min(self._pending))
            self._translate_block(start)
        others = [
            *list(self._names.values())[len(inputs) :],
            *(f"s{at}" for at in range(self._depth)),
        ]
        lines = [f"[[maybe_unused]] Py {name}{{}};" for name in others]
        if self._code.is_generator:
            lines.append("const Py yielded = py_new(py, PyKind::ITERATOR, 8);")
        lines += chain.from_iterable(self._blocks[start] for start in sorted(self._blocks))
        return parameters, "".join(f"  {line}\n" for line in lines)

    def _translate_block(self, start: int) -> None:
        stack, variables = self._entries[start]
        self._stack, self._variables = list(stack), dict(variables)
        self._lines = self._blocks[start] = []
        for at, operation in enumerate(self._operations[start:], start):
            self._at = at
            try:
                if operation.name == "label" and self._at > start:
                    self._jump(*operation.operands)
                    return
                if getattr(self, f"_{operation.name}")(*operation.operands):
                    return
            except Located:
                raise
            except Unsupported as what:
                raise Located(str(refusal(self._code, operation, what))) from None

    def _label(self, offset: int) -> None:
        self._lines.append(f"at{offset}:;")

    def _edge(self, offset: int) -> str:
        """Notes that this state reaches the label, and gives the statement that goes there."""
        target, state = self._labels[offset], _State(tuple(self._stack), dict(self._variables))
        before = self._entries.get(target)
        self._entries[target] = before.joined(state) if before else state
        if self._entries[target] != before:
            self._pending.add(target)
        check = "if (!py.step()) return py_none(); " if target <= self._at else ""
        return f"{{ {check}goto at{offset}; }}"

    def _jump(self, offset: int) -> bool:
        self._lines.append(self._edge(offset))
        return True

    def _branch(self, truth: bool, offset: int) -> bool:
        [condition] = self._take(1)
        if condition.symbol.known == SHORTCUT:
            return not truth and self._jump(offset)
        self._lines.append(
            f"if ({'' if truth else '!'}py_truth(py, {condition.value()})) {self._edge(offset)}"
        )
        return False

    def _advance(self, keeps_loop: bool, offset: int) -> None:
        """Pushes a loop's next item, or else jumps. Newer Pythons pop the loop after the jump."""
        loop, stack = len(self._stack) - 1, self._stack
        self._stack = [*stack, ANY] if keeps_loop else stack[:-1]
        self._lines.append(f"if (!py_next(py, s{loop}, s{loop + 1})) {self._edge(offset)}")
        self._stack = stack
        self._push(ANY, f"s{loop + 1}")

    def _return_value(self) -> bool:
        [operand] = self._take(1)
        self._lines.append(f"return {'yielded' if self._code.is_generator else operand.value()};")
        self.result = self.result.joined(operand.symbol)
        return True

    def _yield_value(self) -> None:
        self._lines.append(f"py_push(py, yielded, {self._values(1)[0]});")
        self._constant(None)
