"""Finds what could make Spark's reader skip a row that a filter keeps.

Spark pushes tests down to ORC's library, which skips row groups by their statistics, and does not
always compare as SQL does. A stripe with a value that it might misjudge is handed back to it.
"""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.orc.column_mapping import Field
from spark_gpu.io.orc.faults import REASONS, Fault
from spark_gpu.io.parquet.pushdown import literal_value
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import FLOATING, DataType

FIRST_GREGORIAN_DAY = -141_427
"""15 October 1582. Spark rebases the dates before it from the Julian calendar."""
_FIRST_DAY_OF_OUR_ERA = -719_162
_SECOND, _DAY = 1_000_000, 86_400_000_000
_INFINITY_BITS = {4: 0x7F8 << 20, 8: 0x7FF << 52}
_LONG_TEXT = 1000
"""The statistics of strings are cut off a little after this many bytes."""
_MOST_RANGES = 32


@dataclasses.dataclass
class Suspects:
    """Of one column of a file."""

    ranges: set[tuple[int, int]] = dataclasses.field(default_factory=set)
    """The lowest and highest of some values. Floats go by their bits, as signed integers."""
    seconds: set[int] = dataclasses.field(default_factory=set)
    """Timestamps that must not be near a change of a zone's offset."""
    invalid_utf8: bool = False
    nulls: bool = False


def find_suspects(
    tests: Sequence[Expression], fields: Mapping[int, Field | None]
) -> dict[int, Suspects]:
    """By a file's column. `fields` is by attribute id."""
    found: defaultdict[int, Suspects] = defaultdict(Suspects)
    for test in tests:
        [subject] = (child for child in test.children if child.name != "Literal")
        *structs, field = _path(subject, fields)
        if field is None or field.type.is_nested:
            continue
        if test.name in ("IsNull", "IsNotNull", "EqualNullSafe"):
            # A field's statistics do not count the nulls that it gets from its struct.
            for struct in filter(None, structs):
                found[struct.stored.column].nulls = True
        for value in literals_of(test, field.type):
            _add(found[field.stored.column], field.type, value)
    if any(len(each.ranges) > _MOST_RANGES for each in found.values()):
        raise LeaveToSpark(REASONS[Fault.MISJUDGED])
    return dict(found)


def literals_of(test: Expression, type: DataType) -> list[Any]:
    """Without nulls."""
    literals = [child.fields["value"] for child in test.children if child.name == "Literal"]
    literals += test.fields.get("values", ())
    return [literal_value(each, type) for each in literals if each is not None]


def _path(subject: Expression, fields: Mapping[int, Field | None]) -> list[Field | None]:
    if subject.column_id is not None:
        return [fields.get(subject.column_id)]
    path = _path(subject.children[0], fields)
    return [*path, path[-1] and path[-1].parts[subject.fields["ordinal"]]]


def _add(suspects: Suspects, type: DataType, literal: Any) -> None:
    if type.kind in FLOATING:
        # Statistics leave NaN out, and the library tells 0.0 from -0.0.
        sign, infinity = -(1 << 8 * type.width - 1), _INFINITY_BITS[type.width]
        suspects.ranges |= {(infinity + 1, ~sign), (sign + infinity + 1, -1)}
        if literal == 0:
            suspects.ranges.add((0, 0) if math.copysign(1, literal) < 0 else (sign, sign))
    elif type.kind == "string":
        # The library compares Java's strings. Those are in the order of UTF-16, which differs from
        # U+E000 on, and have U+FFFD in place of invalid bytes.
        text = literal.decode(errors="replace")
        if len(literal) > _LONG_TEXT or max(text, default="") >= "\ue000":
            raise LeaveToSpark(REASONS[Fault.MISJUDGED])
        suspects.invalid_utf8 |= not literal.isascii()
    elif type.kind == "date" and literal < _FIRST_DAY_OF_OUR_ERA:
        raise LeaveToSpark(REASONS[Fault.MISJUDGED])  # The literal loses its era.
    elif type.kind == "timestamp":
        suspects.seconds.add(literal // _SECOND)
        if literal < 2 * _DAY:
            # Up to 1970, writers' statistics may be a second away from the value that is read.
            suspects.ranges.add((max(literal - 2 * _SECOND, -(2**63)), literal + 2 * _SECOND))
        elif literal % 1000:
            # On its way to the library, the literal may be cut to whole milliseconds.
            suspects.ranges.add((literal - literal % 1000, literal))
