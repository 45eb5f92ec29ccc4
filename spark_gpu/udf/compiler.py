"""Compiles a UDF's functions, each once for every way in which it is called."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.calls import call_of
from spark_gpu.udf.constants import Constants
from spark_gpu.udf.description import Code, Description, Function, FunctionId
from spark_gpu.udf.purity import Purity
from spark_gpu.udf.symbols import ANY, OWN, Operand, Origin, Symbol, has_code
from spark_gpu.udf.translator import Translator

_DEEPEST_CALL = 8


class Compiler:
    """A `Program`. The UDFs of one operator share their constants and their list of definitions."""

    def __init__(
        self, description: Description, constants: Constants, definitions: list[str]
    ) -> None:
        self.description = description
        self.constants = constants
        self.purity = Purity(description)
        self.is_lazy = False
        self._definitions = definitions
        self._compiled: dict[Any, tuple[str, Symbol]] = {}
        self._active: list[Code] = []

    def call_root(self, arguments: Sequence[str]) -> str:
        if not isinstance(self.description.root, FunctionId):
            raise Unsupported(f"{self.description.root.text} is not a plain Python function")
        function = self.description.functions[self.description.root.number]
        result = self.call(
            function, function.code, [Operand(OWN, each) for each in arguments], {}, []
        )
        self.purity.check_changes()
        return result.value()

    def call(
        self,
        function: Function,
        code: Code,
        values: Sequence[Operand],
        named: Mapping[str, Operand],
        free: Sequence[Operand],
    ) -> Operand:
        """`code` is the function's own, or that of a function within it, which gets `free`."""
        if code in self._active:
            raise Unsupported("recursion")
        if len(self._active) > _DEEPEST_CALL:
            raise Unsupported(f"a chain of more than {_DEEPEST_CALL} calls")
        defaults = {}
        if code is function.code:
            free = [self._constant(function.captured[name]) for name in code.free]
            defaults = {name: self._constant(value) for name, value in function.defaults.items()}
        if code.has_rest and len(values) >= (fixed := len(code.parameters) - 1):
            rest = call_of("build", "PyKind::TUPLE", *map(Operand.value, values[fixed:]))
            values = [*values[:fixed], Operand(OWN, rest)]
        given = dict(zip(code.parameters, values, strict=False))
        arguments = defaults | given | dict(named)
        is_surplus = len(values) > len(given) or not given.keys().isdisjoint(named)
        if code.is_unusual or is_surplus or arguments.keys() != set(code.parameters):
            raise Unsupported(f"such a call of {code.name}")
        inputs = {name: arguments[name] for name in code.parameters} | dict(
            zip(code.free, free, strict=True)
        )
        if any(each.symbol.origin in (Origin.GENERATOR, Origin.METHOD) for each in inputs.values()):
            raise Unsupported(f"a generator or a method as an argument of {code.name}")
        symbols = {name: each.symbol for name, each in inputs.items()}
        name, result = self._compile(function, code, symbols)
        return Operand(
            result, f"{name}({', '.join(['py', *(each.code for each in inputs.values())])})"
        )

    def _constant(self, value: Any) -> Operand:
        return Operand(Symbol.of(value), self.constants.code_of(value if has_code(value) else None))

    def _compile(
        self, function: Function, code: Code, inputs: Mapping[str, Symbol]
    ) -> tuple[str, Symbol]:
        was_lazy, self.is_lazy = self.is_lazy, self.is_lazy or code.is_generator
        key = code, self.is_lazy, *inputs.values()
        if key not in self._compiled:
            self._active.append(code)
            translator = Translator(self, function, code)
            parameters, body = translator.translate(inputs)
            self._active.pop()
            # C++ warns of a label that nothing jumps to.
            body = re.sub(
                r"  (at\d+):;\n", lambda label: label[0] * (f"goto {label[1]};" in body), body
            )
            name = f"function{len(self._definitions)}"
            self._definitions.append(f"DEVICE_NOINLINE Py {name}({parameters}) {{\n{body}}}")
            result = ANY if translator.result.may_be_captured else OWN
            self._compiled[key] = name, Symbol(Origin.GENERATOR) if code.is_generator else result
        self.is_lazy = was_lazy
        return self._compiled[key]
