"""Writes the C++ for a call of one of Python's own functions or methods."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf import formats, library
from spark_gpu.udf.constants import Constants
from spark_gpu.udf.description import Name, Pattern
from spark_gpu.udf.library import Builtin
from spark_gpu.udf.patterns import compiled_pattern, replacement_parts
from spark_gpu.udf.symbols import ANY, OWN, Operand, Origin, Symbol

ABSENT = Operand(OWN, "Py{}")
_SPECIAL = "isinstance", "format", "sum", "min", "max", "sorted", "map", "filter"


def is_exception(name: str) -> bool:
    found = getattr(builtins, name.removeprefix("builtins."), None)
    return isinstance(found, type) and issubclass(found, Exception)


def is_supported(name: str) -> bool:
    """Whether a function that mentions this name may be compiled."""
    module, _, own = name.rpartition(".")
    return (
        name in ("math", "re", "string", "datetime", "re.compile", *library.FUNCTIONS)
        or (module == "builtins" and (own in _SPECIAL or is_exception(name)))
        or (module == "re" and own in library.PATTERN_FUNCTIONS)
    )


def bound(
    builtin: Builtin, values: Sequence[Operand], named: Mapping[str, Operand]
) -> list[Operand]:
    """An operand for each parameter."""
    rest = builtin.parameters[len(values) :]
    operands = [
        *values,
        *(named.get(each[:-1], ABSENT) if "=" in each else ABSENT for each in rest),
    ]
    is_complete = all(each is not ABSENT for each in operands[: builtin.required])
    if (
        len(operands) > len(builtin.parameters)
        or not is_complete
        or not all(f"{name}=" in rest for name in named)
    ):
        raise Unsupported(f"these arguments of {builtin.function.removeprefix('to_')}")
    return operands


def call_of(function: str, *arguments: str) -> str:
    return f"py_{function}({', '.join(['py', *arguments])})"


def _iterable(operand: Operand) -> str:
    return operand.code if operand.symbol.origin is Origin.GENERATOR else operand.value()


@dataclass(frozen=True)
class LibraryCalls:
    constants: Constants
    minor: int
    """Of Python 3."""
    reads_groups: bool
    """Whether any code may look at a match's groups."""
    call: Callable[[Operand, Sequence[Operand], Mapping[str, Operand]], Operand]
    """Calls anything, such as a `key`."""

    def function(
        self, name: str, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        module, _, own = name.rpartition(".")
        if name in library.FUNCTIONS:
            return self._plain(library.FUNCTIONS[name], values, named)
        if module == "builtins.str" and values and own in library.METHODS:
            text = Operand(OWN, call_of("string", values[0].value()))
            return self.method(own, text, values[1:], named)
        if module == "re":
            return self._of_re(own, values, named)
        match own if module == "builtins" else "", values:
            case "isinstance", [value, types] if not named:
                return Operand(OWN, f"py_is_instance({value.value()}, {_kinds(types)})")
            case "format", [value, spec] if not named:
                spec_text = spec.known(str, "a format")
                return Operand(OWN, formats.formatted(self.constants, value.value(), spec_text))
            case "sum", _:
                items, start = bound(Builtin(own, ("x", "start="), 1), values, named)
                compensates = self.constants.code_of(self.minor >= 12)
                return Operand(OWN, call_of(own, _iterable(items), start.value(), compensates))
            case "min" | "max" | "sorted", [_, *_]:
                return self._ordering(own, values, named)
            case "map" | "filter", [function, items] if not named:
                code = call_of(own, _iterable(items), self._lambda(function))
                return Operand(Symbol(Origin.GENERATOR), code)
        raise Unsupported(f"a call of {name.removeprefix('builtins.')}")

    def method(
        self, name: str, receiver: Operand, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        if isinstance(receiver.symbol.known, Pattern):
            return self._matching(name, receiver.symbol.known, values, named)
        if name == "format":
            template = receiver.known(str, "a format")
            by_name = {key: each.value() for key, each in named.items()}
            return Operand(
                OWN,
                formats.with_fields(
                    self.constants, template, [each.value() for each in values], by_name
                ),
            )
        if name not in library.METHODS:
            raise Unsupported(f"{name} of a pattern that is not a constant")
        return self._plain(library.METHODS[name], [receiver, *values], named)

    def _plain(
        self, builtin: Builtin, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        code_of = _iterable if builtin.function in library.CONSUMERS else Operand.value
        code = call_of(builtin.function, *map(code_of, bound(builtin, values, named)))
        return Operand(ANY if builtin.function in library.EXTRACTORS else OWN, code)

    def _lambda(self, function: Operand) -> str:
        is_none = function.symbol.is_known and function.symbol.known is None
        item = Operand(ANY, "item")
        result = item if is_none else self.call(function, [item], {})
        return f"[&](Py item) {{ return {result.value()}; }}"

    def _ordering(
        self, name: str, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        if len(values) > 1 and name != "sorted" and "default" not in named:
            if len(values) == 2 and not named:
                return Operand(ANY, call_of(f"{name}_of_two", *map(Operand.value, values)))
            values = [Operand(OWN, call_of("build", "PyKind::TUPLE", *map(Operand.value, values)))]
        last = "reverse=" if name == "sorted" else "default="
        builtin = Builtin(name, ("x", "key=", last), 1)
        items, key, option = bound(
            builtin if len(values) == 1 else builtin._replace(parameters=()), values, named
        )
        result = OWN if name == "sorted" else ANY
        if key is ABSENT:
            return Operand(result, call_of(name, _iterable(items), "Py{}", option.value()))
        keys = call_of("map", "items", self._lambda(key))
        code = call_of(name, "items", keys, option.value())
        return Operand(
            result, f"[&](Py items) {{ return {code}; }}({call_of('list', _iterable(items))})"
        )

    def _of_re(self, name: str, values: Sequence[Operand], named: Mapping[str, Operand]) -> Operand:
        own = library.PATTERN_FUNCTIONS.get(name, Builtin(name, (), 0))
        whole = Builtin(name, ("pattern=", *own.parameters, "flags="), own.required + 1)
        text, *operands, flags = bound(whole, values, named)
        pattern = text.symbol.known
        if not isinstance(pattern, Pattern) or flags is not ABSENT:
            bits = 0 if flags is ABSENT else flags.known(int, "a flag")
            pattern = Pattern(text.known(str, "a pattern"), bits)
        if name == "compile":
            compiled_pattern(pattern, name, False)  # Python fails here on a malformed one
            return Operand(Symbol.of(pattern), "py_none()")
        return self._matching(name, pattern, operands, {})

    def _matching(
        self, name: str, pattern: Pattern, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        if name not in library.PATTERN_FUNCTIONS:
            raise Unsupported(f"{name} of a pattern")
        builtin = library.PATTERN_FUNCTIONS[name]
        operands = bound(builtin, values, named)
        needs_groups = self.reads_groups or builtin.function != "search"
        if name == "sub":
            parts = replacement_parts(pattern, operands[0].known(str, "a replacement"))
            needs_groups = any(isinstance(part, int) and part for part in parts)
            operands[0] = Operand(OWN, self.constants.code_of(parts))
        tables = self.constants.code_of(compiled_pattern(pattern, name, needs_groups))
        return Operand(OWN, call_of(builtin.function, tables, *map(Operand.value, operands)))


def _kinds(types: Operand) -> int:
    known = types.symbol.known
    bits = 0
    for each in known if isinstance(known, tuple) else [known]:
        if not isinstance(each, Name) or each.text not in library.TYPES:
            raise Unsupported("isinstance of such a type")
        bits |= sum(1 << kind for kind in library.TYPES[each.text])
    return bits
