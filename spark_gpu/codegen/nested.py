"""For handlers that read or make arrays, structs and maps. See kernels/nested/value.h."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from spark_gpu.codegen.row import TRUE, Row, Value, all_of
from spark_gpu.plan.types import DataType, array_of


def part(row: Row, whole: Value, data_type: DataType, at: str | int) -> Value:
    """An element or a field. It is null if `whole` is, or if there is no such part."""
    code = f"{whole.code}.part<{data_type.ctype}>({at})"
    return maybe(row, data_type, code, whole.valid)


def element(row: Row, array: Value, at: str) -> Value:
    return part(row, array, array.type.element, at)


def keys_and_values(row: Row, mapping: Value) -> tuple[Value, Value]:
    keys, values = (
        row.apply(array_of(data_type), [mapping], f"{function}({{}})".format)
        for data_type, function in zip(mapping.type.parts, ("map_keys", "map_values"), strict=True)
    )
    return keys, values


def maybe(row: Row, data_type: DataType, code: str, valid: str = TRUE) -> Value:
    """The value in a C++ `Maybe`, which is computed only where `valid` holds."""
    ctype = f"Maybe<{data_type.ctype}>"
    name = row.let(ctype, code if valid == TRUE else f"{valid} ? {code} : {ctype}{{}}")
    return Value(data_type, f"{name}.value", f"{name}.present")


def as_maybe(value: Value) -> str:
    ctype = value.type.ctype
    return f"Maybe<{ctype}>{{{ctype}({value.code}), {value.valid}}}"


def built(row: Row, result: DataType, function: str, operands: Sequence[Value | str]) -> Value:
    """The array that the C++ `function(add, operands...)` lists. Null if a `Value` among them is.

    kernels/nested/build.h shows such a function.
    """
    arguments = [each.code if isinstance(each, Value) else each for each in operands]
    valid = all_of(*(each.valid for each in operands if isinstance(each, Value)))
    return _build(row, result, f"{function}({', '.join(['add', *arguments])});", valid)


def made_of(row: Row, result: DataType, parts: Sequence[Value], valid: str = TRUE) -> Value:
    """A struct of these fields, an array of these elements, or a map of these two arrays."""
    return _build(row, result, " ".join(f"add({as_maybe(each)});" for each in parts), valid)


def _build(row: Row, result: DataType, statements: str, valid: str) -> Value:
    name, valid = row.name("v"), row.flag(valid)
    each = f"[&]([[maybe_unused]] auto& add) {{ {statements} }}"
    row.lines.add(f"{result.ctype} {name}{{}};")
    reserve(row, f"build({arena(row)}, {name}, {each})", valid)
    return Value(result, name, valid)


def arena(row: Row) -> str:
    row.include("nested/build.h")
    return row.source.parameter("arena", "Arena", 3, "arena")


def reserve(row: Row, attempt: str, valid: str = TRUE) -> None:
    """Runs C++ that is false if the arena ran out. The engine then tries a larger one."""
    row.lines.add(f"if ({all_of(valid, f'!{attempt}')}) return false;")


def length(row: Row, array: Value) -> str:
    """Zero for a null."""
    return row.let("i64", f"{array.valid} ? {array.code}.count() : 0")


@contextmanager
def each_index(row: Row, count: str) -> Iterator[str]:
    at = row.name("at")
    with row.scope(f"for (i64 {at} = 0; {at} < {count}; {at}++)"):
        yield at


class ArrayBuilder:
    """For elements that the row's own code computes, at most `capacity` of them."""

    def __init__(self, row: Row, result: DataType, capacity: str) -> None:
        self._row, self._result, self._list = row, result, row.name("list")
        row.lines.add(f"List<{result.element.ctype}> {self._list};")
        reserve(row, f"{self._list}.reserve({arena(row)}, {capacity})")

    def add(self, value: Value) -> None:
        self._row.lines.add(f"{self._list}.push({as_maybe(value)});")

    def finish(self, valid: str) -> Value:
        return _build(self._row, self._result, f"add_all(add, {self._list});", valid)


def mapped(row: Row, array: Value, result: DataType, convert: Callable[[Value], Value]) -> Value:
    """The array of `convert(element)`, which writes the code for one element."""
    count = length(row, array)
    builder = ArrayBuilder(row, result, count)
    with each_index(row, count) as at:
        builder.add(convert(element(row, array, at)))
    return builder.finish(array.valid)
