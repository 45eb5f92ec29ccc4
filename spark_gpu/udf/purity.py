"""Refuses a function that might have a side effect, or depend on anything but its arguments.

This covers all of its code, even the `except` clauses that only the real function runs: a row that
changed something there would not change it for the rows on the device.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf import library
from spark_gpu.udf.bytecode import Operation, operations_of
from spark_gpu.udf.calls import is_supported
from spark_gpu.udf.constants import is_data, is_mutable
from spark_gpu.udf.description import Code, CodeId, Description, Function, Name

_OWN_NAMES = (
    *library.FUNCTIONS,
    *library.CONSTANTS,
    *library.PATTERN_FUNCTIONS,
    "compile",
    "format",
)
_ATTRIBUTES = {
    *library.METHODS,
    *library.PROPERTIES,
    *(name.rpartition(".")[2] for name in _OWN_NAMES),
}
_SYNTAX = {
    "STORE_GLOBAL": "an assignment to a global",
    "STORE_ATTR": "an assignment to an attribute",
    "STORE_SLICE": "an assignment to a slice",
    "UNPACK_EX": "a starred assignment",
    "CALL_FUNCTION_EX": "a call with * or **",
}


def refusal(code: Code, operation: Operation, what: object) -> Unsupported:
    what = str(what).removesuffix(" is not supported")
    return Unsupported(f"{what} is not supported, in line {operation.line} of {code.name}")


def global_of(function: Function, name: str) -> Any:
    value = function.globals.get(name, Name(f"builtins.{name}"))
    return library.CONSTANTS.get(value.text, value) if isinstance(value, Name) else value


def changes_a_container(operation: Operation) -> bool:
    name, operands, _ = operation
    is_in_place = (
        name == "binary"
        and operands[0][:-1] in library.OPERATORS
        and operands[0] not in library.OPERATORS
    )
    return (
        is_in_place
        or name == "set_item"
        or (name == "attribute" and operands[0] in library.MUTATORS)
    )


class Purity:
    def __init__(self, description: Description) -> None:
        self.operations = {code: operations_of(code, description) for code in description.codes}
        self._description = description
        self.captures_mutable = any(
            is_mutable(value)
            for each in description.functions
            for values in each[1:]
            for value in values.values()
        )
        """If so, the translator must show of each change that it is to the row's own value."""
        self.own_changes: set[int] = set()
        """The `id` of each operation for which it has."""
        for function in description.functions:
            for code, operation in self._all_of(function.code):
                if what := self._fault_in(function, code, operation):
                    raise refusal(code, operation, what)

    def uses(self, *attributes: str) -> bool:
        every = (each for own in self.operations.values() for each in own)
        return any(
            each.name in ("attribute", "binary") and each.operands[0] in attributes
            for each in every
        )

    def check_changes(self) -> None:
        """Once the code is translated."""
        for code, operations in self.operations.items() if self.captures_mutable else ():
            for each in filter(changes_a_container, operations):
                if id(each) not in self.own_changes:
                    raise refusal(
                        code, each, "a change to what may be a captured list, set or dict"
                    )

    def _all_of(self, code: Code) -> Iterator[tuple[Code, Operation]]:
        for operation in self.operations[code]:
            yield code, operation
            if operation.name == "constant" and isinstance(inner := operation.operands[0], CodeId):
                yield from self._all_of(self._description.codes[inner.number])

    def _fault_in(self, function: Function, code: Code, operation: Operation) -> str | None:
        match operation.name, *operation.operands:
            case "refuse", name:
                return _SYNTAX.get(name, f"the instruction {name}")
            case "store", name if name in code.free:
                return "an assignment to a captured variable"
            case "attribute", name if name not in _ATTRIBUTES:
                return f"the attribute {name}"
            case "import_module", name:
                return _unknown_in(Name(name))
            case "load_global", name:
                return _unknown_in(global_of(function, name))
            case "load", name:
                return _unknown_in(function.captured.get(name, function.defaults.get(name)))
        return None


def _unknown_in(value: Any) -> str | None:
    if isinstance(value, Name) and not is_supported(value.text):
        return value.text.removeprefix("builtins.")
    if is_data(value) and isinstance(value, list | tuple | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return next(filter(None, map(_unknown_in, items)), None)
    return None
