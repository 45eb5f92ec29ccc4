"""The stack and the variables of a function that is being translated. Each is a C++ variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.constants import Constants
from spark_gpu.udf.description import Code, CodeId, Description, Function, Name
from spark_gpu.udf.purity import Purity, global_of
from spark_gpu.udf.symbols import OWN, UNBOUND, Operand, Origin, Symbol, has_code


class Program(Protocol):
    """All the functions of one UDF."""

    description: Description
    purity: Purity
    constants: Constants
    is_lazy: bool
    """Whether this code is run for a generator, and so perhaps more often than in Python."""

    def call(
        self,
        function: Function,
        code: Code,
        values: Sequence[Operand],
        named: Mapping[str, Operand],
        free: Sequence[Operand],
    ) -> Operand: ...


class Frame:
    """A method whose name is that of an `Operation`, after the underscore, translates it."""

    def __init__(self, program: Program, function: Function, code: Code) -> None:
        self._program, self._function, self._code = program, function, code
        self._constants = program.constants
        self._operations = program.purity.operations[code]
        self._names: dict[str, str] = {}
        self._lines: list[str] = []
        self._stack: list[Symbol] = []
        self._variables: dict[str, Symbol] = {}
        self._depth = 0
        self._at = 0
        """The position of the current operation."""

    def _name(self, variable: str) -> str:
        return self._names.setdefault(variable, f"v{len(self._names)}")

    def _push(self, symbol: Symbol, code: str) -> None:
        if code != f"s{len(self._stack)}":
            self._lines.append(f"s{len(self._stack)} = {code};")
        self._stack.append(symbol)
        self._depth = max(self._depth, len(self._stack))

    def _pop(self, count: int) -> None:
        if count > len(self._stack):
            raise Unsupported("such bytecode")
        del self._stack[len(self._stack) - count :]

    def _take(self, count: int) -> list[Operand]:
        first = len(self._stack) - count
        taken = [Operand(symbol, f"s{at}") for at, symbol in enumerate(self._stack) if at >= first]
        self._pop(count)
        return taken

    def _values(self, count: int) -> list[str]:
        return [operand.value() for operand in self._take(count)]

    def _copy(self, depth: int) -> None:
        self._push(self._stack[-depth], f"s{len(self._stack) - depth}")

    def _swap(self, depth: int) -> None:
        stack = self._stack
        stack[-1], stack[-depth] = stack[-depth], stack[-1]
        self._lines.append(f"py_swap(s{len(stack) - 1}, s{len(stack) - depth});")

    def _constant(self, value: Any) -> None:
        self._push(Symbol.of(value), self._constants.code_of(value if has_code(value) else None))

    def _load_global(self, name: str) -> None:
        self._constant(global_of(self._function, name))

    def _import_module(self, name: str) -> None:
        if self._take(2)[0].symbol.known:
            raise Unsupported("a relative import")
        self._constant(Name(name))

    def _load_unchecked(self, name: str) -> None:
        self._push(self._variables.get(name, UNBOUND), self._name(name))

    def _load(self, name: str) -> None:
        symbol = self._variables.get(name, UNBOUND)
        self._push(OWN if symbol == UNBOUND else symbol, f"py.bound({self._name(name)})")

    def _store(self, name: str) -> None:
        [operand] = self._take(1)
        if operand.symbol.origin in (Origin.GENERATOR, Origin.METHOD):
            raise Unsupported("a generator or a method in a variable")
        if isinstance(operand.symbol.known, CodeId):
            self._check_captures(self._program.description.codes[operand.symbol.known.number])
        self._variables[name] = operand.symbol
        self._lines.append(f"{self._name(name)} = {operand.code};")

    def _check_captures(self, nested: Code) -> None:
        """From Python 3.12 on, a comprehension borrows a variable that `nested` must not see."""
        borrowed = {each.operand for each in self._code.instructions if "CLEAR" in each.name}
        if not borrowed.isdisjoint(nested.free):
            raise Unsupported("a captured variable with the name of a comprehension's")

    def _give_up(self) -> bool:
        self._lines.append("return py.refuse();")
        return True
