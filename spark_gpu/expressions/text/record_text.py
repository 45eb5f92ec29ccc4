"""What to_json and to_csv share. One function in C++ serves every schema, which it reads from a
table. See kernels/expressions/text/record_text.h."""

import re

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.row import Row
from spark_gpu.columnar.type_table import nodes_of, type_table
from spark_gpu.device.headers import declared_constant
from spark_gpu.expressions.datetime import patterns
from spark_gpu.expressions.datetime.time_zones import UTC, named_zone
from spark_gpu.expressions.eval_modes import require_policy
from spark_gpu.plan.expression import Expression

_LONGEST_TIME = declared_constant("expressions/text/record_text.h", "LONGEST_TIME_TEXT")
_LETTERS = {"date": "yMEQdD", "timestamp": "yMEQdDHhKkmsSaXxZ", "timestamp_ntz": "yMEQdDHhKkmsSa"}
"""What a value of each kind has. Spark fails if a pattern asks for more."""
_OPTIONAL_ENDING = re.compile(r"(?<=ss)\[\.SSS\](?:\[(X+)\])?$")


def record_schema(row: Row, node: Expression) -> str:
    """The `RecordSchema` of the call's argument."""
    require_policy(row.environment, "CORRECTED", "EXCEPTION")
    table = row.text(type_table(nodes_of(node.children[0].type)))
    steps = (
        row.text(_steps(*each)) for each in zip(_LETTERS, node.fields["patterns"], strict=True)
    )
    return f"RecordSchema{{{{{table}.data}}, {', '.join(steps)}}}"


def record_zone(row: Row, node: Expression) -> str:
    has_timestamps = node.children[0].type.holds({"timestamp"})
    return named_zone(row, node.fields["timeZoneId"]) if has_timestamps else UTC


def _steps(kind: str, pattern: str) -> bytes:
    """Spark's default patterns end in optional sections, which a timestamp always fills."""
    steps, size = patterns.for_writing(_OPTIONAL_ENDING.sub(r".SSS\1", pattern))
    letters = set(re.sub(r"'[^']*'|[^A-Za-z]", "", pattern))
    if size > _LONGEST_TIME or not letters <= set(_LETTERS[kind]):
        raise Unsupported(f"writing a {kind} by the pattern {pattern} is not supported")
    return steps
