"""A file's top-level columns. The field ids are those of the format's parquet.thrift."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.thrift import Struct

_TYPE, _LENGTH, _REPETITION, _NAME, _CHILDREN, _CONVERTED, _SCALE, _PRECISION = range(1, 9)
_LOGICAL = 10
_REQUIRED, _OPTIONAL = 0, 1

_PHYSICAL = dict(
    enumerate(("BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTES", "FIXED"))
)


@dataclass(frozen=True, slots=True)
class Annotation:
    """A logical type: none, text, date, millis, micros, decimal, signed, unsigned or other."""

    kind: str
    size: int = 0
    """An integer's bits or a decimal's precision."""
    scale: int = 0

    def suits(self, physical: str, length: int) -> bool:
        match self.kind:
            case "text":
                return physical == "BYTES"
            case "date":
                return physical == "INT32"
            case "millis" | "micros":
                return physical == "INT64"
            case "signed" | "unsigned":
                return (physical, self.size) in _INTEGER_SIZES
            case "decimal":
                width = {"INT32": 4, "INT64": 8, "BYTES": 16, "FIXED": length}.get(physical, 0)
                valid = 0 <= self.scale <= self.size and 0 < self.size <= 38 and 0 < width <= 16
                return valid and 10**self.size <= 2 ** (8 * width - 1)
        return self.kind == "none"


_INTEGER_SIZES = {("INT32", 8), ("INT32", 16), ("INT32", 32), ("INT64", 64)}
_OTHER = Annotation("other")
_CONVERTED_DECIMAL = 5
_CONVERTED_TYPES = {
    **dict.fromkeys((0, 4, 19), Annotation("text")),  # UTF8, ENUM, JSON
    6: Annotation("date"),
    9: Annotation("millis"),
    10: Annotation("micros"),
    **{11 + nth: Annotation("unsigned", 8 << nth) for nth in range(4)},
    **{15 + nth: Annotation("signed", 8 << nth) for nth in range(4)},
}


@dataclass(frozen=True, slots=True)
class Leaf:
    """A top-level column of primitive values."""

    position: int
    """Among the chunks of a row group."""
    physical: str
    length: int
    """Of a FIXED value, else zero."""
    optional: bool
    annotation: Annotation


class Schema:
    def __init__(self, elements: Sequence[Struct]) -> None:
        self.leaves = 0
        self._fields: dict[str, list[tuple[str, Struct, int]]] = defaultdict(list)
        top_level = nested = 0
        for element in elements[1:]:
            if nested:
                nested -= 1
            else:
                name = (element.binary(_NAME) or b"").decode()
                self._fields[name.lower()].append((name, element, self.leaves))
                top_level += 1
            if element.number(_TYPE) is None:
                nested += element.required(_CHILDREN)
            else:
                self.leaves += 1
        if nested or not self.leaves or top_level != elements[0].number(_CHILDREN):
            raise LeaveToSpark("its schema is malformed")

    def find(self, name: str, case_sensitive: bool) -> Leaf | None:
        fields = self._fields.get(name.lower(), ())
        found = [field for field in fields if field[0] == name or not case_sensitive]
        if not found:
            return None
        _, element, position = found[0]
        physical, repetition = element.number(_TYPE), element.number(_REPETITION)
        if len(found) > 1 or physical not in _PHYSICAL or repetition not in (_REQUIRED, _OPTIONAL):
            raise LeaveToSpark(f"column {name} is nested or appears twice")
        is_fixed = _PHYSICAL[physical] == "FIXED"
        length = element.required(_LENGTH) if is_fixed else 0
        annotation = _annotation(element)
        if not annotation.suits(_PHYSICAL[physical], length) or not is_fixed <= length < 2**31:
            raise LeaveToSpark(f"column {name} has an unusual type")
        optional = repetition == _OPTIONAL
        return Leaf(position, _PHYSICAL[physical], length, optional, annotation)


def _annotation(element: Struct) -> Annotation:
    """A column may state its type in an old way, a new way, or both if they agree."""
    stated = set()
    if (converted := element.number(_CONVERTED)) == _CONVERTED_DECIMAL:
        stated.add(Annotation("decimal", element.required(_PRECISION), element.number(_SCALE) or 0))
    elif converted is not None:
        stated.add(_CONVERTED_TYPES.get(converted, _OTHER))
    if logical := element.variant(_LOGICAL):
        stated.add(_logical_annotation(*logical))
    return _OTHER if len(stated) > 1 else next(iter(stated), Annotation("none"))


def _logical_annotation(member: int, details: Struct) -> Annotation:
    match member:
        case 1 | 4 | 12:  # STRING, ENUM, JSON
            return Annotation("text")
        case 5:
            return Annotation("decimal", size=details.required(2), scale=details.required(1))
        case 6:
            return Annotation("date")
        case 8 if unit := details.variant(2):
            return Annotation({1: "millis", 2: "micros"}.get(unit[0], "other"))
        case 10:
            return Annotation("signed" if details.required(2) else "unsigned", details.required(1))
    return _OTHER
