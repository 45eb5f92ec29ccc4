"""The time zones that the device knows: those whose offset never changes."""

import re

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.row import Row
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import DataType

TIMESTAMP = DataType("timestamp")
TIMESTAMPS = ("timestamp", "timestamp_ntz")

_UTC = re.compile(r"Z|UT|(Etc/)?(UTC|UCT|GMT0?|Greenwich|Universal|Zulu)")
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::(\d\d?)(?::(\d\d))?|(\d\d))?")
_POSIX_OFFSET = re.compile(r"Etc/GMT([+-]\d\d?)")


def zone_offset(row: Row, node: Expression, timestamp_type: DataType) -> str:
    """C++ for the seconds by which the node's clock is ahead of a timestamp of this type."""
    if timestamp_type != TIMESTAMP:
        return "0"
    return row.integer(offset_seconds(node.fields.get("timeZoneId") or ""))


def offset_seconds(zone: str) -> int:
    if _UTC.fullmatch(zone):
        return 0
    if match := _POSIX_OFFSET.fullmatch(zone):
        return -3600 * int(match[1])
    if match := _OFFSET.fullmatch(zone):
        sign, hours, minutes, seconds, joined_minutes = match.groups("0")
        size = 3600 * int(hours) + 60 * (int(minutes) + int(joined_minutes)) + int(seconds)
        return -size if sign == "-" else size
    raise Unsupported(f"the time zone {zone} is not supported: only UTC and fixed offsets are")
